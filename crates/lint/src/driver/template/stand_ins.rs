//! Chooses Alloy code to stand in for each unknown value, by where the value stands.
//!
//! The stand-ins are values that the rules already take as known only at run time, so no rule has
//! to know about templates.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// Marks an unknown value in the text. As a word character, it joins the word around it.
pub const HOLE: char = '_';
/// Starts each name that we make up. Six digits follow.
pub const PREFIX: &str = "jinja_";

/// Attributes whose value may refer to other components.
const WIRING: [&str; 8] =
    ["forward_to", "targets", "rules", "metrics", "logs", "traces", "value", "auth"];

pub struct Replacement {
    pub range: Range<usize>,
    pub text: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A string or a value whose place leaves no doubt about its form.
    Value,
    /// A part of a block's label.
    Label,
    /// A part of the name of a block, an attribute, a key or a reference.
    Name,
    /// We guessed its form, so a syntax error on its line may be ours.
    Guess,
}

#[derive(Default)]
pub struct StandIns {
    /// In order, and apart.
    pub replacements: Vec<Replacement>,
    /// The top-level blocks that may hold statements which we don't see.
    pub open_blocks: Vec<Range<usize>>,
    /// The first value that stands for statements, and whether any stands for whole components.
    pub first_statement: Option<usize>,
    pub may_define_components: bool,
    /// Whether an unknown value may connect components.
    pub may_connect: bool,
    /// The variables that the stand-ins read with `sys.env`.
    pub names: FxHashMap<Vec<u64>, String>,
}

/// What the language allows next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expected {
    Statement,
    Key,
    Value,
    /// An operator, a comma or a closing bracket. After a block's name, its label.
    Continuation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    Block,
    Object { start: usize, has_unknown_keys: bool },
    List,
    Call,
}

struct Scanner<'a> {
    text: &'a [u8],
    /// The offset and the id of each unknown value, in order.
    holes: &'a [(usize, u64)],
    at: usize,
    expected: Expected,
    brackets: Vec<Bracket>,
    /// The first word of the current statement.
    statement: Range<usize>,
    /// Where the current top-level block starts, and whether it is open.
    component: (usize, bool),
    found: StandIns,
}

