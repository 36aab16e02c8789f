//! Text to tokens.

mod foreign;

use unicode_general_category::{GeneralCategory, get_general_category};

use super::error::Errors;
use super::literal::escape_length;
use super::token::{Kind, Token};
use super::{BinaryOperator, Span, SyntaxError};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A token can cost a hundred times its size once it is analysed. Comments count too.
pub const MAX_TOKENS: u32 = 3_000_000;

/// Which bytes may go on an ASCII identifier.
static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// What is passed over between tokens, and what is after a value, where a line break counts.
static BLANKS: [[bool; 256]; 2] = {
    let mut blanks = [false; 256];
    (blanks[b' ' as usize], blanks[b'\t' as usize], blanks[b'\r' as usize]) = (true, true, true);
    let mut with_breaks = blanks;
    with_breaks[b'\n' as usize] = true;
    [with_breaks, blanks]
};

/// Whether `text` can be an attribute's name or a block's label.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(is_letter)
        && (text.bytes().all(|byte| IN_WORD[usize::from(byte)])
            || text.chars().all(is_letter_or_digit))
        && !matches!(text, "true" | "false" | "null")
}

#[inline]
fn is_letter(character: char) -> bool {
    use GeneralCategory::*;
    if character.is_ascii() {
        return character.is_ascii_alphabetic() || character == '_';
    }
    matches!(
        get_general_category(character),
        UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
    )
}

#[inline]
pub(super) fn is_letter_or_digit(character: char) -> bool {
    is_letter(character)
        || character.is_ascii_digit()
        || get_general_category(character) == GeneralCategory::DecimalNumber
}

