//! Reads configs from disk, as `alloy run` finds them.

use std::io;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_syntax as syntax;

use crate::Source;

/// A file that has been read, or standard input.
pub struct Document {
    pub name: String,
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub bytes: Vec<u8>,
}

impl Document {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let (name, bytes) = match path == "-" {
            true => ("<stdin>".to_owned(), syntax::read(std::io::stdin().lock())),
            false => (path.display().to_string(), std::fs::File::open(path).and_then(syntax::read)),
        };
        let bytes = bytes.map_err(|error| unreadable(Path::new(&name), &error))?;
        Ok(Self { name, path: (path != "-").then(|| path.to_owned()), bytes })
    }

    pub fn source(&self) -> Source<'_> {
        Source::new(&self.name, &self.bytes)
    }

    pub fn directory(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new(&self.name)).parent().unwrap_or(Path::new(""))
    }
}

/// A file, or the `.alloy` files at the top of a directory. It never waits on a pipe or a device.
///
/// `locate` gives the path at which to open one, for a config that lies under another root.
pub fn read_config(path: &Path, locate: impl Fn(&Path) -> PathBuf) -> io::Result<Vec<Document>> {
    let paths = match locate(path) {
        directory if directory.is_dir() => {
            let found = files_in(&directory, "alloy")?;
            found.iter().filter_map(|file| Some(path.join(file.file_name()?))).collect()
        }
        _ => vec![path.to_owned()],
    };
    let read = |path: PathBuf| {
        let bytes = alloy_host_fs::open_regular(&locate(&path)).and_then(syntax::read)?;
        let name = path.strip_prefix(".").unwrap_or(&path).display().to_string();
        Ok(Document { name, path: Some(path), bytes })
    };
    paths.into_iter().map(read).collect()
}

/// The files at the top of a directory that have a suffix, in the order that they apply.
pub fn files_in(directory: &Path, suffix: &str) -> io::Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(directory)?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|own| own == suffix) && !path.is_dir());
    files.sort();
    Ok(files)
}

/// The suffix by which Alloy knows its files in a directory.
pub fn is_alloy_file(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix == "alloy")
}

pub fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error("unreadable", format!("can't read {}: {cause}", path.display()))
        .help("check the path, and that you may read it")
        .file(path)
}
