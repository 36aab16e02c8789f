//! Jinja's tests, as in `x is defined`.

use minijinja::machinery::ast::BinOpKind;

use super::{Arguments, patterns};
use crate::assume::Question;
use crate::operators;
use crate::value::{Unknown, Value};

pub fn is_defined(value: &Value) -> Value {
    match value {
        Value::Unknown(unknown) if unknown.truth.is_some() => {
            Value::Unknown(Unknown::answer_to(Question::IsDefined(unknown.id)))
        }
        _ => Value::Bool(!matches!(value, Value::Undefined)),
    }
}

pub fn test(name: &str, input: &Value, arguments: &Arguments) -> Option<Value> {
    let compare = |operator| {
        Some(operators::binary(operator, input.clone(), arguments.get(0, "other")?.clone()))
    };
    match name {
        "defined" => Some(is_defined(input)),
        "undefined" => Some(operators::not(&is_defined(input))),
        "truthy" => Some(operators::not(&operators::not(input))),
        "falsy" => Some(operators::not(input)),
        "none" => Some(operators::equal(input, &Value::None)),
        "eq" | "equalto" | "==" => compare(BinOpKind::Eq),
        "ne" | "!=" => compare(BinOpKind::Ne),
        "lt" | "lessthan" | "<" => compare(BinOpKind::Lt),
        "le" | "<=" => compare(BinOpKind::Lte),
        "gt" | "greaterthan" | ">" => compare(BinOpKind::Gt),
        "ge" | ">=" => compare(BinOpKind::Gte),
        "in" => compare(BinOpKind::In),
        _ if matches!(input, Value::Unknown(_)) => None,
        _ => of_known(name, input, arguments).map(Value::Bool),
    }
}

fn of_known(name: &str, input: &Value, arguments: &Arguments) -> Option<bool> {
    use Value::{Bool, Float, Int, List, Map, Output, Text};
    Some(match name {
        "string" => matches!(input, Text(_) | Output(_)),
        "mapping" => matches!(input, Map(_)),
        "iterable" | "sequence" => matches!(input, Text(_) | Output(_) | List(_) | Map(_)),
        "boolean" => matches!(input, Bool(_)),
        "integer" => matches!(input, Int(_)),
        "float" => matches!(input, Float(_)),
        "number" => matches!(input, Bool(_) | Int(_) | Float(_)),
        "true" => matches!(input, Bool(true)),
        "false" => matches!(input, Bool(false)),
        "even" => input.as_int()? % 2 == 0,
        "odd" => input.as_int()? % 2 != 0,
        "sameas" => match (input, arguments.get(0, "other")?) {
            (Bool(flag), Bool(other)) => flag == other,
            (_, Bool(_)) => false,
            _ => return None,
        },
        "contains" => operators::contains(input, arguments.get(0, "value")?)?,
        "match" | "search" | "regex" => {
            let text = input.as_str()?;
            let found = patterns::compile(text, arguments)?.find(text);
            found.is_some_and(|found| name != "match" || found.start() == 0)
        }
        _ => return None,
    })
}