pub(super) struct Scanner<'a> {
    pub text: &'a str,
    pub comments: Vec<Span>,
    pub errors: Errors,
    at: usize,
    /// The last token can end a statement, so that a line break now counts.
    after_value: bool,
    tokens: u32,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        let at = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len_utf8() } else { 0 };
        let (comments, errors) = Default::default();
        Self { text, comments, errors, at, after_value: false, tokens: 0 }
    }

    /// Goes to the end of the text, reading none of it.
    pub fn stop(&mut self) {
        self.at = self.text.len();
        self.after_value = false;
    }

    /// Goes back to the token at `offset`, and gives a line break to stand before it.
    pub fn break_line_before(&mut self, offset: u32) -> Token {
        self.comments.truncate(self.comments.partition_point(|comment| comment.start < offset));
        (self.at, self.after_value) = (offset as usize, false);
        Token { kind: Kind::Terminator, span: Span::empty(offset) }
    }

    /// The text that is not yet scanned.
    pub fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    #[inline]
    pub fn next(&mut self) -> Token {
        loop {
            self.tokens += 1;
            if self.tokens > MAX_TOKENS {
                self.too_many_tokens();
            }
            let blanks = &BLANKS[usize::from(self.after_value)];
            self.skip(|byte| blanks[usize::from(byte)]);
            let start = self.at;
            if let Some(kind) = self.token() {
                self.after_value = kind.ends_value();
                return Token { kind, span: Span::new(start, self.at) };
            }
        }
    }

    #[cold]
    fn too_many_tokens(&mut self) {
        self.errors.add_last(SyntaxError::new(
            Span::new(self.at, self.at),
            format!(
                "the file has more than the limit of {} million tokens",
                MAX_TOKENS / 1_000_000
            ),
            "read long lists of targets from a file, with `discovery.file`, or split the config",
        ));
        self.stop();
    }

    /// None after a comment, or anything else that the parser need not see.
    #[inline]
    fn token(&mut self) -> Option<Kind> {
        use BinaryOperator::*;
        let Some(byte) = self.peek(0) else {
            return Some(if self.after_value { Kind::Terminator } else { Kind::End });
        };
        let (kind, length) = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => return Some(self.word()),
            b'0'..=b'9' => return Some(self.number()),
            b'.' if matches!(self.peek(1), Some(b'0'..=b'9')) => return Some(self.number()),
            b'"' => return Some(self.string()),
            b'`' => return Some(self.raw_string()),
            b'/' if matches!(self.peek(1), Some(b'/' | b'*')) => return self.comment(),
            b'\n' => (Kind::Terminator, 1),
            b'.' => (Kind::Dot, 1),
            b',' => (Kind::Comma, 1),
            b'{' => (Kind::OpenBrace, 1),
            b'}' => (Kind::CloseBrace, 1),
            b'[' => (Kind::OpenBracket, 1),
            b']' => (Kind::CloseBracket, 1),
            b'(' => (Kind::OpenParen, 1),
            b')' => (Kind::CloseParen, 1),
            b'=' if self.peek(1) == Some(b'=') => (Kind::Operator(Equal), 2),
            b'=' => (Kind::Assign, 1),
            b'!' if self.peek(1) == Some(b'=') => (Kind::Operator(NotEqual), 2),
            b'!' => (Kind::Not, 1),
            b'<' if self.peek(1) == Some(b'=') => (Kind::Operator(LessOrEqual), 2),
            b'<' => (Kind::Operator(Less), 1),
            b'>' if self.peek(1) == Some(b'=') => (Kind::Operator(GreaterOrEqual), 2),
            b'>' => (Kind::Operator(Greater), 1),
            b'|' if self.peek(1) == Some(b'|') => (Kind::Operator(Or), 2),
            b'&' if self.peek(1) == Some(b'&') => (Kind::Operator(And), 2),
            b'+' => (Kind::Operator(Add), 1),
            b'-' => (Kind::Operator(Subtract), 1),
            b'*' => (Kind::Operator(Multiply), 1),
            b'/' => (Kind::Operator(Divide), 1),
            b'%' => (Kind::Operator(Remainder), 1),
            b'^' => (Kind::Operator(Power), 1),
            _ => return self.rare_token(),
        };
        self.at += length;
        Some(kind)
    }

    #[cold]
    fn rare_token(&mut self) -> Option<Kind> {
        if self.rest().starts_with(is_letter) { Some(self.word()) } else { self.foreign() }
    }

    fn peek(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    #[inline]
    fn skip(&mut self, wanted: impl Fn(u8) -> bool) {
        // Take eight bytes at a time, as a bounds check costs as much as the check of the byte.
        let bytes = self.text.as_bytes();
        while let Some(chunk) = bytes.get(self.at..).and_then(<[u8]>::first_chunk::<8>) {
            match chunk.iter().position(|byte| !wanted(*byte)) {
                Some(length) => return self.at += length,
                None => self.at += chunk.len(),
            }
        }
        while self.peek(0).is_some_and(&wanted) {
            self.at += 1;
        }
    }

    /// Takes the `.b.c` that follows an identifier with no blank between, and gives its end.
    /// Most dots stand so, and this spares the parser two tokens for each.
    #[inline]
    pub fn dotted_names(&mut self) -> u32 {
        while self.peek(0) == Some(b'.')
            && self.tokens <= MAX_TOKENS
            && self.peek(1).is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'_')
        {
            let dot = self.at;
            self.at += 1;
            self.tokens += 1;
            if self.word() != Kind::Identifier {
                self.at = dot;
                break;
            }
        }
        self.at as u32
    }

    #[inline(always)]
    fn word(&mut self) -> Kind {
        let start = self.at;
        self.skip(|byte| IN_WORD[usize::from(byte)]);
        if self.peek(0).is_some_and(|byte| !byte.is_ascii()) {
            self.skip_letters();
        }
        match &self.text.as_bytes()[start..self.at] {
            b"true" => Kind::True,
            b"false" => Kind::False,
            b"null" => Kind::Null,
            _ => Kind::Identifier,
        }
    }

    #[cold]
    fn skip_letters(&mut self) {
        self.at = self.text.len() - self.rest().trim_start_matches(is_letter_or_digit).len();
    }

    // These stay out of `next`, which would otherwise save their registers for every token.
    #[inline(never)]
    fn number(&mut self) -> Kind {
        let start = self.at;
        self.skip(|byte| byte.is_ascii_digit());
        if self.peek(0) == Some(b'.') {
            self.at += 1;
            self.skip(|byte| byte.is_ascii_digit());
        }
        if matches!(self.peek(0), Some(b'e' | b'E')) {
            let digits = 1 + usize::from(matches!(self.peek(1), Some(b'+' | b'-')));
            if matches!(self.peek(digits), Some(b'0'..=b'9')) {
                self.at += digits;
                self.skip(|byte| byte.is_ascii_digit());
            }
        }
        match (self.peek(0), self.peek(1)) {
            (Some(b'.'), Some(b'0'..=b'9')) => self.bare_text(start),
            (Some(byte), _) if IN_WORD[usize::from(byte)] => self.bare_text(start),
            _ => Kind::Number,
        }
    }

    #[inline(never)]
    fn string(&mut self) -> Kind {
        let (start, mut kind) = (self.at, Kind::String);
        self.at += 1;
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            self.at += memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len());
            match self.peek(0) {
                Some(b'"') => {
                    self.at += 1;
                    return kind;
                }
                Some(b'\\') => match escape_length(&self.text.as_bytes()[self.at..]) {
                    Some(length) => self.at += length,
                    None => kind = self.bad_escape(),
                },
                _ => {
                    let help = "close it with `\"`; text of several lines goes in backquotes";
                    return self.unclosed(start, "this string is not closed on its line", help);
                }
            }
        }
    }

    #[cold]
    fn bad_escape(&mut self) -> Kind {
        let span = Span::new(self.at, self.at + 1);
        let (message, help) = match self.peek(1) {
            Some(b'0'..=b'7' | b'x' | b'u' | b'U') => (
                "this escape has too few digits, or names no character",
                "write `\\ooo`, `\\xHH`, `\\uHHHH` or `\\UHHHHHHHH`; a backslash itself is `\\\\`",
            ),
            Some(b'\'') => ("`\\'` is not an escape", "a single quote needs no backslash"),
            _ => (
                "unknown escape in a string",
                "double the backslash, or put the text in backquotes, where it stands for itself",
            ),
        };
        self.report(span, || SyntaxError::new(span, message, help));
        self.at += 1;
        Kind::Invalid
    }

    #[inline(never)]
    fn raw_string(&mut self) -> Kind {
        let start = self.at;
        if let Some(length) = memchr::memchr(b'`', &self.text.as_bytes()[start + 1..]) {
            self.at += length + 2;
            return Kind::String;
        }
        self.at = self.text.len();
        self.unclosed(start, "this raw string is never closed", "close it with a backquote")
    }

    /// A comment that reaches the end of its line, alone or with others, is a line break.
    #[inline(never)]
    fn comment(&mut self) -> Option<Kind> {
        if self.after_value && comments_end_line(self.rest()) {
            return Some(Kind::Terminator);
        }
        self.after_value = false;
        let (start, rest) = (self.at, self.rest());
        if rest.starts_with("//") {
            self.skip_line();
        } else if let Some(length) = block_comment_length(rest) {
            self.at += length;
        } else {
            self.at = self.text.len();
            self.unclosed(start, "this comment is never closed", "close it with `*/`");
        }
        self.comments.push(Span::new(start, self.at));
        None
    }

    fn skip_line(&mut self) {
        let rest = self.rest().as_bytes();
        self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
    }

    #[cold]
    fn unclosed(&mut self, start: usize, message: &str, help: &str) -> Kind {
        let span = Span::new(start, start + 1);
        self.report(span, || SyntaxError::new(span, message, help));
        Kind::Invalid
    }

    pub fn report(&mut self, span: Span, error: impl FnOnce() -> SyntaxError) {
        self.errors.add(self.text, span.start as usize, error);
    }
}

fn block_comment_length(text: &str) -> Option<usize> {
    Some(text.get(2..)?.find("*/")? + 4)
}

fn comments_end_line(mut text: &str) -> bool {
    while text.starts_with("/*") {
        match block_comment_length(text) {
            Some(length) if !text[..length].contains('\n') => {
                text = text[length..].trim_start_matches([' ', '\t', '\r']);
            }
            _ => return true,
        }
    }
    text.is_empty() || text.starts_with("//") || text.starts_with('\n')
}
