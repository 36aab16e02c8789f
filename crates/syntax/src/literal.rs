//! The values of strings and numbers.

use std::borrow::Cow;
use std::fmt::Write;

/// A number as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number<'a> {
    pub raw: &'a str,
}

impl Number<'_> {
    /// As in Alloy, `010` is octal 8, and `09` is 9.
    pub fn value(self) -> f64 {
        let octal = self.raw.strip_prefix('0').and_then(|rest| u64::from_str_radix(rest, 8).ok());
        octal.map_or_else(|| self.raw.parse().unwrap_or_default(), |octal| octal as f64)
    }
}

/// A well-formed string as it is written, with its quotes or backquotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Str<'a> {
    pub raw: &'a str,
}

impl<'a> Str<'a> {
    pub fn is_backquoted(self) -> bool {
        self.raw.starts_with('`')
    }

    /// What stands between the quotes.
    pub fn inner(self) -> &'a str {
        self.raw.get(1..self.raw.len().saturating_sub(1)).unwrap_or_default()
    }

    /// The text that Alloy sees. Escaped bytes that are not UTF-8 become U+FFFD.
    pub fn value(self) -> Cow<'a, str> {
        let inner = self.inner();
        let special = if self.is_backquoted() { b'\r' } else { b'\\' };
        if memchr::memchr(special, inner.as_bytes()).is_none() {
            return Cow::Borrowed(inner);
        }
        let mut bytes = Vec::with_capacity(inner.len());
        self.each_byte(|_, byte| bytes.push(byte));
        Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Where in `raw` the byte at `offset` of the value comes from; past the end, the last quote.
    pub fn source_offset(self, offset: usize) -> usize {
        let (mut count, mut found) = (0, self.inner().len());
        self.each_byte(|source, _| {
            if count == offset {
                found = source;
            }
            count += 1;
        });
        found + 1
    }

    /// Gives each byte of the value, with the offset in `inner` that it comes from.
    fn each_byte(self, mut take: impl FnMut(usize, u8)) {
        let (inner, backquoted) = (self.inner().as_bytes(), self.is_backquoted());
        let mut at = 0;
        while let Some(&byte) = inner.get(at) {
            let escaped = if byte == b'\\' && !backquoted { escape(&inner[at..]) } else { None };
            match escaped {
                Some((Escaped::Byte(byte), _)) => take(at, byte),
                Some((Escaped::Char(character), _)) => {
                    character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| take(at, byte));
                }
                None if byte == b'\r' && backquoted => {}
                None => take(at, byte),
            }
            at += escaped.map_or(1, |(_, length)| length);
        }
    }
}

/// The length of the escape that `text` starts with, if it is one of Go's, which Alloy's are.
pub fn escape_length(text: &[u8]) -> Option<usize> {
    escape(text).map(|(_, length)| length)
}

#[derive(Clone, Copy)]
enum Escaped {
    Byte(u8),
    Char(char),
}

/// The meaning and the length of the escape that `text` starts with, backslash and all.
fn escape(text: &[u8]) -> Option<(Escaped, usize)> {
    let digits = |from: usize, to: usize, radix: u32| {
        let mut digits = text.get(from..to)?.iter().map(|byte| char::from(*byte).to_digit(radix));
        digits.try_fold(0, |number, digit| Some(number * radix + digit?))
    };
    let byte = match text.get(1)? {
        b'a' => 0x07,
        b'b' => 0x08,
        b'f' => 0x0C,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0B,
        byte @ (b'\\' | b'"') => *byte,
        b'0'..=b'7' => return Some((Escaped::Byte(digits(1, 4, 8)?.try_into().ok()?), 4)),
        b'x' => return Some((Escaped::Byte(digits(2, 4, 16)?.try_into().ok()?), 4)),
        b'u' => return Some((Escaped::Char(char::from_u32(digits(2, 6, 16)?)?), 6)),
        b'U' => return Some((Escaped::Char(char::from_u32(digits(2, 10, 16)?)?), 10)),
        _ => return None,
    };
    Some((Escaped::Byte(byte), 2))
}

/// A string literal whose value is `text`, whatever that holds.
pub fn quote(text: &str) -> String {
    let mut literal = String::with_capacity(text.len() + 2);
    literal.push('"');
    for character in text.chars() {
        match character {
            '"' => literal.push_str("\\\""),
            '\\' => literal.push_str("\\\\"),
            '\n' => literal.push_str("\\n"),
            '\r' => literal.push_str("\\r"),
            '\t' => literal.push_str("\\t"),
            _ if character.is_control() || character == '\u{feff}' => {
                let _ = write!(literal, "\\u{:04x}", u32::from(character));
            }
            _ => literal.push(character),
        }
    }
    literal.push('"');
    literal
}
