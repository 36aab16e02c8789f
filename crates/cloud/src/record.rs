//! The record of what we made for one stack. It names things before they exist, and holds no secret.

use std::collections::BTreeMap;

use alloy_host_diagnostic::Diagnostic;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::fleet::PipelineSource;
use crate::api::grafana::{PolicySpec, Realm, Stack};
use crate::code::Code;
use crate::credential::Purpose;
use crate::input::names::{HostName, Name};
use crate::input::platform::Platform;
use crate::input::request::Request;
use crate::store::Store;
use crate::store::access::Access;

const FORMAT: u64 = 1;
const FOLDER: &str = "records";

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Record {
    format: u64,
    /// Names the stack in the store, and stays when its slug changes.
    pub key: String,
    pub platform: Name,
    pub organisation: Name,
    pub name: Name,
    /// Empty in the plan of a new request: it gets one when it is first recorded.
    pub uid: String,
    pub profile: Name,
    pub stage: Stage,
    pub stack: Stack,
    /// The ids of the access policies.
    pub policies: BTreeMap<Purpose, String>,
    pub tokens: BTreeMap<String, TokenRecord>,
    pub pipelines: BTreeMap<String, PipelineRecord>,
    /// The pipelines were observed to be gone, while there still was a token to list them with.
    pub pipelines_deleted: bool,
    pub hosts: BTreeMap<HostName, HostRecord>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Active,
    Armed,
    /// The deletion is armed, and everything was observed to be tracked and current.
    Ready,
    /// The request is gone, and all that it made stays.
    Retained,
    Deleting,
    /// Nothing that we made was observed to be left.
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct TokenRecord {
    pub purpose: Purpose,
    pub expires_at: Timestamp,
    /// Until its secret is in the store, nobody can be using it.
    pub stored: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct PipelineRecord {
    pub id: String,
    /// Its profile said `enabled = false`, and that took effect: the first of two changes.
    pub switched_off: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct HostRecord {
    pub access: Access,
    /// Until its enrolment file is written, nobody can be using it.
    pub delivered: bool,
}

/// A record, and the revision that the next write must name.
#[derive(Clone, Debug)]
pub struct Stored {
    pub record: Record,
    pub revision: u64,
    /// The record as it is in the store.
    saved: Option<Record>,
}

impl Stage {
    /// Whether it belongs to a request that was there at the last `apply`.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Active | Self::Armed | Self::Ready)
    }

    /// Whether it is deleted once its request is gone.
    pub fn is_due(self) -> bool {
        matches!(self, Self::Ready | Self::Deleting)
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Retained | Self::Deleted)
    }
}

impl Record {
    pub fn new(platform: &Platform, request: &Request, stack: Stack) -> Self {
        Self {
            format: FORMAT,
            key: format!("{}-{}", stack.slug, stack.id),
            platform: platform.name.clone(),
            organisation: platform.organisation.clone(),
            name: request.name.clone(),
            uid: String::new(),
            profile: request.profile.clone(),
            stage: Stage::Active,
            stack,
            policies: BTreeMap::new(),
            tokens: BTreeMap::new(),
            pipelines: BTreeMap::new(),
            pipelines_deleted: false,
            hosts: BTreeMap::new(),
        }
    }

    pub fn path(&self) -> String {
        format!("{FOLDER}/{}", self.key)
    }

    pub fn documents_folder(&self) -> String {
        format!("stacks/{}", self.key)
    }

    pub fn document_path(&self, purpose: Purpose) -> String {
        format!("{}/{purpose}", self.documents_folder())
    }

    /// Names are unique in a whole organisation and region, so the stack is in them.
    pub fn name_prefix(&self) -> String {
        format!("{}-{}", self.platform, self.stack.id)
    }

    pub fn policy_name(&self, purpose: Purpose) -> String {
        format!("{}-{purpose}", self.name_prefix())
    }

    /// The display name of a policy or a token, which marks it as ours.
    pub fn marked(name: &str) -> String {
        format!("{name} (managed by alloy-host)")
    }

    pub fn policy_spec(&self, purpose: Purpose) -> PolicySpec {
        let name = self.policy_name(purpose);
        let realm = Realm { kind: "stack".into(), identifier: self.stack.id.to_string() };
        PolicySpec {
            display_name: Self::marked(&name),
            name,
            scopes: purpose.scopes(),
            realms: [realm],
        }
    }

    /// Marks a pipeline as ours.
    pub fn pipeline_source(&self) -> PipelineSource {
        PipelineSource {
            kind: "SOURCE_TYPE_GIT".into(),
            namespace: format!("alloy-host-{}", self.platform),
        }
    }
}

impl Stored {
    pub fn unsaved(record: Record) -> Self {
        Self { record, revision: 0, saved: None }
    }

    /// Reads every record. An unreadable one stops the run, since what it tracks would be orphaned.
    pub fn read_all(store: &Store, platform: &Platform) -> Result<Vec<Self>, Diagnostic> {
        let read = |key: &String| Self::read(store, &format!("{FOLDER}/{key}"), platform);
        store.list(FOLDER)?.iter().map(read).collect()
    }

    fn read(store: &Store, path: &str, platform: &Platform) -> Result<Self, Diagnostic> {
        let entry = store.get(path)?;
        let data = entry.data.unwrap_or_default();
        let unusable = |what: &str, help: &str| {
            Code::StoreFailed.error(format!("the record {} {what}", store.show(path))).help(help)
        };
        if data["format"].as_u64() > Some(FORMAT) {
            return Err(unusable("was written by a newer alloy-host", "upgrade alloy-host"));
        }
        let record = Record::deserialize(data).ok().filter(|record| record.path() == path);
        let record =
            record.ok_or_else(|| unusable("is damaged", "restore its last good version"))?;
        for (key, recorded, given) in [
            ("name", &record.platform, &platform.name),
            ("organisation", &record.organisation, &platform.organisation),
        ] {
            if recorded != given {
                let message =
                    format!("`{key}` is `{given}`, and the store's records say `{recorded}`");
                let error = Code::ImmutableKey
                    .error(message)
                    .help("change it back, or give this platform a store of its own");
                return Err(platform.source.at(&[key], error));
            }
        }
        Ok(Self { saved: Some(record.clone()), record, revision: entry.revision })
    }

    pub fn save(&mut self, store: &Store) -> Result<(), Diagnostic> {
        if self.saved.as_ref() != Some(&self.record) {
            self.revision = store.put(&self.record.path(), &json!(self.record), self.revision)?;
            self.saved = Some(self.record.clone());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_format_1_is_read_whole() {
        let stored: serde_json::Value =
            serde_json::from_str(include_str!("../../../fixtures/cloud/stored/record-1.json"))
                .unwrap();
        assert_eq!(json!(Record::deserialize(&stored).unwrap()), stored);
    }
}
