//! The open files, and the config that each belongs to.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_jinja::without_tags;
use alloy_host_lint::driver::Settings;
use alloy_host_lint::driver::inputs::Kind;
use alloy_host_lint::driver::template::{self, Names, Neighbours};
use alloy_host_model::load::is_alloy_file;
use alloy_host_model::{Config, Source};
use alloy_host_syntax::{self as syntax, Location, Span};
use lsp_types::{TextDocumentContentChangeEvent, Uri};

use super::position::{Encoding, Positions};
use super::transport::refuse;
use super::uri::{path_of, uri_of};

const MAX_OPEN_FILES: usize = 10_000;

pub struct Document {
    pub text: String,
    pub version: i32,
    /// None for a buffer that has never been saved.
    path: Option<PathBuf>,
    /// The editor's language for it is that of templates.
    is_jinja: bool,
}

impl Document {
    pub fn kind(&self) -> Kind {
        let path = self.path.as_deref().unwrap_or(Path::new(""));
        if template::is_template(path, self.text.as_bytes()) {
            return Kind::Template;
        }
        match Kind::by_suffix(path) {
            Some(Kind::Yaml) => Kind::Yaml,
            // A template of something else, such as `/etc/default/alloy`.
            _ if template::has_suffix(path)
                && template::renders(self.text.as_bytes()) != Kind::Alloy =>
            {
                Kind::Env
            }
            _ if template::has_suffix(path) || self.is_jinja => Kind::Template,
            _ => Kind::Alloy,
        }
    }
}

/// The text as Alloy's parser can read it, with every byte in its place.
pub fn as_alloy(text: &str, kind: Kind) -> Cow<'_, str> {
    if kind == Kind::Template { without_tags(text).into() } else { text.into() }
}

#[derive(Default)]
pub struct Workspace {
    pub encoding: Encoding,
    pub documents: BTreeMap<Uri, Document>,
}

impl Workspace {
    pub fn open(&mut self, uri: Uri, text: String, version: i32, language: &str) {
        let (path, is_jinja) = (path_of(&uri), language == "alloy-jinja");
        self.documents.insert(uri, Document { text, version, path, is_jinja });
    }

    pub fn change(
        &mut self,
        uri: &Uri,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        let Some(document) = self.documents.get_mut(uri) else { return };
        document.version = version;
        for TextDocumentContentChangeEvent { range, text, .. } in changes {
            match range.map(|range| Positions::new(&document.text, self.encoding).span(range)) {
                Some(span) => document.text.replace_range(span.range(), &text),
                None => document.text = text,
            }
        }
    }

    /// Keeps an editor that never stops adding from using up the memory.
    pub fn check_size(&self) -> std::io::Result<()> {
        let sizes = self.documents.iter().map(|(uri, it)| uri.as_str().len() + it.text.len());
        if self.documents.len() > MAX_OPEN_FILES || sizes.sum::<usize>() > syntax::MAX_BYTES {
            let megabytes = syntax::MAX_BYTES >> 20;
            return refuse(format!(
                "the open files pass the limit of {MAX_OPEN_FILES} files or {megabytes} MB"
            ));
        }
        Ok(())
    }

