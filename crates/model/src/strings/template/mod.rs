//! Templates, as Go's `text/template` parses them.

mod functions;
mod pipeline;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use functions::{BUILT_IN, STAGE};

use super::Fault;
use super::fault::{check_depth, shown};

const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

/// `functions` is [`BUILT_IN`] or [`STAGE`].
pub fn check(text: &str, functions: &'static [&'static str]) -> Result<(), Fault> {
    let mut parser = TemplateParser {
        text,
        functions,
        at: 0,
        action: 0,
        open: Vec::new(),
        variables: Vec::new(),
    };
    while let Some(offset) = parser.rest().find("{{") {
        parser.action = parser.at + offset;
        parser.at = parser.action + 2;
        parser.action()?;
    }
    match parser.open.pop() {
        Some(Control { keyword, at, .. }) => {
            Err(Fault::new(at, format!("this `{keyword}` is never ended"), "add `{{ end }}`"))
        }
        None => Ok(()),
    }
}

/// An action that lasts until its `end`.
struct Control<'a> {
    keyword: &'a str,
    at: Range<usize>,
    /// How many variables there were before it.
    variables: usize,
    in_last_branch: bool,
}

impl Control<'_> {
    /// A template of its own, which sees nothing of the one around it.
    fn is_separate(&self) -> bool {
        matches!(self.keyword, "define" | "block")
    }
}

struct TemplateParser<'a> {
    text: &'a str,
    functions: &'static [&'static str],
    at: usize,
    /// Where the action at hand starts.
    action: usize,
    open: Vec<Control<'a>>,
    variables: Vec<&'a str>,
}

impl<'a> TemplateParser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    /// The length of the `}}` or ` -}}` that stands here.
    fn closer(&self) -> Option<usize> {
        let trims = self.rest().strip_prefix(BLANKS).is_some_and(|rest| rest.starts_with("-}}"));
        if trims { Some(4) } else { self.rest().starts_with("}}").then_some(2) }
    }

    /// Says whether there were any.
    fn skip_blanks(&mut self) -> bool {
        let start = self.at;
        while self.rest().starts_with(BLANKS) && self.closer().is_none() {
            self.at += 1;
        }
        self.at > start
    }

    fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())]
    }

    /// Takes a word, which may be empty, and must not run into anything else.
    fn word(&mut self) -> Result<&'a str, Fault> {
        let word = self.peek_word();
        self.at += word.len();
        let rest = self.rest();
        if rest.starts_with(BLANKS)
            || rest.starts_with(['.', ',', '|', ':', ')', '('])
            || self.closer().is_some()
        {
            return Ok(word);
        }
        Err(self.unexpected(match rest.chars().next() {
            Some('-' | '/' | '@') => "read such a key with `index . \"the-key\"`",
            _ => "a name holds only letters, digits and `_`; put a blank after it",
        }))
    }

    fn unexpected(&self, help: &str) -> Fault {
        let rest = self.rest();
        if !rest.contains("}}") {
            let at = self.action..self.action + 2;
            return Fault::new(at, "this `{{` is never closed", "close it with `}}`");
        }
        let length =
            self.closer().unwrap_or(self.peek_word().len().max(rest.ceil_char_boundary(1)));
        let message = format!("{} is not expected here", shown(&rest[..length]));
        Fault::new(self.at..self.at + length, message, help)
    }

    fn close(&mut self) -> Result<(), Fault> {
        self.skip_blanks();
        self.at += self.closer().ok_or_else(|| self.unexpected("end the action with `}}`"))?;
        Ok(())
    }

    /// Reads from after `{{` to after `}}`.
    fn action(&mut self) -> Result<(), Fault> {
        if self.rest().strip_prefix('-').is_some_and(|rest| rest.starts_with(BLANKS)) {
            self.at += 2;
        }
        if self.eat("/*") {
            return self.comment();
        }
        self.skip_blanks();
        let (keyword, variables) = (self.peek_word(), self.variables.len());
        let at = self.at..self.at + keyword.len();
        match keyword {
            "if" | "with" | "range" => {
                self.word()?;
                self.pipeline(keyword == "range", 0)?;
                self.begin(Control { keyword, at, variables, in_last_branch: false })?;
            }
            "define" | "block" | "template" => self.named_template(at)?,
            "else" => self.otherwise(at)?,
            "end" => {
                self.word()?;
                let help = "remove it, or add its `if`, `range` or `with`";
                let control = self
                    .open
                    .pop()
                    .ok_or_else(|| Fault::new(at, "this `end` ends nothing", help))?;
                self.variables.truncate(control.variables);
            }
            "break" | "continue" => {
                self.word()?;
                let mut around = self.open.iter().rev().take_while(|open| !open.is_separate());
                if !around.any(|open| open.keyword == "range" && !open.in_last_branch) {
                    return Err(Fault::new(
                        at,
                        format!("`{keyword}` is outside a `range`"),
                        "remove it",
                    ));
                }
            }
            _ => self.pipeline(false, 0)?,
        }
        self.close()
    }

    fn begin(&mut self, control: Control<'a>) -> Result<(), Fault> {
        check_depth(self.open.len() + 1, control.at.clone())?;
        self.open.push(control);
        Ok(())
    }

    fn comment(&mut self) -> Result<(), Fault> {
        let after = self.rest().split_once("*/").map(|(_, after)| after);
        self.at = self.text.len() - after.unwrap_or_default().len();
        let at = self.action..self.action + 2;
        let help = "write `{{/* text */}}`, with no blank next to the braces";
        self.at +=
            self.closer().ok_or_else(|| Fault::new(at, "this comment is not closed", help))?;
        Ok(())
    }

    fn named_template(&mut self, at: Range<usize>) -> Result<(), Fault> {
        let keyword = self.word()?;
        if keyword == "define" && !self.open.is_empty() {
            return Err(Fault::new(
                at,
                "`define` stands within another action",
                "move it to the top",
            ));
        }
        self.skip_blanks();
        if self.string()?.is_none() {
            return Err(self.unexpected("name the template, in double quotes"));
        }
        self.skip_blanks();
        if keyword == "block" || keyword == "template" && self.closer().is_none() {
            self.pipeline(false, 0)?;
        }
        if keyword == "template" {
            return Ok(());
        }
        self.begin(Control { keyword, at, variables: self.variables.len(), in_last_branch: true })
    }

    fn otherwise(&mut self, at: Range<usize>) -> Result<(), Fault> {
        self.word()?;
        self.skip_blanks();
        let next = self.peek_word();
        let Some(control) = self.open.last_mut().filter(|control| !control.in_last_branch) else {
            let help = "each `if`, `range` or `with` takes one plain `else`, before its `end`";
            return Err(Fault::new(at, "this `else` belongs to nothing", help));
        };
        control.in_last_branch = next != control.keyword || next == "range";
        if control.in_last_branch {
            return Ok(());
        }
        self.word()?;
        self.pipeline(false, 0)
    }
}
