//! The secret file and its record: what they hold, and what they should.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::host::files::{Ownership, sha256};
use crate::host::private_file::{self, PrivateFile};
use crate::lint::install::env_file::EnvFile;
use crate::secret::{Secret, mask_tokens};
use crate::spec::Spec;
use crate::spec::connection::TOKEN;

/// Keys from the secret store, to put in the file.
pub type Pulled = Vec<(&'static str, Secret)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    Inventory,
    Host,
}

#[derive(Default)]
pub struct Secrets {
    pub file: PrivateFile,
    pub record: PrivateFile,
    pub parents: Vec<(String, Ownership)>,
    /// The content that this run brings, if any.
    pub wanted: Option<Vec<u8>>,
    /// `api_token` or the secret store fills it, in this run or an earlier one.
    pub is_ours_to_write: bool,
    /// What Alloy will be given, where that is known.
    pub environment: Option<EnvFile>,
    has_token: bool,
}

/// The record's form is the old role's.
pub fn parse_record(bytes: &[u8]) -> Option<(Writer, &str)> {
    let (writer, digest) = std::str::from_utf8(bytes).ok()?.trim_end().split_once(' ')?;
    let writer = match writer {
        "inventory" => Writer::Inventory,
        "host" => Writer::Host,
        _ => return None,
    };
    (digest.len() == 64 && hex::decode(digest).is_ok()).then_some((writer, digest))
}

impl Secrets {
    /// `token_was_set` is the stored spec's word that `api_token` wrote the file.
    pub fn observe(spec: &Spec, token_was_set: bool, pulled: Option<&Pulled>) -> Result<Self> {
        let mut secrets = Self::at(&spec.secret_file)?;
        secrets.has_token = spec.api_token.is_some();
        secrets.is_ours_to_write = token_was_set || spec.credentials_file.is_some();
        secrets.wanted = match (&spec.api_token, pulled) {
            (Some(token), _) => Some(
                format!("{TOKEN}={}\n", serde_json::Value::from(token.0.expose())).into_bytes(),
            ),
            (None, Some(pulled)) => Some(merged(secrets.file.bytes().unwrap_or_default(), pulled)),
            // What `plan` shows for the file that `apply` will fill from the store.
            (None, None)
                if spec.credentials_file.is_some()
                    && matches!(secrets.file, PrivateFile::Missing) =>
            {
                return Ok(Self { wanted: Some(Vec::new()), ..secrets });
            }
            (None, None) => None,
        };
        secrets.environment = secrets.content().map(EnvFile::parse);
        Ok(secrets)
    }

    pub fn at(path: &str) -> Result<Self> {
        let read =
            |path: &str| PrivateFile::read(path).with_context(|| format!("can't read {path}"));
        let (file, record) = (read(path)?, read(&format!("{path}.sha256"))?);
        Ok(Self { file, record, parents: private_file::parents(path), ..Self::default() })
    }

    fn content(&self) -> Option<&[u8]> {
        self.wanted.as_deref().or(self.file.bytes())
    }

    pub fn value(&self, key: &str) -> Option<&Secret> {
        Some(&self.environment.as_ref()?.get(key)?.value).filter(|value| !value.expose().is_empty())
    }

    pub fn must_be_written(&self) -> bool {
        let is_unknown = matches!(self.file, PrivateFile::Regular { bytes: None, .. });
        self.wanted.is_some() && !is_unknown && self.wanted.as_deref() != self.file.bytes()
    }

    /// Who wrote the file, if it is still as the record has it.
    pub fn writer(&self) -> Option<Writer> {
        let (writer, digest) = parse_record(self.record.bytes()?)?;
        (sha256(self.file.bytes()?) == digest).then_some(writer)
    }

    /// It was edited since the last good run.
    pub fn differs_from_record(&self) -> bool {
        self.record.bytes().is_some() && self.file.bytes().is_some() && self.writer().is_none()
    }

    pub fn wanted_record(&self) -> Option<String> {
        let from_inventory =
            self.has_token || (self.wanted.is_none() && self.writer() == Some(Writer::Inventory));
        Some(format!(
            "{} {}\n",
            if from_inventory { "inventory" } else { "host" },
            sha256(self.content()?)
        ))
    }

    /// Whether a running Alloy has other values than the file gives. `None` if that can't be told.
    pub fn differ_from(&self, running: Option<&BTreeMap<String, Secret>>) -> Option<bool> {
        let (file, running) = (self.environment.as_ref()?, running?);
        let is_current = |key: &str| running.get(key) == file.get(key).map(|entry| &entry.value);
        let all_current = file.entries.iter().all(|entry| is_current(&entry.key));
        // A key that was taken out of the file shows only in the record.
        let has_stray = |key: &String| file.get(key).is_none() && !is_systemds(key);
        Some(!all_current || (self.differs_from_record() && running.keys().any(has_stray)))
    }

    /// For text that we did not write: Alloy's errors, or a file that was edited by hand.
    pub fn redact(&self, text: &str) -> String {
        let old = EnvFile::parse(self.file.bytes().unwrap_or_default());
        let entries = self.environment.iter().chain([&old]).flat_map(|file| &file.entries);
        let mut values: Vec<_> =
            entries.map(|entry| entry.value.expose()).filter(|value| value.len() >= 4).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        mask_tokens(
            &values
                .into_iter()
                .fold(text.to_owned(), |text, value| text.replace(value, "<redacted>")),
        )
    }
}

/// The variables that systemd gives every service.
fn is_systemds(key: &str) -> bool {
    const NAMES: [&str; 8] = [
        "PATH",
        "HOME",
        "USER",
        "LOGNAME",
        "SHELL",
        "INVOCATION_ID",
        "JOURNAL_STREAM",
        "STATE_DIRECTORY",
    ];
    NAMES.contains(&key)
        || ["LANG", "LC_", "SYSTEMD_", "MEMORY_PRESSURE_"]
            .iter()
            .any(|prefix| key.starts_with(prefix))
}

/// The file with these keys set, and all else in it kept. The store's values need no quotes.
fn merged(bytes: &[u8], pulled: &Pulled) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for (key, value) in pulled {
        let assignment = format!("{key}={}", value.expose()).into_bytes();
        match EnvFile::parse(&bytes).get(key) {
            Some(entry) if entry.value == *value => {}
            Some(entry) => drop(bytes.splice(entry.bytes.clone(), assignment)),
            None => {
                if bytes.last().is_some_and(|last| *last != b'\n') {
                    bytes.push(b'\n');
                }
                bytes.extend(assignment.into_iter().chain([b'\n']));
            }
        }
    }
    bytes
}
