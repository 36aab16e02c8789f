//! OTTL's tokens.

use crate::strings::fault::shown;
use crate::strings::{Fault, go_literal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Bytes,
    String,
    Sign,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub at: usize,
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.at + self.text.len()
    }

    pub fn fault(self, message: impl Into<String>, help: impl Into<String>) -> Fault {
        Fault::new(self.at..self.end(), message, help)
    }

    pub fn unexpected(self, wanted: &str, help: &str) -> Fault {
        let found = match self.kind {
            Kind::End => "the end".to_owned(),
            Kind::String => "a string".to_owned(),
            _ => shown(self.text),
        };
        let help = match self.text {
            "=" => "compare with `==`",
            "AND" | "OR" | "NOT" | "WHERE" => "keywords are in lower case",
            "in" | "contains" | "matches" | "like" => "use `IsMatch(path, \"pattern\")`",
            _ => help,
        };
        self.fault(format!("expected {wanted}, found {found}"), help)
    }
}

/// The first token at or after `from`.
pub fn token_at(text: &str, from: usize) -> Result<Token<'_>, Fault> {
    let rest = text[from..].trim_ascii_start();
    let (at, bytes) = (text.len() - rest.len(), rest.as_bytes());
    let run = |from: usize, wanted: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| wanted(byte)).count()
    };
    let (kind, length) = match bytes {
        [] => (Kind::End, 0),
        [b'"', ..] => (Kind::String, go_literal::multiline_string_at(text, at)?.0 - at),
        [b'0', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
            (Kind::Bytes, run(2, u8::is_ascii_hexdigit))
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let whole = run(0, u8::is_ascii_digit);
            let is_float = bytes.get(whole) == Some(&b'.');
            let end = if is_float { run(whole + 1, u8::is_ascii_digit) } else { whole };
            match bytes[end..] {
                [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]
                    if is_float =>
                {
                    (Kind::Number, run(end + 2, u8::is_ascii_digit))
                }
                _ => (Kind::Number, end),
            }
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            (Kind::Word, run(0, |byte| byte.is_ascii_alphanumeric() || *byte == b'_'))
        }
        [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => (Kind::Sign, 2),
        [sign, second @ ..] if b"=<>+-*/(){}[]:,.".contains(sign) && !second.starts_with(b"~") => {
            (Kind::Sign, 1)
        }
        _ => return Err(foreign(at, rest)),
    };
    Ok(Token { kind, text: &rest[..length], at })
}

fn foreign(at: usize, rest: &str) -> Fault {
    let is_pair = matches!(rest.get(..2), Some("&&" | "||" | "=~" | "!~"));
    let text = &rest[..if is_pair { 2 } else { rest.ceil_char_boundary(1) }];
    let help = match text {
        "'" | "`" => "put text in double quotes",
        "&&" => "write `and`",
        "||" => "write `or`",
        "!" => "write `not`",
        "=~" | "!~" => "use `IsMatch(path, \"pattern\")`",
        "\\" => "within backquotes, a double quote needs no backslash",
        ";" => "give each statement a string of its own",
        _ => "remove it, or put the text in double quotes",
    };
    Fault::new(at..at + text.len(), format!("{} is not part of OTTL", shown(text)), help)
}
