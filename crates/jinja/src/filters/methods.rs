//! Python's methods, and Jinja's functions.

use super::{Arguments, collections, map_of, text};
use crate::operators;
use crate::value::Value;

/// Jinja's sandbox has the same limit.
const MAX_RANGE: i64 = 100_000;

pub fn method(name: &str, input: &Value, arguments: &Arguments) -> Option<Value> {
    match (name, input) {
        ("items" | "keys" | "values", Value::Unknown(map)) => {
            Some(Value::Unknown(map.with_same_truth(name)))
        }
        ("items", Value::Map(map)) => Some(collections::pairs(map.items.clone())),
        ("keys", Value::Map(_)) => Some(Value::list(input.items()?)),
        ("values", Value::Map(map)) => Some(Value::list(map.items.iter().map(|it| it.1.clone()))),
        ("copy", Value::Map(_) | Value::List(_)) => Some(input.clone()),
        ("get", Value::Map(_) | Value::Unknown(_)) => {
            let default = arguments.get(1, "").cloned().unwrap_or(Value::None);
            match operators::item(input, arguments.get(0, "")?) {
                Value::Undefined => Some(default),
                found => Some(found),
            }
        }
        (_, Value::Text(text)) => of_text(name, text, arguments),
        _ => None,
    }
}

fn of_text(name: &str, text: &str, arguments: &Arguments) -> Option<Value> {
    let first = || arguments.get(0, "")?.as_str();
    Some(match name {
        "lower" => Value::text(text.to_lowercase()),
        "upper" => Value::text(text.to_uppercase()),
        "strip" | "lstrip" | "rstrip" => {
            Value::text(text::strip(text, arguments, name != "rstrip", name != "lstrip")?)
        }
        "replace" => Value::text(text::replace(text, arguments)?),
        "split" => text::split(text, arguments)?,
        "splitlines" => Value::list(text.lines().map(Value::text)),
        "startswith" => Value::Bool(text.starts_with(first()?)),
        "endswith" => Value::Bool(text.ends_with(first()?)),
        "join" => collections::joined(&arguments.get(0, "")?.items()?, &Value::text(text))?,
        _ => return None,
    })
}

pub fn changes_its_input(method: &str) -> bool {
    matches!(
        method,
        "append"
            | "extend"
            | "update"
            | "insert"
            | "pop"
            | "remove"
            | "clear"
            | "setdefault"
            | "sort"
            | "reverse"
    )
}

/// What a list or a map holds after one of its methods has changed it.
pub fn changed(method: &str, input: &Value, arguments: &Arguments) -> Option<Value> {
    let argument = arguments.get(0, "")?;
    match (method, input) {
        ("append", Value::List(list)) => {
            Some(Value::list(list.items.iter().chain([argument]).cloned()))
        }
        ("extend", Value::List(list)) => {
            Some(Value::list(list.items.iter().cloned().chain(argument.items()?)))
        }
        ("update", Value::Map(map)) => Some(map_of([&map.items, argument.as_pairs()?].concat())),
        _ => None,
    }
}

pub fn function(name: &str, _no_input: &Value, arguments: &Arguments) -> Option<Value> {
    match name {
        "dict" | "namespace" => Some(map_of(arguments.named_pairs())),
        "range" => {
            let bounds: Option<Vec<_>> = arguments.rest(0).iter().map(Value::as_int).collect();
            let (start, stop, step) = match bounds?[..] {
                [stop] => (0, stop, 1),
                [start, stop] => (start, stop, 1),
                [start, stop, step] if step > 0 => (start, stop, step),
                _ => return None,
            };
            if stop.checked_sub(start)? / step > MAX_RANGE {
                return None;
            }
            Some(Value::list((start..stop).step_by(step.try_into().ok()?).map(Value::Int)))
        }
        _ => None,
    }
}
