//! Sorts the paths of a command line into what is linted together.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
pub use alloy_host_model::load::{Document, files_in};
use alloy_host_model::load::{is_alloy_file, unreadable};
use alloy_host_runtime::env_file::is_key;

use super::template;
use super::walk::files_under;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kind {
    /// A systemd EnvironmentFile
    Env,
    /// A systemd unit that runs Alloy
    Unit,
    /// An Alloy config
    Alloy,
    /// A Jinja template of an Alloy config
    Template,
    /// YAML that holds configs: ConfigMaps, Helm values, Compose or Ansible's variables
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

    pub fn read(self, path: &Path) -> Result<Document, Diagnostic> {
        let document = Document::read(path)?;
        self.check_size(&document)?;
        Ok(document)
    }

    /// Refuses a file that would take too much memory. A config has limits of its own.
    pub fn check_size(self, document: &Document) -> Result<(), Diagnostic> {
        let (megabytes, what) = match self {
            Self::Alloy => return Ok(()),
            Self::Env => (1, "an env file"),
            Self::Unit => (1, "a unit"),
            Self::Template => (8, "a template"),
            Self::Yaml => (8, "a YAML file"),
        };
        if document.bytes.len() <= megabytes << 20 {
            return Ok(());
        }
        let cause = format!("it is over {megabytes} MB, the limit for {what}");
        Err(unreadable(Path::new(&document.name), &cause).help("check the path, or split the file"))
    }

    /// Tells the kind from the first line that is not a comment. No Alloy config starts as a unit,
    /// an env file or YAML does.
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

/// What a walk finds.
#[derive(Default)]
pub struct Found {
    /// By directory, the `.alloy` files and the Jinja templates of any kind of file.
    pub configs: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// The files that may hold a config, or run one.
    pub others: Vec<(Kind, PathBuf)>,
}

pub fn walk(directory: &Path) -> Result<Found, Diagnostic> {
    let other =
        |path: &Path| Kind::by_suffix(path).filter(|kind| matches!(kind, Kind::Yaml | Kind::Unit));
    let is_wanted =
        |path: &Path| is_alloy_file(path) || template::has_suffix(path) || other(path).is_some();
    let mut found = Found::default();
    for path in files_under(directory, is_wanted)? {
        if let Some(kind) = other(&path) {
            found.others.push((kind, path));
        } else {
            let directory = path.parent().unwrap_or(&path).to_owned();
            found.configs.entry(directory).or_default().push(path);
        }
    }
    Ok(found)
}
