//! Applies the catalogue's facts to blocks, for the rules about values.

use crate::catalogue::facts::{Check, Condition, Fact, Subject};
use crate::catalogue::{Literal, Type};
use crate::{Block, Config, Finding, Kind, Location, Report, Value};
use alloy_host_diagnostic::Level;

/// A fact whose conditions hold in a block.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub block: Block<'a>,
    pub check: &'static Check,
    fact: &'static Fact,
}

pub fn each<'a>(config: &'a Config, subject: Subject, mut apply: impl FnMut(Case<'a>)) {
    for (block, fact) in config.facts(subject) {
        if fact.conditions.iter().all(|condition| holds(block, *condition) == Some(true)) {
            apply(Case { block, check: fact.check, fact });
        }
    }
}

impl Case<'_> {
    pub fn is_doubt(self) -> bool {
        self.fact.is_doubt
    }

    pub fn has_conditions(self) -> bool {
        !self.fact.conditions.is_empty()
    }

    /// Reports a failure, and adds to its message why the check applies here.
    pub fn report(self, report: &mut Report, at: Location, mut message: String) -> &mut Finding {
        // What a field is like in itself needs no reason.
        let names = self.check.names();
        let is_reason = |condition: &&Condition| !matches!(condition, Condition::Set(name) if names.contains(name));
        if let Some(reason) = self.fact.conditions.iter().rfind(is_reason) {
            message = format!("{message} when {}", describe(self.block, *reason));
        }
        report.add(if self.is_doubt() { Level::Warning } else { Level::Error }, at, message)
    }
}

pub fn describe(block: Block, condition: Condition) -> String {
    match (condition, block.text(condition.name())) {
        (Condition::Set(name), _) => format!("`{name}` is set"),
        (Condition::Unset(name), _) => format!("`{name}` is not set"),
        (Condition::Is(name, _) | Condition::IsNot(name, _), Some(text)) => {
            format!("`{name}` is {}", quoted(text))
        }
        (Condition::Is(name, values) | Condition::IsNot(name, values), None) => {
            format!("`{name}` holds {}", quoted(values[0]))
        }
    }
}

/// A text of the user's, made fit for a message.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// `None` if that is known only at run time.
pub fn holds(block: Block, condition: Condition) -> Option<bool> {
    let is = |name, values: &[&str]| match block.text(name) {
        Some(text) => Some(values.contains(&text)),
        None => Some(
            block
                .value(name)?
                .list()?
                .iter()
                .filter_map(Value::text)
                .any(|text| values.contains(&text)),
        ),
    };
    match condition {
        Condition::Set(name) => is_set(block, name),
        Condition::Unset(name) => is_set(block, name).map(|set| !set),
        Condition::Is(name, values) => is(name, values),
        Condition::IsNot(name, values) => is(name, values).map(|is| !is),
    }
}

/// Whether Go sees something other than zero in a field.
pub fn is_set(block: Block, name: &str) -> Option<bool> {
    let field = block.schema()?.field(name)?;
    let Some(&ty) = field.ty() else {
        // If it is written as an argument, another rule says so.
        return block.attribute(name).is_none().then(|| block.block(name).is_some());
    };
    // For a pointer or an `any`, whatever is written counts.
    let is_nullable = !field.required
        && field.default() == Literal::Unset
        && matches!(
            ty,
            Type::String | Type::OptionalSecret | Type::Any | Type::Number | Type::Bool
        );
    match (block.value(name).map(|value| &value.kind), field.default()) {
        (Some(Kind::Null), _) => Some(false),
        (
            Some(
                Kind::String(_) | Kind::Number(_) | Kind::Bool(_) | Kind::List(_) | Kind::Object(_),
            ),
            _,
        ) if is_nullable => Some(true),
        (Some(Kind::List(items)), _) => Some(!items.is_empty()),
        (Some(Kind::Object(members)), _) => Some(!members.is_empty()),
        (Some(Kind::Sum(parts)), _)
            if parts.iter().any(|part| part.text().is_some_and(|text| !text.is_empty())) =>
        {
            Some(true)
        }
        (None, _) if field.required || block.block(name).is_some() => None,
        (None, Literal::Unset) => Some(false),
        (None, Literal::Texts(_)) => Some(true),
        _ => match ty {
            Type::Bool => block.bool(name),
            Type::Number | Type::Duration | Type::Size => {
                quantity(block, name).map(|number| number != 0.0)
            }
            _ => block.text(name).map(|text| !text.is_empty()),
        },
    }
}

/// A number, nanoseconds or bytes, by the field's type.
pub fn quantity(block: Block, name: &str) -> Option<f64> {
    match block.schema()?.field(name)?.ty()? {
        Type::Duration => block.duration(name).map(|nanoseconds| nanoseconds as f64),
        Type::Size => block.size(name).map(|bytes| bytes as f64),
        _ => block.number(name),
    }
}

/// The name of a field where it is written, as an attribute or as a block.
pub fn written_at(block: Block, name: &str) -> Option<Location> {
    block
        .attribute(name)
        .map(|attribute| attribute.name_span())
        .or_else(|| Some(block.block(name)?.name_span()))
}

/// A value if it is a text, or else the texts in it.
pub fn texts<'v, 'a>(value: &'v Value<'a>) -> impl Iterator<Item = (&'v Value<'a>, &'v str)> {
    std::iter::once(value).chain(value.items()).filter_map(|value| Some((value, value.text()?)))
}
