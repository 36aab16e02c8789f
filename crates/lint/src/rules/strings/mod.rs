//! Each rule knows where its language stands in a config, and hands those strings to the checker.

mod invalid_duration;
mod invalid_ottl;
mod invalid_regex;
mod invalid_relabel;
mod invalid_selector;
mod invalid_size;
mod invalid_template;
mod invalid_yaml;
mod missing_group;

use alloy_host_diagnostic::Level;
use alloy_host_model::catalogue::Type;
use alloy_host_model::strings::Fault;
use alloy_host_model::{Block, Config, Kind, Value};
use alloy_host_syntax::{ExprKind, Location, Span, quote};

use crate::{Report, Rule};

pub const RULES: &[Rule] = &[
    invalid_duration::RULE,
    invalid_size::RULE,
    invalid_regex::RULE,
    invalid_relabel::RULE,
    missing_group::RULE,
    invalid_selector::RULE,
    invalid_template::RULE,
    invalid_ottl::RULE,
    invalid_yaml::RULE,
];

const RELABEL_RULE: &str = "common/relabel.Config";

type Checker<'c> = &'c dyn Fn(&str) -> Result<(), Fault>;

/// Checks the strings of an attribute. `language` opens the message, unless it is empty.
fn check_attribute(block: Block, name: &str, language: &str, check: Checker, report: &mut Report) {
    if let Some(value) = block.value(name) {
        check_value(value, Level::Error, language, check, report);
    }
}

/// Checks the strings of every attribute of a type.
fn check_type(
    config: &Config,
    is_wanted: impl Fn(Type) -> bool,
    check: Checker,
    report: &mut Report,
) {
    for attribute in config.attributes().filter(|attribute| is_wanted(attribute.ty().innermost())) {
        check_value(attribute.value(), Level::Error, "", check, report);
    }
}

fn check_value(value: &Value, level: Level, language: &str, check: Checker, report: &mut Report) {
    let mut within = |inner, level| check_value(inner, level, language, check, report);
    match &value.kind {
        Kind::List(items) => items.iter().for_each(|item| within(item, level)),
        Kind::Object(members) => members.iter().for_each(|member| within(&member.value, level)),
        Kind::Call { function, arguments } if function.name == "array.concat" => {
            arguments.iter().for_each(|list| within(list, level));
        }
        // An invalid fallback makes Alloy fail only when the fallback is used.
        Kind::Call { function, arguments } if function.name == "coalesce" => {
            let fallbacks = arguments.iter().filter(|argument| argument.text() != Some(""));
            fallbacks.for_each(|fallback| within(fallback, Level::Warning));
        }
        Kind::String(text) => {
            if let Err(fault) = check(text) {
                report_fault(value, level, language, fault, report);
            }
        }
        _ => {}
    }
}

fn report_fault(value: &Value, level: Level, language: &str, fault: Fault, report: &mut Report) {
    let Fault { message, help, at, meant } = fault;
    let message = match language {
        "" => message,
        _ => format!("invalid {language}: {message}"),
    };
    let finding = report.add(level, place(value, at), message).help(help);
    if let (Some(meant), ExprKind::String(_)) = (meant, &value.expr.kind) {
        finding.fix(value.expr.span, quote(&meant));
    }
}

/// Where some bytes of a string's value are written.
fn place(value: &Value, bytes: std::ops::Range<usize>) -> Location {
    let is_whole = value.text().is_some_and(|text| bytes == (0..text.len()));
    let (ExprKind::String(literal), false) = (&value.expr.kind, is_whole) else { return value.at };
    let offset = |byte| value.expr.span.start as usize + literal.source_offset(byte);
    let start = offset(bytes.start);
    value.at.with(Span::new(start, offset(bytes.end).max(start + usize::from(bytes.is_empty()))))
}
