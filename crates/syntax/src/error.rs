//! Syntax errors, and how many of them are worth showing.

use std::ops::RangeInclusive;

use alloy_host_diagnostic::Diagnostic;

use super::{Edit, Lines, Span};

/// More errors than this tell the reader nothing new.
const MAX_ERRORS: usize = 100;

/// It never quotes a string or a name from the file, as either may be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    pub help: String,
    /// There is a fix only where just one thing can have been meant.
    pub fix: Option<Edit>,
}

impl SyntaxError {
    pub(super) fn new(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: help.into(), fix: None }
    }

    pub(super) fn fix(mut self, span: Span, text: impl Into<String>) -> Self {
        self.fix = Some(Edit { span, text: text.into() });
        self
    }

    /// The diagnostic has a line and a column, but no file or excerpt.
    pub fn diagnostic<T: AsRef<[u8]> + ?Sized>(&self, source: &T) -> Diagnostic {
        let source = source.as_ref();
        let before = source.get(..self.span.start as usize).unwrap_or(source);
        let (line, column) = Lines::new(before).position(before.len() as u32);
        Diagnostic::error("syntax", &self.message).help(&self.help).at(line, column)
    }
}

/// Keeps one error a line, as a second mostly follows from the first.
#[derive(Default)]
pub(super) struct Errors {
    kept: Vec<SyntaxError>,
    lines: Vec<RangeInclusive<usize>>,
    stopped: bool,
    /// The number of errors, including those that were not kept.
    pub seen: usize,
}

impl Errors {
    /// Builds the error only if it is kept, so that a file of junk is refused quickly.
    #[cold]
    pub fn add(&mut self, text: &str, at: usize, error: impl FnOnce() -> SyntaxError) {
        self.seen += 1;
        if self.is_full() || self.lines.iter().rev().any(|line| line.contains(&at)) {
            return;
        }
        let (before, after) = text.as_bytes().split_at(at.min(text.len()));
        let start = memchr::memrchr(b'\n', before).map_or(0, |offset| offset + 1);
        let end = memchr::memchr(b'\n', after).map_or(text.len(), |offset| at + offset);
        self.lines.push(start..=end);
        self.kept.push(error());
    }

    /// Adds the error that stopped the parser, which is shown however many came before.
    pub fn add_last(&mut self, error: SyntaxError) {
        self.seen += 1;
        if !std::mem::replace(&mut self.stopped, true) {
            self.kept.push(error);
        }
    }

    fn is_full(&self) -> bool {
        self.stopped || self.kept.len() >= MAX_ERRORS
    }

    pub fn into_sorted(mut self) -> Vec<SyntaxError> {
        self.kept.sort_by_key(|error| error.span.start);
        self.kept
    }
}
