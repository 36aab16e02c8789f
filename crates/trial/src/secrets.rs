//! Keeps the secrets that a run is given out of test files and of what is printed.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::assigned::assigned_secrets;
use alloy_host_diagnostic::secret::names::names_secret;
use alloy_host_diagnostic::secret::shapes::embedded_secrets;
use alloy_host_diagnostic::secret::{REDACTED, has_token, is_secret, joined, mask_tokens};
use regex::Regex;
use serde_json::Value;

use crate::item::Labels;

/// A shorter secret is looked for in no other text, where it would be found by chance.
const SHORTEST: usize = 6;

/// An attribute in OTLP's JSON, whose name and value stand apart.
static ATTRIBUTE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let (name, value) = (r#""key"\s*:\s*"([^"]*)""#, r#""stringValue"\s*:\s*"((?:[^"\\]|\\.)*)""#);
    Regex::new(&format!(r#"{name}\s*,\s*"value"\s*:\s*\{{\s*{value}"#)).ok()
});

/// Texts that are known to be secret. A sample may hold thousands.
#[derive(Default)]
pub struct Secrets(Option<AhoCorasick>);

impl Secrets {
    /// Finds the secrets in the values of these variables or labels, and in a sample.
    pub fn of(tables: &[&Labels], sample: &str) -> Self {
        let variables = tables.iter().copied().flatten();
        let in_variables = variables.flat_map(|(name, value)| {
            in_variable(name, value).into_iter().map(|place| &value[place])
        });
        let in_sample = in_text(sample).into_iter().map(|place| &sample[place]);
        let found = in_variables.chain(in_sample).filter(|secret| secret.len() >= SHORTEST);
        let mut secrets = BTreeSet::new();
        for secret in found {
            // Some texts are printed as Go or JSON quotes them.
            let quoted = Value::from(secret).to_string();
            secrets.extend([secret, &quoted[1..quoted.len() - 1]].map(str::to_owned));
        }
        // It is built for up to 2 GB of texts, which is more than any input may have.
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&secrets);
        Self(if secrets.is_empty() { None } else { finder.ok() })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn places(&self, text: &str) -> Vec<Range<usize>> {
        self.0.iter().flat_map(|finder| finder.find_iter(text)).map(|found| found.range()).collect()
    }

    /// Any text, as it may be printed.
    pub fn mask(&self, text: &str) -> String {
        spliced(text, self.places(text), str::to_owned, |_| REDACTED.to_owned())
    }

    pub fn mask_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(table) => table.values_mut().for_each(|item| self.mask_json(item)),
            _ => {}
        }
    }

    pub fn mask_diagnostic(&self, found: Diagnostic) -> Diagnostic {
        let help = found.help.as_deref().map(|help| self.mask(help));
        Diagnostic { message: self.mask(&found.message), help, ..found }
    }

    /// A regular expression for this text with anything in the place of its secrets, if it has
    /// any. What is only named like one stays, since it may be the word that a pipeline put there.
    pub(crate) fn pattern(&self, text: &str) -> Option<Regex> {
        let places =
            joined(text, [self.places(text), embedded_secrets(text), tokens(text)].concat());
        if places.is_empty() {
            return None;
        }
        let pattern = format!("^{}$", spliced(text, places, regex::escape, |_| "(?s:.+)".into()));
        // One that is too large to compile gives way to one that takes any text.
        Regex::new(&pattern).or_else(|_| Regex::new("")).ok()
    }
}

/// Puts a harmless word in the place of each secret of a case that is about to be run and saved,
/// and gives the number of different ones. A secret has the same word wherever it stands.
pub fn replace(tables: &mut [&mut Labels], sample: &mut String) -> usize {
    let known = Secrets::of(&tables.iter().map(|table| &**table).collect::<Vec<_>>(), sample);
    let mut numbers = HashMap::new();
    let mut rewrite = |text: &mut String, found: Vec<Range<usize>>| {
        let places = joined(text, [found, known.places(text)].concat());
        *text = spliced(text, places, str::to_owned, |secret| {
            let next = numbers.len() + 1;
            let number = numbers.entry(secret.to_owned()).or_insert(next);
            // A number stays one, so that JSON still parses.
            let word = if secret.bytes().all(|it| it.is_ascii_digit()) { "" } else { "redacted" };
            format!("{word}{number}")
        });
    };
    for (name, value) in tables.iter_mut().flat_map(|table| table.iter_mut()) {
        let found = in_variable(name, value);
        rewrite(value, found);
    }
    let found = in_text(sample);
    rewrite(sample, found);
    numbers.len()
}

