//! Whether Alloy can decode a value into a type.

use super::{Kind, Value};
use crate::catalogue::Type;

pub const SECRET_HELP: &str =
    "if it may show in Alloy's UI and logs, wrap it in `convert.nonsensitive(...)`";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    Type,
    /// A secret where a plain string is needed.
    Secret,
    /// A receiver of another kind of data.
    Receiver,
    /// A key that an object of fixed shape does not have.
    Key,
    /// No fault yet: the value is an export of unknown type, such as a module's argument.
    Deferred,
}

/// Calls `found` with each part of the value that does not fit, and the type that it should have.
pub fn check<'v, 'a>(
    value: &'v Value<'a>,
    expected: Type,
    found: &mut impl FnMut(&'v Value<'a>, Type, Misfit),
) {
    match (&value.kind, expected) {
        (Kind::Null, _) | (_, Type::Any | Type::Unknown) => {}
        (Kind::String(_), Type::String) => {}
        (Kind::String(_), Type::Number) if value.number().is_some() => {}
        (Kind::String(_), Type::Number) => found(value, expected, Misfit::Type),
        // It becomes a string, which then lacks a unit.
        (Kind::Number(number), Type::Duration | Type::Size) if *number != 0.0 => {
            found(value, expected, Misfit::Type)
        }
        (Kind::List(items), Type::List(item)) => {
            items.iter().for_each(|value| check(value, *item, found))
        }
        (Kind::Call { function, arguments }, Type::List(_)) if function.name == "array.concat" => {
            arguments.iter().for_each(|list| check(list, expected, found));
        }
        (Kind::Object(members), Type::Map(item)) => {
            members.iter().for_each(|member| check(&member.value, *item, found))
        }
        (Kind::Object(members), Type::Object(schema)) => {
            for member in members {
                match schema.field(member.key.text) {
                    Some(field) => {
                        check(&member.value, field.ty().copied().unwrap_or(Type::Any), found)
                    }
                    None => found(&member.value, expected, Misfit::Key),
                }
            }
        }
        // A target prints any other value as a label.
        (Kind::Object(members), Type::Target) => {
            for member in members {
                if matches!(member.value.kind, Kind::Null) {
                    found(&member.value, Type::String, Misfit::Type);
                } else if member.value.ty() == Type::Secret {
                    found(&member.value, Type::String, Misfit::Secret);
                }
            }
        }
        (Kind::Export { ty: Type::Any, .. }, _) => found(value, expected, Misfit::Deferred),
        _ => {
            if let Some(misfit) = misfit(value.ty(), expected) {
                found(value, expected, misfit);
            }
        }
    }
}

fn misfit(actual: Type, expected: Type) -> Option<Misfit> {
    use Type::*;
    let is_plain = |ty: Type| ty.is_text() || ty == Number;
    match (actual, expected) {
        (Any | Unknown, _) | (_, Any | Unknown) => None,
        (List(actual), List(expected)) | (Map(actual), Map(expected)) => misfit(*actual, *expected),
        (Secret | OptionalSecret, Secret | OptionalSecret) => None,
        (_, Secret | OptionalSecret) if actual.is_text() => None,
        (Secret, _) if is_plain(expected) => Some(Misfit::Secret),
        (OptionalSecret, _) if is_plain(expected) => None,
        (Map(_) | Object(_) | Target, Map(_) | Object(_) | Target) => None,
        _ if actual == expected || is_plain(actual) && is_plain(expected) => None,
        (Receiver(_), Receiver(_)) => Some(Misfit::Receiver),
        _ => Some(Misfit::Type),
    }
}
