//! Alertmanager-style matchers, by which Fleet assigns pipelines to collectors.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use alloy_host_model::strings::re2;
use serde::{Deserialize, Serialize};

use crate::input::names::{CURLY_QUOTES, check_quotes};

const MAX_CHARACTERS: usize = 200;
const RESERVED: &str = "{}!=~,\"'\\`";

type Operator = &'static str;

/// `=~` comes before `=`, which it starts with.
const OPERATORS: [Operator; 4] = ["=~", "!~", "!=", "="];

/// Two are equal if they mean the same, however they were quoted and spaced.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Matcher {
    name: String,
    operator: Operator,
    value: String,
}

pub type Attributes = BTreeMap<String, String>;

impl Matcher {
    /// Compiles the matcher, to be tried on many collectors. A missing attribute counts as empty.
    pub fn test(&self) -> impl Fn(&Attributes) -> bool + '_ {
        let regex = self.is_regex().then(|| re2::to_regex(&format!("^(?:{})$", self.value)));
        move |attributes| {
            let value = attributes.get(&self.name).map_or("", String::as_str);
            let holds = match &regex {
                Some(regex) => regex.as_ref().is_some_and(|regex| regex.is_match(value)),
                None => value == self.value,
            };
            holds != self.operator.starts_with('!')
        }
    }

    fn is_regex(&self) -> bool {
        self.operator.ends_with('~')
    }
}

impl FromStr for Matcher {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str = "expected a name, one of `=`, `!=`, `=~` and `!~`, and a value";
        let (name, rest) = word(text.trim())?;
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator));
        let Some(operator) = operator else {
            return Err(EXPECTED.into());
        };
        if name.is_empty() {
            return Err(EXPECTED.into());
        }
        let (value, rest) = word(rest.strip_prefix(operator).unwrap_or(rest).trim_start())?;
        if !rest.is_empty() {
            return Err(format!(
                "write one matcher a string, and quote a value that has a blank or any of {RESERVED}"
            ));
        }
        let matcher = Self { name, operator, value };
        if matcher.is_regex() {
            re2::check(&matcher.value).map_err(|fault| fault.message)?;
        }
        Ok(matcher)
    }
}

/// Parses a profile's matcher, which must also fit Fleet's limit in the form in which it is sent.
impl TryFrom<String> for Matcher {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim() != text.trim().trim_matches(CURLY_QUOTES) {
            return Err(format!("in `{text}`: replace the curly quotes with straight ones"));
        }
        let matcher: Self = text.parse().map_err(|cause| format!("in `{text}`: {cause}"))?;
        check_quotes(&matcher.value)?;
        if matcher.to_string().chars().count() > MAX_CHARACTERS {
            return Err(format!("Fleet takes a matcher of at most {MAX_CHARACTERS} characters"));
        }
        Ok(matcher)
    }
}

impl Serialize for Matcher {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = |text: &str| {
            format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
        };
        let name = if self.name.contains(ends_bare_text) { &quote(&self.name) } else { &self.name };
        write!(out, "{name}{}{}", self.operator, quote(&self.value))
    }
}

fn ends_bare_text(c: char) -> bool {
    c.is_whitespace() || RESERVED.contains(c)
}

/// Bare or quoted text, and what follows it after any blanks.
fn word(text: &str) -> Result<(String, &str), String> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (bare, rest) = text.split_at(text.find(ends_bare_text).unwrap_or(text.len()));
        return Ok((bare.to_owned(), rest.trim_start()));
    };
    let (mut word, mut characters) = (String::new(), quoted.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => return Ok((word, characters.as_str().trim_start())),
            '\\' => match characters.next() {
                Some('n') => word.push('\n'),
                Some(escaped @ ('"' | '\\')) => word.push(escaped),
                // An unknown escape keeps its backslash, as in Alertmanager, so that `\d` needs no
                // second one.
                other => word.extend(['\\'].into_iter().chain(other)),
            },
            _ => word.push(character),
        }
    }
    Err("a quote is not closed".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_and_spacing_are_no_difference() {
        let matcher: Matcher = "collector.os=linux".parse().unwrap();
        assert_eq!(r#" "collector.os" = "linux" "#.parse(), Ok(matcher.clone()));
        assert_ne!("collector.os=~linux".parse(), Ok(matcher));
    }

    #[test]
    fn what_fleet_would_refuse_is_refused() {
        for text in
            ["", "a", "=b", "a==b", "a=b c", "a=b,c=d", "{a=b}", "a=\"b", "a=~\"(\"", "a='b'"]
        {
            assert!(text.parse::<Matcher>().is_err(), "{text}");
        }
        assert!(Matcher::try_from(format!("a={}", "b".repeat(196))).is_ok());
        assert!(Matcher::try_from(format!("a={}", "b".repeat(197))).is_err());
    }

    #[test]
    fn a_printed_matcher_reads_back_the_same() {
        for text in [r#""a b"!="c\"d\\e\nf""#, r#"a=~"\d+\.x""#, "a=", "é!~ü"] {
            let matcher: Matcher = text.parse().unwrap();
            assert_eq!(matcher.to_string().parse(), Ok(matcher));
        }
    }
}
