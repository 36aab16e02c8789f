//! One host's read-only access to the store.
//!
//! In Vault that is an AppRole. In a directory it is a folder of the host's own, with copies of
//! its two documents, which the operator shares with that host alone.

use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::Secret;
use serde::{Deserialize, Serialize};

use super::vault::Login;
use super::{Directory, Store, Vault};
use crate::api::client::Client;
use crate::code::Code;
use crate::credential::Purpose;
use crate::input::names::HostName;
use crate::input::platform::VaultSettings;
use crate::record::Record;

pub const ENROLMENT_FORMAT: u32 = 1;

/// Where an access is, as the record keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Folder(String),
    AppRole { mount: String, name: String },
}

/// The file that a host is given. It has no `Debug`, as it holds the host's first secret.
#[derive(Deserialize, Serialize)]
pub struct Enrolment {
    pub format: u32,
    pub host: HostName,
    pub stack_id: u64,
    store: StoreLocation,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum StoreLocation {
    Directory(PathBuf),
    Vault { settings: VaultSettings, folder: String, role_id: String, secret_id: String },
}

impl Access {
    /// The paths that `apply` keeps equal to the stack's own documents.
    pub fn copies(&self) -> Vec<(Purpose, String)> {
        match self {
            Self::Folder(folder) => Purpose::OF_HOSTS.map(|p| (p, format!("{folder}/{p}"))).into(),
            Self::AppRole { .. } => Vec::new(),
        }
    }
}

impl Enrolment {
    /// The store, and what comes before a document's name in it.
    pub fn open(&self, client: &Client) -> Result<(Store, String), Diagnostic> {
        Ok(match &self.store {
            StoreLocation::Directory(folder) => {
                (Store::Directory(Directory::new(folder)), String::new())
            }
            StoreLocation::Vault { settings, folder, role_id, secret_id } => {
                let login = Login { role_id: role_id.clone(), secret_id: Secret::new(secret_id) };
                (
                    Store::Vault(Vault::log_in(client, settings, &login)?.into()),
                    format!("{folder}/"),
                )
            }
        })
    }
}

impl Store {
    pub fn access_for(&self, record: &Record, host: &HostName) -> Access {
        match self {
            Self::Directory(_) => Access::Folder(format!("hosts/{}/{host}", record.key)),
            Self::Vault(vault) => Access::AppRole {
                mount: vault.approle_mount().to_owned(),
                name: format!("{}-{host}", record.name_prefix()),
            },
        }
    }

    /// `mounted_at` is where the host sees its folder, if not where we do.
    pub fn grant(
        &self,
        record: &Record,
        host: &HostName,
        mounted_at: Option<&Path>,
    ) -> Result<Enrolment, Diagnostic> {
        let access = self.access_for(record, host);
        for (purpose, copy) in access.copies() {
            let data = self.get(&record.document_path(purpose))?.data.unwrap_or_default();
            self.put(&copy, &data, self.get(&copy)?.revision)?;
        }
        let store = match (self, access) {
            (Self::Directory(directory), Access::Folder(folder)) => StoreLocation::Directory(
                mounted_at.map_or_else(|| directory.folder(&folder), Path::to_owned),
            ),
            (Self::Vault(vault), Access::AppRole { name, .. }) => {
                let login =
                    vault.grant(&name, &Purpose::OF_HOSTS.map(|p| record.document_path(p)))?;
                StoreLocation::Vault {
                    settings: vault.settings.clone(),
                    folder: record.documents_folder(),
                    role_id: login.role_id,
                    secret_id: login.secret_id.expose().to_owned(),
                }
            }
            _ => return Err(other_store()),
        };
        let (host, stack_id) = (host.clone(), record.stack.id);
        Ok(Enrolment { format: ENROLMENT_FORMAT, host, stack_id, store })
    }

    pub fn revoke(&self, access: &Access) -> Result<(), Diagnostic> {
        match (self, access) {
            (Self::Vault(vault), Access::AppRole { mount, name }) => vault.revoke(mount, name),
            (_, Access::AppRole { .. }) => Err(other_store()),
            _ => access.copies().iter().try_for_each(|(_, copy)| self.delete(copy)),
        }
    }

    pub fn is_granted(&self, access: &Access) -> Result<bool, Diagnostic> {
        match (self, access) {
            (Self::Vault(vault), Access::AppRole { mount, name }) => vault.is_granted(mount, name),
            (_, Access::AppRole { .. }) => Err(other_store()),
            (_, Access::Folder(folder)) => Ok(!self.list(folder)?.is_empty()),
        }
    }
}

fn other_store() -> Diagnostic {
    Code::StoreFailed
        .error("a host was enrolled in Vault, and this store is a directory")
        .help("revoke its enrolment with the platform file that names that Vault")
}
