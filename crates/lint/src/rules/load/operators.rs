//! The `operators` of the Collector's log receivers. It passes over keys that it does not know.

use alloy_host_diagnostic::text::nearest;
use alloy_host_model::catalogue::facts::lists::OPERATORS;
use alloy_host_model::strings::re2;
use alloy_host_model::{Kind, Value};
use alloy_host_syntax::Location;

use super::facts::quoted;

/// Calls `found` with the place, the problem and the help of each mistake.
pub fn check(operator: &Value, found: &mut dyn FnMut(Location, &str, &str)) {
    if !matches!(operator.kind, Kind::Object(_)) {
        return;
    }
    let Some(written) = operator.get("type") else {
        return found(operator.at, "holds an operator without a `type`", "add its `type`");
    };
    let Some(kind) = written.text().filter(|kind| !kind.ends_with("_input")) else { return };
    if !OPERATORS.contains(&kind) {
        let help = match nearest(kind, OPERATORS.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the types are {}", OPERATORS.join(", ")),
        };
        found(
            written.at,
            &format!("holds an operator of the unknown type {}", quoted(kind)),
            &help,
        );
    }
    for key in required(kind) {
        if operator.get(key).is_none_or(|value| *key != "value" && value.text() == Some("")) {
            found(operator.at, &format!("holds a `{kind}` without `{key}`"), "add it");
        }
    }
    if kind == "regex_parser"
        && let Some(value) = operator.get("regex")
        && let Some(pattern) = value.text().filter(|pattern| !pattern.is_empty())
    {
        match re2::check(pattern) {
            Err(fault) => {
                let problem = format!("holds an invalid regular expression: {}", fault.message);
                found(value.at, &problem, &fault.help);
            }
            Ok(groups) if groups.named().next().is_none() => {
                let help = "write each part to keep as `(?P<name>...)`";
                found(value.at, "holds a `regex` without a named group", help);
            }
            Ok(_) => {}
        }
    }
    for key in ["field", "from", "to", "parse_from", "parse_to"] {
        if takes(kind, key)
            && let Some(value) = operator.get(key)
            && value.text().is_some_and(|field| !is_field(field))
        {
            let help = "start it with `body`, `attributes` or `resource`, as in `attributes.level`";
            found(value.at, &format!("holds a `{key}` that names no part of a log record"), help);
        }
    }
}

fn required(kind: &str) -> &'static [&'static str] {
    match kind {
        "regex_parser" => &["regex"],
        "move" | "copy" => &["from", "to"],
        "remove" => &["field"],
        "time_parser" | "severity_parser" => &["parse_from"],
        "recombine" => &["combine_field"],
        _ => &[],
    }
}

fn takes(kind: &str, key: &str) -> bool {
    match key {
        "field" => matches!(kind, "add" | "remove" | "flatten" | "unquote"),
        "parse_from" | "parse_to" => {
            matches!(kind, "regex_parser" | "json_parser" | "csv_parser" | "key_value_parser")
        }
        _ => matches!(kind, "move" | "copy"),
    }
}

fn is_field(text: &str) -> bool {
    matches!(text.split(['.', '[']).next(), Some("body" | "attributes" | "resource"))
}
