//! What the rules find, and how they say so.

use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_syntax::{Edit, Lines, Location, Span, SyntaxError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub code: &'static str,
    pub level: Level,
    pub at: Location,
    pub message: String,
    pub help: Option<String>,
    /// Edits of the same file that are safe to make without review. They are made together.
    pub fix: Vec<Edit>,
    /// A likely repair, which an editor may offer. `--fix` passes over it.
    pub suggestion: Option<Edit>,
}

impl Finding {
    pub fn syntax(file: u32, error: &SyntaxError) -> Self {
        Self {
            code: "syntax",
            level: Level::Error,
            at: Location { file, span: error.span },
            message: error.message.clone(),
            help: Some(error.help.clone()),
            fix: error.fix.iter().cloned().collect(),
            suggestion: None,
        }
    }

    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    /// Adds an edit to the fix.
    pub fn fix(&mut self, span: Span, text: impl Into<String>) -> &mut Self {
        self.fix.push(Edit { span, text: text.into() });
        self
    }

    pub fn suggest(&mut self, span: Span, text: impl Into<String>) -> &mut Self {
        self.suggestion = Some(Edit { span, text: text.into() });
        self
    }

    /// Takes away the fix and the suggestion, where they can't be trusted.
    pub fn withdraw_edits(&mut self) {
        (self.fix, self.suggestion) = (Vec::new(), None);
    }

    /// The diagnostic has no excerpt, because an excerpt needs its secrets masked first.
    pub fn diagnostic(&self, file: &str, lines: &Lines) -> Diagnostic {
        let (line, column) = lines.position(self.at.span.start);
        let plain = Diagnostic::new(self.level, self.code, &self.message);
        Diagnostic { help: self.help.clone(), ..plain }.file(file).at(line, column)
    }
}

/// Collects findings under the code of the rule that is running.
#[derive(Debug, Default)]
pub struct Report {
    pub(super) code: &'static str,
    pub(super) findings: Vec<Finding>,
    /// How many findings there were when the rule started.
    before_rule: usize,
    /// The worst level of the rule's findings past the limit, and the first place that has it.
    left_out: Option<(Level, Location)>,
}

/// One long list can hold a million mistakes, and each finding takes a kilobyte to show.
const MAX_FINDINGS_OF_A_RULE: usize = 10_000;

impl Report {
    /// Runs a rule's check. What it finds past the limit is summed up in one finding.
    #[inline]
    pub(super) fn run(&mut self, code: &'static str, check: impl FnOnce(&mut Self)) {
        (self.code, self.before_rule) = (code, self.findings.len());
        check(self);
        if let Some((level, at)) = self.left_out.take() {
            let message =
                format!("this rule finds more than the limit of {MAX_FINDINGS_OF_A_RULE}");
            let level = self.findings.pop().map_or(level, |last| last.level.max(level));
            self.add(level, at, message).help("fix those that are shown, and lint again");
        }
    }

    pub fn add(&mut self, level: Level, at: Location, message: impl Into<String>) -> &mut Finding {
        if self.findings.len() - self.before_rule > MAX_FINDINGS_OF_A_RULE
            && let Some(last) = self.findings.pop()
            && self.left_out.is_none_or(|(worst, _)| last.level > worst)
        {
            self.left_out = Some((last.level, last.at));
        }
        let (code, message, index) = (self.code, shortened(message.into()), self.findings.len());
        self.findings.push(Finding {
            code,
            level,
            at,
            message,
            help: None,
            fix: Vec::new(),
            suggestion: None,
        });
        &mut self.findings[index]
    }

    pub fn error(&mut self, at: Location, message: impl Into<String>) -> &mut Finding {
        self.add(Level::Error, at, message)
    }

    pub fn warning(&mut self, at: Location, message: impl Into<String>) -> &mut Finding {
        self.add(Level::Warning, at, message)
    }

    pub fn note(&mut self, at: Location, message: impl Into<String>) -> &mut Finding {
        self.add(Level::Note, at, message)
    }

    /// Whether there are so many findings that a costly search for a better help would be wasted.
    pub fn is_flooded(&self) -> bool {
        self.findings.len() > 100
    }
}

/// A message quotes names, and one huge name must not be kept once for each of many findings.
fn shortened(message: String) -> String {
    const MAX_BYTES: usize = 1000;
    if message.len() <= MAX_BYTES {
        return message;
    }
    format!("{}...", &message[..message.floor_char_boundary(MAX_BYTES)])
}