    /// An open file, with the `.alloy` files beside it, as `alloy run DIR` would take them.
    pub fn config_of(&self, uri: &Uri) -> Option<OpenConfig<'_>> {
        let (uri, document) = self.documents.get_key_value(uri)?;
        let directory = document.path.as_deref().and_then(Path::parent);
        let (settings, bad_settings) = match directory.map(Settings::for_directory).transpose() {
            Ok(settings) => (settings.unwrap_or_default(), None),
            Err(error) => (Settings::default(), Some(error)),
        };
        let kind = document.kind();
        let is_alone = settings.each_file == Some(true)
            || kind != Kind::Alloy
            || !document.path.as_deref().is_some_and(is_alloy_file);
        let mut members = match directory {
            Some(directory) if !is_alone => self.members(directory),
            _ => Vec::new(),
        };
        let current = members.iter().position(|member| member.uri == *uri).unwrap_or_else(|| {
            members = vec![ConfigFile::open(uri, document)];
            0
        });
        let path = document.path.as_deref();
        Some(OpenConfig { workspace: self, kind, path, members, current, settings, bad_settings })
    }

    fn members(&self, directory: &Path) -> Vec<ConfigFile<'_>> {
        let mut files = self.files_in(directory, is_alloy_file);
        files.retain(|file| !file.is_template());
        files
    }

    /// The wanted files of a directory, in order. One that is open has its unsaved text.
    fn files_in(&self, directory: &Path, is_wanted: fn(&Path) -> bool) -> Vec<ConfigFile<'_>> {
        let mut files = BTreeMap::new();
        for (uri, document) in &self.documents {
            let beside = |path: &&PathBuf| path.parent() == Some(directory) && is_wanted(path);
            if let Some(path) = document.path.as_ref().filter(beside) {
                files.insert(path.clone(), ConfigFile::open(uri, document));
            }
        }
        for path in directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            if is_wanted(&path)
                && !files.contains_key(&path)
                && let Some(file) = ConfigFile::saved(&path)
            {
                files.insert(path, file);
            }
        }
        files.into_values().collect()
    }

    /// The open files outside a file's own config whose findings may change with it. A template
    /// may share components with any file beside it.
    pub fn affected_by(&self, uri: &Uri) -> impl Iterator<Item = &Uri> {
        let changed = self.documents.get(uri).and_then(|document| document.path.as_deref());
        let is_affected = move |other: &Document| {
            changed.zip(other.path.as_deref()).is_some_and(|(changed, other)| {
                changed.parent() == other.parent()
                    && (template::has_suffix(changed) || template::has_suffix(other))
            })
        };
        self.documents.iter().filter(move |(_, other)| is_affected(other)).map(|(uri, _)| uri)
    }

    /// The open file at a canonical path. The editor's own path may lead there through a link.
    fn open_at(&self, path: &Path) -> Option<(&Uri, &Document)> {
        self.documents.iter().find(|(_, document)| {
            document
                .path
                .as_ref()
                .is_some_and(|own| own.canonicalize().is_ok_and(|own| own == path))
        })
    }
}

/// One file of a config.
pub struct ConfigFile<'w> {
    pub uri: Uri,
    name: String,
    pub text: Cow<'w, str>,
    /// `None` unless the editor has the file open.
    pub version: Option<i32>,
}

impl<'w> ConfigFile<'w> {
    fn open(uri: &Uri, document: &'w Document) -> Self {
        let name =
            document.path.as_ref().map_or(uri.as_str().into(), |path| path.to_string_lossy());
        let (text, version) = (document.text.as_str().into(), Some(document.version));
        Self { uri: uri.clone(), name: name.into_owned(), text, version }
    }

    fn is_template(&self) -> bool {
        template::is_template(Path::new(&self.name), self.text.as_bytes())
    }

    fn saved(path: &Path) -> Option<Self> {
        // Reading a pipe would block.
        if !path.is_file() {
            return None;
        }
        let bytes = std::fs::File::open(path).and_then(syntax::read).ok()?;
        let text = as_shown(&String::from_utf8_lossy(&bytes)).to_owned().into();
        Some(Self {
            uri: uri_of(path)?,
            name: path.to_string_lossy().into_owned(),
            text,
            version: None,
        })
    }
}

/// The files that are one config.
pub struct OpenConfig<'w> {
    workspace: &'w Workspace,
    /// Only a plain config has more than one member.
    pub kind: Kind,
    pub path: Option<&'w Path>,
    pub members: Vec<ConfigFile<'w>>,
    /// The index of the member that the editor asked about.
    pub current: usize,
    pub settings: Settings,
    /// The error in `alloy-host.toml`, if it has one. The defaults then apply.
    pub bad_settings: Option<Diagnostic>,
}

