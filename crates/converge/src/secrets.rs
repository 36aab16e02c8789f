//! The secret file and its record: what they hold, and what they should.

use std::collections::BTreeMap;

use alloy_host_desired::{SecretFile, SecretSource};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::{Secret, mask};
use alloy_host_host::files::{Ownership, sha256};
use alloy_host_host::private_file::{self, PrivateFile};
use alloy_host_lint::install::env_file::EnvFile;
use anyhow::{Context, Result};

use crate::credentials::Credentials;
use crate::layout::UnitText;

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
    /// What Alloy will be given, where that is known.
    pub environment: Option<EnvFile>,
    pub credentials: Credentials,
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
    pub fn observe(wanted @ SecretFile { path, source, .. }: &SecretFile) -> Result<Self> {
        let mut secrets = Self::at(path)?;
        secrets.wanted = match (source, &secrets.file) {
            (SecretSource::Inventory(Some(text)), _) => Some(text.expose().into()),
            (SecretSource::Store(Some(keys)), file) => Some(merged(file.bytes(), keys)),
            // What `plan` shows for the file that `apply` will fill from the store.
            (SecretSource::Store(None), PrivateFile::Missing) => {
                return Ok(Self { wanted: Some(Vec::new()), ..secrets });
            }
            // The spec has dropped its last variable, and the config needs none.
            (SecretSource::Host, _)
                if wanted.is_optional() && secrets.writer() == Some(Writer::Inventory) =>
            {
                Some(Vec::new())
            }
            _ => None,
        };
        let is_absent = wanted.is_optional() && matches!(secrets.file, PrivateFile::Missing);
        secrets.environment = secrets.content().or(is_absent.then_some(&[])).map(EnvFile::parse);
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

    /// By this run, or by an edit.
    pub fn is_new(&self) -> bool {
        self.must_be_written() || self.differs_from_record()
    }

    pub fn wanted_record(&self, source: &SecretSource) -> Option<String> {
        let from_inventory = matches!(source, SecretSource::Inventory(Some(_)))
            || (self.wanted.is_none() && self.writer() == Some(Writer::Inventory));
        let writer = if from_inventory { "inventory" } else { "host" };
        Some(format!("{writer} {}\n", sha256(self.content()?)))
    }

    /// Whether a running Alloy has other values than the file gives it.
    pub fn differ_from(&self, running: Option<&BTreeMap<String, Secret>>, unit: &UnitText) -> bool {
        let is_new = self.is_new();
        let Some((file, running)) = self.environment.as_ref().zip(running) else { return is_new };
        let differs = |key: &str| {
            !unit.unset_variables().any(|it| it == key) && self.differs_in(key, running, &unit.0)
        };
        // A key that was taken out of the file can't be told from one of a drop-in's, but by the record.
        file.entries.iter().any(|entry| differs(&entry.key))
            || (is_new && running.keys().any(|key| !is_systemds(key) && differs(key)))
    }

    /// Whether a process of this unit has another value for one key than its next start would give it.
    pub fn differs_in(&self, key: &str, running: &BTreeMap<String, Secret>, unit: &str) -> bool {
        let Some(file) = &self.environment else { return false };
        match file.get(key) {
            Some(entry) => running.get(key) != Some(&entry.value),
            None if unit.contains(&format!("{key}=")) => false,
            None => running.contains_key(key),
        }
    }

    pub fn redacted(&self, diagnostic: Diagnostic) -> Diagnostic {
        Diagnostic { message: self.redact(&diagnostic.message), ..diagnostic }
    }

    /// For text that we did not write: Alloy's errors, or a file that was edited by hand.
    pub fn redact(&self, text: &str) -> String {
        let old = EnvFile::parse(self.file.bytes().unwrap_or_default());
        let entries = self.environment.iter().chain([&old]).flat_map(|file| &file.entries);
        let mut values: Vec<_> = entries
            .map(|entry| entry.value.expose())
            .chain(self.credentials.secrets())
            .filter(|value| value.len() >= 4)
            .collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        mask(
            &values
                .into_iter()
                .fold(text.to_owned(), |text, value| text.replace(value, "<redacted>")),
        )
    }
}

/// The variables that systemd gives every service.
fn is_systemds(key: &str) -> bool {
    let names = "PATH HOME USER LOGNAME SHELL INVOCATION_ID JOURNAL_STREAM STATE_DIRECTORY \
                 CREDENTIALS_DIRECTORY RUNTIME_DIRECTORY";
    let prefixes = ["LANG", "LC_", "SYSTEMD_", "MEMORY_PRESSURE_"];
    names.split(' ').any(|name| name == key) || prefixes.iter().any(|it| key.starts_with(it))
}

/// The file with these keys set, and all else in it kept. The store's values need no quotes.
fn merged(bytes: Option<&[u8]>, keys: &[(&str, Secret)]) -> Vec<u8> {
    let mut bytes = bytes.unwrap_or_default().to_vec();
    for (key, value) in keys {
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
