//! The one type that preflight, lint and doctor all report with.

pub mod code;
pub mod doctor_code;
pub mod report;
pub mod secret;
pub mod text;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Note,
    Warning,
    Error,
}

/// A cause, its place and its fix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub code: &'static str,
    pub level: Level,
    pub message: String,
    pub help: Option<String>,
    pub file: Option<String>,
    /// Counts from 1.
    pub line: Option<usize>,
    /// Counts bytes from 1, as Alloy does.
    pub column: Option<usize>,
    #[serde(skip)]
    pub excerpt: Option<Box<Excerpt>>,
}

/// The source line that the text form shows. Whoever makes one masks its secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub text: String,
    /// The bytes of `text` to underline.
    pub marked: std::ops::Range<usize>,
}

impl Diagnostic {
    pub fn new(level: Level, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            code,
            level,
            message: message.into(),
            help: None,
            file: None,
            line: None,
            column: None,
            excerpt: None,
        }
    }

    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Level::Error, code, message)
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Level::Warning, code, message)
    }

    pub fn note(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Level::Note, code, message)
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn file(mut self, file: impl AsRef<std::path::Path>) -> Self {
        self.file = Some(file.as_ref().display().to_string());
        self
    }

    pub fn line(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    pub fn at(mut self, line: usize, column: usize) -> Self {
        self.column = Some(column);
        self.line(line)
    }

    pub fn excerpt(mut self, text: impl Into<String>, marked: std::ops::Range<usize>) -> Self {
        let text = text.into();
        self.excerpt = Some(Box::new(Excerpt { text, marked }));
        self
    }

    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }
}

/// What `explain` and the manual say of one diagnostic code.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Topic {
    pub code: &'static str,
    pub why: &'static str,
}
