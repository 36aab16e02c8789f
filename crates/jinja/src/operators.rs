//! Jinja's operators. Each gives an unknown value where it can't give Python's answer.

use std::cmp::Ordering;

use minijinja::machinery::ast::BinOpKind;

use crate::assume::Question;
use crate::value::{MAX_SIZE, Unknown, Value, fingerprint};

/// Any operator but `and` and `or`, which may leave their right side unevaluated.
pub fn binary(operator: BinOpKind, left: Value, right: Value) -> Value {
    use BinOpKind::*;
    let is_text = |value: &Value| matches!(value, Value::Text(_) | Value::Output(_));
    if matches!(operator, Concat) || matches!(operator, Add) && (is_text(&left) || is_text(&right))
    {
        return Value::concatenated([&left, &right]);
    }
    let (left, right) = (left.flattened(), right.flattened());
    let ordered = |wanted: fn(Ordering) -> bool| order(&left, &right).map(wanted).map(Value::Bool);
    let result = match (operator, &left, &right) {
        (Eq, ..) => Some(equal(&left, &right)),
        (Ne, ..) => Some(not(&equal(&left, &right))),
        // A length is above zero if the thing that it measures is true.
        (Gt, Value::Unknown(length), Value::Int(0))
        | (Gte, Value::Unknown(length), Value::Int(1)) => {
            Some(Value::Unknown(length.with_same_truth("> 0")))
        }
        (Lt, ..) => ordered(Ordering::is_lt),
        (Lte, ..) => ordered(Ordering::is_le),
        (Gt, ..) => ordered(Ordering::is_gt),
        (Gte, ..) => ordered(Ordering::is_ge),
        (In, ..) => contains(&right, &left).map(Value::Bool),
        (Add, Value::List(first), Value::List(second)) => {
            Some(Value::list(first.items.iter().chain(&second.items).cloned()))
        }
        (Mul, Value::Text(text), Value::Int(times)) => repeated(text, *times),
        (Rem, Value::Text(format), Value::List(list)) => formatted(format, &list.items),
        (Rem, Value::Text(format), _) => formatted(format, std::slice::from_ref(&right)),
        _ => arithmetic(operator, &left, &right),
    };
    result.unwrap_or_else(|| Value::unknown((operator as u8, left, right)))
}

pub fn not(value: &Value) -> Value {
    match value.truth() {
        Ok(truth) => Value::Bool(!truth),
        Err(unknown) => Value::Unknown(unknown.negated()),
    }
}

pub fn equal(left: &Value, right: &Value) -> Value {
    match (left, right) {
        _ if left.is_known() && right.is_known() => Value::Bool(same(left, right)),
        (Value::Unknown(unknown), known) | (known, Value::Unknown(unknown)) if known.is_known() => {
            match known {
                Value::Bool(true) => Value::Unknown(unknown.with_same_truth("== true")),
                // Templates compare with an empty value to ask whether a variable is set.
                _ if known.truth() == Ok(false) => not(&Value::Unknown(*unknown)),
                _ => {
                    let question = Question::Equals(unknown.id, fingerprint(known));
                    Value::Unknown(Unknown::answer_to(question))
                }
            }
        }
        _ => Value::unknown(("==", left, right)),
    }
}

/// Whether two values are sure to be equal.
pub fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Text(left), Value::Text(right)) => left == right,
        (Value::Int(left), Value::Int(right)) => left == right,
        (Value::None, Value::None) | (Value::Undefined, Value::Undefined) => true,
        (Value::Unknown(left), Value::Unknown(right)) => left.id == right.id,
        (Value::Output(_), _) if left.is_known() => same(&left.clone().flattened(), right),
        (_, Value::Output(_)) if right.is_known() => same(left, &right.clone().flattened()),
        (Value::List(left), Value::List(right)) => {
            left.items.len() == right.items.len()
                && left.items.iter().zip(&right.items).all(|(left, right)| same(left, right))
        }
        (Value::Map(left), Value::Map(right)) => {
            let sorted = |pairs: &[(Value, Value)]| {
                let mut prints: Vec<_> = pairs.iter().map(fingerprint).collect();
                prints.sort_unstable();
                prints
            };
            sorted(&left.items) == sorted(&right.items)
        }
        _ => left.as_float().is_some_and(|number| right.as_float() == Some(number)),
    }
}

