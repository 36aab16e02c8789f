//! Reads an `EnvironmentFile=` exactly as systemd does, and says where that is not what was meant.
//!
//! No message holds a value, or even a key: a pasted token that ends in `=` reads as a key.

use std::ops::Range;

use alloy_host_diagnostic::secret::Secret;
use rustc_hash::FxHashMap;

pub use super::env_problem::{Problem, ProblemKind};

/// Linux refuses to start a program with a longer `KEY=value` string.
const LONGEST_ASSIGNMENT: usize = 128 * 1024 - 1;

/// What systemd makes of a file.
#[derive(Debug, Default)]
pub struct EnvFile {
    /// The assignments that systemd accepts, in file order. Of a repeated key, the last holds.
    pub entries: Vec<Entry>,
    /// They are in the order of their lines.
    pub problems: Vec<Problem>,
}

#[derive(Debug)]
pub struct Entry {
    pub key: String,
    pub value: Secret,
    /// Counts from 1.
    pub line: usize,
    /// It runs from the key's first byte to the end of the value's last line, without the break.
    pub bytes: Range<usize>,
}

impl EnvFile {
    pub fn parse(bytes: &[u8]) -> Self {
        let mut parser = EnvParser { bytes, at: 0, line: 1, file: Self::default() };
        parser.read();
        let mut file = parser.file;
        file.find_repeats();
        file.problems.sort_by_key(|problem| problem.line);
        file.problems.dedup();
        file
    }

    /// The assignment that the service sees.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().rev().find(|entry| entry.key == key)
    }

    fn find_repeats(&mut self) {
        let mut seen: FxHashMap<&str, &Entry> = FxHashMap::default();
        for entry in &self.entries {
            if let Some(earlier) = seen.insert(&entry.key, entry)
                && earlier.value != entry.value
            {
                let kind = ProblemKind::Repeated { earlier: earlier.line };
                self.problems.push(Problem { line: entry.line, kind });
            }
        }
    }
}

/// Whether systemd takes this as a variable's name.
pub fn is_key(key: &[u8]) -> bool {
    key.first().is_some_and(|first| !first.is_ascii_digit())
        && key.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}

struct EnvParser<'a> {
    bytes: &'a [u8],
    at: usize,
    line: usize,
    file: EnvFile,
}

