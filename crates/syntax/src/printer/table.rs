//! Aligns cells in columns, as Go's `text/tabwriter` does with Alloy's settings.
//!
//! A column runs over adjacent lines that each have a cell at that index. Indentation is cells too.

use std::num::NonZero;

use crate::MAX_BYTES;

const TAB_WIDTH: usize = 8;

struct Cell {
    /// Where the padding goes in `text`.
    end: u32,
    column: u32,
    /// None for indentation, which is padded with tabs.
    width: Option<NonZero<u32>>,
}

#[derive(Default)]
pub struct Table {
    /// The text without padding, but with one tab for each level of indentation.
    text: String,
    cells: Vec<Cell>,
    /// The width of every column so far, with the blank that separates it from the next.
    widths: Vec<u32>,
    /// The columns that the line at hand can join.
    open: Vec<u32>,
    /// How many cells the line at hand has.
    index: usize,
    cell_start: usize,
}

impl Table {
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            text: String::with_capacity(bytes),
            cells: Vec::with_capacity(bytes / 12),
            widths: Vec::with_capacity(bytes / 24),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    #[inline]
    pub fn indent(&mut self) {
        // Indentation can multiply a file's size, and past the limit the result is refused anyway.
        if self.text.len() > MAX_BYTES {
            return;
        }
        let column = self.join_column(0);
        self.text.push('\t');
        self.cell_start = self.text.len();
        self.cells.push(Cell { end: self.text.len() as u32, column, width: None });
    }

    /// A tab that starts a line of a raw string: it holds a column together, and is never padded.
    pub fn literal_tab(&mut self) {
        self.indent();
        self.cells.pop();
    }

    #[inline]
    pub fn end_cell(&mut self) {
        let cell = &self.text[self.cell_start..];
        let width = if cell.is_ascii() { cell.len() } else { cell.chars().count() } as u32;
        let column = self.join_column(width);
        self.cell_start = self.text.len();
        self.cells.push(Cell { end: self.text.len() as u32, column, width: NonZero::new(width) });
    }

    #[inline]
    pub fn end_line(&mut self, end_columns: bool) {
        self.open.truncate(if end_columns { 0 } else { self.index });
        self.index = 0;
        self.text.push('\n');
        self.cell_start = self.text.len();
    }

    #[inline]
    fn join_column(&mut self, width: u32) -> u32 {
        if self.index == self.open.len() {
            self.open.push(self.widths.len() as u32);
            self.widths.push(0);
        }
        let column = self.open[self.index];
        self.index += 1;
        let widest = &mut self.widths[column as usize];
        *widest = (width + 1).max(*widest);
        column
    }

    /// None if the padding would take it past the size of file that can be read.
    pub fn into_text(self) -> Option<String> {
        let padding = |cell: &Cell| {
            let column = self.widths[cell.column as usize] as usize;
            match cell.width {
                Some(width) => (' ', column - width.get() as usize),
                None => ('\t', column.div_ceil(TAB_WIDTH) - 1),
            }
        };
        let length = self.text.len() + self.cells.iter().map(|cell| padding(cell).1).sum::<usize>();
        if length > MAX_BYTES {
            return None;
        }
        let (mut padded, mut copied) = (String::with_capacity(length), 0);
        for cell in &self.cells {
            let (blank, count) = padding(cell);
            if count > 0 {
                padded.push_str(&self.text[copied..cell.end as usize]);
                copied = cell.end as usize;
                (0..count).for_each(|_| padded.push(blank));
            }
        }
        padded.push_str(&self.text[copied..]);
        Some(padded)
    }
}
