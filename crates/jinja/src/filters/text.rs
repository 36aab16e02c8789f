//! Filters that give text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::Arguments;
use crate::operators;
use crate::python::{self, JsonStyle};
use crate::value::{MAX_SIZE, Value};

pub fn filter(name: &str, input: &Value, arguments: &Arguments) -> Option<Value> {
    match (name, input) {
        ("to_json" | "to_nice_json" | "tojson", _) => return json(name, input, arguments),
        // Text with unknown parts keeps its place in the template, as only blanks would change.
        ("string" | "trim", Value::Output(_)) => return Some(input.clone()),
        ("indent", Value::Output(_)) => {
            arguments.rest(0);
            arguments.named_pairs();
            return Some(input.clone());
        }
        (_, Value::List(_) | Value::Map(_)) if name != "string" => return None,
        _ => {}
    }
    let text = input.to_text()?;
    Some(Value::text(match name {
        "string" => text.to_string(),
        "lower" => text.to_lowercase(),
        "upper" => text.to_uppercase(),
        "capitalize" => {
            let (first, rest) = text.split_at(text.ceil_char_boundary(1));
            first.to_uppercase() + &rest.to_lowercase()
        }
        "trim" => strip(&text, arguments, true, true)?.to_owned(),
        "replace" => replace(&text, arguments)?,
        "indent" => indent(&text, arguments)?,
        "basename" => text.rsplit('/').next()?.to_owned(),
        "dirname" => match text.rsplit_once('/') {
            Some((head, _)) if head.trim_matches('/').is_empty() => format!("{head}/"),
            Some((head, _)) => head.trim_end_matches('/').to_owned(),
            None => String::new(),
        },
        "b64encode" => BASE64.encode(text.as_bytes()),
        "quote" => {
            let is_safe = |it: char| it.is_ascii_alphanumeric() || "_@%+=:,./-".contains(it);
            if !text.is_empty() && text.chars().all(is_safe) {
                return Some(Value::Text(text));
            }
            format!("'{}'", text.replace('\'', r#"'"'"'"#))
        }
        "format" => return operators::formatted(&text, arguments.rest(0)),
        "split" => return split(&text, arguments),
        _ => return None,
    }))
}

/// Python's `strip`, at the start, the end or both.
pub fn strip<'t>(text: &'t str, arguments: &Arguments, start: bool, end: bool) -> Option<&'t str> {
    let characters = arguments.text(0, "chars", " \t\r\n").filter(|it| it.len() < 100)?;
    let is_stripped = |character| characters.contains(character);
    let text = if start { text.trim_start_matches(is_stripped) } else { text };
    Some(if end { text.trim_end_matches(is_stripped) } else { text })
}

pub fn replace(text: &str, arguments: &Arguments) -> Option<String> {
    let (old, new) = (arguments.get(0, "old")?.to_text()?, arguments.get(1, "new")?.to_text()?);
    let count = usize::try_from(arguments.int(2, "count", -1)?).unwrap_or(usize::MAX);
    if text.matches(&*old).count().checked_mul(new.len())? > MAX_SIZE {
        return None;
    }
    Some(text.replacen(&*old, &new, count))
}

pub fn split(text: &str, arguments: &Arguments) -> Option<Value> {
    let Some(separator) = arguments.get(0, "sep") else {
        return Some(Value::list(text.split_whitespace().map(Value::text)));
    };
    let separator = separator.as_str().filter(|separator| !separator.is_empty())?;
    let splits = usize::try_from(arguments.int(1, "maxsplit", -1)?).unwrap_or(text.len());
    Some(Value::list(text.splitn(splits.saturating_add(1), separator).map(Value::text)))
}

fn indent(text: &str, arguments: &Arguments) -> Option<String> {
    let width = usize::try_from(arguments.int(0, "width", 4)?).ok()?;
    let (first, blank) = (arguments.flag(1, "first", false)?, arguments.flag(2, "blank", false)?);
    if width.checked_mul(text.split('\n').count())? > MAX_SIZE {
        return None;
    }
    let indented = |(index, line): (usize, &str)| {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        " ".repeat(if is_indented { width } else { 0 }) + line
    };
    Some(text.split('\n').enumerate().map(indented).collect::<Vec<_>>().join("\n"))
}

fn json(name: &str, input: &Value, arguments: &Arguments) -> Option<Value> {
    // Indentation can make deep data many times larger.
    const MAX_INDENT: i64 = 8;
    const MAX_INDENTED_BYTES: usize = 64 << 10;
    let indent = match arguments.by_name("indent") {
        Some(width) => Some(width.as_int().filter(|it| (0..=MAX_INDENT).contains(it))? as usize),
        None if name == "to_nice_json" => Some(4),
        None => None,
    };
    if indent.is_some() && input.size() > MAX_INDENTED_BYTES {
        return None;
    }
    let sorts_keys = arguments.flag(usize::MAX, "sort_keys", name != "to_json")?;
    let style = JsonStyle { indent, sorts_keys, escapes_html: name == "tojson" };
    python::json(input, style, 0).map(Value::text)
}

/// Ansible's `comment`. An unknown text is taken to be one line, so the result is still a comment.
pub fn comment(input: &Value, arguments: &Arguments) -> Option<Value> {
    let (beginning, decoration, end) = match arguments.text(0, "style", "plain")? {
        "plain" => ("", "# ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*\n", " * ", "\n */"),
        _ => return None,
    };
    let named = |name, default| arguments.text(usize::MAX, name, default);
    let decoration = named("decoration", decoration)?;
    let border = decoration.trim_end();
    let (prefix, postfix) = (named("prefix", border)?, named("postfix", border)?);
    let count = |name| usize::try_from(arguments.int(usize::MAX, name, 1)?).ok().filter(|n| *n < 9);
    let head = if prefix.is_empty() { String::new() } else { format!("{prefix}\n") };
    let head = format!("{beginning}{}{decoration}", head.repeat(count("prefix_count")?));
    let tail = format!("\n{postfix}").repeat(count("postfix_count")?) + end;
    let body = match input.as_str() {
        Some(text) if text.len().checked_mul(decoration.len())? > MAX_SIZE => return None,
        Some(text) => Value::text(
            text.replace('\n', &format!("\n{decoration}"))
                .replace(&format!("{decoration}\n"), &format!("{border}\n")),
        ),
        None => Value::unknown(input),
    };
    Some(Value::concatenated([&Value::text(head), &body, &Value::text(tail)]))
}
