//! The record of what we found on a host, and of the run that is changing it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use alloy_host_desired::{Desired, Stored};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::files::{self, Ownership, PinnedPath};
use alloy_host_host::{package, tree};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::change::{Found, Resource, State, Step};
use crate::failure::needs_proc;
use crate::layout::RECORDS;
use crate::{kept, replaced};

pub const PATH: &str = "/var/lib/alloy-host/receipt.json";
/// The newest that we know. Format 3 adds `Stored::private_variables`. Format 4 adds `stopped` and
/// the resources `Hold` and `PostgresRole`.
const FORMAT: u64 = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The spec of the last run that succeeded.
    pub spec: Option<Stored>,
    #[serde(with = "pairs")]
    pub found: Found,
    /// An adopted Alloy was running, so teardown starts it again.
    pub found_running: bool,
    /// The units of the older agents that we stopped, which teardown starts again.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub stopped: BTreeSet<String>,
    /// The pinned digest of the package that we installed, by its version.
    pub package: Option<(String, String)>,
    /// Large files as we last saw them, so that a run need not hash them.
    pub stamps: BTreeMap<String, Stamp>,
    /// The digests of the files as we wrote them, which tell an edit from our own older version.
    /// An older alloy-host leaves this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written: Option<BTreeMap<String, String>>,
    /// An endpoint has not accepted a probe since its settings changed, so each run asks again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub owes_probes: bool,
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
    /// Size, mode and modification time, which a package reproduces.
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

#[derive(Clone)]
pub enum Loaded {
    Receipt(Box<Receipt>),
    None,
    /// This user may not read it.
    Denied,
    Damaged(String),
}

impl Loaded {
    pub fn read() -> Result<Self, Diagnostic> {
        needs_proc()?;
        let bytes = PinnedPath::open(PATH).and_then(|it| files::read_limited(&it.open_file()?));
        match files::if_present(bytes) {
            Ok(Some(bytes)) => Self::parse(&bytes),
            Ok(None) => Ok(Self::None),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(Self::Denied),
            Err(error) => Ok(Self::Damaged(error.to_string())),
        }
    }

    fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        let mut json: Json = serde_json::from_slice(bytes).unwrap_or_default();
        match json["format"].as_u64() {
            Some(1) => from_format_1(&mut json),
            Some(format) if format > FORMAT => {
                let message = format!(
                    "the receipt has format {format}, and this alloy-host knows up to {FORMAT}"
                );
                let error = Diagnostic::error(code::RECEIPT_NEWER, message).file(PATH);
                return Err(error.help("upgrade alloy-host"));
            }
            _ => {}
        }
        // Serde's own message could quote the file.
        Ok(serde_json::from_value(json)
            .map_or(Self::Damaged("it is not a receipt".into()), Self::Receipt))
    }

    pub(crate) fn receipt(&self) -> Option<&Receipt> {
        if let Self::Receipt(receipt) = self { Some(receipt) } else { None }
    }

    /// The spec of the last run that succeeded.
    pub fn applied(&self) -> Option<&Stored> {
        self.receipt()?.spec.as_ref()
    }

    /// The spec last applied. A run that was killed still says what is wanted.
    pub fn stored(&self) -> Option<&Stored> {
        let receipt = self.receipt()?;
        receipt.run.as_ref().map(|run| &run.spec).or(receipt.spec.as_ref())
    }
}

/// Format 1 knew of one setting only, and stored no more than its file.
fn from_format_1(json: &mut Json) {
    match json {
        Json::Object(fields) => match fields.remove("node_endpoint") {
            Some(file) => {
                *json = json!({"setting": {
                    "file": file, "table": "observability", "key": "otlp_endpoint",
                    "value": "http://127.0.0.1:4317", "unit": "decdn-node.service",
                }});
            }
            None => {
                fields.iter_mut().filter(|it| it.0 != "spec").for_each(|it| from_format_1(it.1))
            }
        },
        Json::Array(items) => items.iter_mut().for_each(from_format_1),
        _ => {}
    }
}

impl Receipt {
    fn to_json(&self) -> Result<Json> {
        let mut json = serde_json::to_value(self)?;
        json["format"] = self.format().into();
        Ok(json)
    }

