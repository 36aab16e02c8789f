//! The only user of `serde_yaml`, which is no longer maintained.

use serde::de::IgnoredAny;
use serde_json::Value as Json;
use serde_yaml::Value as Yaml;

use super::document::{Cause, Entry, Malformed, Pairs};

pub fn entries(text: &str) -> Result<Vec<Entry>, Malformed> {
    let is_content =
        |line: &str| !matches!(line.trim(), "" | "---" | "...") && !line.trim().starts_with('#');
    if !text.lines().any(is_content) {
        return Ok(Vec::new());
    }
    let Pairs::<Yaml>(pairs) =
        serde_yaml::from_str(text).map_err(|error| malformed(text, error))?;
    let (merges, own): (Vec<_>, Vec<_>) = pairs.into_iter().partition(|(name, _)| name == "<<");
    let mut entries: Vec<Entry> = own.into_iter().map(|(name, value)| entry(name, value)).collect();
    for (_, merged) in merges {
        let tables = merged.as_sequence().cloned().unwrap_or_else(|| vec![merged]);
        for (name, value) in tables.iter().filter_map(Yaml::as_mapping).flatten() {
            let name = name.as_str().unwrap_or_default();
            if entries.iter().all(|entry| entry.name != name) {
                entries.push(entry(name.to_owned(), value.clone()));
            }
        }
    }
    Ok(entries)
}

/// The parser's errors have no kinds, so this asks for less and less until it is content.
fn malformed(text: &str, error: serde_yaml::Error) -> Malformed {
    let (cause, error) = match serde_yaml::from_str::<IgnoredAny>(text) {
        Err(syntax) => (Cause::Syntax(syntax.to_string()), syntax),
        Ok(_) if serde_yaml::from_str::<Pairs<IgnoredAny>>(text).is_ok() => (Cause::Value, error),
        Ok(_) => (Cause::NotATable, error),
    };
    Malformed { cause, offset: error.location().map(|location| location.index()) }
}

fn entry(name: String, mut value: Yaml) -> Entry {
    let is_literal = matches!(&value, Yaml::Tagged(tagged) if tagged.tag == "unsafe");
    let _ = value.apply_merge();
    match json(value) {
        Some(value) => Entry { name, value, is_vault: false, is_literal },
        None => Entry { name, value: Json::Null, is_vault: true, is_literal },
    }
}

/// `None` if it holds a vault value.
fn json(value: Yaml) -> Option<Json> {
    Some(match value {
        Yaml::Tagged(tagged) if tagged.tag == "vault" => return None,
        Yaml::Tagged(tagged) => json(tagged.value)?,
        Yaml::Sequence(items) => items.into_iter().map(json).collect::<Option<_>>()?,
        Yaml::Mapping(table) => {
            let field = |(name, value)| match json(name)? {
                Json::String(name) => Some((name, json(value)?)),
                other => Some((other.to_string(), json(value)?)),
            };
            Json::Object(table.into_iter().map(field).collect::<Option<_>>()?)
        }
        // JSON has no NaN, and null would read as "not set".
        Yaml::Number(number) if !number.is_finite() => number.to_string().into(),
        plain => serde_json::to_value(plain).unwrap_or_default(),
    })
}
