//! Writes tokens and the gaps between them, and puts each comment before the token that follows it.

use super::table::Table;
use crate::{File, Span};

/// At most one blank line is kept.
const MAX_BREAKS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommentPlacement {
    /// Alloy does not know where parentheses and the names after dots stand, and guesses that they
    /// touch the token before. So a comment can slip past them.
    AsAlloy,
    /// Comments keep their exact place. This is for a file in which moving one would change the
    /// meaning.
    Exact,
}

/// What goes between two tokens, unless a comment comes there and brings the source's own gaps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    Space,
    /// Pads to the column of the lines around.
    Cell,
    Line,
    /// A line break that ends all columns.
    Section,
    Indent,
    Outdent,
    Dropped,
}

pub struct Printed {
    /// None if it would be too large to read back.
    pub text: Option<String>,
    /// Another pass is known to change nothing.
    pub settled: bool,
    /// A comment landed where it changes the meaning.
    pub broken: bool,
}

#[derive(Clone, Copy, Default)]
struct Position {
    offset: usize,
    line: usize,
}

pub struct Writer<'a> {
    pub source: &'a str,
    pub placement: CommentPlacement,
    /// The next token starts a statement or ends a block, so a line break may come before it.
    pub between_statements: bool,
    comments: &'a [Span],
    table: Table,
    gaps: Vec<Gap>,
    indent: usize,
    at_line_start: bool,
    /// The offset of each line break in the source, and the line last looked up.
    breaks: Vec<u32>,
    cursor: usize,
    /// Where in the source the last token or comment ends, or is guessed to.
    last: Position,
    /// The last character of the last token.
    last_byte: u8,
    /// A line break was written since the last token or comment whose place is known.
    broke_line: bool,
    /// `last` may be on the wrong line, or well before the true position.
    is_uncertain: bool,
    settled: bool,
    broken: bool,
}

impl<'a> Writer<'a> {
    pub fn new(file: &'a File, placement: CommentPlacement) -> Self {
        let mut breaks = Vec::with_capacity(file.text.len() / 16);
        breaks.extend(memchr::memchr_iter(b'\n', file.text.as_bytes()).map(|at| at as u32));
        Self {
            source: file.text,
            placement,
            between_statements: true,
            comments: &file.comments,
            table: Table::with_capacity(file.text.len() + 64),
            gaps: Vec::new(),
            indent: 0,
            at_line_start: true,
            breaks,
            cursor: 0,
            last: Position::default(),
            last_byte: b'\n',
            broke_line: false,
            is_uncertain: false,
            settled: placement == CommentPlacement::AsAlloy,
            broken: false,
        }
    }

    pub fn finish(mut self) -> Printed {
        self.comments_before(Position { offset: usize::MAX, line: usize::MAX });
        self.table.end_line(true);
        let text = self.table.into_text();
        let settled = self.settled || text.as_deref() == Some(self.source);
        Printed { text, settled, broken: self.broken }
    }

    /// The line of the source that holds `offset`. Quick, as each is near the one before.
    #[inline]
    pub fn line(&mut self, offset: u32) -> usize {
        while self.breaks.get(self.cursor).is_some_and(|at| *at < offset) {
            self.cursor += 1;
        }
        while self.cursor > 0 && self.breaks[self.cursor - 1] >= offset {
            self.cursor -= 1;
        }
        self.cursor
    }

    #[inline]
    pub fn gap(&mut self, gap: Gap) {
        self.gaps.push(gap);
    }

    /// A token that stands at `offset` in the source.
    #[inline]
    pub fn token(&mut self, offset: u32, text: &str) {
        let place = Position { offset: offset as usize, line: self.line(offset) };
        self.before_token(place);
        self.note_known(place.line);
        self.put(place, text);
    }

    /// A token that is taken to touch the one before.
    #[inline]
    pub fn punctuation(&mut self, text: &str) {
        let (place, comments) = (self.last, self.comments.len());
        self.before_token(place);
        self.settled &= comments == self.comments.len();
        self.is_uncertain |= self.broke_line;
        self.put(place, text);
    }

    /// A token whose place Alloy guesses, though it is known.
    pub fn guessed(&mut self, offset: u32, text: &str) {
        if self.placement == CommentPlacement::Exact {
            return self.token(offset, text);
        }
        self.is_uncertain |= offset as usize != self.last.offset;
        self.punctuation(text);
    }

    /// Notes whether a dotted name has lost gaps, in which line breaks or comments may have stood.
    pub fn note_respaced(&mut self, respaced: bool) {
        self.settled &= !respaced;
    }

    /// A token that may span lines, all of which are kept as they are.
    pub fn raw_string(&mut self, offset: u32, text: &str) {
        let mut lines = text.split('\n');
        self.token(offset, lines.next().unwrap_or_default());
        for line in lines {
            let after_tabs = line.trim_start_matches('\t');
            self.table.end_line(false);
            (after_tabs.len()..line.len()).for_each(|_| self.table.literal_tab());
            self.table.push(after_tabs);
            self.last.line += 1;
        }
        self.last.offset = offset as usize + text.len();
        self.last_byte = b'`';
    }

