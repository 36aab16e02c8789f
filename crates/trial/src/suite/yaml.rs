//! What the nodes of a test file must be, and how a text is written into one.

use std::collections::HashSet;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::text::{has_curly_quotes, lone_return, nearest};
use alloy_host_model::yaml::{Cause, Fault};
pub use alloy_host_model::yaml::{Kind, Node};
use serde_json::Value;

use crate::item::Labels;
use crate::{Result, code};

pub fn parse(text: &str) -> Result<Node> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if lone_return(text).is_some() {
        let error = Diagnostic::error(code::BAD_TEST, "its lines end in a carriage return alone");
        return Err(error.at(1, 1).help("save it with LF or CRLF"));
    }
    let root = alloy_host_model::yaml::parse(text).map_err(|Fault { cause, line, column }| {
        let message = match cause {
            Cause::Syntax(_) => format!("this is not YAML: {}", cause.words()),
            _ => format!("this can't be read: {}", cause.words()),
        };
        let error = Diagnostic::error(code::BAD_TEST, message).at(line, column + 1);
        Diagnostic { help: cause.help().map(str::to_owned), ..error }
    })?;
    root.check().map(|()| root)
}

/// Reads a node of a test file. Each error names the line and the column.
pub trait TestNode: Sized {
    fn error(&self, message: impl Into<String>) -> Diagnostic;
    /// Refuses what would be lost in silence: a tag, and one of two keys of the same name.
    fn check(&self) -> Result<()>;
    fn text(&self) -> Result<&str>;
    fn list(&self) -> Result<&[Self]>;
    /// A list of texts, or one by itself.
    fn texts(&self) -> Result<Vec<String>>;
    fn pairs(&self) -> Result<&[(Self, Self)]>;
    fn labels(&self) -> Result<Labels>;
    /// Refuses a map that has another key.
    fn only(&self, known: &[&str]) -> Result<()>;
    fn entry(&self, name: &str) -> Option<&(Self, Self)>;
    fn get(&self, name: &str) -> Option<&Self>;
    /// On one line. A number keeps its digits.
    fn json(&self) -> Result<String>;
}

impl TestNode for Node {
    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code::BAD_TEST, message).at(self.line, self.column + 1)
    }

    fn check(&self) -> Result<()> {
        if self.tag.is_some() {
            return Err(self
                .error("YAML takes the word that starts with `!` for a tag, and not for text")
                .help("put quotes around the value"));
        }
        match &self.kind {
            Kind::List(items) => items.iter().try_for_each(Self::check),
            Kind::Map(pairs) => {
                let mut seen = HashSet::new();
                pairs.iter().try_for_each(|(key, value)| match key.text()? {
                    name if seen.insert(name) => value.check(),
                    name => Err(key.error(format!("`{name}` is given twice"))),
                })
            }
            Kind::Null { .. } | Kind::Text { .. } => Ok(()),
        }
    }

    fn text(&self) -> Result<&str> {
        match &self.kind {
            Kind::Text { text, is_plain: true } if has_curly_quotes(text) => Err(self
                .error("this has curly quotes, which YAML takes as text")
                .help("put straight quotes around it")),
            Kind::Text { text, .. } => Ok(text),
            _ => Err(self
                .error("this must be a text")
                .help("put quotes around one that is empty, or starts with `{` or `[`")),
        }
    }

    fn list(&self) -> Result<&[Self]> {
        match &self.kind {
            Kind::List(items) => Ok(items),
            _ => Err(self
                .error("this must be a list")
                .help("start each item with `- `; an empty list is `[]`")),
        }
    }

    fn texts(&self) -> Result<Vec<String>> {
        let items = self.list().unwrap_or(std::slice::from_ref(self));
        items.iter().map(|item| item.text().map(str::to_owned)).collect()
    }

    fn pairs(&self) -> Result<&[(Self, Self)]> {
        match &self.kind {
            Kind::Map(pairs) => Ok(pairs),
            _ => Err(self
                .error("this must be a map")
                .help("write it as `key: value`, with a space after the colon")),
        }
    }

    fn labels(&self) -> Result<Labels> {
        self.pairs()?
            .iter()
            .map(|(key, value)| Ok((key.text()?.to_owned(), value.text()?.to_owned())))
            .collect()
    }

    fn only(&self, known: &[&str]) -> Result<()> {
        for (key, _) in self.pairs()? {
            let name = key.text()?;
            if !known.contains(&name) {
                let help = match nearest(name, known.iter().copied()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("the keys here are {}", known.join(", ")),
                };
                return Err(key.error(format!("there is no key `{name}` here")).help(help));
            }
        }
        Ok(())
    }

    fn entry(&self, name: &str) -> Option<&(Self, Self)> {
        self.pairs().ok()?.iter().find(|(key, _)| key.text() == Ok(name))
    }

    fn get(&self, name: &str) -> Option<&Self> {
        self.entry(name).map(|(_, value)| value)
    }

    fn json(&self) -> Result<String> {
        let joined = |parts: Result<Vec<String>>| parts.map(|parts| parts.join(","));
        Ok(match &self.kind {
            Kind::Null { .. } => "null".to_owned(),
            Kind::Text { text, is_plain } => match serde_json::from_str(text) {
                Ok(Value::Number(_) | Value::Bool(_)) if *is_plain => text.clone(),
                _ => Value::from(self.text()?).to_string(),
            },
            Kind::List(items) => format!("[{}]", joined(items.iter().map(Self::json).collect())?),
            Kind::Map(pairs) => {
                let pair = |(key, value): &(Self, Self)| {
                    Ok(format!("{}:{}", Value::from(key.text()?), value.json()?))
                };
                format!("{{{}}}", joined(pairs.iter().map(pair).collect())?)
            }
        })
    }
}

