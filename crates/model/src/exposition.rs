//! Reads samples in Prometheus' text format.

use std::collections::BTreeMap;

use alloy_host_syntax::Str;

/// A label with an empty value is left out, as Prometheus does.
pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub name: String,
    pub labels: Labels,
    pub value: f64,
    /// In milliseconds since 1970.
    pub timestamp: Option<i64>,
}

/// `None` for a comment, and for any other line that is not a sample.
pub fn sample(line: &str) -> Option<Sample> {
    let line = line.trim_start();
    let (name, rest) = line.split_at(line.find(|c| !is_name(c))?);
    let (mut labels, rest) = if rest.trim_start().starts_with('{') {
        labels(rest.trim_start(), unescape)?
    } else {
        (Labels::new(), rest.strip_prefix([' ', '\t'])?)
    };
    let name = labels.remove("__name__").unwrap_or_else(|| name.to_owned());
    // An exemplar follows a `#`.
    let mut words = rest.split('#').next()?.split_whitespace();
    let value = words.next()?.parse().ok()?;
    let milliseconds = words.next().map(str::parse::<f64>).transpose().ok()?;
    if words.next().is_some() || name.is_empty() || name.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    Some(Sample { name, labels, value, timestamp: milliseconds.map(|time| time as i64) })
}

/// A label set as Go prints it.
pub fn go_labels(text: &str) -> Option<Labels> {
    labels(text, |raw| Str { raw }.value().into_owned()).map(|(labels, _)| labels)
}

fn is_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | ':')
}

/// Reads `{a="b"}`, and gives what follows it too. A label without a value is no label.
fn labels(text: &str, unquote: fn(&str) -> String) -> Option<(Labels, &str)> {
    let (mut labels, mut rest) = (Labels::new(), text.strip_prefix('{')?);
    loop {
        rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix('}') {
            return Some((labels, after));
        }
        let (name, after) = match quoted(rest) {
            Some((name, after)) => (unquote(name), after),
            None => rest.find('=').map(|end| (rest[..end].trim_end().to_owned(), &rest[end..]))?,
        };
        let (name, value, after) = match after.trim_start().strip_prefix('=') {
            Some(after) => {
                quoted(after.trim_start()).map(|(value, after)| (name, unquote(value), after))?
            }
            None => ("__name__".to_owned(), name, after),
        };
        if !value.is_empty() {
            labels.insert(name, value);
        }
        rest = after.trim_start().strip_prefix(',').unwrap_or(after);
    }
}

/// Splits after the string that the text starts with.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let mut bytes = text.strip_prefix('"')?.bytes().enumerate();
    loop {
        match bytes.next()? {
            (_, b'\\') => drop(bytes.next()),
            (end, b'"') => return Some(text.split_at(end + 2)),
            _ => {}
        }
    }
}

fn unescape(quoted: &str) -> String {
    let inner = &quoted[1..quoted.len() - 1];
    let (mut text, mut characters) = (String::with_capacity(inner.len()), inner.chars());
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        match characters.next() {
            Some('n') => text.push('\n'),
            Some(escaped @ ('\\' | '"')) => text.push(escaped),
            other => text.extend([character].into_iter().chain(other)),
        }
    }
    text
}
