//! YAML as a tree that knows its lines, and in which a scalar stays the text that was typed.

use std::collections::HashMap;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::text::{has_curly_quotes, lone_return, nearest};
use saphyr_parser::{Event, Parser, ScalarStyle, Span};
use serde_json::Value;

use crate::item::Labels;
use crate::{Result, code};

const MAX_DEPTH: usize = 64;
/// Aliases of aliases can ask for any amount of memory.
const MAX_SIZE: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub column: usize,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    Text { text: String, is_plain: bool },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

pub fn parse(text: &str) -> Result<Node> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let start = Node { line: 1, column: 0, kind: Kind::Null };
    if lone_return(text).is_some() {
        return Err(start
            .error("its lines end in a carriage return alone")
            .help("save it with LF or CRLF"));
    }
    let (mut open, mut documents) = (Vec::<(Node, usize, usize, Vec<Node>)>::new(), Vec::new());
    let (mut anchors, mut size) = (HashMap::<usize, (Node, usize)>::new(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let at = error.marker();
            Diagnostic::error(code::BAD_TEST, format!("this is not YAML: {}", error.info()))
                .at(at.line(), at.col() + 1)
        })?;
        let before = size;
        size += size_of::<Node>();
        let (node, anchor, before) = match event {
            Event::Scalar(text, style, anchor, _) => {
                size += text.len();
                (at(span, scalar(text.into_owned(), style)), anchor, before)
            }
            Event::Alias(anchor) => {
                let unknown =
                    || at(span, Kind::Null).error("this alias stands within its own anchor");
                let (node, its_size) = anchors.get(&anchor).ok_or_else(unknown)?;
                size += its_size;
                (at(span, node.kind.clone()), 0, before)
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() >= MAX_DEPTH => {
                return Err(at(span, Kind::Null).error("this is nested more than 64 deep"));
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((at(span, Kind::Null), anchor, before, Vec::new()));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some((node, anchor, before, parts)) = open.pop() else { continue };
                let kind =
                    if event == Event::SequenceEnd { Kind::List(parts) } else { pairs(parts)? };
                (Node { kind, ..node }, anchor, before)
            }
            _ => continue,
        };
        if size > MAX_SIZE || anchor > 0 && node.depth() > MAX_DEPTH {
            return Err(node.error("with its aliases written out, this is over 64 MB or 64 levels"));
        }
        if anchor > 0 {
            anchors.insert(anchor, (node.clone(), size - before));
        }
        open.last_mut().map_or(&mut documents, |(.., parts)| parts).push(node);
    }
    match documents.get(1) {
        Some(second) => Err(second.error("a test file is one YAML document")),
        None => Ok(documents.pop().unwrap_or(start)),
    }
}

fn at(span: Span, kind: Kind) -> Node {
    Node { line: span.start.line(), column: span.start.col(), kind }
}

fn scalar(text: String, style: ScalarStyle) -> Kind {
    match (style == ScalarStyle::Plain, text.as_str()) {
        (true, "" | "~" | "null" | "Null" | "NULL") => Kind::Null,
        (is_plain, _) => Kind::Text { text, is_plain },
    }
}

fn pairs(parts: Vec<Node>) -> Result<Kind> {
    let (mut parts, mut pairs, mut seen) =
        (parts.into_iter(), Vec::new(), std::collections::HashSet::new());
    while let Some((key, value)) = parts.next().zip(parts.next()) {
        if !seen.insert(key.text()?.to_owned()) {
            return Err(key.error(format!("`{}` is given twice", key.text()?)));
        }
        pairs.push((key, value));
    }
    Ok(Kind::Map(pairs))
}

impl Node {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code::BAD_TEST, message).at(self.line, self.column + 1)
    }

    fn depth(&self) -> usize {
        let deepest = match &self.kind {
            Kind::List(items) => items.iter().map(Self::depth).max(),
            Kind::Map(pairs) => pairs.iter().map(|(_, value)| value.depth()).max(),
            Kind::Null | Kind::Text { .. } => None,
        };
        1 + deepest.unwrap_or_default()
    }

    pub fn text(&self) -> Result<&str> {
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

    pub fn list(&self) -> Result<&[Self]> {
        match &self.kind {
            Kind::List(items) => Ok(items),
            _ => Err(self
                .error("this must be a list")
                .help("start each item with `- `; an empty list is `[]`")),
        }
    }

    /// A list of texts, or one by itself.
    pub fn texts(&self) -> Result<Vec<String>> {
        let items = self.list().unwrap_or(std::slice::from_ref(self));
        items.iter().map(|item| item.text().map(str::to_owned)).collect()
    }

    pub fn pairs(&self) -> Result<&[(Self, Self)]> {
        match &self.kind {
            Kind::Map(pairs) => Ok(pairs),
            _ => Err(self
                .error("this must be a map")
                .help("write it as `key: value`, with a space after the colon")),
        }
    }

    pub fn labels(&self) -> Result<Labels> {
        self.pairs()?
            .iter()
            .map(|(key, value)| Ok((key.text()?.to_owned(), value.text()?.to_owned())))
            .collect()
    }

    /// Refuses a map that has another key.
    pub fn only(&self, known: &[&str]) -> Result<()> {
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

    pub fn entry(&self, name: &str) -> Option<&(Self, Self)> {
        self.pairs().ok()?.iter().find(|(key, _)| key.text() == Ok(name))
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        self.entry(name).map(|(_, value)| value)
    }

    /// On one line. A number keeps its digits.
    pub fn json(&self) -> Result<String> {
        let joined = |parts: Result<Vec<String>>| parts.map(|parts| parts.join(","));
        Ok(match &self.kind {
            Kind::Null => "null".to_owned(),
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