    /// The lowest that holds it, as an undone upgrade gives the timer its older program back.
    fn format(&self) -> u64 {
        let is_new =
            |it: &Resource| matches!(it, Resource::Hold(_) | Resource::PostgresRole { .. });
        let mut specs = self.spec.iter().chain(self.run.as_ref().map(|run| &run.spec));
        if !self.all_stopped().is_empty() || self.all_found().keys().any(is_new) {
            4
        } else if specs.any(|spec| !spec.private_variables.is_empty()) {
            3
        } else {
            2
        }
    }

    pub fn save(&self) -> Result<()> {
        let json = format!("{:#}", self.to_json()?);
        let write = || {
            tree::make_directory(RECORDS, Ownership { mode: 0o700, ..Ownership::PRIVATE }, false)?;
            PinnedPath::open(PATH)?.write(json.as_bytes(), Ownership::PRIVATE)
        };
        write().with_context(|| format!("can't write {PATH}"))
    }

    /// Once nothing is ours, our own directory goes too.
    pub fn save_or_remove(&self) -> Result<()> {
        if self.run.is_none() && self.found.is_empty() {
            return tree::remove(RECORDS, true)
                .map(drop)
                .with_context(|| format!("can't remove {RECORDS}"));
        }
        let pending = self.pending_steps().iter().filter_map(|step| Some(step.before()?.1));
        let mut needed: BTreeSet<_> =
            self.found.values().chain(pending).filter_map(State::kept).collect();
        needed.extend(self.package.as_ref().map(|(_, deb)| deb.as_str()));
        let specs = self.spec.iter().chain(self.run.as_ref().map(|run| &run.spec));
        needed.extend(specs.flat_map(|spec| spec.own_files.values().map(String::as_str)));
        kept::drop_all_but(&needed)?;
        self.save()
    }

    /// As it is once its run has succeeded, with the `last` steps still to be made.
    pub fn committed(
        &self,
        desired: &Desired,
        is_wanted: impl Fn(&Resource) -> bool,
        last: &[Step],
    ) -> Self {
        let mut found = self.all_found();
        let unfinished = BTreeSet::from_iter(last.iter().filter_map(Step::changed));
        found.retain(|resource, _| is_wanted(resource) || unfinished.contains(resource));
        let found_running = desired.enabled && self.was_foreign_running();
        let mut stopped = self.all_stopped();
        stopped.retain(|unit| desired.replaces.contains(unit));
        let spec = Some(desired.stored.clone());
        Self { spec, found, found_running, stopped, run: None, ..self.clone() }
    }

    /// With the agents that an unfinished run has stopped.
    pub fn all_stopped(&self) -> BTreeSet<String> {
        self.stopped.iter().chain(replaced::stopped_by(self.pending_steps())).cloned().collect()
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
            let Some((resource, state)) = step.before() else { continue };
            // A conffile that we first meet after installing the package came with it.
            let is_conffile = resource.path().is_some_and(package::is_conffile);
            let came_with_package =
                is_conffile && found.get(&Resource::Package) == Some(&State::Absent);
            if came_with_package && step.changed().is_none() {
                continue;
            }
            let state = if came_with_package { State::Absent } else { state.clone() };
            found.entry(resource.clone()).or_insert(state);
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

    /// Saved again, it differs from the sample in the spelling of its setting alone.
    #[test]
    fn every_released_format_opens_whole() {
        let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/receipts");
        let setting = serde_json::to_string(&Resource::Setting(alloy_host_desired::Setting {
            file: "/etc/decdn/node.toml".into(),
            table: "observability".into(),
            key: "otlp_endpoint".into(),
            value: "http://127.0.0.1:4317".into(),
            unit: "decdn-node.service".into(),
        }));
        for (name, is_finished) in
            [("format-1-adopted", true), ("format-1-killed", false), ("format-2-environment", true)]
        {
            let sample = std::fs::read(format!("{samples}/{name}.json")).unwrap();
            let loaded = Loaded::parse(&sample).unwrap();
            let receipt = loaded.receipt().unwrap();

            let expected = serde_json::from_slice::<Json>(&sample).unwrap().to_string();
            let expected = expected
                .replace(r#""format":1"#, r#""format":2"#)
                .replace(r#"{"node_endpoint":"/etc/decdn/node.toml"}"#, setting.as_ref().unwrap());
            assert_eq!(receipt.to_json().unwrap(), expected.parse::<Json>().unwrap());
            assert_eq!(receipt.run.is_none(), is_finished);
            assert_eq!(Loaded::parse(expected.as_bytes()).unwrap().receipt(), Some(receipt));
        }
    }
}
