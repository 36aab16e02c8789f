use alloy_host_model::analysis::fit::Misfit;
use alloy_host_model::analysis::{Mismatch, fit};
use alloy_host_model::catalogue::Type;
use alloy_host_model::{Config, Kind, Value, history};
use alloy_host_syntax::{ExprKind, Span};

use super::wording::{list, subject};
use crate::{Finding, Report, Rule};

pub const RULE: Rule = Rule {
    code: "wrong-type",
    why: "Alloy converts between numbers and strings, and from a string to a secret, and nothing \
          else: it wraps no value in a list, flattens none, and reads no bool from a string. \
          `alloy validate` checks this for literals only.",
    bad: r#"prometheus.exporter.self "alloy" { }

prometheus.scrape "alloy" {
	targets    = [prometheus.exporter.self.alloy.targets]
	forward_to = []
}"#,
    good: r#"prometheus.exporter.self "alloy" { }

prometheus.scrape "alloy" {
	targets    = prometheus.exporter.self.alloy.targets
	forward_to = []
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for mismatch in config.mismatches() {
        let Mismatch { attribute, value, expected, .. } = mismatch;
        match (mismatch.misfit, expected) {
            _ if history::is_retyped(attribute) => {}
            (Misfit::Type, _) => {
                let here = if std::ptr::eq(value, attribute.value()) { "" } else { " here" };
                let actual = if matches!(value.kind, Kind::Null) {
                    "null".to_owned()
                } else {
                    value.ty().to_string()
                };
                let message = format!(
                    "{} takes {expected}{here}, not {actual}",
                    subject(config, report, &mismatch)
                );
                advise(report.error(value.at, message), &mismatch);
            }
            (Misfit::Key, Type::Object(schema)) => {
                report
                    .error(value.at, format!("`{}` has no place for this key", attribute.name()))
                    .help(format!(
                        "it takes {}",
                        list(schema.fields.iter().map(|field| field.name), "and")
                    ));
            }
            _ => {}
        }
    }
}

fn fits(value: &Value, ty: Type) -> bool {
    let mut fits = true;
    fit::check(value, ty, &mut |_, _, misfit| fits &= misfit == Misfit::Deferred);
    fits
}

fn advise(found: &mut Finding, &Mismatch { attribute, value, expected, .. }: &Mismatch) {
    let (span, whole) = (value.at.span, attribute.value());
    let is_literal = matches!(value.expr.kind, ExprKind::String(_));
    let help = match (expected, value.ty()) {
        (Type::List(item), _) if fits(value, *item) => {
            // A string may well hold several items, and an object may be meant as its members.
            let is_one_item = if value.ty().is_text() {
                value.text().is_some_and(|text| !text.contains([',', ' ']))
            } else {
                *item != Type::Any
            };
            if is_one_item {
                found.fix(Span::empty(span.start), "[").fix(Span::empty(span.end), "]");
            }
            "put it in brackets, to make a list of one"
        }
        (_, Type::List(_))
            if whole.items().len() == 1
                && fits(value, attribute.ty())
                && attribute.field().is_some() =>
        {
            let outer = whole.at.span;
            let (before, after) = (
                Span { start: outer.start, end: span.start },
                Span { start: span.end, end: outer.end },
            );
            let is_plain = |gap: Span| {
                !attribute.block().config.text(value.at.with(gap)).contains(['/', '(', ')'])
            };
            if matches!(whole.expr.kind, ExprKind::Array(_)) && is_plain(before) && is_plain(after)
            {
                found.fix(before, "").fix(after, "");
            }
            "it is a list already: remove the brackets around it"
        }
        (item, Type::List(inner)) if item == *inner || item == Type::Target => {
            "join lists with `array.concat(a, b)`, in place of the brackets"
        }
        (Type::Bool, _) if is_literal && matches!(value.text(), Some("true" | "false")) => {
            found.fix(span, value.text().unwrap_or_default());
            "remove the quotes"
        }
        (Type::Bool, actual) if actual.is_text() => {
            "write `true` or `false`, or compare the string: `... == \"true\"`"
        }
        (Type::Duration, Type::Number) => "write a string with a unit, such as \"30s\"",
        (Type::Size, Type::Number) => "write a string with a unit, such as \"64MiB\"",
        (Type::Number, Type::String) => "write a number, without a unit",
        (Type::Secret | Type::OptionalSecret, Type::Number) | (Type::String, Type::Bool) => {
            "put it in double quotes"
        }
        (_, Type::String)
            if matches!(expected.innermost(), Type::Receiver(_) | Type::Capsule(_)) =>
        {
            "refer to a component's export, without quotes"
        }
        (_, Type::String) if expected.innermost() == Type::Target => {
            "a target is an object, such as `{\"__address__\" = \"host:9100\"}`"
        }
        (Type::Capsule("relabel.Rules"), _) => {
            "pass the `rules` export of a `discovery.relabel` or a `loki.relabel`"
        }
        _ => {
            found.help(format!("give a value of type {expected}"));
            return;
        }
    };
    found.help(help);
}