/// A text as a scalar, in the lightest form that every YAML reader takes for that text.
pub fn quote(text: &str) -> String {
    const WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || "_/".contains(c))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_./- ".contains(c))
        && !text.ends_with(' ')
        && !WORDS.contains(&text.to_lowercase().as_str());
    let is_odd = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    match text {
        _ if is_plain => text.to_owned(),
        _ if text.contains(['"', '\\']) && !text.contains(is_odd) => {
            format!("'{}'", text.replace('\'', "''"))
        }
        _ => {
            let escaped =
                |c: char| if is_odd(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() };
            Value::from(text).to_string().chars().map(escaped).collect()
        }
    }
}

/// `{a: b, c: d}`, of values that are YAML already.
pub fn flow_map<'a>(pairs: impl IntoIterator<Item = (&'a String, String)>) -> String {
    let pairs: Vec<_> =
        pairs.into_iter().map(|(key, value)| format!("{}: {value}", quote(key))).collect();
    format!("{{{}}}", pairs.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_read_back_as_it_was_written() {
        let texts = [
            "",
            " a ",
            "null",
            "No",
            "1.10",
            "a: b",
            "a #b",
            "it's \"x\" \\",
            "a\nb\t\u{1b}\u{7f}\u{85}",
            "“é”",
            "{",
            "\u{feff}",
        ];
        for text in texts {
            let node = parse(&format!("a: {0}\nb: {{c: {0}}}", quote(text))).unwrap();
            assert_eq!(node.get("a").unwrap().text(), Ok(text));
            assert_eq!(node.get("b").unwrap().labels().unwrap()["c"], text);
        }
    }

    #[test]
    fn json_keeps_digits_and_quotes() {
        let node = parse("{a: 1.10, b: '2', c: [true, ~, 007, x]}").unwrap();
        assert_eq!(node.json().unwrap(), r#"{"a":1.10,"b":"2","c":[true,null,"007","x"]}"#);
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        let levels = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
        let error = parse(&format!("a0: &a0 x\n{}", levels.collect::<String>())).unwrap_err();
        assert!(error.message.contains("64 MB"), "{error:?}");
    }
}
