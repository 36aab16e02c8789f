//! The secret file and its record: what they hold, and what they should.

mod edit;

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_desired::variables::{PRIVATE_FILE, Variables, assignment};
use alloy_host_desired::{KnownSecrets, SecretFile, SecretSource};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::{Secret, mask};
use alloy_host_host::files::{Ownership, sha256};
use alloy_host_host::private_file::{self, PrivateFile};
use alloy_host_runtime::env_file::EnvFile;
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
    /// What the units get besides, from a file of ours.
    pub private_variables: Variables,
    /// All that output must not show.
    pub known: KnownSecrets,
}

#[derive(Default)]
pub struct Losses {
    pub dropped: BTreeSet<String>,
    pub replaced: BTreeSet<String>,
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
            (SecretSource::Store(Some(keys)), file) => {
                let line = |key: &str, value: &Secret| format!("{key}={}", value.expose());
                let keys = keys.iter().map(|(key, value)| (*key, value));
                Some(edit::set(file.bytes().unwrap_or_default().to_vec(), keys, line))
            }
            (SecretSource::Amendment { set, removed }, file) => {
                let rest = edit::remove(file.bytes().unwrap_or_default(), removed);
                Some(edit::set(rest, set.iter().map(|(key, value)| (&**key, value)), assignment))
            }
            // What `plan` shows for the file that `apply` will fill from the store.
            (SecretSource::Store(None), PrivateFile::Missing) => {
                return Ok(Self { wanted: Some(Vec::new()), ..secrets });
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

    /// Gathers the values that are on the host, and those that this run brings.
    pub fn learn(&mut self, private_variables: &Variables) {
        let installed = PrivateFile::read(PRIVATE_FILE).unwrap_or_default();
        for bytes in [self.file.bytes(), self.wanted.as_deref(), installed.bytes()] {
            self.known.add_file(&EnvFile::parse(bytes.unwrap_or_default()));
        }
        for (name, value) in private_variables {
            self.known.add(name, value.expose());
        }
        for value in self.credentials.secrets() {
            self.known.add("secret", value);
        }
        self.private_variables = private_variables.clone();
    }

    /// It has nothing that could be lost.
    pub fn is_blank(&self) -> bool {
        self.file.bytes().is_none_or(|bytes| bytes.trim_ascii().is_empty())
    }

    /// The file's keys that this run takes out, and those that it gives another value.
    pub fn losses(&self) -> Losses {
        let mut losses = Losses::default();
        let (Some(old), Some(new)) = (self.file.bytes(), &self.wanted) else { return losses };
        let (old, new) = (EnvFile::parse(old), EnvFile::parse(new));
        for entry in old.entries.iter().filter(|entry| !entry.value.expose().is_empty()) {
            match new.get(&entry.key) {
                None => drop(losses.dropped.insert(entry.key.clone())),
                Some(next) if old.get(&entry.key).is_some_and(|it| it.value == next.value) => {}
                Some(_) => drop(losses.replaced.insert(entry.key.clone())),
            }
        }
        losses
    }

    /// Whether the file has this key now.
    pub fn has(&self, key: &str) -> bool {
        EnvFile::parse(self.file.bytes().unwrap_or_default()).get(key).is_some()
    }

    /// Whether this run replaces what the spec did not write. Adding or removing by name does not.
    pub fn overwrites_hosts(&self, source: &SecretSource) -> bool {
        if !self.must_be_written() || self.is_blank() || self.writer() == Some(Writer::Inventory) {
            return false;
        }
        match source {
            SecretSource::Inventory(_) => true,
            SecretSource::Amendment { .. } => !self.losses().replaced.is_empty(),
            SecretSource::Host | SecretSource::Store(_) => false,
        }
    }

    /// Whether writing the file would lose more than old versions of what we are given.
    pub fn needs_copy(&self, source: &SecretSource) -> bool {
        let loses_more = match source {
            // A forgotten file looks the same as a variable that is no longer wanted.
            SecretSource::Inventory(_) => !self.losses().dropped.is_empty(),
            // A file that the store has filled before has all of its keys.
            SecretSource::Store(Some(keys)) => {
                !self.losses().replaced.is_empty() && !keys.iter().all(|(key, _)| self.has(key))
            }
            _ => false,
        };
        loses_more || self.overwrites_hosts(source)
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
        let was_inventorys = self.writer() == Some(Writer::Inventory);
        let from_inventory = match source {
            SecretSource::Inventory(Some(_)) => true,
            // A file that also has lines of the host's stays the host's.
            SecretSource::Amendment { .. } => was_inventorys || self.is_blank(),
            _ => was_inventorys && self.wanted.is_none(),
        };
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
            || self.private_variables.keys().any(|key| differs(key))
            || (is_new && running.keys().any(|key| !is_systemds(key) && differs(key)))
    }

    /// Whether a process of this unit has another value for one key than its next start would give it.
    pub fn differs_in(&self, key: &str, running: &BTreeMap<String, Secret>, unit: &str) -> bool {
        let Some(file) = &self.environment else { return false };
        match file.get(key).map(|entry| &entry.value).or(self.private_variables.get(key)) {
            Some(value) => running.get(key) != Some(value),
            None if unit.contains(&format!("{key}=")) => false,
            None => running.contains_key(key),
        }
    }

    /// For one that quotes Alloy.
    pub fn redacted(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        self.known.hide_in(&mut diagnostic);
        Diagnostic { message: self.redact(&diagnostic.message), ..diagnostic }
    }

    /// For text that we did not write: Alloy's errors, or a file that was edited by hand.
    pub fn redact(&self, text: &str) -> String {
        mask(&self.known.hide(text))
    }
}

/// The variables that systemd gives every service.
fn is_systemds(key: &str) -> bool {
    let names = "PATH HOME USER LOGNAME SHELL INVOCATION_ID JOURNAL_STREAM STATE_DIRECTORY \
                 CREDENTIALS_DIRECTORY RUNTIME_DIRECTORY";
    let prefixes = ["LANG", "LC_", "SYSTEMD_", "MEMORY_PRESSURE_"];
    names.split(' ').any(|name| name == key) || prefixes.iter().any(|it| key.starts_with(it))
}