/// Rewrites what lies between the places, and what is in them. They are in order, and apart.
fn spliced(
    text: &str,
    places: Vec<Range<usize>>,
    between: fn(&str) -> String,
    mut within: impl FnMut(&str) -> String,
) -> String {
    let (mut rewritten, mut done) = (String::new(), 0);
    for Range { start, end } in places {
        rewritten.extend([between(&text[done..start]), within(&text[start..end])]);
        done = end;
    }
    rewritten + &between(&text[done..])
}

/// All of a value that has a secret's name, and else the secrets within it.
fn in_variable(name: &str, value: &str) -> Vec<Range<usize>> {
    let is_named_so = names_secret(name) && is_secret(name, value);
    if is_named_so { std::iter::once(0..value.len()).collect() } else { in_text(value) }
}

fn in_text(text: &str) -> Vec<Range<usize>> {
    let attributes = ATTRIBUTE.iter().flat_map(|pattern| pattern.captures_iter(text));
    let attributes = attributes.filter_map(|found| {
        let (name, value) = found.get(1).zip(found.get(2))?;
        (names_secret(name.as_str()) && is_secret(name.as_str(), value.as_str()))
            .then(|| value.range())
    });
    // A bare number of JSON ends before the comma or the bracket that follows it.
    let assigned = assigned_secrets(text).into_iter().map(|place| {
        let bare = text[place.clone()].split([',', '}', ']']).next().unwrap_or_default();
        let follows_key = text[..place.start].trim_end().ends_with("\":");
        let is_number = follows_key && bare.bytes().all(|byte| byte.is_ascii_digit());
        if is_number { place.start..place.start + bare.len() } else { place }
    });
    let shaped = [embedded_secrets(text), tokens(text)].concat();
    joined(text, attributes.chain(assigned).chain(shaped).collect())
}

/// Tokens that are known by their start alone, however short they are.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let is_in_token = |c: char| c.is_ascii_alphanumeric() || "_-+/=.".contains(c);
    let (mut found, mut start) = (Vec::new(), 0);
    for piece in text.split_inclusive(|c| !is_in_token(c)) {
        let word = piece.trim_end_matches(|c| !is_in_token(c));
        if has_token(word) {
            found.push(start + mask_tokens(word).len() - REDACTED.len()..start + word.len());
        }
        start += piece.len();
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(sample: &str) -> String {
        let mut sample = sample.to_owned();
        let mut env = Labels::from([("DB_PASSWORD".into(), "hunter2".into())]);
        replace(&mut [&mut env], &mut sample);
        assert_eq!(env["DB_PASSWORD"], "redacted1");
        sample
    }

    #[test]
    fn a_sample_keeps_its_syntax_and_all_that_is_no_secret() {
        for (sample, saved) in [
            ("said hunter2 é glc_a, twice glc_a", "said redacted1 é redacted2, twice redacted2"),
            (r#"{"a": 1.10, "token": 123456}"#, r#"{"a": 1.10, "token": 2}"#),
            (r#"{"token":123456,"a":1}"#, r#"{"token":2,"a":1}"#),
            (r#"up{dsn="pg://ops:pw@db"} 1"#, r#"up{dsn="pg://ops:redacted2@db"} 1"#),
            (
                r#"{"key": "api_key", "value": {"stringValue": "k"}}"#,
                r#"{"key": "api_key", "value": {"stringValue": "redacted2"}}"#,
            ),
            ("tokens_used=42 password check failed", "tokens_used=42 password check failed"),
        ] {
            assert_eq!(replaced(sample), saved);
        }
    }

    #[test]
    fn a_pattern_takes_any_secret_and_holds_none() {
        let secrets = Secrets::of(&[], "password=hunter2");
        let pattern = secrets.pattern("a (hunter2) b").unwrap();
        assert_eq!(pattern.as_str(), r"^a \((?s:.+)\) b$");
        assert!(secrets.pattern("password=[hidden]").is_none());
    }
}
