//! Writes Alloy blocks in the formatter's layout.

use std::fmt;

use alloy_host_syntax::quote;

pub struct Block {
    header: String,
    attributes: Vec<(&'static str, String)>,
    blocks: Vec<Block>,
}

impl Block {
    pub fn new(name: &str) -> Self {
        Self { header: name.to_owned(), attributes: Vec::new(), blocks: Vec::new() }
    }

    /// One with the label `baseline`.
    pub fn component(name: &str) -> Self {
        Self::new(&format!("{name} \"baseline\""))
    }

    pub fn set(mut self, name: &'static str, expression: impl ToString) -> Self {
        self.attributes.push((name, expression.to_string()));
        self
    }

    pub fn text(self, name: &'static str, text: &str) -> Self {
        self.set(name, quote(text))
    }

    pub fn optional(self, name: &'static str, expression: Option<impl ToString>) -> Self {
        match expression {
            Some(expression) => self.set(name, expression),
            None => self,
        }
    }

    /// One expression a line. It must be the last attribute, as the formatter aligns none after it.
    pub fn list(self, name: &'static str, expressions: &[String]) -> Self {
        let lines: String = expressions.iter().map(|item| format!("\t{item},\n")).collect();
        self.set(name, format!("[\n{lines}]"))
    }

    pub fn with(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.blocks.extend(blocks);
        self
    }
}

/// A string literal, with no escapes where it can do without.
pub fn raw(text: &str) -> String {
    if text.contains(['`', '\n', '\r']) { quote(text) } else { format!("`{text}`") }
}

impl fmt::Display for Block {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<_> = self.blocks.iter().map(Block::to_string).collect();
        if !self.attributes.is_empty() {
            let width = self.attributes.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
            let line = |(name, value): &(&str, String)| format!("{name:width$} = {value}\n");
            parts.insert(0, self.attributes.iter().map(line).collect());
        }
        writeln!(out, "{} {{", self.header)?;
        for line in parts.join("\n").lines() {
            writeln!(out, "{}{line}", if line.is_empty() { "" } else { "\t" })?;
        }
        writeln!(out, "}}")
    }
}
