//! A file's bytes, and places in them.

use std::io::Read;
use std::ops::Range;

use super::SyntaxError;

/// A larger file is refused. That also lets an offset fit in 32 bits.
pub const MAX_BYTES: usize = 64 << 20;

/// A range of bytes in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn empty(offset: u32) -> Self {
        Self { start: offset, end: offset }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn text(self, source: &str) -> &str {
        source.get(self.range()).unwrap_or_default()
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    /// The end counts, as a cursor there still touches the text.
    pub fn contains(self, offset: u32) -> bool {
        (self.start..=self.end).contains(&offset)
    }
}

/// A span in one of a config's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The sources come first, in the order that they were given, and then what they import.
    pub file: u32,
    pub span: Span,
}

impl Location {
    /// Another span in the same file.
    pub fn with(self, span: Span) -> Self {
        Self { span, ..self }
    }
}

/// Puts `text` in the place of `span`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// Turns offsets into lines, and back.
#[derive(Clone, Debug)]
pub struct Lines<'a> {
    text: &'a [u8],
    starts: Vec<u32>,
}

impl<'a> Lines<'a> {
    pub fn new<T: AsRef<[u8]> + ?Sized>(text: &'a T) -> Self {
        let text = text.as_ref();
        let after_breaks = memchr::memchr_iter(b'\n', text).map(|offset| offset as u32 + 1);
        Self { text, starts: std::iter::once(0).chain(after_breaks).collect() }
    }

    /// The line and the column in bytes, both counted from 1.
    pub fn position(&self, offset: u32) -> (usize, usize) {
        let line = self.starts.partition_point(|start| *start <= offset);
        (line, (offset - self.starts[line - 1]) as usize + 1)
    }

    /// A line, counted from 1, without its line break. Past the last line, the end of the text.
    pub fn span(&self, line: usize) -> Span {
        let Some(&start) = self.starts.get(line.saturating_sub(1)) else {
            return Span::new(self.text.len(), self.text.len());
        };
        let end = self.starts.get(line.max(1)).map_or(self.text.len(), |next| *next as usize - 1);
        let has_return = self.text[start as usize..end].ends_with(b"\r");
        Span::new(start as usize, end - usize::from(has_return))
    }
}

/// Reads just enough for [`decode`] to refuse an input that is too large, or endless.
pub fn read(input: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The bytes as text, or why Alloy would not read them. A UTF-8 byte order mark is kept.
pub fn decode(bytes: &[u8]) -> Result<&str, SyntaxError> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large());
    }
    if let Some(encoding) = wide_encoding(bytes) {
        return Err(SyntaxError::new(
            Span::default(),
            format!("the file is saved as {encoding}, and Alloy reads only UTF-8"),
            format!("save it as UTF-8, or convert it with `iconv -f {encoding} -t UTF-8`"),
        ));
    }
    std::str::from_utf8(bytes).map_err(|error| {
        let at = error.valid_up_to();
        SyntaxError::new(
            Span::new(at, at + 1),
            format!("byte 0x{:02X} is not UTF-8, the only encoding that Alloy reads", bytes[at]),
            "save the file as UTF-8; if it is Latin-1, convert it with `iconv -f LATIN1 -t UTF-8`",
        )
    })
}

pub(super) fn too_large() -> SyntaxError {
    SyntaxError::new(
        Span::default(),
        format!("the file is larger than the limit of {} MB", MAX_BYTES >> 20),
        "check that this is an Alloy config; if so, split it into several files",
    )
}

/// To Alloy a carriage return is a blank, so a file with no other line breaks is one line.
pub(super) fn lone_returns(text: &str) -> Option<SyntaxError> {
    let at = alloy_host_diagnostic::text::lone_return(text)?;
    Some(SyntaxError::new(
        Span::new(at, at + 1),
        "the lines end in a carriage return alone, which is no line break to Alloy",
        "save the file with LF or CRLF line ends",
    ))
}

/// Detects UTF-16 or UTF-32 by the byte order mark, or else by the zero bytes that pad ASCII.
fn wide_encoding(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [1..=127, 0, 0, 0, 1..=127, 0, 0, 0, ..] => Some("UTF-32LE"),
        [0, 0, 0xFE, 0xFF, ..] | [0, 0, 0, 1..=127, 0, 0, 0, 1..=127, ..] => Some("UTF-32BE"),
        [0xFF, 0xFE, ..] | [1..=127, 0, 1..=127, 0, ..] => Some("UTF-16LE"),
        [0xFE, 0xFF, ..] | [0, 1..=127, 0, 1..=127, ..] => Some("UTF-16BE"),
        _ => None,
    }
}
