//! One run of `lint`, from paths to diagnostics.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::{ChangeLine, Exit};
use alloy_host_diagnostic::secret::mask;
use alloy_host_fs::Rewrite;
use alloy_host_model::{Source, analyse};
use alloy_host_runtime::Unit;
use alloy_host_runtime::env_file::EnvFile;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::{self, Document, Kind};
use super::{NOT_LINTED, Settings, check, embedded, fix, show};
use crate::Outcome;
use crate::install::ENV_SYNTAX;

#[derive(Debug, Default)]
pub struct Request {
    pub paths: Vec<PathBuf>,
    /// What the named files are, if not what they seem.
    pub kind: Option<Kind>,
    pub stdin_name: Option<String>,
    pub env_files: Vec<PathBuf>,
    pub fix: bool,
    pub flags: Settings,
    /// Settings to use instead of each file's nearest `alloy-host.toml`.
    pub settings: Option<Settings>,
}

#[derive(Debug, Default)]
pub struct Summary {
    pub exit: Exit,
    pub diagnostics: Vec<Diagnostic>,
    pub files: usize,
    /// The findings that `--fix` would fix.
    pub fixable: usize,
    pub changes: Vec<ChangeLine>,
    /// Under `--fix`, standard input as it now is.
    pub fixed_input: Option<Vec<u8>>,
}

/// Files that are linted together.
struct Job {
    kind: Kind,
    documents: Vec<Document>,
    /// The command line named the file; a walk did not just find it.
    named: bool,
}

struct Run<'a> {
    request: &'a Request,
    summary: Summary,
    settings: FxHashMap<PathBuf, Option<Rc<Settings>>>,
    env_files: Vec<EnvFile>,
    /// What the env files and the units set.
    env_keys: BTreeSet<String>,
    /// The places and codes that earlier jobs reported: a file may be both imported and walked.
    reported: FxHashSet<(PathBuf, Option<usize>, Option<usize>, &'static str)>,
}

pub fn run(request: &Request) -> Summary {
    let (summary, settings, env_files, env_keys, reported) = Default::default();
    let mut run = Run { request, summary, settings, env_files, env_keys, reported };
    let mut jobs = Vec::new();
    for path in &request.env_files {
        let documents = run.or_report(Document::read(path)).into_iter().collect();
        jobs.push(Job { kind: Kind::Env, documents, named: true });
    }
    if run.summary.exit != Exit::Done {
        return run.summary;
    }
    let mut seen = FxHashSet::default();
    for path in request.paths.iter().filter(|path| seen.insert(*path)) {
        if path.is_dir() { run.walk(path, &mut jobs) } else { jobs.extend(run.named(path)) }
    }
    // Units need the env files, and configs need the keys of both.
    jobs.sort_by_key(|job| job.kind.min(Kind::Alloy));
    for job in jobs {
        run.job(job);
    }
    run.summary
}

/// Whether a unit or a YAML file that a walk found runs Alloy, or holds a config.
fn is_about_alloy(kind: Kind, document: &Document) -> bool {
    let Ok(text) = std::str::from_utf8(&document.bytes) else { return false };
    if kind.check_size(document).is_err() {
        // The file is too large to parse. If it may hold a config, its job will say so.
        return kind == Kind::Yaml && text.contains(".alloy");
    }
    if kind == Kind::Unit {
        return Unit::parse([text]).runs_alloy();
    }
    embedded::may_hold_configs(&document.bytes)
        && embedded::find(text).is_ok_and(|configs| !configs.is_empty())
}

