//! The common filters, tests, methods and functions of Jinja and Ansible.
//!
//! Each gives Ansible's result, or `None` where it can't be sure of that. None has a side effect.

mod collections;
mod methods;
mod patterns;
mod predicates;
mod text;

use std::cell::Cell;
use std::rc::Rc;

pub use collections::map_of;
pub use methods::{changed, changes_its_input, function, method};
pub use predicates::{is_defined, test};

use crate::value::{MAX_SIZE, Value};

#[derive(Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Rc<str>, Value)>,
    /// One bit for each of the first 64 arguments, set once it has been read.
    read: Cell<u64>,
}

impl Arguments {
    pub fn positional(positional: Vec<Value>) -> Self {
        Self { positional, ..Self::default() }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    pub fn flattened(self) -> Self {
        let positional = self.positional.into_iter().map(Value::flattened).collect();
        let named = self.named.into_iter().map(|(name, value)| (name, value.flattened())).collect();
        Self { positional, named, read: Cell::new(0) }
    }

    /// The argument at a position, or else the one with a name.
    pub fn get(&self, position: usize, name: &str) -> Option<&Value> {
        match self.positional.get(position) {
            Some(value) => Some(self.mark(position, value)),
            None => self.by_name(name),
        }
    }

    fn by_name(&self, name: &str) -> Option<&Value> {
        let index = self.named.iter().position(|(given, _)| **given == *name)?;
        Some(self.mark(self.positional.len() + index, &self.named[index].1))
    }

    fn mark<'v>(&self, index: usize, value: &'v Value) -> &'v Value {
        self.read.set(self.read.get() | 1_u64.checked_shl(index as u32).unwrap_or(0));
        value
    }

    /// The positional arguments from one on.
    fn rest(&self, from: usize) -> &[Value] {
        let rest = self.positional.get(from..).unwrap_or_default();
        rest.iter().zip(from..).for_each(|(value, index)| _ = self.mark(index, value));
        rest
    }

    /// The named arguments, as the pairs of a map.
    fn named_pairs(&self) -> Vec<(Value, Value)> {
        let named = self.named.iter().zip(self.positional.len()..);
        named
            .map(|((name, value), index)| {
                (Value::Text(name.clone()), self.mark(index, value).clone())
            })
            .collect()
    }

    /// An argument that nothing read would have changed the result in Ansible.
    pub fn were_all_read(&self) -> bool {
        self.read.get().count_ones() as usize == self.positional.len() + self.named.len()
    }

    pub fn flag(&self, position: usize, name: &str, default: bool) -> Option<bool> {
        self.get(position, name).map_or(Some(default), |value| value.truth().ok())
    }

    fn text<'a>(&'a self, position: usize, name: &str, default: &'a str) -> Option<&'a str> {
        self.get(position, name).map_or(Some(default), Value::as_str)
    }

    fn int(&self, position: usize, name: &str, default: i64) -> Option<i64> {
        self.get(position, name).map_or(Some(default), Value::as_int)
    }
}

pub fn short_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").unwrap_or(name)
}

/// The work that a call may take at most, in bytes handled.
pub fn cost(name: &str, input: &Value, arguments: &Arguments) -> usize {
    let uses_regex = |name: &str| {
        let name = short_name(name);
        name.starts_with("regex") || matches!(name, "match" | "search")
    };
    let has_regex =
        uses_regex(name) || arguments.values().filter_map(Value::as_str).any(uses_regex);
    let given = arguments.values().map(Value::size).fold(0, usize::saturating_add);
    let of_one = |input: &Value| {
        let search = if has_regex { patterns::cost(input, arguments) } else { 0 };
        input.size().saturating_add(given).saturating_add(search)
    };
    match (name, input) {
        // These look only at the surface of a value, however large it is.
        ("default" | "d" | "defined" | "undefined" | "mapping" | "get", Value::Map(map)) => {
            map.items.len() + given
        }
        ("length" | "default" | "d" | "defined" | "undefined", Value::List(_)) => given,
        _ if applies_to_each(name) => match input.items() {
            Some(items) if items.len().saturating_mul(given) <= MAX_SIZE => {
                items.iter().map(of_one).fold(input.size(), usize::saturating_add)
            }
            Some(_) => usize::MAX,
            None => of_one(input),
        },
        _ => of_one(input),
    }
}

/// Whether a filter applies another filter, or a test, to each item.
fn applies_to_each(name: &str) -> bool {
    matches!(name, "map" | "select" | "reject" | "selectattr" | "rejectattr")
}

pub fn filter(name: &str, input: &Value, arguments: &Arguments) -> Option<Value> {
    match (name, input) {
        ("default" | "d", _) => default(input, arguments),
        ("mandatory" | "safe", _) => {
            arguments.get(0, "msg");
            Some(input.clone())
        }
        ("ternary", _) => {
            let (yes, no) = (arguments.get(0, "true_val")?, arguments.get(1, "false_val")?);
            Some(if input.truth().ok()? { yes } else { no }.clone())
        }
        ("comment", _) => text::comment(input, arguments),
        // Templates test these results to ask whether a variable is set.
        (
            "bool" | "length" | "count" | "string" | "int" | "list" | "trim" | "dictsort" | "sort"
            | "dict2items" | "items",
            Value::Unknown(unknown),
        ) => Some(Value::Unknown(unknown.with_same_truth(name))),
        (_, Value::Unknown(_)) => None,
        ("bool", _) => {
            let text = input.to_text()?.to_lowercase();
            Some(Value::Bool(matches!(&*text, "true" | "yes" | "on" | "1" | "1.0")))
        }
        ("int" | "float" | "abs" | "round", _) => number(name, input, arguments),
        _ => text::filter(name, input, arguments)
            .or_else(|| patterns::filter(name, input, arguments))
            .or_else(|| collections::filter(name, input, arguments)),
    }
}

fn default(input: &Value, arguments: &Arguments) -> Option<Value> {
    let fallback = arguments.get(0, "default_value").cloned().unwrap_or_else(|| Value::text(""));
    let replaces_empty = arguments.flag(1, "boolean", false)?;
    let is_missing =
        matches!(input, Value::Undefined) || replaces_empty && input.truth() == Ok(false);
    Some(if is_missing { fallback } else { input.clone() })
}

fn number(name: &str, input: &Value, arguments: &Arguments) -> Option<Value> {
    if !input.is_known() || matches!(input, Value::Undefined) {
        return None;
    }
    let parsed = input.as_float().or_else(|| input.as_str()?.trim().parse().ok());
    match (name, input) {
        ("int", Value::Int(_)) => Some(input.clone()),
        ("int", _) => {
            let default = arguments.int(0, "default", 0)?;
            Some(Value::Int(parsed.map_or(default, |number| number as i64)))
        }
        ("float", _) => Some(Value::Float(parsed.unwrap_or(0.0))),
        ("abs", Value::Int(number)) => number.checked_abs().map(Value::Int),
        ("abs", Value::Float(number)) => Some(Value::Float(number.abs())),
        ("round", Value::Float(number)) => Some(Value::Float(number.round_ties_even())),
        _ => None,
    }
}