    /// Layout follows the source's line breaks, so one gained or lost calls for another pass.
    #[inline]
    fn note_known(&mut self, line: usize) {
        self.settled &= self.broke_line == (line > self.last.line) || self.table.is_empty();
        (self.broke_line, self.is_uncertain) = (false, false);
    }

    #[inline]
    fn put(&mut self, place: Position, text: &str) {
        self.write(text);
        self.last = Position { offset: place.offset + text.len(), line: place.line };
        self.last_byte = text.as_bytes().last().copied().unwrap_or_default();
        self.between_statements = false;
    }

    #[inline]
    fn write(&mut self, text: &str) {
        if std::mem::take(&mut self.at_line_start) {
            (0..self.indent).for_each(|_| self.table.indent());
        }
        self.table.push(text);
    }

    #[inline]
    fn before_token(&mut self, next: Position) {
        if self.has_comment_before(next) {
            self.weave_comments(next);
        } else if !self.gaps.is_empty() {
            self.write_gaps(self.gaps.len());
        }
    }

    #[inline]
    fn write_gaps(&mut self, count: usize) {
        for index in 0..count {
            match self.gaps[index] {
                Gap::Space if self.gaps[index..].contains(&Gap::Section) => {}
                Gap::Space => self.table.push(" "),
                Gap::Cell => self.table.end_cell(),
                Gap::Line => self.line_breaks(1, false),
                Gap::Section => self.line_breaks(1, true),
                Gap::Indent => self.indent += 1,
                Gap::Outdent => self.indent = self.indent.saturating_sub(1),
                Gap::Dropped => {}
            }
        }
        self.gaps.drain(..count);
    }

    #[inline]
    fn line_breaks(&mut self, count: usize, end_columns: bool) {
        for _ in 0..count.min(MAX_BREAKS) {
            self.table.end_line(end_columns);
            (self.at_line_start, self.broke_line) = (true, true);
        }
    }

    #[inline]
    fn has_comment_before(&self, next: Position) -> bool {
        self.comments.first().is_some_and(|comment| comment.start as usize <= next.offset)
    }

    /// Writes the comments before a token, and the source's gap after them.
    fn weave_comments(&mut self, next: Position) {
        let (ends_with_line_comment, spans_lines) = self.comments_before(next);
        if !ends_with_line_comment && next.line == self.last.line {
            self.table.push(" ");
        }
        let end_columns = self.gaps.contains(&Gap::Section);
        self.gaps.retain(|gap| matches!(gap, Gap::Indent | Gap::Outdent));
        self.write_gaps(self.gaps.len());
        let breaks = next.line.saturating_sub(self.last.line);
        self.line_breaks(breaks, end_columns);

        let ends_value = !b"=,.([{+-*/%^<>!&|\n".contains(&self.last_byte);
        let cuts_statement = ends_value && !self.between_statements && (spans_lines || breaks > 0);
        self.broken |= cuts_statement || ends_with_line_comment && breaks == 0;
    }

    /// Says whether the last of them is a `//` comment, and whether a line ends among them.
    fn comments_before(&mut self, next: Position) -> (bool, bool) {
        let (mut is_line_comment, mut spans_lines, mut in_group) = (false, false, false);
        while let Some((&comment, rest)) = self.comments.split_first()
            && (in_group || self.has_comment_before(next))
        {
            self.comments = rest;
            let text = comment.text(self.source);
            let line = self.line(comment.start);
            self.settled &= !self.is_uncertain;
            self.before_comment(line, next);
            spans_lines |= self.at_line_start;
            self.note_known(line);
            self.comment(text);
            self.last.line = self.line(comment.end);
            spans_lines |= self.last.line > line;
            is_line_comment = text.starts_with("//");
            // Comments on adjacent lines, with no token between, stay together.
            in_group = rest.first().is_some_and(|following| {
                let between = Span { start: comment.end, end: following.start }.text(self.source);
                between.trim_start().is_empty() && between.matches('\n').count() < 2
            });
        }
        (is_line_comment, spans_lines)
    }

    fn before_comment(&mut self, line: usize, next: Position) {
        if self.table.is_empty() {
            return;
        }
        if line == self.last.line {
            return if line == next.line { self.table.push(" ") } else { self.table.end_cell() };
        }
        let is_spacing = |gap: &Gap| !matches!(gap, Gap::Indent | Gap::Outdent);
        if let Some(first) = self.gaps.iter().position(is_spacing) {
            self.gaps[first] = Gap::Dropped;
            self.write_gaps(first);
        }
        self.line_breaks(line.saturating_sub(self.last.line), true);
    }

    fn comment(&mut self, text: &str) {
        if memchr::memchr2(b'\r', 0x0B, text.as_bytes()).is_none() {
            return self.write(text);
        }
        let mut clean = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            // Without this carriage return, the comment would end early.
            let parts_closer = || {
                text.starts_with("/*")
                    && clean[2..].ends_with('*')
                    && text[at + 1..].starts_with('/')
            };
            match character {
                '\r' if !parts_closer() => {}
                '\u{b}' => clean.push('\t'),
                _ => clean.push(character),
            }
        }
        self.write(&clean);
    }
}