pub fn choose(text: &str, holes: &[(usize, u64)]) -> StandIns {
    if holes.is_empty() {
        return StandIns::default();
    }
    let mut scanner = Scanner {
        text: text.as_bytes(),
        holes,
        at: 0,
        expected: Expected::Statement,
        brackets: Vec::new(),
        statement: 0..0,
        component: (0, false),
        found: StandIns::default(),
    };
    while let Some(&byte) = scanner.text.get(scanner.at) {
        scanner.token(byte);
    }
    scanner.found.replacements.sort_by_key(|it| (it.range.start, it.range.end));
    scanner.found
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

impl<'a> Scanner<'a> {
    fn token(&mut self, byte: u8) {
        let (start, rest) = (self.at, &self.text[self.at..]);
        let end_of = |close: &[u8]| {
            memchr::memmem::find(&rest[2..], close).map_or(self.text.len(), |at| start + 2 + at)
        };
        self.at += 1;
        match byte {
            b'/' if rest.starts_with(b"//") => self.at = end_of(b"\n"),
            b'/' if rest.starts_with(b"/*") => self.at = end_of(b"*/") + 2,
            b'"' | b'`' => self.string(start, byte),
            b'\n' if self.is_in_block() && self.expected == Expected::Continuation => {
                self.expected = Expected::Statement;
            }
            b'{' if self.expected == Expected::Value => {
                self.open(Bracket::Object { start, has_unknown_keys: false }, Expected::Key);
            }
            b'{' => self.open(Bracket::Block, Expected::Statement),
            b'[' => self.open(Bracket::List, Expected::Value),
            b'(' => self.open(Bracket::Call, Expected::Value),
            b'}' | b']' | b')' => self.close(),
            b',' if self.is_in_object() => self.expected = Expected::Key,
            _ if is_in_word(byte) => self.word(start),
            _ if byte.is_ascii_punctuation() => self.expected = Expected::Value,
            _ => {}
        }
    }

    fn is_in_block(&self) -> bool {
        matches!(self.brackets.last(), None | Some(Bracket::Block))
    }

    fn is_in_object(&self) -> bool {
        matches!(self.brackets.last(), Some(Bracket::Object { .. }))
    }

    fn open(&mut self, bracket: Bracket, expected: Expected) {
        if self.brackets.is_empty() {
            self.component = (self.statement.start, false);
        }
        self.brackets.push(bracket);
        self.expected = expected;
    }

    fn close(&mut self) {
        self.expected = Expected::Continuation;
        if let Some(Bracket::Object { start, has_unknown_keys: true }) = self.brackets.pop() {
            // The object may have any key, so it is made unknown as a whole.
            let unknown = self.any_value(&(start..self.at));
            self.replace(start..start, format!("coalesce({unknown}, "), Kind::Value);
            self.replace(self.at..self.at, ")".to_owned(), Kind::Value);
        }
        if self.brackets.is_empty() && std::mem::take(&mut self.component.1) {
            self.found.open_blocks.push(self.component.0..self.at);
        }
    }

    fn holes_in(&self, range: &Range<usize>) -> &'a [(usize, u64)] {
        let first = self.holes.partition_point(|(at, _)| *at < range.start);
        let rest = &self.holes[first..];
        &rest[..rest.partition_point(|(at, _)| *at < range.end)]
    }

    /// The next byte after blanks, or a line break at a comment or at the end.
    fn next_byte(&self) -> u8 {
        let rest = self.text.get(self.at..).unwrap_or_default();
        let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
        match &rest[blanks..] {
            [] | [b'/', b'/' | b'*', ..] => b'\n',
            [b'=', b'=', ..] => b'!',
            [byte, ..] => *byte,
        }
    }

    /// A name for the unknown values in a range. The same values get the same name.
    fn name(&mut self, range: &Range<usize>) -> String {
        let ids = self.holes_in(range).iter().take(8).map(|(_, id)| *id).collect();
        let next = self.found.names.len();
        self.found.names.entry(ids).or_insert_with(|| format!("{PREFIX}{next:06}")).clone()
    }

    fn any_string(&mut self, range: &Range<usize>) -> String {
        format!("sys.env(\"{}\")", self.name(range))
    }

    fn any_value(&mut self, range: &Range<usize>) -> String {
        format!("encoding.from_json({})", self.any_string(range))
    }

    fn replace(&mut self, range: Range<usize>, text: String, kind: Kind) {
        self.found.replacements.push(Replacement { range, text, kind });
    }

    fn replace_with_names(&mut self, range: &Range<usize>, kind: Kind) {
        for (at, _) in self.holes_in(range) {
            let name = self.name(&(*at..at + 1));
            self.replace(*at..at + 1, name, kind);
        }
    }

    fn string(&mut self, start: usize, quote: u8) {
        loop {
            match self.text.get(self.at) {
                Some(b'\\') if quote == b'"' => self.at += 2,
                Some(b'\n') if quote == b'"' => return,
                Some(byte) if *byte == quote => break,
                Some(_) => self.at += 1,
                None => return,
            }
        }
        self.at += 1;
        let whole = start..self.at;
        let expected = std::mem::replace(&mut self.expected, Expected::Continuation);
        if self.holes_in(&whole).is_empty() {
            return;
        }
        match expected {
            Expected::Key => {
                self.has_unknown_key();
                self.replace_with_names(&whole, Kind::Name);
            }
            Expected::Continuation if self.is_in_block() => {
                self.replace_with_names(&whole, Kind::Label);
            }
            _ => self.split_string(whole, char::from(quote)),
        }
    }

    /// Turns `"a{{ x }}b"` into `"a" + sys.env("…") + "b"`.
    fn split_string(&mut self, whole: Range<usize>, quote: char) {
        for run in self.holes_in(&whole).chunk_by(|one, next| one.0 + 1 == next.0) {
            let mut range = run[0].0..run[run.len() - 1].0 + 1;
            let mut text = self.any_string(&range);
            // A backslash before the value would escape the quote that we add.
            let backslashes = self.text[..range.start].iter().rev().take_while(|it| **it == b'\\');
            if quote == '"' && backslashes.count() % 2 == 1 {
                range.start -= 1;
            }
            if range.start == whole.start + 1 {
                range.start = whole.start;
            } else {
                text = format!("{quote} + {text}");
            }
            if range.end + 1 == whole.end {
                range.end = whole.end;
            } else {
                text = format!("{text} + {quote}");
            }
            self.replace(range, text, Kind::Value);
        }
    }

    fn word(&mut self, start: usize) {
        self.at = start + self.text[start..].iter().take_while(|byte| is_in_word(**byte)).count();
        let word = start..self.at;
        let expected = std::mem::replace(&mut self.expected, Expected::Continuation);
        if expected == Expected::Statement {
            self.statement = word.clone();
        }
        let holes = self.holes_in(&word).len();
        if holes == 0 {
            return;
        }
        let (is_all_unknown, next) = (holes == word.len(), self.next_byte());
        match expected {
            Expected::Statement if is_all_unknown && !b"=\"{".contains(&next) => {
                self.has_unknown_statement(start);
                self.replace(word, String::new(), Kind::Guess);
                self.expected = expected;
            }
            Expected::Statement => {
                self.has_unknown_statement(start);
                self.replace_with_names(&word, Kind::Name);
            }
            Expected::Key if is_all_unknown && next != b'=' => {
                self.has_unknown_key();
                let comma = if next == b',' { "" } else { "," };
                let member = format!("{} = \"\"{comma}", self.name(&word));
                self.replace(word, member, Kind::Guess);
                self.expected = expected;
            }
            Expected::Key => {
                self.has_unknown_key();
                self.replace_with_names(&word, Kind::Name);
            }
            // A name follows a value with no comma between them, whatever the name is.
            Expected::Continuation if next == b'=' => self.replace_with_names(&word, Kind::Name),
            Expected::Value => self.value(word, next),
            Expected::Continuation if self.is_in_block() && next == b'{' => {
                let label = format!("\"{}\"", self.name(&word));
                self.replace(word, label, Kind::Label);
            }
            Expected::Continuation => {
                // It may be a comma, with or without more items.
                self.may_connect();
                self.has_unknown_key();
                let needs_comma = !self.is_in_block() && !b",)".contains(&next);
                self.replace(word, if needs_comma { "," } else { "" }.to_owned(), Kind::Guess);
                if needs_comma {
                    self.expected =
                        if self.is_in_object() { Expected::Key } else { Expected::Value };
                }
            }
        }
    }

    fn value(&mut self, word: Range<usize>, next: u8) {
        let written = &self.text[word.clone()];
        let is_path = written.contains(&b'.')
            && written.iter().any(u8::is_ascii_alphabetic)
            && !written[0].is_ascii_digit();
        if is_path || next == b'(' {
            if !self.holes_in(&(word.end - 1..word.end)).is_empty() {
                self.may_connect();
            }
            return self.replace_with_names(&word, Kind::Name);
        }
        self.may_connect();
        let unknown = self.any_value(&word);
        if self.brackets.last() != Some(&Bracket::List) {
            return self.replace(word, unknown, Kind::Value);
        }
        // In a list it may be several items, each with its comma.
        if b"\n\"{".contains(&next) || is_in_word(next) {
            self.expected = Expected::Value;
            return self.replace(word, unknown + ",", Kind::Guess);
        }
        self.replace(word, unknown, Kind::Guess);
    }

    fn may_connect(&mut self) {
        let attribute = &self.text[self.statement.clone()];
        self.found.may_connect |=
            !self.is_in_object() && WIRING.iter().any(|name| attribute.ends_with(name.as_bytes()));
    }

    fn has_unknown_key(&mut self) {
        if let Some(Bracket::Object { has_unknown_keys, .. }) = self.brackets.last_mut() {
            *has_unknown_keys = true;
        }
    }

    fn has_unknown_statement(&mut self, at: usize) {
        self.found.first_statement.get_or_insert(at);
        self.found.may_connect = true;
        if self.brackets.is_empty() {
            self.found.may_define_components = true;
        } else {
            self.component.1 = true;
        }
    }
}
