//! Prometheus' text format, which samples come in and `prometheus.echo` prints.

use alloy_host_syntax::Str;
use jiff::Timestamp;

use crate::item::{Item, Labels, Signal};

const NOT_A_SAMPLE: &str = "this is not a sample, such as `up{job=\"app\"} 1`";

#[derive(Default)]
pub struct Parser {
    /// The label that holds a number in the present family: `le`, or `quantile`.
    bound: Option<&'static str>,
}

impl Parser {
    /// A comment gives `None`.
    pub fn line(&mut self, line: &str) -> Result<Option<Item>, &'static str> {
        let line = line.trim();
        if let Some(comment) = line.strip_prefix('#') {
            if let ["TYPE", _, kind] = comment.split_whitespace().collect::<Vec<_>>()[..] {
                self.bound = [("histogram", "le"), ("summary", "quantile")]
                    .into_iter()
                    .find_map(|(name, label)| (name == kind).then_some(label));
            }
            return Ok(None);
        }
        let mut item = sample(line).ok_or(NOT_A_SAMPLE)?;
        // A scrape spells `le="1"` as `le="1.0"`, which a rule must then match.
        if let Some(bound) = self.bound.and_then(|label| item.labels.get_mut(label))
            && let Some(value) = bound.parse().ok().filter(|value: &f64| value.is_finite())
        {
            *bound = go_float(value);
        }
        Ok(Some(item))
    }
}

fn go_float(value: f64) -> String {
    let scientific = format!("{value:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..6 if value.fract() == 0.0 => format!("{value}.0"),
        -4..6 => value.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

pub fn sample(line: &str) -> Option<Item> {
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
    Some(Item {
        signal: Signal::Metrics,
        name: Some(name),
        labels,
        value: Some(value),
        timestamp: milliseconds.and_then(|time| Timestamp::from_millisecond(time as i64).ok()),
        ..Item::default()
    })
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
    let (mut text, mut characters) = (String::new(), quoted[1..quoted.len() - 1].chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('n') => text.push('\n'),
            Some(escaped @ ('\\' | '"')) => text.push(escaped),
            other => text.extend([character].into_iter().chain(other)),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_may_have_odd_spacing_escapes_and_an_exemplar() {
        let item = sample(r#"a:b { x = "1,\"}\n\d" , y="", } +Inf 5 # {id="1"} 1"#).unwrap();
        assert_eq!(item.labels, Labels::from([("x".into(), "1,\"}\n\\d".into())]));
        assert_eq!((item.name.as_deref(), item.value), (Some("a:b"), Some(f64::INFINITY)));
        assert_eq!(sample(r#"{"a.b", "c.d"="e"} 1"#).unwrap().name.as_deref(), Some("a.b"));
    }

    #[test]
    fn what_is_no_sample_is_refused() {
        for line in ["up", "up{", "up{a=b} 1", "up{a=\"b} 1", "up 1 2 3", "1 2", "{} 1", "é 1"] {
            assert!(sample(line).is_none(), "{line}");
        }
    }

    #[test]
    fn a_bucket_is_spelled_as_a_scrape_spells_it() {
        let mut parser = Parser::default();
        parser.line("# TYPE t histogram").unwrap();
        for (written, spelled) in
            [("1", "1.0"), ("0.25", "0.25"), ("1000000", "1e+06"), ("+Inf", "+Inf")]
        {
            let item = parser.line(&format!("t_bucket{{le=\"{written}\"}} 1")).unwrap().unwrap();
            assert_eq!(item.labels["le"], spelled);
        }
    }
}