pub fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Text(left), Value::Text(right)) => Some(left.cmp(right)),
        _ => left.as_float()?.partial_cmp(&right.as_float()?),
    }
}

pub fn contains(container: &Value, item: &Value) -> Option<bool> {
    if let Value::Text(text) = container {
        return Some(text.contains(item.as_str()?));
    }
    let items = container.items()?;
    if items.iter().any(|other| same(other, item)) {
        return Some(true);
    }
    let is_sure = items.is_empty() || item.is_known() && items.iter().all(Value::is_known);
    if is_sure { Some(false) } else { None }
}

/// `container[key]` and `container.key`.
pub fn item(container: &Value, key: &Value) -> Value {
    let at = |items: &[Value], index: i64| {
        let index = if index < 0 { index + items.len() as i64 } else { index };
        let found = usize::try_from(index).ok().and_then(|index| items.get(index));
        found.cloned().unwrap_or(Value::Undefined)
    };
    match (container, key) {
        (Value::Map(map), _) => match map.items.iter().find(|(other, _)| same(other, key)) {
            Some((_, value)) => value.clone(),
            None if key.is_known() && map.items.iter().all(|(key, _)| key.is_known()) => {
                Value::Undefined
            }
            None => Value::unknown((container, key)),
        },
        (Value::List(list), Value::Int(index)) => at(&list.items, *index),
        (Value::Text(_), Value::Int(index)) => match container.items() {
            Some(characters) => at(&characters, *index),
            None => Value::unknown((container, key)),
        },
        _ if container.is_known() && key.is_known() => Value::Undefined,
        _ => Value::unknown((container, key)),
    }
}

/// `value[start:stop]`.
pub fn slice(value: &Value, start: &Value, stop: &Value) -> Option<Value> {
    let items = value.items()?;
    let length = items.len() as i64;
    let bound = |bound: &Value, otherwise: i64| {
        let index = if matches!(bound, Value::None) { otherwise } else { bound.as_int()? };
        Some((if index < 0 { index + length } else { index }).clamp(0, length) as usize)
    };
    let part = items.get(bound(start, 0)?..bound(stop, length)?).unwrap_or_default();
    match value {
        Value::Text(_) => Some(Value::concatenated(part).flattened()),
        _ => Some(Value::list(part.iter().cloned())),
    }
}

fn repeated(text: &str, times: i64) -> Option<Value> {
    let times = usize::try_from(times).unwrap_or(0);
    if text.len().checked_mul(times)? > MAX_SIZE {
        return None;
    }
    Some(Value::text(text.repeat(times)))
}

/// Python's `format % arguments`, for `%s` and `%d`.
pub fn formatted(format: &str, arguments: &[Value]) -> Option<Value> {
    let (mut parts, mut arguments, mut rest) = (Vec::new(), arguments.iter(), format);
    while let Some((before, after)) = rest.split_once('%') {
        parts.push(Value::text(before));
        parts.push(match after.as_bytes().first()? {
            b'%' => Value::text("%"),
            b's' => arguments.next()?.clone(),
            b'd' => Value::Int(arguments.next()?.as_float()? as i64),
            _ => return None,
        });
        rest = &after[1..];
    }
    parts.push(Value::text(rest));
    Some(Value::concatenated(&parts))
}

fn arithmetic(operator: BinOpKind, left: &Value, right: &Value) -> Option<Value> {
    use BinOpKind::*;
    if let (Some(left), Some(right), false) =
        (left.as_int(), right.as_int(), matches!(operator, Div))
    {
        let result = match operator {
            Add => left.checked_add(right),
            Sub => left.checked_sub(right),
            Mul => left.checked_mul(right),
            FloorDiv if right > 0 => left.checked_div_euclid(right),
            Rem if right > 0 => left.checked_rem_euclid(right),
            Pow => left.checked_pow(right.try_into().ok()?),
            _ => None,
        };
        return result.map(Value::Int);
    }
    let (left, right) = (left.as_float()?, right.as_float()?);
    let result = match operator {
        Add => left + right,
        Sub => left - right,
        Mul => left * right,
        Div => left / right,
        FloorDiv => (left / right).floor(),
        _ => return None,
    };
    if result.is_finite() { Some(Value::Float(result)) } else { None }
}
