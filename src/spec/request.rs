//! What a command was given, on top of what the host has stored.

use super::receipt::{Loaded, Receipt};
use crate::diagnostic::Diagnostic;
use crate::spec::{Checked, Document, Layers};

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
    /// Without a file, the base is the spec last applied on this host.
    pub(super) fn check_against(&self, loaded: &Loaded) -> Result<Checked, Diagnostic> {
        let stored = match loaded {
            Loaded::Receipt(receipt) if self.documents.is_empty() => receipt.stored_spec(),
            _ => None,
        };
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

    /// Looks at the host only for the stored spec, and only if no file is given.
    pub fn check(&self) -> Result<Checked, Diagnostic> {
        self.check_against(&if self.documents.is_empty() { Receipt::load()? } else { Loaded::None })
    }
}
