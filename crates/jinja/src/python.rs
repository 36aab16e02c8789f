//! Values as Python writes them.

use std::fmt::Write;

use crate::value::Value;

/// Python's `repr`. `None` unless all of the value is known.
pub fn repr(value: &Value) -> Option<String> {
    Some(match value {
        Value::None => "None".to_owned(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => float(*number)?,
        Value::Text(text) => quoted(text),
        Value::Output(_) if value.is_known() => quoted(&value.to_text()?),
        Value::List(list) => {
            let items: Option<Vec<_>> = list.items.iter().map(repr).collect();
            format!("[{}]", items?.join(", "))
        }
        Value::Map(map) => {
            let pair = |(key, value): &(_, _)| Some(format!("{}: {}", repr(key)?, repr(value)?));
            let pairs: Option<Vec<_>> = map.items.iter().map(pair).collect();
            format!("{{{}}}", pairs?.join(", "))
        }
        _ => return None,
    })
}

/// `None` where Python would use an exponent, which it spells differently from Rust.
fn float(number: f64) -> Option<String> {
    let is_plain = number == 0.0 || (1e-4..1e16).contains(&number.abs());
    if is_plain { Some(format!("{number:?}")) } else { None }
}

fn quoted(text: &str) -> String {
    let escaped =
        text.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t");
    if text.contains('\'') && !text.contains('"') {
        return format!("\"{escaped}\"");
    }
    format!("'{}'", escaped.replace('\'', r"\'"))
}

#[derive(Clone, Copy, Default)]
pub struct JsonStyle {
    pub indent: Option<usize>,
    pub sorts_keys: bool,
    /// Jinja's own `tojson` escapes what HTML would read.
    pub escapes_html: bool,
}

/// Python's `json.dumps`. `None` unless all of the value is known.
pub fn json(value: &Value, style: JsonStyle, depth: usize) -> Option<String> {
    let enclosed = |open: char, parts: Vec<String>, close: char| match style.indent {
        Some(width) if !parts.is_empty() => {
            let (outer, inner) = (" ".repeat(width * depth), " ".repeat(width * (depth + 1)));
            format!("{open}\n{inner}{}\n{outer}{close}", parts.join(&format!(",\n{inner}")))
        }
        _ => format!("{open}{}{close}", parts.join(", ")),
    };
    Some(match value {
        Value::None => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Text(_) | Value::Output(_) => json_string(&value.to_text()?, style),
        Value::List(list) => {
            let items = list.items.iter().map(|item| json(item, style, depth + 1));
            enclosed('[', items.collect::<Option<_>>()?, ']')
        }
        Value::Map(map) => {
            let mut pairs = Vec::new();
            for (key, value) in &map.items {
                pairs.push((key.to_text()?, json(value, style, depth + 1)?));
            }
            if style.sorts_keys {
                pairs.sort();
            }
            let pair = |(key, value): &(std::rc::Rc<str>, String)| {
                format!("{}: {value}", json_string(key, style))
            };
            enclosed('{', pairs.iter().map(pair).collect(), '}')
        }
        _ => repr(value)?,
    })
}

pub fn json_string(text: &str, style: JsonStyle) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        let is_html = style.escapes_html && matches!(character, '<' | '>' | '&' | '\'');
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out += r"\n",
            '\r' => out += r"\r",
            '\t' => out += r"\t",
            ' '..='~' if !is_html => out.push(character),
            _ => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _ = write!(out, "\\u{unit:04x}");
                }
            }
        }
    }
    out + "\""
}
