//! What a command ends with: an exit code and one JSON object, or the same as text.

use serde::Serialize;

use crate::Diagnostic;
use crate::text::count;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Done = 0,
    /// Refused, or findings. Nothing was changed.
    Findings = 1,
    /// Wrong usage, or an input that can't be read.
    Usage = 2,
    /// Failed while changing something.
    Failed = 3,
}

/// One thing that was changed, or would be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ChangeLine {
    pub action: &'static str,
    pub target: String,
    pub diff: Option<String>,
}

/// How the reader of a report writes the keys of a spec.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// `adopt = true`
    #[default]
    Toml,
    /// `adopt: true`
    Yaml,
    /// `grafana_alloy_adopt: true`, as the role `grafana_alloy` takes it.
    Inventory,
    /// `alloy_adopt: true`, or a field of `alloy_spec`.
    AlloyRole,
}

#[derive(Debug, Default)]
pub struct Report {
    pub exit: Exit,
    pub changed: bool,
    pub diagnostics: Vec<Diagnostic>,
    pub changes: Vec<ChangeLine>,
    /// Further top-level fields of the JSON form.
    pub details: serde_json::Map<String, serde_json::Value>,
    /// Ends the text form, byte for byte: a summary, a table or a whole file.
    pub text: String,
    /// Except in JSON, standard output is `text` alone, and diagnostics go to standard error.
    pub raw: bool,
    /// The command has printed it, with a result that was too long to keep.
    pub is_printed: bool,
    /// The keys that its diagnostics mark are printed in this spelling.
    pub spelling: Spelling,
}

impl Report {
    /// Exits 1 if one of the diagnostics is an error.
    pub fn findings(diagnostics: Vec<Diagnostic>) -> Self {
        let refused = diagnostics.iter().any(Diagnostic::is_error);
        Self {
            exit: if refused { Exit::Findings } else { Exit::Done },
            diagnostics,
            ..Self::default()
        }
    }

    /// The report of a command that refused to change the host.
    pub fn refused(diagnostics: Vec<Diagnostic>) -> Self {
        let errors = count(diagnostics.iter().filter(|it| it.is_error()).count(), "error");
        Self::findings(diagnostics).text(format!("Refused: {errors}. Nothing was changed.\n"))
    }

    /// Exits 2.
    pub fn usage(diagnostic: Diagnostic) -> Self {
        Self { exit: Exit::Usage, diagnostics: vec![diagnostic], ..Self::default() }
    }

    pub fn detail(mut self, name: &str, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.details.insert(name.to_owned(), value);
        self
    }

    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.text = text.into();
        self
    }

    /// Marks a result that is itself a file, and may be piped.
    pub fn raw(mut self) -> Self {
        self.raw = true;
        self
    }

    pub fn to_json(&self) -> serde_json::Value {
        let mut json = serde_json::json!({
            "ok": self.exit == Exit::Done,
            "changed": self.changed,
            "diagnostics": self.diagnostics,
            "changes": self.changes,
        });
        if let Some(object) = json.as_object_mut() {
            object.extend(self.details.clone());
        }
        json
    }
}
