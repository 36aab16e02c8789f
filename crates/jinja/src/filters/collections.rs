//! Filters on lists and maps.

use std::collections::hash_map::Entry;

use minijinja::machinery::ast::BinOpKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Arguments, short_name};
use crate::operators;
use crate::value::{MAX_SIZE, Value, fingerprint};

pub fn filter(name: &str, input: &Value, arguments: &Arguments) -> Option<Value> {
    match (name, input) {
        ("length" | "count", Value::Text(text)) => Some(Value::Int(text.chars().count() as i64)),
        ("length" | "count", Value::List(list)) => Some(Value::Int(list.items.len() as i64)),
        ("items", Value::Map(map)) => Some(pairs(map.items.clone())),
        ("dictsort", Value::Map(map)) => Some(pairs(sorted(map.items.clone())?)),
        ("dict2items", Value::Map(map)) => {
            Some(Value::list(map.items.iter().map(|(key, value)| {
                Value::map(vec![
                    (Value::text("key"), key.clone()),
                    (Value::text("value"), value.clone()),
                ])
            })))
        }
        ("combine", Value::Map(_)) => {
            let is_recursive = arguments.flag(usize::MAX, "recursive", false)?;
            let mut others = arguments.rest(0).iter();
            others.try_fold(input.clone(), |all, other| combined(&all, other, is_recursive))
        }
        ("reverse", Value::Text(text)) => Some(Value::text(text.chars().rev().collect::<String>())),
        _ => of_items(name, input.items()?, arguments),
    }
}

fn of_items(name: &str, mut items: Vec<Value>, arguments: &Arguments) -> Option<Value> {
    match name {
        "list" => {}
        "length" | "count" => return Some(Value::Int(items.len() as i64)),
        "first" => return items.into_iter().next(),
        "last" => return items.pop(),
        "reverse" => items.reverse(),
        "join" => {
            let separator = arguments.get(0, "d").cloned().unwrap_or_else(|| Value::text(""));
            return joined(&attributes(items, arguments.get(1, "attribute"))?, &separator);
        }
        "sum" if items.iter().all(|item| item.as_float().is_some()) => {
            let add = |sum, item| operators::binary(BinOpKind::Add, sum, item);
            return Some(items.into_iter().fold(Value::Int(0), add));
        }
        "sort" | "min" | "max" => {
            let keys = attributes(items.clone(), arguments.by_name("attribute"))?;
            let ordered = sorted(keys.into_iter().zip(items).collect())?;
            items = ordered.into_iter().map(|(_, item)| item).collect();
            match name {
                "min" => return items.into_iter().next(),
                "max" => return items.pop(),
                _ if arguments.flag(0, "reverse", false)? => items.reverse(),
                _ => {}
            }
        }
        "unique" if items.iter().all(Value::is_known) => {
            let mut seen = FxHashSet::default();
            items.retain(|item| seen.insert(fingerprint(without_case(item))));
        }
        "flatten" => items = flattened(items),
        "items2dict" => {
            let part = |item: &Value, name: &str| operators::item(item, &Value::text(name));
            let pair = |item| (part(item, "key"), part(item, "value"));
            return Some(map_of(items.iter().map(pair).collect()));
        }
        "map" => items = mapped(items, arguments)?,
        "select" | "reject" | "selectattr" | "rejectattr" => {
            items = selected(name, items, arguments)?
        }
        _ => return None,
    }
    Some(Value::list(items))
}

/// A map in which a later pair replaces an earlier one with the same key, in that one's place.
pub fn map_of(pairs: Vec<(Value, Value)>) -> Value {
    let (mut distinct, mut places) = (Vec::<(Value, Value)>::new(), FxHashMap::default());
    for (key, value) in pairs {
        match places.entry(fingerprint(&key)) {
            Entry::Occupied(place) => distinct[*place.get() as usize].1 = value,
            Entry::Vacant(place) => {
                place.insert(distinct.len() as u32);
                distinct.push((key, value));
            }
        }
    }
    Value::map(distinct)
}

pub fn pairs(pairs: Vec<(Value, Value)>) -> Value {
    Value::list(pairs.into_iter().map(|(key, value)| Value::list([key, value])))
}

pub fn joined(items: &[Value], separator: &Value) -> Option<Value> {
    if items.len().checked_mul(separator.size())? > MAX_SIZE {
        return None;
    }
    Some(Value::concatenated(items.iter().flat_map(|item| [separator, item]).skip(1)))
}

