//! Enough of Alloy's grammar to find blocks, values and references, and to refuse broken text.

use std::rc::Rc;

pub struct Source {
    pub name: String,
    pub text: String,
}

#[derive(Clone)]
pub struct Place {
    source: Rc<Source>,
    offset: usize,
}

#[derive(Clone)]
pub struct Problem {
    pub is_error: bool,
    pub message: String,
    at: Place,
}

pub struct Block {
    pub name: String,
    pub label: String,
    pub at: Place,
    pub attributes: Vec<(String, Value)>,
    pub blocks: Vec<Block>,
}

pub enum Value {
    Text(String),
    Name(String, Place),
    /// The function, then its arguments.
    Call(Vec<Value>),
    List(Vec<Value>),
    Object(Vec<(String, Value)>),
    /// A number, or an operation on these values.
    Other(Vec<Value>),
}

impl Place {
    pub fn error(&self, message: impl Into<String>) -> Problem {
        Problem { is_error: true, message: message.into(), at: self.clone() }
    }

    pub fn warning(&self, message: &str) -> Problem {
        Problem { is_error: false, ..self.error(message) }
    }
}

impl Problem {
    pub fn headline(&self) -> String {
        let (line, column) = self.position();
        format!("{}:{line}:{column}: {}", self.at.source.name, self.message)
    }

    fn position(&self) -> (usize, usize) {
        let before = &self.at.source.text[..self.at.offset];
        (
            before.matches('\n').count() + 1,
            before.len() - before.rfind('\n').map_or(0, |n| n + 1) + 1,
        )
    }
}

/// As Alloy prints them: each with the lines around it, whatever those hold.
pub fn print(problems: &[Problem]) -> String {
    let mut printed = String::new();
    for problem in problems {
        let level = if problem.is_error { "Error" } else { "Warning" };
        printed += &format!("{level}: {}\n\n", problem.headline());
        let (line, column) = problem.position();
        let width = (line + 1).to_string().len();
        for (text, number) in problem.at.source.text.split('\n').zip(1usize..) {
            if number.abs_diff(line) <= 1 {
                printed += &format!("{number:>width$} | {text}\n");
            }
            if number == line {
                printed += &format!("{:width$} | {:>column$}\n", "", "^");
            }
        }
        printed.push('\n');
    }
    printed
}

impl Block {
    pub fn id(&self) -> String {
        format!("{}.{}", self.name, self.label)
    }

    pub fn attribute(&self, name: &str) -> Option<&Value> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn block(&self, name: &str) -> Option<&Self> {
        self.blocks.iter().find(|block| block.name == name)
    }

    /// Every name that is used in it, at any depth.
    pub fn names(&self) -> Vec<(&str, &Place)> {
        let own = self.attributes.iter().flat_map(|(_, value)| value.names());
        own.chain(self.blocks.iter().flat_map(Self::names)).collect()
    }
}

impl Value {
    fn names(&self) -> Vec<(&str, &Place)> {
        match self {
            Self::Text(_) => Vec::new(),
            Self::Name(name, at) => vec![(name, at)],
            Self::Object(fields) => fields.iter().flat_map(|(_, value)| value.names()).collect(),
            Self::Call(all) | Self::List(all) | Self::Other(all) => {
                all.iter().flat_map(Self::names).collect()
            }
        }
    }
}

pub fn parse(source: Source) -> Result<Vec<Block>, Problem> {
    let source = Rc::new(source);
    let rest = source.text.trim_start_matches('\u{feff}');
    let mut parser = Parser { source: &source, rest };
    let file = parser.body(String::new(), String::new(), parser.place())?;
    if !parser.rest.is_empty() {
        return Err(parser.expected("identifier"));
    }
    match file.attributes.first() {
        Some((name, _)) => Err(file.at.error(format!("unrecognized attribute {name}"))),
        None => Ok(file.blocks),
    }
}

struct Parser<'a> {
    source: &'a Rc<Source>,
    rest: &'a str,
}

