//! Applies the catalogue's facts to blocks, for the rules about values.

use alloy_host_diagnostic::Level;
use alloy_host_model::catalogue::facts::{Check, Condition, Fact, Subject};
use alloy_host_model::catalogue::{Literal, Type};
use alloy_host_model::{Block, Config, Kind, Value};
use alloy_host_syntax::Location;

use crate::{Finding, Report};

/// A fact whose conditions hold in a block.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub block: Block<'a>,
    pub check: &'static Check,
    fact: &'static Fact,
    outer_reason: Option<(Block<'a>, Condition)>,
}

pub fn each<'a>(config: &'a Config, subject: Subject, mut apply: impl FnMut(Case<'a>)) {
    for (block, fact) in config.facts(subject) {
        descend(Case { block, check: fact.check, fact, outer_reason: None }, 0, &mut apply);
    }
}

fn descend<'a>(case: Case<'a>, depth: usize, apply: &mut impl FnMut(Case<'a>)) {
    let all_hold = |all: &[Condition]| all.iter().all(|it| holds(case.block, *it) == Some(true));
    match case.fact.way.get(depth) {
        Some((conditions, name)) if all_hold(conditions) => {
            let reason = conditions.iter().rfind(|it| !matches!(it, Condition::Wired));
            let outer_reason = reason.map(|it| (case.block, *it)).or(case.outer_reason);
            for block in case.block.blocks(name) {
                descend(Case { block, outer_reason, ..case }, depth + 1, apply);
            }
        }
        None if all_hold(&case.fact.conditions) => apply(case),
        _ => {}
    }
}

impl Case<'_> {
    pub fn is_doubt(self) -> bool {
        // These read their TLS settings only as they connect.
        const LATE: [&str; 2] = ["otelcol.exporter.loadbalancing", "otelcol.receiver.vcenter"];
        self.fact.is_doubt
            || self.block.name() == "tls" && LATE.contains(&self.block.component().builtin())
    }

    pub fn has_conditions(self) -> bool {
        !self.fact.conditions.is_empty()
    }

    /// Reports a failure, and adds to its message why the check applies here.
    pub fn report(self, report: &mut Report, at: Location, mut message: String) -> &mut Finding {
        // A condition on the checked field itself would only repeat the message.
        let names = self.check.names();
        let is_reason = |condition: &&Condition| match condition {
            Condition::Set(name) | Condition::Positive(name) => !names.contains(name),
            other => !matches!(other, Condition::Wired),
        };
        let reason = self.fact.conditions.iter().rfind(is_reason).map(|it| (self.block, *it));
        if let Some((block, reason)) = reason.or(self.outer_reason) {
            message = format!("{message} when {}", describe(block, reason));
        }
        report.add(if self.is_doubt() { Level::Warning } else { Level::Error }, at, message)
    }
}

pub fn describe(block: Block, condition: Condition) -> String {
    let text = inward(block, condition.name()).and_then(|(block, name)| block.text(name));
    match (condition, text) {
        (Condition::Set(name) | Condition::Positive(name), _) => format!("`{name}` is set"),
        (Condition::Wired, _) => "`output` is set".to_owned(),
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

/// The block and the field that a name such as `output > metrics` leads to, if that block is there.
pub fn inward<'a, 'n>(block: Block<'a>, name: &'n str) -> Option<(Block<'a>, &'n str)> {
    match name.split_once('>') {
        Some((outer, rest)) => inward(block.block(outer.trim_end())?, rest.trim_start()),
        None => Some((block, name)),
    }
}

/// `None` if that is known only at run time.
pub fn holds(block: Block, condition: Condition) -> Option<bool> {
    let is = |name, values: &[&str]| {
        let Some((block, name)) = inward(block, name) else { return Some(false) };
        match (block.text(name), block.value(name)) {
            (Some(text), _) => Some(values.contains(&text)),
            (None, Some(list)) => {
                let mut texts = list.list()?.iter().map(Value::text);
                let is_found = texts.clone().flatten().any(|text| values.contains(&text));
                (is_found || texts.all(|text| text.is_some())).then_some(is_found)
            }
            (None, None) if block.schema()?.field(name)?.required => None,
            (None, None) => Some(block.texts(name)?.iter().any(|text| values.contains(text))),
        }
    };
    match condition {
        Condition::Set(name) => is_set(block, name),
        Condition::Unset(name) => is_set(block, name).map(|set| !set),
        Condition::Positive(name) => quantity(block, name).map(|number| number > 0.0),
        Condition::Is(name, values) => is(name, values),
        Condition::IsNot(name, values) => is(name, values).map(|is| !is),
        Condition::Wired => Some(block.block("output").is_some_and(|output| {
            output.attributes().any(|signal| !signal.value().items().is_empty())
        })),
    }
}

/// Whether Go sees something other than zero in a field.
pub fn is_set(block: Block, name: &str) -> Option<bool> {
    let Some((block, name)) = inward(block, name) else { return Some(false) };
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
    match (block.value(name).map(|value| &value.kind), block.default(name)) {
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
    let (block, name) = inward(block, name)?;
    match block.schema()?.field(name)?.ty()? {
        Type::Duration => block.duration(name).map(|nanoseconds| nanoseconds as f64),
        Type::Size => block.size(name).map(|bytes| bytes as f64),
        _ => block.number(name),
    }
}

/// The name of a field where it is written, as an attribute or as a block.
pub fn written_at(block: Block, name: &str) -> Option<Location> {
    let (block, name) = inward(block, name)?;
    block
        .attribute(name)
        .map(|attribute| attribute.name_span())
        .or_else(|| Some(block.block(name)?.name_span()))
}

/// A value if it is a text, or else the texts in it.
pub fn texts<'v, 'a>(value: &'v Value<'a>) -> impl Iterator<Item = (&'v Value<'a>, &'v str)> {
    std::iter::once(value).chain(value.items()).filter_map(|value| Some((value, value.text()?)))
}
