//! The config that is tried.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_lint::driver::show;
use alloy_host_model::flow::Graph;
use alloy_host_model::load::{Document, Planned};
use alloy_host_model::{Options, analyse, load};

use crate::Result;

pub struct Config {
    documents: Vec<Document>,
    options: Options,
}

impl Config {
    fn of(documents: Vec<Document>) -> Self {
        Self { documents, options: Options { read_imports: true, ..Options::default() } }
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

    /// Where Alloy runs, for the config's relative paths.
    pub(crate) fn directory(&self) -> PathBuf {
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
