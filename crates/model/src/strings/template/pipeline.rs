//! What stands within an action: commands joined by `|`.

use std::borrow::Cow;

use alloy_host_syntax::escape_length;

use super::{STAGE, TemplateParser};
use crate::strings::fault::{check_depth, nearest_or, shown};
use crate::strings::{Fault, go_literal, re2};

const COMMAND: &str = "write a value such as `.Value`, or a function and then its arguments, \
                       parted by blanks: `eq .Value \"a\"`";

/// Among more than these, a variable is taken on trust rather than searched for.
const MAX_VARIABLES: usize = 256;

enum Operand<'a> {
    Function(&'a str),
    String(Cow<'a, str>),
    /// A number, a boolean, `nil` or a lone dot.
    Constant,
    Other,
}

impl<'a> TemplateParser<'a> {
    /// Reads up to `}}` or `)`.
    pub(super) fn pipeline(&mut self, is_range: bool, depth: usize) -> Result<(), Fault> {
        check_depth(depth, self.at..self.at)?;
        self.declarations(is_range)?;
        self.command(true, depth)?;
        while self.eat("|") {
            self.skip_blanks();
            if self.at_end() {
                break;
            }
            self.command(false, depth)?;
        }
        Ok(())
    }

    fn at_end(&self) -> bool {
        self.closer().is_some() || self.rest().starts_with(')')
    }

    /// Reads `$x :=`, or the `$i, $x :=` of a range, if one stands here.
    fn declarations(&mut self, mut may_be_pair: bool) -> Result<(), Fault> {
        loop {
            self.skip_blanks();
            let start = self.at;
            if !self.eat("$") {
                return Ok(());
            }
            let name = self.word()?;
            self.skip_blanks();
            let is_pair = std::mem::take(&mut may_be_pair) && self.eat(",");
            if !is_pair && !self.eat(":=") && !self.eat("=") {
                self.at = start;
                return Ok(());
            }
            if !self.is_declared(name) {
                self.variables.push(name);
            }
            self.skip_blanks();
            if !is_pair {
                return Ok(());
            } else if !self.rest().starts_with('$') {
                return Err(self.unexpected("write `range $index, $item := .List`"));
            }
        }
    }

    fn is_declared(&self, name: &str) -> bool {
        let separate = self.open.iter().rfind(|control| control.is_separate());
        let visible = &self.variables[separate.map_or(0, |control| control.variables)..];
        name.is_empty() || visible.len() > MAX_VARIABLES || visible.contains(&name)
    }

    fn command(&mut self, is_first: bool, depth: usize) -> Result<(), Fault> {
        self.skip_blanks();
        let start = self.at;
        let mut takes_regex = match self.operand(depth)? {
            Operand::String(_) | Operand::Constant if !is_first => {
                let help = "a function must follow `|`; for a fallback, write `| default \"text\"`";
                return Err(Fault::new(start..self.at, "a value can't take a pipe's input", help));
            }
            Operand::Function(name) => name.starts_with("regex") && name != "regexQuoteMeta",
            _ => false,
        };
        loop {
            let parted = self.skip_blanks();
            if self.at_end() || self.rest().starts_with('|') {
                return Ok(());
            }
            if !parted {
                return Err(self.unexpected(COMMAND));
            }
            let start = self.at;
            if let Operand::String(pattern) = self.operand(depth)?
                && takes_regex
            {
                re2::check(&pattern).map_err(|fault| fault.within_pattern(start..self.at))?;
            }
            takes_regex = false;
        }
    }

    fn operand(&mut self, depth: usize) -> Result<Operand<'a>, Fault> {
        let term = self.term(depth)?;
        while self.at_field() {
            if matches!(term, Operand::String(_) | Operand::Constant) {
                return Err(self.unexpected("only data has fields"));
            }
            self.at += 1;
            self.word()?;
        }
        Ok(term)
    }

    fn at_field(&self) -> bool {
        let name = self.rest().strip_prefix('.');
        name.is_some_and(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_'))
    }

    fn term(&mut self, depth: usize) -> Result<Operand<'a>, Fault> {
        let (start, rest) = (self.at, self.rest());
        if let Some(value) = self.string()? {
            return Ok(Operand::String(value));
        }
        match rest.as_bytes() {
            _ if self.at_field() => return Ok(Operand::Other),
            [b'.', b'0'..=b'9', ..] | [b'+' | b'-' | b'0'..=b'9', ..] => self.number()?,
            [b'\'', ..] => self.character()?,
            [b'.', ..] => {
                self.at += 1;
                self.word()?;
            }
            [b'$', ..] => {
                self.at += 1;
                let name = self.word()?;
                if !self.is_declared(name) {
                    let message = format!("{} is not declared", shown(&self.text[start..self.at]));
                    let help =
                        "a key of the data is `.name`; declare a variable with `$name := ...`";
                    return Err(Fault::new(start..self.at, message, help));
                }
                return Ok(Operand::Other);
            }
            [b'(', ..] => {
                self.at += 1;
                self.pipeline(false, depth + 1)?;
                if !self.eat(")") {
                    return Err(Fault::new(
                        start..start + 1,
                        "this `(` is never closed",
                        "add `)`",
                    ));
                }
                return Ok(Operand::Other);
            }
            _ if self.peek_word().is_empty() => return Err(self.unexpected(COMMAND)),
            _ => return self.function(),
        }
        Ok(Operand::Constant)
    }

    fn function(&mut self) -> Result<Operand<'a>, Fault> {
        let start = self.at;
        let name = self.word()?;
        if matches!(name, "true" | "false" | "nil") {
            return Ok(Operand::Constant);
        }
        if self.functions.binary_search(&name).is_ok() {
            return Ok(Operand::Function(name));
        }
        let help = match name {
            "elif" | "elseif" | "elsif" => "write `else if`".to_owned(),
            "endif" => "write `end`".to_owned(),
            _ if STAGE.contains(&name) => "only Go's own functions are known here".to_owned(),
            _ => nearest_or(
                name,
                self.functions.iter().copied(),
                "a key of the data starts with a dot",
            ),
        };
        Err(Fault::new(start..self.at, format!("there is no function {}", shown(name)), help))
    }

    pub(super) fn string(&mut self) -> Result<Option<Cow<'a, str>>, Fault> {
        if self.rest().starts_with('"') {
            let (end, value) = go_literal::string_at(self.text, self.at)?;
            self.at = end;
            return Ok(Some(value));
        }
        let Some(rest) = self.rest().strip_prefix('`') else { return Ok(None) };
        let (value, _) =
            rest.split_once('`').ok_or_else(|| go_literal::unclosed(self.at..self.at + 1))?;
        self.at += value.len() + 2;
        Ok(Some(value.into()))
    }

    fn character(&mut self) -> Result<(), Fault> {
        let (start, rest) = (self.at, &self.rest()[1..]);
        let length = match rest.as_bytes() {
            [b'\\', b'\'', ..] => Some(2),
            [b'\\', b'"', ..] | [b'\'' | b'\n', ..] | [] => None,
            [b'\\', ..] => escape_length(rest.as_bytes()),
            _ => Some(rest.ceil_char_boundary(1)),
        };
        let length =
            length.filter(|length| rest[*length..].starts_with('\'')).ok_or_else(|| {
                let help = "put text in double quotes, or in backquotes";
                Fault::new(start..start + 1, "single quotes hold exactly one character", help)
            })?;
        self.at += length + 2;
        Ok(())
    }

    /// Go's rarer forms, such as `0x1p-2` and `1+2i`, are taken on trust.
    fn number(&mut self) -> Result<(), Fault> {
        let rest = self.rest();
        let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_.+-".contains(c));
        let number = &rest[..rest.len() - after.len()];
        let digits = number.strip_prefix(['+', '-']).unwrap_or(number).to_ascii_lowercase();
        let is_numeric = digits.starts_with(|first: char| first.is_ascii_digit() || first == '.');
        let is_rare = digits.len() > 2 && matches!(digits.get(..2), Some("0x" | "0o" | "0b"))
            || digits.ends_with('i');
        let is_bad_octal =
            digits.starts_with('0') && digits.contains(['8', '9']) && !digits.contains(['.', 'e']);
        if !is_numeric
            || !is_rare && is_bad_octal
            || !is_rare && digits.replace('_', "").parse::<f64>().is_err()
        {
            let help =
                "templates have no operators: write `add 1 2`, and put text in double quotes";
            let at = self.at..self.at + number.len();
            return Err(Fault::new(at, format!("{} is not a number", shown(number)), help));
        }
        self.at += number.len();
        Ok(())
    }
}