impl EnvParser<'_> {
    fn read(&mut self) {
        if let Some(nul) = memchr::memchr(0, self.bytes) {
            let utf16 = matches!(self.bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
            while self.at < nul {
                self.next();
            }
            return self
                .problem(self.line, if utf16 { ProblemKind::Utf16 } else { ProblemKind::Nul });
        }
        loop {
            self.skip_while(|byte| is_blank(byte) || is_break(byte));
            match self.peek() {
                None => return,
                Some(b'#' | b';') => self.comment(),
                Some(_) => self.assignment(),
            }
        }
    }

    fn comment(&mut self) {
        let start = self.at;
        self.skip_while(|byte| !is_break(byte));
        let backslashes = self.since(start).iter().rev().take_while(|byte| **byte == b'\\').count();
        // In a CRLF file the backslash takes only the CR, and the LF still ends the comment.
        let swallowed = self.rest().get(1..).unwrap_or_default().iter().find(|b| !is_blank(**b));
        if backslashes % 2 == 1 && !matches!(swallowed, None | Some(b'\n' | b'\r' | b'#' | b';')) {
            self.problem(self.line, ProblemKind::CommentBackslash);
        }
    }

    fn assignment(&mut self) {
        let (start, line) = (self.at, self.line);
        // The first byte belongs to the key, even if it is `=`.
        self.next();
        self.skip_while(|byte| byte != b'=' && !is_break(byte));
        let written = self.bytes.get(start..self.at).unwrap_or_default();
        let key = trim_end(written);
        let after_mark = key.strip_prefix(b"\xef\xbb\xbf");
        if self.peek() != Some(b'=') {
            // A mark before a comment or an empty line loses nothing.
            let meant = after_mark.unwrap_or(key).trim_ascii_start();
            if !matches!(meant.first(), None | Some(b'#' | b';')) {
                self.problem(line, ProblemKind::NoEquals);
            }
            return;
        }
        self.next();
        let value = self.value(line);
        let (Some(key), Some(value)) = (systemd_text(key), systemd_text(&value)) else {
            return self.problem(line, ProblemKind::InvalidUtf8);
        };
        if !is_key(key.as_bytes()) {
            let kind = match key.split_ascii_whitespace().next() {
                _ if after_mark.is_some() => ProblemKind::ByteOrderMark,
                Some("export") => ProblemKind::Export,
                _ => ProblemKind::InvalidKey,
            };
            return self.problem(line, kind);
        }
        if let Some(kind) = doubt(key, value) {
            self.problem(line, kind);
        }
        let (key, value) = (key.to_owned(), Secret::new(value));
        self.file.entries.push(Entry { key, value, line, bytes: start..self.at });
    }

    /// Any number of quoted parts, then at most one unquoted part.
    fn value(&mut self, line: usize) -> Vec<u8> {
        let mut value = Vec::new();
        let opening = self.at;
        loop {
            self.skip_while(is_blank);
            match self.peek() {
                None | Some(b'\n' | b'\r') => break,
                Some(quote @ (b'\'' | b'"')) => self.quoted(quote, &mut value),
                Some(first) => {
                    let after_quote = !self.since(opening).iter().all(|byte| is_blank(*byte));
                    let spaced = self.at > opening && self.rest().starts_with(b"# ");
                    if spaced || after_quote && matches!(first, b'#' | b';') {
                        self.problem(line, ProblemKind::TrailingComment);
                    }
                    self.unquoted(&mut value);
                    break;
                }
            }
        }
        value
    }

    fn quoted(&mut self, quote: u8, value: &mut Vec<u8>) {
        let (line, start) = (self.line, value.len());
        self.next();
        let mut swallows = false;
        loop {
            match self.next() {
                None => return self.problem(line, ProblemKind::UnclosedQuote),
                Some(byte) if byte == quote => break,
                Some(b'\\') if quote == b'"' => match self.next() {
                    None | Some(b'\n') => {}
                    Some(byte @ (b'"' | b'\\' | b'$' | b'`')) => value.push(byte),
                    Some(byte) => value.extend([b'\\', byte]),
                },
                Some(byte) => {
                    swallows |= is_break(byte) && starts_with_assignment(self.rest());
                    value.push(byte);
                }
            }
        }
        if swallows {
            self.problem(line, ProblemKind::UnclosedQuote);
        } else if quote == b'"' && expects_a_shell(value.get(start..).unwrap_or_default()) {
            self.problem(line, ProblemKind::Expansion);
        }
    }

    fn unquoted(&mut self, value: &mut Vec<u8>) {
        let (line, start) = (self.line, value.len());
        // Blanks at the end are cut, unless a backslash comes after them or before.
        let mut kept = start;
        while let Some(byte) = self.peek().filter(|byte| !is_break(*byte)) {
            self.next();
            if byte == b'\\' {
                self.escape(value);
            } else {
                if byte == b'#' && kept < value.len() {
                    self.problem(line, ProblemKind::TrailingComment);
                }
                value.push(byte);
            }
            if !is_blank(byte) {
                kept = value.len();
            }
        }
        value.truncate(kept);
        if expects_a_shell(value.get(start..).unwrap_or_default()) {
            self.problem(line, ProblemKind::Expansion);
        }
    }

    fn escape(&mut self, value: &mut Vec<u8>) {
        let line = self.line;
        match self.next() {
            None => self.problem(line, ProblemKind::Backslash),
            Some(b'\r') if self.peek() == Some(b'\n') => self.problem(line, ProblemKind::Backslash),
            Some(b'\n' | b'\r') if starts_with_assignment(self.rest()) => {
                self.problem(line, ProblemKind::JoinedLines);
            }
            Some(b'\n' | b'\r') => {}
            Some(byte) => {
                if byte.is_ascii_alphanumeric() {
                    self.problem(line, ProblemKind::Backslash);
                }
                value.push(byte);
            }
        }
    }

    fn rest(&self) -> &[u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    fn since(&self, start: usize) -> &[u8] {
        self.bytes.get(start..self.at).unwrap_or_default()
    }

    fn peek(&self) -> Option<u8> {
        self.bytes.get(self.at).copied()
    }

    fn next(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.at += 1;
        if byte == b'\n' || byte == b'\r' && self.peek() != Some(b'\n') {
            self.line += 1;
        }
        Some(byte)
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        while self.peek().is_some_and(&wanted) {
            self.next();
        }
    }

    fn problem(&mut self, line: usize, kind: ProblemKind) {
        self.file.problems.push(Problem { line, kind });
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn is_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn trim_end(bytes: &[u8]) -> &[u8] {
    let length = bytes.iter().rposition(|byte| !is_blank(*byte)).map_or(0, |last| last + 1);
    bytes.get(..length).unwrap_or_default()
}

/// systemd's UTF-8 is narrower than Rust's: it refuses Unicode's non-characters.
fn systemd_text(bytes: &[u8]) -> Option<&str> {
    let refused = |c: char| matches!(c, '\u{fdd0}'..='\u{fdef}') || u32::from(c) & 0xfffe == 0xfffe;
    std::str::from_utf8(bytes).ok().filter(|text| !text.contains(refused))
}

/// `UPPER_CASE=`, which a line of a certificate or other long value hardly ever is.
fn starts_with_assignment(bytes: &[u8]) -> bool {
    let upper = |byte: &&u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || **byte == b'_';
    let (key, rest) = bytes.split_at(bytes.iter().take_while(upper).count());
    is_key(key) && rest.starts_with(b"=") && !rest.starts_with(b"==")
}

fn expects_a_shell(value: &[u8]) -> bool {
    let whole_variable = |name: &[u8]| is_key(name) && !name.iter().any(u8::is_ascii_lowercase);
    value.strip_prefix(b"$").is_some_and(whole_variable)
        || memchr::memmem::find(value, b"${").is_some() && value.contains(&b'}')
        || value.starts_with(b"$(") && value.ends_with(b")")
}

/// What is wrong with an assignment that systemd takes as it stands.
fn doubt(key: &str, value: &str) -> Option<ProblemKind> {
    let invisible = ['\u{a0}', '\u{200b}', '\u{feff}'];
    let curly = ['‘', '’', '“', '”'];
    if key.len() + 1 + value.len() > LONGEST_ASSIGNMENT {
        Some(ProblemKind::TooLong)
    } else if key.len() >= 32 && key.contains(char::is_lowercase) && matches!(value, "" | "=") {
        Some(ProblemKind::BareValue)
    } else if value.starts_with(curly) && value.ends_with(curly) {
        Some(ProblemKind::CurlyQuotes)
    } else if value.starts_with(invisible) || value.ends_with(invisible) {
        Some(ProblemKind::Invisible)
    } else {
        None
    }
}

#[cfg(test)]
#[path = "env_file_tests.rs"]
mod tests;
