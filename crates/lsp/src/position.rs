//! Between offsets in a text and the protocol's lines and columns.

use alloy_host_syntax::{Lines, Span};
use lsp_types::{Position, Range, TextEdit};

/// What a column counts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    /// How many columns a piece of a line takes.
    pub fn width(self, text: &str) -> u32 {
        let counts_bytes = self == Self::Utf8 || text.is_ascii();
        (if counts_bytes { text.len() } else { text.encode_utf16().count() }) as u32
    }
}

pub struct Positions<'a> {
    pub text: &'a str,
    lines: Lines<'a>,
    encoding: Encoding,
}

impl<'a> Positions<'a> {
    pub fn new(text: &'a str, encoding: Encoding) -> Self {
        Self { text, lines: Lines::new(text), encoding }
    }

    /// A position past the end of its line, or of the text, is taken as that end.
    pub fn offset(&self, Position { line, character }: Position) -> u32 {
        let span = self.lines.span(line as usize + 1);
        let mut column = 0;
        let beyond = span.text(self.text).char_indices().find(|(_, next)| {
            column +=
                if self.encoding == Encoding::Utf8 { next.len_utf8() } else { next.len_utf16() };
            column > character as usize
        });
        beyond.map_or(span.end, |(at, _)| span.start + at as u32)
    }

    fn position(&self, offset: u32) -> Position {
        let offset = self.text.floor_char_boundary(offset as usize);
        let (line, column) = self.lines.position(offset as u32);
        let before = &self.text[offset + 1 - column..offset];
        Position::new(line as u32 - 1, self.encoding.width(before))
    }

    pub fn span(&self, range: Range) -> Span {
        let start = self.offset(range.start);
        Span { start, end: self.offset(range.end).max(start) }
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    pub fn edit(&self, span: Span, text: impl Into<String>) -> TextEdit {
        TextEdit::new(self.range(span), text.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_in_the_agreed_units() {
        for (encoding, column) in [(Encoding::Utf8, 6), (Encoding::Utf16, 3)] {
            let positions = Positions::new("a\r\né🦀b\r\n", encoding);
            assert_eq!(positions.position(9), Position::new(1, column));
            assert_eq!(positions.offset(Position::new(1, column)), 9);
            assert_eq!(positions.offset(Position::new(1, column - 1)), 5, "within a character");
            assert_eq!(positions.offset(Position::new(1, 99)), 10);
            assert_eq!(positions.offset(Position::new(99, 0)), 12);
        }
    }
}
