//! A JSON spec's entries.

use std::collections::HashSet;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value as Json;

use super::{Cause, Doubt, Entry, MAX_DEPTH, Malformed, scalar};

pub fn entries(text: &str) -> Result<Vec<Entry>, Malformed> {
    let malformed = |error: serde_json::Error| {
        let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let cause =
            if error.is_data() { Cause::NotATable } else { Cause::Syntax(error.to_string()) };
        Malformed { cause, offset: Some(offset) }
    };
    serde_json::from_str::<IgnoredAny>(text).map_err(malformed)?;
    let exact = with_exact_numbers(text)?;
    let pairs = serde_json::Deserializer::from_str(&exact).deserialize_map(Pairs);
    Ok(pairs.map_err(malformed)?.into_iter().map(entry).collect())
}

fn entry((name, value): (String, Json)) -> Entry {
    let is_vault = |value: &Json| value.get("__ansible_vault").is_some();
    let fields = value.as_object().into_iter().flatten().filter(|(_, field)| is_vault(field));
    let places = fields.map(|(name, _)| Some(name.clone())).chain(is_vault(&value).then_some(None));
    let doubts = places.map(|place| (place, Doubt::Vault)).collect();
    Entry { name, value, doubts, is_literal: true }
}

/// Puts quotes around each number of valid JSON that `serde_json` would respell, such as `1.10`.
/// It also refuses a key that is repeated within a value, where the last would win in silence.
fn with_exact_numbers(text: &str) -> Result<String, Malformed> {
    let mut exact = String::with_capacity(text.len());
    // The keys of each table or list that is open.
    let mut open = Vec::<HashSet<&str>>::new();
    let mut rest = text;
    while !rest.is_empty() {
        let refusal = |cause| Malformed { cause, offset: Some(text.len() - rest.len()) };
        let (token, after) = rest.split_at(token_length(rest));
        match token {
            "{" | "[" if open.len() >= MAX_DEPTH => return Err(refusal(Cause::too_deep())),
            "{" | "[" => open.push(HashSet::new()),
            "}" | "]" => drop(open.pop()),
            _ => {}
        }
        let is_key = token.starts_with('"') && after.trim_start().starts_with(':');
        if let [_, .., keys] = &mut open[..]
            && is_key
            && !keys.insert(token)
        {
            return Err(refusal(Cause::RepeatedKey));
        }
        if token.starts_with(is_in_number) && token != "e" {
            exact += &scalar(token).to_string()
        } else {
            exact += token
        }
        rest = after;
    }
    Ok(exact)
}

fn is_in_number(character: char) -> bool {
    character.is_ascii_digit() || "+-.eE".contains(character)
}

/// That of the string, the number or the single character that `text` starts with.
fn token_length(text: &str) -> usize {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        return strings.next().and_then(Result::ok).map_or(text.len(), |_| strings.byte_offset());
    }
    text.find(|next| !is_in_number(next)).unwrap_or(text.len()).max(text.ceil_char_boundary(1))
}

/// Reads a table's entries in order, repeated ones too, which a map would hide.
struct Pairs;

impl<'de> Visitor<'de> for Pairs {
    type Value = Vec<(String, Json)>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a table of keys")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| table.next_entry().transpose()).collect()
    }
}
