//! The YAML that exporters take: blackbox's modules, SNMP's, statsd's mappings and SQL queries.
//!
//! `serde_yaml` and Go's parser both descend from libyaml, so they agree on what parses.

pub(crate) mod shape;
mod validate;

pub use crate::generated::yaml::{BLACKBOX, MSSQL, SNMP, STATSD};
use serde::Deserialize;
use serde_yaml::{Mapping, Value};
pub use shape::Shape;

use super::fault::{check_depth, nearest_or, shown};
use super::{Fault, duration, re2};

/// Values may be passwords, so a problem names only keys.
struct Problem {
    /// The keys that lead to it, from the inside out.
    keys: Vec<String>,
    message: String,
    help: String,
}

type Checked = Result<(), Problem>;

fn problem(message: impl Into<String>, help: impl Into<String>) -> Checked {
    Err(Problem { keys: Vec::new(), message: message.into(), help: help.into() })
}

fn under(key: &str, checked: Checked) -> Checked {
    checked.map_err(|mut problem| {
        problem.keys.push(key.to_owned());
        problem
    })
}

/// Only statsd passes over keys that are unknown or repeated.
pub fn check(text: &str, shape: &'static Shape) -> Result<(), Fault> {
    let is_strict = !std::ptr::eq(shape, &STATSD);
    let Some(document) = parse(text, is_strict)? else { return Ok(()) };
    let checked = fits(&document, shape, is_strict);
    let checked =
        checked.and_then(|()| if is_strict { Ok(()) } else { validate::statsd(&document) });
    checked.map_err(|Problem { keys, message, help }| {
        let keys: Vec<_> = keys.iter().rev().map(String::as_str).collect();
        let subject = keys.last().map_or("the document".to_owned(), |key| shown(key));
        Fault::new(locate(text, &keys), format!("{subject} {message}"), help)
    })
}

/// The first document, which is all that Go reads.
fn parse(text: &str, is_strict: bool) -> Result<Option<Value>, Fault> {
    // The parser's time grows with the square of this depth.
    let mut depth = 0_usize;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        check_depth(depth, at..at)?;
    }
    let first = || serde_yaml::Deserializer::from_str(text).next();
    let parses = || first().is_some_and(|it| serde::de::IgnoredAny::deserialize(it).is_ok());
    match first().map(Value::deserialize).transpose() {
        Ok(mut document) => {
            let is_merged = document.as_mut().is_some_and(|it| it.apply_merge().is_ok());
            Ok(if is_merged { document } else { None })
        }
        Err(_) if !is_strict && parses() => Ok(None),
        Err(error) => {
            let at = text.floor_char_boundary(error.location().map_or(0, |place| place.index()));
            let help = "correct the YAML; indent it with spaces, never with tabs";
            Err(Fault::new(at..text.ceil_char_boundary(at + 1), error.to_string(), help))
        }
    }
}

/// The parser keeps no places, so each key is looked for after the one that holds it.
fn locate(text: &str, keys: &[&str]) -> std::ops::Range<usize> {
    let found = keys.iter().try_fold(0..0, |outer, key| {
        let start = outer.end + text[outer.end..].find(&format!("{key}:"))?;
        Some(start..start + key.len())
    });
    found.filter(|place| !place.is_empty()).unwrap_or(0..text.len())
}

fn fits(value: &Value, shape: &Shape, is_strict: bool) -> Checked {
    const BOOLS: [&str; 6] = ["y", "yes", "on", "n", "no", "off"];
    match (shape, value) {
        (Shape::Any, _) | (_, Value::Null | Value::Tagged(_)) => Ok(()),
        (Shape::List(item), Value::Sequence(items)) => {
            items.iter().try_for_each(|value| fits(value, item, is_strict))
        }
        (Shape::List(_), _) => problem("must be a list", "write it as `[a, b]`"),
        (Shape::Map(item), Value::Mapping(members)) => {
            entries(members).try_for_each(|(key, value)| under(&key, fits(value, item, is_strict)))
        }
        (Shape::Struct(known), Value::Mapping(members)) => {
            for (key, value) in entries(members) {
                let checked = match known.fields.iter().find(|(name, _)| *name == key) {
                    Some((_, shape)) => fits(value, shape, is_strict),
                    None if is_strict => {
                        let names = known.fields.iter().map(|(name, _)| *name);
                        let advice = "remove it, or check its indentation";
                        problem("is not a key here", nearest_or(&key, names, advice))
                    }
                    None => Ok(()),
                };
                under(&key, checked)?;
            }
            validate::fields(known.id, value)
        }
        (Shape::Map(_) | Shape::Struct(_), _) => {
            problem("must hold keys and values", "write them as `key: value`, with the space")
        }
        (_, Value::Sequence(_) | Value::Mapping(_)) => {
            problem("takes a single value", "remove the list or the keys under it")
        }
        (Shape::Bool, Value::String(word)) if BOOLS.contains(&&*word.to_ascii_lowercase()) => {
            Ok(())
        }
        (Shape::Bool, Value::String(_) | Value::Number(_)) => {
            problem("must be true or false", "write `true` or `false`, without quotes")
        }
        (Shape::Unsigned, Value::Number(number)) if number.as_i64().is_some_and(|n| n < 0) => {
            problem("can't be negative", "write 0 or more")
        }
        // Numbers to Go, whose YAML is older.
        (Shape::Number | Shape::Unsigned, Value::String(digits))
            if (digits.contains('_') || digits.starts_with('0'))
                && digits.replace('_', "").parse::<f64>().is_ok() =>
        {
            Ok(())
        }
        (Shape::Number | Shape::Unsigned, Value::String(_) | Value::Bool(_)) => {
            problem("must be a number", "write digits, without quotes")
        }
        (Shape::Duration, Value::String(text)) => duration::parse(text)
            .map(drop)
            .or_else(|_| problem("must be a duration", "write a number and a unit, such as `5s`")),
        (Shape::Regex, Value::String(pattern)) => regex(pattern),
        _ => Ok(()),
    }
}

fn regex(pattern: &str) -> Checked {
    re2::check(pattern).map(drop).or_else(|fault| {
        problem(format!("holds an invalid regular expression: {}", fault.message), fault.help)
    })
}

fn entries(members: &Mapping) -> impl Iterator<Item = (String, &Value)> {
    members.iter().map(|(key, value)| (scalar(key), value))
}

/// What a Go string receives.
fn scalar(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Bool(flag) => flag.to_string(),
        _ => String::new(),
    }
}
