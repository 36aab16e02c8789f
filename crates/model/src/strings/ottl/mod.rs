//! The OpenTelemetry Transformation Language: its grammar, its functions and its paths.

mod names;
mod paths;
#[cfg(test)]
mod tests;
mod tokens;

use alloy_host_syntax::Str;
pub use paths::Context;
use tokens::{Kind, Token, token_at};

use super::fault::{check_depth, nearest_or, shown};
use super::{Fault, re2};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Statement,
    Condition,
    Value,
}

/// Where a string of OTTL stands.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// If it is `inferred`, the innermost that the signal has.
    pub context: Context,
    /// The paths choose the context, so each must name one.
    pub inferred: bool,
    /// Check the grammar alone, and take any name.
    pub any_name: bool,
}

pub fn check(text: &str, form: Form, setting: Setting) -> Result<(), Fault> {
    let token = token_at(text, 0)?;
    let mut parser =
        OttlParser { text, setting, token, depth: 0, locals: Vec::new(), path: Vec::new() };
    match form {
        Form::Statement => parser.statement()?,
        Form::Condition => parser.condition()?,
        Form::Value => parser.value()?,
    }
    if parser.token.kind == Kind::End {
        return Ok(());
    }
    let help = match form {
        Form::Statement => "a statement is one call, and then `where` and a condition, if any",
        _ => "join conditions with `and` or `or`",
    };
    Err(parser.token.unexpected("the end", help))
}

/// What the grammar lets an expression be used as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Condition,
    /// A value or a condition.
    Boolean,
    /// A value, a condition, or an operand of arithmetic.
    Call,
    /// A value, or an operand of arithmetic.
    Operand,
    /// A value alone.
    Literal,
}

struct OttlParser<'a> {
    text: &'a str,
    setting: Setting,
    token: Token<'a>,
    depth: usize,
    /// The parameters of the lambdas around.
    locals: Vec<&'a str>,
    /// The names of the paths that are being read, each with its offset.
    path: Vec<(usize, &'a str)>,
}

