//! The record of what we found on a host, and of the run that is changing it.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::change::{State, Step, Thing};
use super::layout::CONFFILES;
use crate::code;
use crate::diagnostic::Diagnostic;
use crate::host::files::{self, Ownership, Place};
use crate::host::tree;
use crate::spec::Stored;

pub const DIRECTORY: &str = "/var/lib/alloy-host";
pub const PATH: &str = "/var/lib/alloy-host/receipt.json";
const FORMAT: u32 = 1;

/// What each thing was before we first touched it. `Absent` means that we made it.
pub type Found = BTreeMap<Thing, State>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The spec of the last run that succeeded.
    pub spec: Option<Stored>,
    #[serde(with = "pairs")]
    pub found: Found,
    /// An adopted Alloy was running, so teardown starts it again.
    pub found_running: bool,
    /// The pinned digest of the package that we installed, by dpkg's version.
    pub package: Option<(String, String)>,
    /// Large files as we last saw them, so that a run need not hash them.
    pub stamps: BTreeMap<String, Stamp>,
    /// Present from a run's first change until it succeeds or is undone.
    pub run: Option<Run>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub spec: Stored,
    /// What markers showed to be ours. The run may remove those markers.
    #[serde(with = "pairs")]
    pub adopted: Found,
    pub was_running: bool,
    /// Each is on disk before it is made. A run that takes over a killed one adds to its steps.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// Size, mode and modification time, which dpkg reproduces.
    pub shape: (u64, u32, i64),
    pub changed_at: (i64, i64),
    pub sha256: Option<String>,
}

impl Stamp {
    pub fn of(file: &Metadata, sha256: Option<String>) -> Self {
        let (shape, changed_at) =
            ((file.len(), file.mode(), file.mtime()), (file.ctime(), file.ctime_nsec()));
        Self { shape, changed_at, sha256 }
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    receipt: T,
}

pub enum Loaded {
    Receipt(Box<Receipt>),
    None,
    /// This user may not read it.
    Denied,
    Damaged(String),
}

impl Receipt {
    pub fn load() -> Result<Loaded, Diagnostic> {
        let bytes = Place::open(PATH).and_then(|place| files::read_limited(&place.open_file()?));
        match files::if_present(bytes) {
            Ok(Some(bytes)) => Self::parse(&bytes),
            Ok(None) => Ok(Loaded::None),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(Loaded::Denied),
            Err(error) => Ok(Loaded::Damaged(error.to_string())),
        }
    }

    fn parse(bytes: &[u8]) -> Result<Loaded, Diagnostic> {
        #[derive(Deserialize)]
        struct Anything {}

        if let Ok(Versioned { format, receipt: Anything {} }) = serde_json::from_slice(bytes)
            && format > FORMAT
        {
            let message = format!(
                "the receipt has format {format}, and this alloy-host knows up to {FORMAT}"
            );
            return Err(Diagnostic::error(code::RECEIPT_NEWER, message)
                .file(PATH)
                .help("upgrade alloy-host"));
        }
        Ok(match serde_json::from_slice::<Versioned<Self>>(bytes) {
            Ok(versioned) => Loaded::Receipt(Box::new(versioned.receipt)),
            Err(error) => {
                Loaded::Damaged(format!("it is not a receipt from line {}", error.line()))
            }
        })
    }

    fn to_json(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec_pretty(&Versioned { format: FORMAT, receipt: self })?)
    }

    pub fn save(&self) -> Result<()> {
        let json = self.to_json()?;
        let write = || {
            tree::make_directory(
                DIRECTORY,
                Ownership { mode: 0o700, ..Ownership::PRIVATE },
                false,
            )?;
            Place::open(PATH)?.write(&mut &json[..], Ownership::PRIVATE)
        };
        write().with_context(|| format!("can't write {PATH}"))
    }

    /// Once nothing is ours, our own directory goes too.
    pub fn save_or_remove(&self) -> Result<()> {
        if self.run.is_some() || !self.found.is_empty() {
            super::kept::drop_all_but(self)?;
            return self.save();
        }
        tree::remove(DIRECTORY, true).map(drop).with_context(|| format!("can't remove {DIRECTORY}"))
    }

    /// A run that was killed still says what is wanted.
    pub fn stored_spec(&self) -> Option<&Stored> {
        self.run.as_ref().map(|run| &run.spec).or(self.spec.as_ref())
    }

    /// Whether an Alloy that we took over was running, before our first run.
    pub fn was_foreign_running(&self) -> bool {
        let by_first_run =
            |run: &Run| self.spec.is_none() && run.was_running && run.adopted.is_empty();
        self.found_running || self.run.as_ref().is_some_and(by_first_run)
    }

    pub fn pending_steps(&self) -> &[Step] {
        self.run.as_ref().map_or(&[], |run| &run.steps)
    }

    /// With what an unfinished run has touched.
    pub fn all_found(&self) -> Found {
        let mut found = self.run.as_ref().map(|run| run.adopted.clone()).unwrap_or_default();
        found.extend(self.found.clone());
        for step in self.pending_steps() {
            let Some((thing, state)) = step.before() else { continue };
            // A conffile that we first meet after installing the package came with it.
            let is_conffile = thing.path().is_some_and(|path| CONFFILES.contains(&path));
            let state = match is_conffile && found.get(&Thing::Package) == Some(&State::Absent) {
                true if step.changed().is_none() => continue,
                true => State::Absent,
                false => state.clone(),
            };
            found.entry(thing.clone()).or_insert(state);
        }
        found
    }
}

/// JSON's keys are only text.
mod pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(found: &super::Found, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(found)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<super::Found, D::Error> {
        Ok(Vec::deserialize(input)?.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_released_format_opens_whole() {
        let samples =
            std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/receipts")).unwrap();
        let samples: Vec<_> =
            samples.map(|sample| std::fs::read(sample.unwrap().path()).unwrap()).collect();
        assert!(!samples.is_empty());
        for sample in samples {
            let Ok(Loaded::Receipt(receipt)) = Receipt::parse(&sample) else {
                panic!("it does not open")
            };
            let json = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).unwrap();
            assert_eq!(json(&receipt.to_json().unwrap()), json(&sample));
            let spec = crate::spec::Checked::new(receipt.stored_spec().unwrap().into()).unwrap();
            assert_eq!(spec.diagnostics, []);
        }
    }
}