impl OpenConfig<'_> {
    pub fn file(&self) -> u32 {
        self.current as u32
    }

    pub fn text(&self) -> &str {
        &self.members[self.current].text
    }

    pub fn positions(&self, member: usize) -> Positions<'_> {
        Positions::new(&self.members[member].text, self.workspace.encoding)
    }

    pub fn analyse<R>(&self, read: impl FnOnce(&Config) -> R) -> R {
        self.analyse_with(self.text(), read)
    }

    /// Analyses the config with `text` in the place of the current file's text.
    pub fn analyse_with<R>(&self, text: &str, read: impl FnOnce(&Config) -> R) -> R {
        self.analyse_as(text, self.settings.partial == Some(true), read)
    }

    /// As `analyse_with`. `partial` says that the config may use components that stand elsewhere.
    pub fn analyse_as<R>(&self, text: &str, partial: bool, read: impl FnOnce(&Config) -> R) -> R {
        let sources = self.members.iter().map(|member| Source::new(&member.name, &*member.text));
        let mut sources: Vec<_> = sources.collect();
        let text = as_alloy(text, self.kind);
        sources[self.current].bytes = text.as_bytes();
        let mut options = self.settings.options();
        options.partial = partial;
        options.read_imports = self.kind == Kind::Alloy;
        alloy_host_model::analyse(&sources, &options, read)
    }

    /// The names in this config, and in all configs of its directory. `None` unless there are
    /// several, and a template is among them.
    pub fn neighbours(&self) -> Option<(Names, Neighbours)> {
        if self.settings.each_file == Some(true) {
            return None;
        }
        let directory = self.path?.parent()?;
        let is_named_as_config = |path: &Path| is_alloy_file(path) || template::has_suffix(path);
        let is_wanted =
            if self.kind == Kind::Alloy { template::has_suffix } else { is_named_as_config };
        let mut others = self.workspace.files_in(directory, is_wanted);
        others.retain(|file| is_alloy_file(Path::new(&file.name)) || file.is_template());
        others.retain(|file| self.members.iter().all(|member| member.uri != file.uri));
        if others.is_empty() {
            return None;
        }
        let texts: Vec<_> = self.members.iter().map(|member| &*member.text).collect();
        let (own, mut all) = (Names::of(&texts.join("\n")), Neighbours::default());
        all.add(&own);
        others.iter().for_each(|file| all.add(&Names::of(&file.text)));
        Some((own, all))
    }

    /// Places in any files of the config, imported ones too, as the editor knows them.
    pub fn locations(
        &self,
        config: &Config,
        places: impl Iterator<Item = Location>,
    ) -> Vec<lsp_types::Location> {
        let mut places: Vec<_> = places.map(|at| config.in_host(at)).collect();
        places.sort();
        places.dedup();
        let mut locations = Vec::new();
        for places in places.chunk_by(|one, other| one.file == other.file) {
            let index = places[0].file as usize;
            let Some(uri) = self.uri(config, index) else { continue };
            let read = config.files()[index].tree.text;
            let shown =
                self.members.get(index).map_or_else(|| as_shown(read), |member| &member.text);
            let (positions, hidden) = (
                Positions::new(shown, self.workspace.encoding),
                read.len().saturating_sub(shown.len()) as u32,
            );
            let location = |at: &Location| {
                let span = Span { start: at.span.start - hidden, end: at.span.end - hidden };
                lsp_types::Location::new(uri.clone(), positions.range(span))
            };
            locations.extend(places.iter().map(location));
        }
        locations
    }

    fn uri(&self, config: &Config, file: usize) -> Option<Uri> {
        if let Some(member) = self.members.get(file) {
            return Some(member.uri.clone());
        }
        let path = Path::new(config.files()[file].name).canonicalize().ok()?;
        self.workspace.open_at(&path).map(|(uri, _)| uri.clone()).or_else(|| uri_of(&path))
    }

    /// The name of an imported file whose text in the editor is not the one that was read from disk.
    pub fn unsaved_import<'c>(&self, config: &Config<'c>) -> Option<&'c str> {
        let is_unsaved = |index: &usize| {
            let start = Location { file: *index as u32, ..Location::default() };
            let open = self.uri(config, *index).and_then(|uri| self.workspace.documents.get(&uri));
            let read = as_shown(config.files()[*index].tree.text).trim_end().lines();
            // The text of an `import.string` is no file of its own.
            config.in_host(start) == start
                && open.is_some_and(|open| open.text.trim_end().lines().ne(read))
        };
        let unsaved = (self.members.len()..config.files().len()).find(is_unsaved)?;
        Some(config.files()[unsaved].name)
    }
}

/// An editor hides a byte order mark, and does not count it.
fn as_shown(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
