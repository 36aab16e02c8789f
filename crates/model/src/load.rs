//! Reads configs from disk, as `alloy run` finds them.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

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
        let (name, bytes) = if path == "-" {
            ("<stdin>".to_owned(), syntax::read(std::io::stdin().lock()))
        } else {
            (path.display().to_string(), std::fs::File::open(path).and_then(syntax::read))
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

/// A config as it will lie on a host.
#[derive(Debug, Default)]
pub struct Planned {
    /// Alloy's working directory.
    pub directory: String,
    /// They are keyed by their absolute paths.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Planned {
    /// A path of the config, made absolute and free of `.` and `..`.
    pub fn resolve(&self, written: &str) -> String {
        let whole = Path::new(&self.directory).join(written);
        let mut names = Vec::new();
        for part in whole.components() {
            match part {
                Component::Normal(name) => names.push(name.to_string_lossy()),
                Component::ParentDir => drop(names.pop()),
                _ => {}
            }
        }
        format!("/{}", names.join("/"))
    }

    /// Whether a resolved path is one of the files, or a directory that holds one.
    pub fn has(&self, path: &str) -> bool {
        self.files.keys().any(|file| Path::new(file).starts_with(path))
    }

    /// What Alloy loads from a resolved path: a file, or the `.alloy` files at a directory's top.
    pub fn sources(&self, path: &str) -> Vec<Source<'_>> {
        let is_loaded = |file: &Path| {
            file == path || file.parent() == Some(Path::new(path)) && is_alloy_file(file)
        };
        let loaded = self.files.iter().filter(|(file, _)| is_loaded(Path::new(file)));
        loaded.map(|(file, bytes)| Source::new(file, bytes)).collect()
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