impl Parser<'_> {
    fn body(&mut self, name: String, label: String, at: Place) -> Result<Block, Problem> {
        let mut block = Block { name, label, at, attributes: Vec::new(), blocks: Vec::new() };
        loop {
            self.skip(true);
            if self.rest.is_empty() || self.rest.starts_with('}') {
                return Ok(block);
            }
            let at = self.place();
            let name = self.word().ok_or_else(|| self.expected("identifier"))?;
            if self.eat("=") {
                block.attributes.push((name, self.value()?));
            } else {
                let label = self.string()?.unwrap_or_default();
                self.expect("{")?;
                block.blocks.push(self.body(name, label, at)?);
                self.expect("}")?;
            }
            self.skip(false);
            if !self.rest.is_empty() && !self.rest.starts_with(['\n', '}']) {
                return Err(self.expected("TERMINATOR"));
            }
        }
    }

    fn value(&mut self) -> Result<Value, Problem> {
        let mut value = self.operand()?;
        loop {
            value = if self.eat("(") {
                Value::Call([value].into_iter().chain(self.items(")", Self::value)?).collect())
            } else if self.eat("[") {
                Value::Other([value].into_iter().chain(self.items("]", Self::value)?).collect())
            } else if self.eat(".") {
                self.word().ok_or_else(|| self.expected("IDENT"))?;
                Value::Other(vec![value])
            } else if "|| && == != <= >= < > + - * / % ^".split(' ').any(|sign| self.eat(sign)) {
                Value::Other(vec![value, self.operand()?])
            } else {
                return Ok(value);
            };
        }
    }

    fn operand(&mut self) -> Result<Value, Problem> {
        self.skip(true);
        let at = self.place();
        if let Some(text) = self.string()? {
            Ok(Value::Text(text))
        } else if self.eat("[") {
            Ok(Value::List(self.items("]", Self::value)?))
        } else if self.eat("{") {
            Ok(Value::Object(self.items("}", Self::field)?))
        } else if self.eat("(") {
            Ok(Value::Other(self.items(")", Self::value)?))
        } else if self.eat("-") || self.eat("!") {
            Ok(Value::Other(vec![self.operand()?]))
        } else {
            let word = self.word().ok_or_else(|| self.expected("expression"))?;
            let is_number = word.starts_with(|first: char| first.is_ascii_digit());
            Ok(if is_number { Value::Other(Vec::new()) } else { Value::Name(word, at) })
        }
    }

    fn field(&mut self) -> Result<(String, Value), Problem> {
        let key = self.string()?.or_else(|| self.word());
        let key = key.ok_or_else(|| self.expected("field name (string or identifier)"))?;
        self.expect("=")?;
        Ok((key, self.value()?))
    }

    /// A line that ends inside a list must end with a comma.
    fn items<T>(
        &mut self,
        close: &str,
        item: fn(&mut Self) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        let mut items = Vec::new();
        loop {
            self.skip(true);
            if self.eat(close) {
                return Ok(items);
            }
            items.push(item(self)?);
            if !self.eat(",") && !self.rest.starts_with(close) {
                return Err(self.place().error("missing ',' in expression list"));
            }
        }
    }

    fn string(&mut self) -> Result<Option<String>, Problem> {
        self.skip(false);
        let at = self.place();
        let mut characters = self.rest.chars();
        let Some(quote @ ('"' | '`')) = characters.next() else { return Ok(None) };
        let mut text = String::new();
        loop {
            match characters.next() {
                Some(end) if end == quote => break,
                Some('\\') if quote == '"' => match characters.next() {
                    Some(escaped @ ('"' | '\\')) => text.push(escaped),
                    Some(other) if "abfnrtvxuU01234567".contains(other) => {
                        text.extend(['\\', other])
                    }
                    _ => return Err(at.error("unknown escape sequence")),
                },
                Some(other) if other != '\n' || quote == '`' => text.push(other),
                _ => return Err(at.error("string literal not terminated")),
            }
        }
        self.rest = characters.as_str();
        Ok(Some(text))
    }

    fn word(&mut self) -> Option<String> {
        self.skip(false);
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        (!word.is_empty()).then(|| word.to_owned())
    }

    fn skip(&mut self, newlines: bool) {
        loop {
            let rest =
                self.rest.trim_start_matches(|c| " \t\r".contains(c) || newlines && c == '\n');
            self.rest = rest;
            if rest.starts_with("//") {
                self.rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            } else if let Some((_, after)) =
                rest.strip_prefix("/*").and_then(|r| r.split_once("*/"))
            {
                self.rest = after;
            } else {
                return;
            }
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip(false);
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), Problem> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(token)) }
    }

    fn expected(&self, what: &str) -> Problem {
        let found = self.rest.chars().next().map_or("EOF".into(), |c| c.escape_debug().to_string());
        self.place().error(format!("expected {what}, got {found}"))
    }

    fn place(&self) -> Place {
        Place { source: Rc::clone(self.source), offset: self.source.text.len() - self.rest.len() }
    }
}
