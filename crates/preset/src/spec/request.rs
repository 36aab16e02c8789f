//! What a command was given, on top of what the host has stored.

use alloy_host_desired::Stored;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::Spelling;

use super::document::Format;
use super::layers::is_inventory;
use super::{Checked, Document, Layers};

#[derive(Default)]
pub struct Request {
    pub documents: Vec<Document>,
    pub assignments: Vec<(String, String)>,
    /// `enabled`, unless this call states it.
    pub assumed: Option<bool>,
    /// `enabled`, whatever this call states.
    pub forced: Option<bool>,
}

impl Request {
    /// That of the last file, which is where a fix would go.
    pub fn spelling(&self) -> Spelling {
        match self.documents.last() {
            Some(last) if last.format == Format::Toml => Spelling::Toml,
            Some(last) if is_inventory(last) => Spelling::Inventory,
            Some(_) => Spelling::Yaml,
            None => Spelling::Toml,
        }
    }

    /// Without a file, the base is the spec last applied on this host.
    pub fn check(&self, stored: Option<&Stored>) -> Result<Checked, Diagnostic> {
        let stored = if self.documents.is_empty() { stored } else { None };
        let mut layers = stored.map(Layers::from).unwrap_or_default();
        if let Some(enabled) = self.assumed {
            layers.put("enabled", enabled.into());
        }
        self.documents.iter().for_each(|document| layers.add_document(document));
        self.assignments.iter().for_each(|(key, value)| layers.add_assignment(key, value));
        if let Some(enabled) = self.forced {
            layers.put("enabled", enabled.into());
        }
        Checked::new(layers)
    }
}