impl<'a> OttlParser<'a> {
    fn bump(&mut self) -> Result<Token<'a>, Fault> {
        let next = self.peek()?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn peek(&self) -> Result<Token<'a>, Fault> {
        token_at(self.text, self.token.end())
    }

    fn eat(&mut self, texts: &[&str]) -> Result<bool, Fault> {
        let found = texts.contains(&self.token.text);
        if found {
            self.bump()?;
        }
        Ok(found)
    }

    fn expect(&mut self, sign: &str, help: &str) -> Result<(), Fault> {
        if self.eat(&[sign])? { Ok(()) } else { Err(self.token.unexpected(&shown(sign), help)) }
    }

    fn statement(&mut self) -> Result<(), Fault> {
        if !self.token.text.starts_with(char::is_lowercase) || self.peek()?.text != "(" {
            let help = "a statement calls an editor, as in `set(attributes[\"a\"], 1) where ...`";
            return Err(self.token.unexpected("an editor, such as `set(...)`", help));
        }
        if let Some(home) = names::home(self.token.text)
            && !(self.setting.inferred || self.setting.any_name || home == self.setting.context)
        {
            let message =
                format!("`{}` works only in the `{}` context", self.token.text, home.name());
            return Err(self
                .token
                .fault(message, "move the statement to a block with that context"));
        }
        self.call(names::EDITORS)?;
        if self.eat(&["where"])? { self.condition() } else { Ok(()) }
    }

    fn condition(&mut self) -> Result<(), Fault> {
        let sort = self.expression()?;
        self.need_condition(sort)
    }

    fn need_condition(&self, sort: Sort) -> Result<(), Fault> {
        if matches!(sort, Sort::Operand | Sort::Literal) {
            let help = "a value alone is no condition: compare it, as with `== true` or `!= nil`";
            return Err(self.token.unexpected("a comparison", help));
        }
        Ok(())
    }

    fn value(&mut self) -> Result<(), Fault> {
        let first = self.token;
        if self.expression()? == Sort::Condition {
            return Err(
                first.fault("a condition can't be used as a value", "move it behind `where`")
            );
        }
        Ok(())
    }

    fn expression(&mut self) -> Result<Sort, Fault> {
        self.depth += 1;
        check_depth(self.depth, self.token.at..self.token.end())?;
        let mut sort = self.comparison()?;
        while matches!(self.token.text, "and" | "or") {
            self.need_condition(sort)?;
            self.bump()?;
            sort = self.comparison()?;
            self.need_condition(sort)?;
            sort = Sort::Condition;
        }
        self.depth -= 1;
        Ok(sort)
    }

    fn comparison(&mut self) -> Result<Sort, Fault> {
        let negated = self.eat(&["not"])?;
        let sort = self.arithmetic()?;
        if sort != Sort::Condition && self.eat(&["==", "!=", "<", "<=", ">", ">="])? {
            self.arithmetic()?;
        } else if negated {
            self.need_condition(sort)?;
        } else {
            return Ok(sort);
        }
        Ok(Sort::Condition)
    }

    fn arithmetic(&mut self) -> Result<Sort, Fault> {
        let mut computed = false;
        loop {
            computed |= self.eat(&["+", "-"])?;
            let first = self.token;
            let sort = self.primary()?;
            let more = self.eat(&["+", "-", "*", "/"])?;
            computed |= more;
            if computed && !matches!(sort, Sort::Call | Sort::Operand) {
                let help = "join text with `Concat([a, b], \"\")`";
                return Err(first.unexpected("a number, a path or a call, for arithmetic", help));
            }
            if !more {
                return Ok(if computed { Sort::Operand } else { sort });
            }
        }
    }

    fn primary(&mut self) -> Result<Sort, Fault> {
        let token = self.token;
        let sort = match (token.kind, token.text) {
            (Kind::Word, "true" | "false") => Sort::Boolean,
            (Kind::Word, "nil") | (Kind::String, _) => Sort::Literal,
            (Kind::Number, _) => Sort::Operand,
            (Kind::Bytes, digits) if digits.len() % 2 == 0 => Sort::Literal,
            (Kind::Bytes, _) => {
                return Err(token.fault("a byte has two digits", "add a zero in front"));
            }
            (Kind::Word, word) if !matches!(word, "and" | "or" | "not") => return self.named(),
            (_, "(") => return self.parenthesised(),
            (_, "[") => return self.items("]", |parser, _| parser.value()).map(|_| Sort::Literal),
            (_, "{") => return self.map().map(|()| Sort::Literal),
            _ => return Err(token.unexpected("a value", "write a path, a literal or a call")),
        };
        self.bump()?;
        Ok(sort)
    }

    /// A call, a path, or a constant.
    fn named(&mut self) -> Result<Sort, Fault> {
        let name = self.token;
        if self.peek()?.text == "(" {
            if !name.text.starts_with(char::is_uppercase) {
                let advice = "an editor makes a statement of its own, and gives no value";
                let help = nearest_or(name.text, names::CONVERTERS.iter().copied(), advice);
                return Err(name.fault("a function that gives a value starts with a capital", help));
            }
            self.call(names::CONVERTERS)?;
            self.keys()?;
            return Ok(Sort::Call);
        }
        if !name.text.starts_with(char::is_uppercase) {
            return self.path().map(|()| Sort::Operand);
        }
        // Some editors take a converter by its name.
        if names::CONVERTERS.binary_search(&name.text).is_err() {
            self.known(names::CONSTANTS, "constant", "text needs double quotes")?;
        }
        self.bump()?;
        Ok(Sort::Literal)
    }

    fn known(&self, names: &[&str], noun: &str, advice: &str) -> Result<(), Fault> {
        let name = self.token.text;
        if self.setting.any_name || names.binary_search(&name).is_ok() {
            return Ok(());
        }
        let help = nearest_or(name, names.iter().copied(), advice);
        Err(self.token.fault(format!("OTTL has no {noun} {}", shown(name)), help))
    }

    fn call(&mut self, known: &[&str]) -> Result<(), Fault> {
        self.known(known, "function", "see the Collector's list of OTTL functions")?;
        let name = self.bump()?;
        let required = names::required(name.text);
        let count = self.items(")", |parser, index| {
            if parser.token.kind == Kind::Word && parser.peek()?.text == "=" {
                parser.bump()?;
                parser.bump()?;
            } else if parser.token.kind == Kind::String
                && required.get(index) == Some(&names::REGEX)
            {
                let at = parser.token.at..parser.token.end();
                let pattern = Str { raw: parser.token.text }.value();
                re2::check(&pattern).map_err(|fault| fault.within_pattern(at))?;
            }
            parser.value()
        })?;
        if count < required.len() {
            let help = format!("write `{}({})`", name.text, required.join(", "));
            return Err(
                name.fault(format!("`{}` needs {} arguments", name.text, required.len()), help)
            );
        }
        Ok(())
    }

    /// Reads from an opener to its `closer`, and counts the items between.
    fn items(
        &mut self,
        closer: &str,
        mut item: impl FnMut(&mut Self, usize) -> Result<(), Fault>,
    ) -> Result<usize, Fault> {
        self.bump()?;
        let mut count = 0;
        while if count == 0 { self.token.text != closer } else { self.eat(&[","])? } {
            item(self, count)?;
            count += 1;
        }
        self.expect(closer, "part the items with commas, and close the bracket")?;
        Ok(count)
    }

    fn map(&mut self) -> Result<(), Fault> {
        self.bump()?;
        while !self.eat(&["}"])? {
            self.value()?;
            self.expect(":", "a map is `{\"key\": value}`")?;
            self.value()?;
            self.eat(&[","])?;
        }
        Ok(())
    }

    fn keys(&mut self) -> Result<(), Fault> {
        while self.eat(&["["])? {
            self.value()?;
            self.expect("]", "close the bracket after the key")?;
        }
        Ok(())
    }

    fn path(&mut self) -> Result<(), Fault> {
        let first = self.path.len();
        while self.path.len() == first || self.eat(&["."])? {
            if self.token.kind != Kind::Word {
                return Err(self
                    .token
                    .unexpected("a name", "a key goes in brackets: `a[\"key\"]`"));
            }
            let name = self.bump()?;
            self.path.push((name.at, name.text));
            self.keys()?;
        }
        if !self.setting.any_name && !self.locals.contains(&self.path[first].1) {
            paths::check(&self.path[first..], self.setting)?;
        }
        self.path.truncate(first);
        Ok(())
    }

    fn parenthesised(&mut self) -> Result<Sort, Fault> {
        let rest = &self.text[self.token.end()..];
        let in_parameters = |c: char| c.is_alphanumeric() || c.is_whitespace() || "_,".contains(c);
        let after = rest.trim_start_matches(in_parameters).strip_prefix(')');
        if after.is_some_and(|after| after.trim_start().starts_with("=>")) {
            return self.lambda().map(|()| Sort::Literal);
        }
        self.bump()?;
        let sort = self.expression()?;
        self.expect(")", "close the parenthesis")?;
        Ok(sort)
    }

    fn lambda(&mut self) -> Result<(), Fault> {
        let outer = self.locals.len();
        self.items(")", |parser, _| {
            let parameter = parser.bump()?;
            parser.locals.push(parameter.text);
            check_depth(parser.locals.len(), parameter.at..parameter.end())
        })?;
        self.bump()?;
        self.expression()?;
        self.locals.truncate(outer);
        Ok(())
    }
}
