//! The secret store: JSON documents by path, each replaced only at the revision that was read.

pub mod access;
mod directory;
pub mod lease;
mod vault;

use alloy_host_diagnostic::Diagnostic;
pub use directory::{Directory, write_private};
use serde_json::Value;
pub use vault::Vault;

use super::api::client::Client;
use super::api::token_from;
use super::input::platform::StoreSettings;
use crate::code::Code;

pub enum Store {
    Directory(Directory),
    Vault(Box<Vault>),
}

/// What a path holds. It has no `Debug`, as it may be a token.
#[derive(Clone, Default)]
pub struct Entry {
    pub data: Option<Value>,
    /// 0 if there never was a document. Vault keeps the count of one that is only hidden.
    pub revision: u64,
}

impl Store {
    pub fn open(settings: &StoreSettings, client: &Client) -> Result<Self, Diagnostic> {
        Ok(match settings {
            StoreSettings::Directory(root) => Self::Directory(Directory::new(root)),
            StoreSettings::Vault(settings) => {
                let token = token_from("VAULT_TOKEN", "a Vault token that may manage the store")?;
                Self::Vault(Vault::new(client, settings, token).into())
            }
        })
    }

    pub fn get(&self, path: &str) -> Result<Entry, Diagnostic> {
        match self {
            Self::Directory(directory) => directory.get(path),
            Self::Vault(vault) => vault.get(path),
        }
    }

    /// The new revision, or `None` if another writer came first.
    pub fn try_put(
        &self,
        path: &str,
        data: &Value,
        revision: u64,
    ) -> Result<Option<u64>, Diagnostic> {
        match self {
            Self::Directory(directory) => directory.put(path, data, revision),
            Self::Vault(vault) => vault.put(path, data, revision),
        }
    }

    pub fn put(&self, path: &str, data: &Value, revision: u64) -> Result<u64, Diagnostic> {
        self.try_put(path, data, revision)?.ok_or_else(|| {
            let message =
                format!("{} changed during this run, and is left as it is", self.show(path));
            Code::Locked.error(message).help("run again")
        })
    }

    /// Deletes a document with all its earlier versions.
    pub fn delete(&self, path: &str) -> Result<(), Diagnostic> {
        match self {
            Self::Directory(directory) => directory.delete(path),
            Self::Vault(vault) => vault.delete(path),
        }
    }

    /// The names of the documents directly in a folder, in order.
    pub fn list(&self, folder: &str) -> Result<Vec<String>, Diagnostic> {
        let mut names = match self {
            Self::Directory(directory) => directory.list(folder),
            Self::Vault(vault) => vault.list(folder),
        }?;
        names.sort();
        Ok(names)
    }

    /// A document's location, for messages.
    pub fn show(&self, path: &str) -> String {
        match self {
            Self::Directory(directory) => directory.file(path).display().to_string(),
            Self::Vault(vault) => vault.show(path),
        }
    }
}