fn combined(base: &Value, other: &Value, is_recursive: bool) -> Option<Value> {
    let mut all = base.as_pairs()?.to_vec();
    let places: FxHashMap<_, _> =
        base.as_pairs()?.iter().map(|(key, old)| (fingerprint(key), old)).collect();
    for (key, value) in other.as_pairs()? {
        let value = match (places.get(&fingerprint(key)), value) {
            (Some(old @ Value::Map(_)), Value::Map(_)) if is_recursive => {
                combined(old, value, true)?
            }
            _ => value.clone(),
        };
        all.push((key.clone(), value));
    }
    Some(map_of(all))
}

fn without_case(value: &Value) -> Value {
    match value.clone().flattened() {
        Value::Text(text) => Value::text(text.to_lowercase()),
        other => other,
    }
}

/// Sorts by the first of each pair, as Jinja does. `None` unless all are text, or all are numbers.
fn sorted(pairs: Vec<(Value, Value)>) -> Option<Vec<(Value, Value)>> {
    let mut keyed: Vec<_> = pairs.into_iter().map(|pair| (without_case(&pair.0), pair)).collect();
    if keyed.iter().any(|(key, _)| operators::order(key, &keyed[0].0).is_none()) {
        return None;
    }
    keyed.sort_by(|(a, _), (b, _)| operators::order(a, b).unwrap_or(std::cmp::Ordering::Equal));
    Some(keyed.into_iter().map(|(_, pair)| pair).collect())
}

fn flattened(items: Vec<Value>) -> Vec<Value> {
    let parts = |item: Value| match &item {
        Value::List(list) => flattened(list.items.clone()),
        Value::None => Vec::new(),
        _ => vec![item],
    };
    items.into_iter().flat_map(parts).collect()
}

/// The attribute at a dotted path of each item, or the items themselves if there is no path.
fn attributes(items: Vec<Value>, path: Option<&Value>) -> Option<Vec<Value>> {
    const MAX_STEPS: usize = 8;
    let Some(path) = path else { return Some(items) };
    let step = |name: &str| name.parse().map_or_else(|_| Value::text(name), Value::Int);
    let steps: Vec<_> = path.to_text()?.split('.').map(step).collect();
    if steps.len() > MAX_STEPS {
        return None;
    }
    let follow = |item| steps.iter().fold(item, |value, step| operators::item(&value, step));
    Some(items.into_iter().map(follow).collect())
}

/// The arguments from a position on, for the filter or the test that is applied to each item.
fn passed_on(arguments: &Arguments, from: usize) -> Arguments {
    arguments.named_pairs();
    Arguments {
        named: arguments.named.clone(),
        ..Arguments::positional(arguments.rest(from).to_vec())
    }
}

fn mapped(items: Vec<Value>, arguments: &Arguments) -> Option<Vec<Value>> {
    let Some(name) = arguments.get(0, "") else {
        let default = arguments.by_name("default").cloned().unwrap_or(Value::Undefined);
        let or_default = |it| if matches!(it, Value::Undefined) { default.clone() } else { it };
        let found = attributes(items, Some(arguments.by_name("attribute")?))?;
        return Some(found.into_iter().map(or_default).collect());
    };
    let (name, rest) = (short_name(name.as_str()?), passed_on(arguments, 1));
    // A filter that itself goes through items would multiply the work that was counted.
    if super::applies_to_each(name) {
        return None;
    }
    let (mut results, mut size) = (Vec::new(), 0);
    for item in items {
        let result = super::filter(name, &item.flattened(), &rest)?;
        size += result.size();
        if size > MAX_SIZE || !rest.were_all_read() {
            return None;
        }
        results.push(result);
    }
    Some(results)
}

fn selected(name: &str, items: Vec<Value>, arguments: &Arguments) -> Option<Vec<Value>> {
    let first = usize::from(name.ends_with("attr"));
    let path = if first == 1 { Some(arguments.get(0, "")?) } else { None };
    let test = short_name(arguments.text(first, "", "truthy")?);
    let rest = passed_on(arguments, first + 1);
    let mut kept = Vec::new();
    for (tested, item) in attributes(items.clone(), path)?.into_iter().zip(items) {
        let passes = super::test(test, &tested.flattened(), &rest)?.truth().ok()?;
        if !rest.were_all_read() {
            return None;
        }
        if passes == name.starts_with("select") {
            kept.push(item);
        }
    }
    Some(kept)
}
