//! Sorts the paths of a command line into what is linted together.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::walk::{files_under, is_alloy_file, unreadable};
use crate::Source;
use crate::install::env_file::is_key;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_syntax as syntax;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kind {
    /// A systemd EnvironmentFile
    Env,
    /// A systemd unit that runs Alloy
    Unit,
    /// An Alloy config
    Alloy,
    /// Kubernetes ConfigMaps or Helm values
    Yaml,
}

impl Kind {
    pub fn by_suffix(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "alloy" | "river" => Some(Self::Alloy),
            "yaml" | "yml" => Some(Self::Yaml),
            "service" => Some(Self::Unit),
            "env" => Some(Self::Env),
            _ => None,
        }
    }

    /// By the first line that is no comment. None of the others can start an Alloy config.
    pub fn by_content(bytes: &[u8]) -> Self {
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        let mut lines = bytes.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
        let line = lines
            .find(|line| !matches!(line.first(), None | Some(b'#' | b';')))
            .unwrap_or_default();
        let assigned = line.strip_prefix(b"export ").unwrap_or(line);
        let before = |text: &'_ [u8], sign| {
            text.iter().position(|byte| *byte == sign).map(|at| text[..at].to_vec())
        };
        if matches!(line, b"[Unit]" | b"[Service]" | b"[Install]") {
            Self::Unit
        } else if before(assigned, b'=')
            .is_some_and(|key| is_key(&key) && !key.iter().any(u8::is_ascii_lowercase))
        {
            Self::Env
        } else if line.starts_with(b"---")
            || before(line, b':').is_some_and(|key| {
                key.iter().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(it))
            })
        {
            Self::Yaml
        } else {
            Self::Alloy
        }
    }
}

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

/// What a walk finds: the configs by their directory, and the files that may hold or run one.
#[derive(Default)]
pub struct Found {
    pub configs: BTreeMap<PathBuf, Vec<PathBuf>>,
    pub others: Vec<(Kind, PathBuf)>,
}

pub fn walk(directory: &Path) -> Result<Found, Diagnostic> {
    let other =
        |path: &Path| Kind::by_suffix(path).filter(|kind| matches!(kind, Kind::Yaml | Kind::Unit));
    let mut found = Found::default();
    for path in files_under(directory, |path| is_alloy_file(path) || other(path).is_some())? {
        match other(&path) {
            Some(kind) => found.others.push((kind, path)),
            None => found
                .configs
                .entry(path.parent().unwrap_or(&path).to_owned())
                .or_default()
                .push(path),
        }
    }
    Ok(found)
}

/// The files at the top of a directory that have a suffix, in the order that they apply.
pub fn files_in(directory: &Path, suffix: &str) -> std::io::Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(directory)?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|own| own == suffix) && path.is_file());
    files.sort();
    Ok(files)
}