impl Run<'_> {
    /// The value, or `None` after the error has been added to the summary.
    fn or_report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.fail(Exit::Usage, error)).ok()
    }

    fn fail(&mut self, exit: Exit, error: Diagnostic) {
        self.summary.exit = self.summary.exit.max(exit);
        self.summary.diagnostics.push(error);
    }

    /// A directory's settings. `None` if they are invalid, which is reported once.
    fn settings(&mut self, directory: &Path) -> Option<Rc<Settings>> {
        if let Some(known) = self.settings.get(directory) {
            return known.clone();
        }
        let file =
            self.request.settings.clone().map_or_else(|| Settings::for_directory(directory), Ok);
        let settings =
            self.or_report(file).map(|file| Rc::new(file.overridden_by(&self.request.flags)));
        self.settings.insert(directory.to_owned(), settings.clone());
        settings
    }

    fn named(&mut self, path: &Path) -> Option<Job> {
        let mut document = self.or_report(Document::read(path))?;
        if document.path.is_none()
            && let Some(name) = &self.request.stdin_name
        {
            document.name.clone_from(name);
        }
        let stated = self.request.kind.or(Kind::by_suffix(Path::new(&document.name)));
        let kind = stated.unwrap_or_else(|| match Kind::by_content(&document.bytes) {
            // YAML in the place of a config must fail, as it would in Alloy.
            Kind::Yaml if !embedded::may_hold_configs(&document.bytes) => Kind::Alloy,
            kind => kind,
        });
        Some(Job { kind, documents: vec![document], named: true })
    }

    fn walk(&mut self, directory: &Path, jobs: &mut Vec<Job>) {
        let Some(found) = self.or_report(inputs::walk(directory)) else { return };
        let (before, exit) = (jobs.len(), self.summary.exit);
        for (directory, paths) in &found.configs {
            let Some(settings) = self.settings(directory) else { continue };
            let group_size = if settings.each_file == Some(true) { 1 } else { paths.len() };
            for group in paths.chunks(group_size) {
                let documents = group.iter().map(|path| Document::read(path)).collect();
                if let Some(documents) = self.or_report(documents) {
                    jobs.push(Job { kind: Kind::Alloy, documents, named: false });
                }
            }
        }
        for (kind, path) in found.others {
            // The file may have nothing to do with Alloy, so it is no error if it can't be read.
            if let Ok(document) = Document::read(&path)
                && is_about_alloy(kind, &document)
            {
                jobs.push(Job { kind, documents: vec![document], named: false });
            }
        }
        if jobs.len() == before
            && self.summary.exit == exit
            && let Some(settings) = self.settings(directory)
        {
            let nothing = Diagnostic::warning(NOT_LINTED, "this directory holds no Alloy config")
                .help("name a file that lacks the suffix `.alloy` by itself");
            self.report([nothing.file(directory)], &settings);
        }
    }

    fn report(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>, settings: &Settings) {
        let mut places = Vec::new();
        let (mut last_file, mut canonical) = (None, PathBuf::new());
        for diagnostic in diagnostics {
            let Some(level) = settings.level(diagnostic.code, diagnostic.level) else { continue };
            if last_file != diagnostic.file {
                let path = Path::new(diagnostic.file.as_deref().unwrap_or_default());
                canonical = path.canonicalize().unwrap_or_else(|_| path.into());
                last_file.clone_from(&diagnostic.file);
            }
            let place = (canonical.clone(), diagnostic.line, diagnostic.column, diagnostic.code);
            if self.reported.contains(&place) {
                continue;
            }
            places.push(place);
            let exit = if settings.fails(level) { Exit::Findings } else { Exit::Done };
            self.fail(exit, Diagnostic { level, ..diagnostic });
        }
        self.reported.extend(places);
    }

    fn job(&mut self, Job { kind, mut documents, named }: Job) {
        let Some(settings) = documents.first().and_then(|first| self.settings(first.directory()))
        else {
            return;
        };
        if self.or_report(kind.check_size(&documents[0])).is_none() {
            return;
        }
        let mut options = settings.options();
        if !self.request.env_files.is_empty() {
            options.env_keys = Some(self.env_keys.clone());
        }
        match kind {
            Kind::Env => {
                let file = self.env_file(&documents[0], &settings);
                self.env_keys.extend(file.entries.iter().map(|entry| entry.key.clone()));
                self.env_files.push(file);
            }
            Kind::Unit => self.unit(documents, &settings),
            Kind::Alloy => self.lint(&mut documents, &settings, |sources| {
                analyse(sources, &options, |config| check::check(config, &settings))
            }),
            Kind::Yaml
                if named && check::yaml(documents[0].source(), &options, &settings).is_none() =>
            {
                let nothing = Diagnostic::warning(NOT_LINTED, "this file holds no Alloy config")
                    .help(
                        "it is looked for in a ConfigMap's `data`, and in Helm's \
                           `configMap.content` and `extraConfig`",
                    );
                self.report([nothing.file(&documents[0].name)], &settings);
            }
            Kind::Yaml => self.lint(&mut documents, &settings, |sources| {
                check::yaml(sources[0], &options, &settings).unwrap_or_default()
            }),
        }
    }

    fn env_file(&mut self, document: &Document, settings: &Settings) -> EnvFile {
        let file = EnvFile::parse(&document.bytes);
        self.summary.files += 1;
        self.report(
            file.problems.iter().map(|it| it.diagnostic(ENV_SYNTAX).file(&document.name)),
            settings,
        );
        file
    }

    /// Lints a unit with its drop-ins. If no env file was named, the unit's own are read.
    fn unit(&mut self, mut documents: Vec<Document>, settings: &Settings) {
        let drop_ins = documents[0].path.as_ref().map(|path| path.with_added_extension("d"));
        let drop_ins = drop_ins.and_then(|directory| inputs::files_in(&directory, "conf").ok());
        documents.extend(
            drop_ins.iter().flatten().filter_map(|path| self.or_report(Kind::Unit.read(path))),
        );
        let unit = Unit::parse(
            documents.iter().map(|it| std::str::from_utf8(&it.bytes).unwrap_or_default()),
        );
        self.env_keys.extend(unit.environment().map(|(key, _)| key.to_owned()));

        let (named, wanted) = (std::mem::take(&mut self.env_files), unit.env_files());
        let readable = wanted
            .iter()
            .map(Path::new)
            .filter(|path| named.is_empty() && path.is_absolute() && path.is_file());
        let own: Vec<_> = readable
            .filter_map(|path| Some(self.env_file(&Kind::Env.read(path).ok()?, settings)))
            .collect();
        let files: Vec<_> = named.iter().chain(&own).collect();
        // A drop-in by itself says nothing of what its unit sets.
        let all_read = files.len() >= wanted.len() && !documents[0].name.ends_with(".conf");
        self.lint(&mut documents, settings, |sources| {
            check::unit(sources, &files, all_read, settings)
        });
        self.env_files = named;
    }

    fn lint(
        &mut self,
        documents: &mut [Document],
        settings: &Settings,
        lint: impl Fn(&[Source]) -> Outcome,
    ) {
        if self.request.fix {
            let sources: Vec<_> = documents.iter().map(Document::source).collect();
            if let Some(texts) = fix::apply_all(&sources, &lint) {
                self.write(documents, texts);
            }
            if let Some(input) = documents.iter().find(|document| document.path.is_none()) {
                self.summary.fixed_input = Some(input.bytes.clone());
            }
        }
        let sources: Vec<_> = documents.iter().map(Document::source).collect();
        let outcome = lint(&sources);
        self.summary.files += sources.len();
        self.summary.fixable +=
            outcome.findings.iter().filter(|finding| !finding.fix.is_empty()).count();
        self.report(show::diagnostics(&outcome, &sources), settings);
    }

    /// No file of a config is replaced until the new text of all is on disk.
    fn write(&mut self, documents: &mut [Document], texts: Vec<Vec<u8>>) {
        let unwritable = |name: &str, error: std::io::Error| {
            Diagnostic::error("unwritable", format!("can't rewrite {name}: {error}"))
                .help(
                    "run as the file's owner, or take the text from `alloy-host lint --fix - \
                       < FILE`",
                )
                .file(name)
        };
        let mut staged = Vec::new();
        for (document, new) in documents.iter_mut().zip(texts).filter(|(it, new)| it.bytes != *new)
        {
            match document
                .path
                .as_ref()
                .map(|path| Rewrite::stage(path, &document.bytes, &new))
                .transpose()
            {
                Ok(rewrite) => staged.push((document, new, rewrite)),
                Err(error) => return self.fail(Exit::Failed, unwritable(&document.name, error)),
            }
        }
        for (document, new, rewrite) in staged {
            if let Some(rewrite) = rewrite {
                if let Err(error) = rewrite.commit() {
                    return self.fail(Exit::Failed, unwritable(&document.name, error));
                }
                let shown = |bytes| mask::masked(&String::from_utf8_lossy(bytes));
                let diff = alloy_host_diagnostic::text::diff(
                    &document.name,
                    Some(&shown(&document.bytes)),
                    Some(&shown(&new)),
                );
                self.summary.changes.push(ChangeLine {
                    action: "fix",
                    target: document.name.clone(),
                    diff: Some(diff),
                });
            }
            document.bytes = new;
        }
    }
}
