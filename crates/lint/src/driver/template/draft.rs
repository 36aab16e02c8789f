//! One rendering as Alloy code, and the way back from that code to the template.
//!
//! There are three texts. The *template* is the file. The *output* is what Jinja wrote, with one
//! character for each unknown value. The *draft* is the output with stand-ins, and is what is linted.

use std::ops::Range;

use alloy_host_jinja::{Origin, Piece};
use alloy_host_syntax::{Edit, Span};

use super::stand_ins::{self, HOLE, Kind, StandIns};

pub struct Draft<'a> {
    pub text: String,
    pub stand_ins: StandIns,
    pieces: &'a [Piece],
    output: String,
    /// Where each piece starts in the output.
    piece_starts: Vec<usize>,
    /// Where each of the stand-ins' replacements lies in the draft.
    replaced: Vec<Range<usize>>,
}

impl<'a> Draft<'a> {
    pub fn new(pieces: &'a [Piece]) -> Self {
        let (mut output, mut piece_starts, mut holes) = (String::new(), Vec::new(), Vec::new());
        for piece in pieces {
            piece_starts.push(output.len());
            if let Origin::Unknown(id) = piece.origin {
                holes.push((output.len(), id));
                output.push(HOLE);
            }
            output += &piece.text;
        }
        let stand_ins = stand_ins::choose(&output, &holes);
        let (mut text, mut replaced, mut done) = (String::new(), Vec::new(), 0);
        for replacement in &stand_ins.replacements {
            text += output.get(done..replacement.range.start).unwrap_or_default();
            replaced.push(text.len()..text.len() + replacement.text.len());
            text += &replacement.text;
            done = replacement.range.end;
        }
        text += output.get(done..).unwrap_or_default();
        Self { text, stand_ins, pieces, output, piece_starts, replaced }
    }

    /// The bytes of the output that a byte of the draft comes from.
    fn source_of(&self, offset: usize) -> Range<usize> {
        let Some(last) = self.replaced.partition_point(|it| it.start <= offset).checked_sub(1)
        else {
            return offset..offset + 1;
        };
        let original = &self.stand_ins.replacements[last].range;
        match offset.checked_sub(self.replaced[last].end) {
            Some(past) => original.end + past..original.end + past + 1,
            None => original.clone(),
        }
    }

    fn in_output(&self, span: Span) -> Range<usize> {
        let start = self.source_of(span.start as usize).start.min(self.output.len());
        if span.start >= span.end {
            return start..start;
        }
        start..self.source_of(span.end as usize - 1).end.clamp(start, self.output.len())
    }

    /// The index of the piece that holds a byte of the output.
    fn piece_at(&self, offset: usize) -> usize {
        self.piece_starts.partition_point(|start| *start <= offset).saturating_sub(1)
    }

    /// The bytes of the template that a byte of the output comes from.
    pub fn output_in_template(&self, offset: usize) -> Span {
        let index = self.piece_at(offset);
        match self.pieces.get(index) {
            Some(piece) if piece.origin == Origin::Literal => {
                let start = piece.at.start + (offset - self.piece_starts[index]) as u32;
                Span { start: start.min(piece.at.end), end: (start + 1).min(piece.at.end) }
            }
            Some(piece) => piece.at,
            None => Span::default(),
        }
    }

    pub fn in_template(&self, span: Span) -> Span {
        let range = self.in_output(span);
        if range.is_empty() {
            // An empty span marks the end of what stands before it.
            let before = range.start.checked_sub(1).map(|last| self.output_in_template(last).end);
            return Span::empty(before.unwrap_or_else(|| self.output_in_template(0).start));
        }
        let (first, last) =
            (self.output_in_template(range.start), self.output_in_template(range.end - 1));
        // A loop or a macro can put the end before the start.
        Span { start: first.start, end: last.end.max(first.end) }
    }

    /// The output around the start of a span, as far as its line goes, less the blanks at its ends.
    fn line_in_output(&self, span: Span) -> Range<usize> {
        const REACH: usize = 400;
        let (at, bytes) = (self.in_output(span).start, self.output.as_bytes());
        let (from, to) = (at.saturating_sub(REACH), bytes.len().min(at + REACH));
        let start = memchr::memrchr(b'\n', &bytes[from..at]).map_or(from, |it| from + it + 1);
        let end = memchr::memchr(b'\n', &bytes[at..to]).map_or(to, |it| at + it);
        let line = bytes[start..end].trim_ascii_start();
        end - line.len()..end - line.len() + line.trim_ascii_end().len()
    }

    fn pieces_in(&self, range: Range<usize>) -> &'a [Piece] {
        let last = self.piece_at(range.end.saturating_sub(1).max(range.start));
        self.pieces.get(self.piece_at(range.start)..=last).unwrap_or_default()
    }

    /// The pieces that make up the line on which a span starts.
    pub fn pieces_on_line(&self, span: Span) -> &'a [Piece] {
        self.pieces_in(self.line_in_output(span))
    }

    pub fn holds_value(&self, span: Span) -> bool {
        self.pieces_in(self.in_output(span)).iter().any(|piece| piece.origin == Origin::Value)
    }

    /// The stand-ins that a span overlaps, each with its place in the draft.
    pub fn stand_ins_in(&self, span: Span) -> impl Iterator<Item = (Kind, Span)> {
        let first = self.replaced.partition_point(|it| it.end <= span.start as usize);
        let kinds = self.stand_ins.replacements[first..].iter().map(|it| it.kind);
        let places = self.replaced[first..].iter().map(|it| Span::new(it.start, it.end));
        kinds.zip(places).take_while(move |(_, place)| place.start < span.end)
    }

    /// The place in the template of a stand-in on the span's line whose form we are not sure of.
    pub fn guess_on_line(&self, span: Span) -> Option<Span> {
        let (line, all) = (self.line_in_output(span), &self.stand_ins.replacements);
        let first = all.partition_point(|it| it.range.end <= line.start);
        let mut on_line = all[first..].iter().take_while(|it| it.range.start < line.end);
        let guess = on_line.find(|it| it.kind == Kind::Guess)?;
        Some(self.output_in_template(guess.range.start))
    }

    pub fn is_in_open_block(&self, span: Span) -> bool {
        let (at, blocks) = (self.in_output(span).start, &self.stand_ins.open_blocks);
        let block = blocks.get(blocks.partition_point(|block| block.end <= at));
        block.is_some_and(|block| block.contains(&at))
    }

    /// The same edit of the template. `None` unless it changes only the template's own text, on a
    /// line that has nothing else, and can't make or break a tag.
    pub fn edit_of_template(&self, edit: &Edit) -> Option<Edit> {
        const SIGNS: [char; 5] = ['{', '}', '%', '#', '$'];
        let range = self.in_output(edit.span);
        let line = self.line_in_output(edit.span);
        let [piece] = self.pieces_in(line.start.min(range.start)..line.end.max(range.end)) else {
            return None;
        };
        let index = self.piece_at(line.start.min(range.start));
        let (start, end) =
            (range.start - self.piece_starts[index], range.end - self.piece_starts[index]);
        let follows_sign = piece.text.get(..start)?.ends_with(['{', '$']);
        let is_safe = piece.origin == Origin::Literal
            && !edit.text.contains(SIGNS)
            && !(edit.text.is_empty() && (follows_sign || end == piece.text.len()));
        if !is_safe {
            return None;
        }
        let offset = piece.at.start as usize;
        Some(Edit { span: Span::new(offset + start, offset + end), text: edit.text.clone() })
    }
}
