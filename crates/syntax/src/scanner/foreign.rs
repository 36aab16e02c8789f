//! What people bring from other languages and from word processors.
//!
//! Each is named, and then read as what was meant, so that it causes no further errors.

use super::{BYTE_ORDER_MARK, IN_WORD, Scanner};
use crate::token::Kind;
use crate::{BinaryOperator, Span, SyntaxError, quote};

impl Scanner<'_> {
    /// Reads on from a character that starts no token.
    #[cold]
    pub(super) fn foreign(&mut self) -> Option<Kind> {
        let (start, rest) = (self.at, self.rest());
        let character = rest.chars().next()?;
        self.at += character.len_utf8();
        let span = Span::new(start, self.at);
        let mut report = |message: &str, help: &str, fix: Option<&str>| {
            self.report(span, || {
                let error = SyntaxError::new(span, message, help);
                fix.into_iter().fold(error, |error, text| error.fix(span, text))
            });
        };
        match character {
            '#' => {
                report("`#` does not start a comment in Alloy", "use `//`", Some("//"));
                self.skip_line();
                None
            }
            ':' => {
                let help = "write `name = value`, and put text such as an address in double quotes";
                report("`:` is not part of Alloy's syntax", help, None);
                Some(Kind::Assign)
            }
            ';' => {
                let help = "remove it, and put each statement on a line of its own";
                report("`;` does not end a statement in Alloy", help, None);
                self.after_value.then_some(Kind::Terminator)
            }
            '|' => {
                report("`|` is not an operator", "write `||` for \"or\"", None);
                Some(Kind::Operator(BinaryOperator::Or))
            }
            '&' => {
                report("`&` is not an operator", "write `&&` for \"and\"", None);
                Some(Kind::Operator(BinaryOperator::And))
            }
            '?' => {
                let help = "use `coalesce(a, b)` for a fallback, or look the value up in an object";
                report("Alloy has no conditional operator `?`", help, None);
                Some(Kind::Invalid)
            }
            '$' => {
                let help = "read an environment variable with `sys.env(\"NAME\")`";
                report("Alloy does not expand `$` variables", help, None);
                Some(Kind::Invalid)
            }
            '\'' => Some(self.misquoted(span, "single quotes", &['\''])),
            '“' | '”' | '„' => Some(self.misquoted(span, "curly quotes", &['”', '“', '"'])),
            '‘' | '’' => Some(self.misquoted(span, "curly quotes", &['’', '‘', '\''])),
            // `forbidden_characters` finds these, in strings and comments too.
            '\0' | BYTE_ORDER_MARK => None,
            _ => self.stray(span, character),
        }
    }

    fn stray(&mut self, span: Span, character: char) -> Option<Kind> {
        let invisible = matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}');
        self.report(span, || {
            let code = format!("U+{:04X}", u32::from(character));
            if character.is_whitespace() {
                let name =
                    if character == '\u{a0}' { "a no-break space" } else { "a special blank" };
                let message = format!("{name} ({code}) is not a blank to Alloy");
                SyntaxError::new(span, message, "replace it with a plain space").fix(span, " ")
            } else if invisible {
                let message = format!("an invisible character ({code}) stands here");
                SyntaxError::new(span, message, "remove it").fix(span, "")
            } else {
                let shown = character.escape_debug();
                let message = format!("`{shown}` ({code}) is not part of Alloy's syntax");
                SyntaxError::new(span, message, "remove it, or put the text in double quotes")
            }
        });
        (!invisible && !character.is_whitespace()).then_some(Kind::Invalid)
    }

    /// A string in the wrong quotes, the first of which is at `opener`.
    fn misquoted(&mut self, opener: Span, quotes: &str, closers: &[char]) -> Kind {
        let rest = self.rest();
        let stop = rest.char_indices().find(|(_, found)| *found == '\n' || closers.contains(found));
        let (length, closer) = stop.unwrap_or((rest.len(), '\n'));
        let (inner, closed) = (&rest[..length], closer != '\n');
        self.at += length + if closed { closer.len_utf8() } else { 0 };
        let span = Span::new(opener.start as usize, self.at);
        self.report(opener, || {
            let message = format!("{quotes} do not make a string in Alloy");
            let error = SyntaxError::new(opener, message, "use straight double quotes: \"text\"");
            // Offer no fix if there is a backslash, since its intended meaning is unknown.
            if closed && !inner.contains('\\') { error.fix(span, quote(inner)) } else { error }
        });
        Kind::Invalid
    }

    /// Text that starts like a number, as do `10s`, `0x1F` and `127.0.0.1`.
    #[cold]
    pub(super) fn bare_text(&mut self, start: usize) -> Kind {
        self.skip(|byte| IN_WORD[usize::from(byte)] || byte == b'.');
        let span = Span::new(start, self.at);
        self.report(span, || {
            let help = "a duration, size or address goes in double quotes, as in \"10s\"; \
                        a number is decimal, with no `_`";
            SyntaxError::new(span, "this is neither a number nor a quoted string", help)
        });
        Kind::Invalid
    }

    /// Reports the two characters that Alloy refuses even in strings and comments.
    pub fn forbidden_characters(&mut self) {
        let text = self.text;
        for at in memchr::memchr2_iter(0, 0xEF, text.as_bytes()) {
            if text[at..].starts_with('\0') {
                let span = Span::new(at, at + 1);
                let help = "remove it; if the file is not text, it is no Alloy config";
                self.report(span, || SyntaxError::new(span, "a NUL byte stands here", help));
            } else if at > 0 && text[at..].starts_with(BYTE_ORDER_MARK) {
                let span = Span::new(at, at + BYTE_ORDER_MARK.len_utf8());
                let message = "a byte order mark may stand only at the start of the file";
                let help = "remove it; joining two files leaves one behind";
                self.report(span, || SyntaxError::new(span, message, help).fix(span, ""));
            }
        }
    }
}
