//! The ways in which systemd reads an env file differently from its author.

use alloy_host_diagnostic::{Diagnostic, Level};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Counts from 1.
    pub line: usize,
    pub kind: ProblemKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    Utf16,
    Nul,
    InvalidUtf8,
    TooLong,
    ByteOrderMark,
    Export,
    InvalidKey,
    NoEquals,
    BareValue,
    TrailingComment,
    UnclosedQuote,
    CurlyQuotes,
    Invisible,
    JoinedLines,
    CommentBackslash,
    Backslash,
    Expansion,
    Repeated { earlier: usize },
}

impl Problem {
    /// An error where systemd loses or garbles a line, a warning where it may be as meant.
    pub fn level(self) -> Level {
        use ProblemKind::{Backslash, Expansion, Repeated};
        match self.kind {
            Backslash | Expansion | Repeated { .. } => Level::Warning,
            _ => Level::Error,
        }
    }

    /// The diagnostic has its line, but no file or excerpt.
    pub fn diagnostic(self, code: &'static str) -> Diagnostic {
        let (cause, help) = self.kind.words();
        let mut message = format!("line {} {cause}", self.line);
        if let ProblemKind::Repeated { earlier } = self.kind {
            message += &format!(" line {earlier}");
        }
        Diagnostic::new(self.level(), code, message).help(help).line(self.line)
    }
}

impl ProblemKind {
    /// The cause and the fix.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Utf16 => {
                ("starts a UTF-16 file, which systemd can't read", "save it as UTF-8, with no BOM")
            }
            Self::Nul => (
                "holds a NUL byte, so systemd can't read the file",
                "remove the byte; if the file is UTF-16, save it as UTF-8",
            ),
            Self::InvalidUtf8 => (
                "is not valid UTF-8: systemd would log its value and fail the start",
                "save the file as UTF-8",
            ),
            Self::TooLong => (
                "is longer than the 128 KiB that Linux allows one variable",
                "put the value in a file of its own, and read it with `local.file`",
            ),
            Self::ByteOrderMark => (
                "starts with a byte order mark (BOM): systemd would log the line and ignore it",
                "save the file as UTF-8 with no BOM",
            ),
            Self::Export => (
                "starts with `export`: systemd would log the line, with its value, and ignore it",
                "remove `export`: systemd is no shell",
            ),
            Self::InvalidKey => (
                "has a name that systemd refuses: it would log the line and ignore it",
                "write KEY=value, where KEY is ASCII letters, digits and `_`, with no digit first",
            ),
            Self::NoEquals => (
                "has no `=`, so systemd passes over it",
                "write KEY=value on one line, or start a comment with `#`",
            ),
            Self::BareValue => {
                ("looks like a value with no name before it", "write KEY=value on one line")
            }
            Self::TrailingComment => (
                "has a trailing comment, which systemd takes as part of the value",
                "move the comment to a line of its own; if it is part of the value, quote it all",
            ),
            Self::UnclosedQuote => (
                "opens a quote and does not close it, so the value swallows the lines after it",
                "close the quote on the same line",
            ),
            Self::CurlyQuotes => (
                "has curly quotes, which systemd takes as part of the value",
                "use straight quotes, or none",
            ),
            Self::Invisible => (
                "has an invisible character, such as a no-break space, at the edge of its value",
                "type the line again",
            ),
            Self::JoinedLines => (
                "ends in a backslash, which makes the next assignment part of its value",
                "remove the backslash, or put the value in single quotes",
            ),
            Self::CommentBackslash => (
                "is a comment that ends in a backslash: before systemd 254 it swallows the next \
                 line",
                "remove the backslash",
            ),
            Self::Backslash => (
                "has a backslash outside quotes, which systemd drops",
                "put the value in single quotes to keep it",
            ),
            Self::Expansion => (
                "uses `$`, but systemd expands nothing in an env file",
                "write the value out; if the `$` is meant, put the value in single quotes",
            ),
            Self::Repeated { .. } => ("overrides the value set on", "remove one of the two lines"),
        }
    }
}
