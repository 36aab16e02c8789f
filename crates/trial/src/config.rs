//! The config that is tried.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_lint::driver::show;
use alloy_host_model::flow::Graph;
use alloy_host_model::load::{Document, Planned};
use alloy_host_model::{Options, analyse, load};

use alloy_host_syntax::quote;

use crate::Result;

pub struct Config {
    documents: Vec<Document>,
    options: Options,
    pub(crate) staged: Option<Staged>,
}

/// The files beside a planned config, such as lists of targets, which the host does not have yet.
/// Alloy gets copies of them in its temporary directory.
#[derive(Clone)]
pub(crate) struct Staged {
    directory: String,
    /// By their paths within that directory.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Staged {
    /// Rewrites the paths in a component's body that lead to these files, so that they name the copies.
    pub fn redirect(&self, body: &str) -> String {
        let copy =
            |name: &str| format!("sys.env(\"TMPDIR\") + {}", quote(&format!("/sample/{name}")));
        let mut body = body.to_owned();
        let names_a_file =
            self.files.keys().filter_map(|it| it.rsplit('/').next()).any(|it| body.contains(it));
        if !names_a_file && !body.contains('*') {
            return body;
        }
        if !body.contains(&format!("\"{}", self.directory)) {
            for name in self.files.keys() {
                body = body
                    .replace(&quote(name), &copy(name))
                    .replace(&quote(&format!("./{name}")), &copy(name));
            }
        }
        let start = "sys.env(\"TMPDIR\") + \"/sample";
        body.replace(&format!("\"{}/", self.directory), &format!("{start}/"))
            .replace(&quote(&self.directory), &format!("{start}\""))
    }
}

impl Config {
    pub fn of(documents: Vec<Document>) -> Self {
        Self {
            documents,
            staged: None,
            options: Options { read_imports: true, ..Options::default() },
        }
    }

    /// A file, or a directory as `alloy run` takes it.
    pub fn read(path: &Path) -> Result<Self> {
        match load::read_config(path, Path::to_owned) {
            Ok(documents) if documents.is_empty() => {
                Err(load::unreadable(path, &"it holds no `.alloy` file"))
            }
            Ok(documents) => Ok(Self::of(documents)),
            Err(error) => Err(load::unreadable(path, &error)),
        }
    }

    /// One file that is not on disk.
    pub fn text(name: &str, text: &str) -> Self {
        Self::of(vec![Document { name: name.to_owned(), path: None, bytes: text.into() }])
    }

    /// A directory as it will lie on a host.
    pub fn planned(planned: Arc<Planned>) -> Self {
        let documents = planned.sources(&planned.directory).into_iter().map(|source| Document {
            name: source.name.to_owned(),
            path: None,
            bytes: source.bytes.to_vec(),
        });
        let mut config = Self::of(documents.collect());
        config.options.planned = Some(planned);
        config
    }

    /// Has a planned config read its own other files, if the host's differ from them.
    pub fn with_staged_files(mut self) -> Self {
        let Some(planned) = &self.options.planned else { return self };
        let others = || planned.files.iter().filter(|(path, _)| !path.ends_with(".alloy"));
        let on_host = |path| {
            alloy_host_fs::open_regular(Path::new(path)).and_then(alloy_host_syntax::read).ok()
        };
        if others().any(|(path, bytes)| on_host(path).as_ref() != Some(bytes)) {
            let directory = planned.directory.clone();
            let within = |(path, bytes): (&String, &Vec<u8>)| {
                Some((path.strip_prefix(&directory)?.strip_prefix('/')?.to_owned(), bytes.clone()))
            };
            self.staged = Some(Staged { files: others().filter_map(within).collect(), directory });
        }
        self
    }

    /// Where Alloy runs, for the config's relative paths.
    pub fn directory(&self) -> PathBuf {
        let Some(path) = self.documents.first().and_then(|document| document.path.as_deref())
        else {
            // Any account may enter it.
            return PathBuf::from("/");
        };
        path.parent().filter(|path| path.is_dir()).unwrap_or(Path::new(".")).to_owned()
    }

    /// Refuses a config that does not parse.
    pub(crate) fn with_graph<T>(&self, read: impl FnOnce(Graph) -> Result<T>) -> Result<T> {
        let sources: Vec<_> = self.documents.iter().map(Document::source).collect();
        analyse(&sources, &self.options, |config| {
            let found = show::diagnostics(&alloy_host_lint::check(config, []), &sources);
            found
                .into_iter()
                .find(Diagnostic::is_error)
                .map_or_else(|| read(Graph::of(config)), Err)
        })
    }
}
