use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::text::nearest;
use alloy_host_model::catalogue::Choices;
use alloy_host_model::catalogue::facts::{Check, Subject};
use alloy_host_model::{Config, Value};
use alloy_host_syntax::{ExprKind, quote};

use super::facts::{self, quoted, texts};
use super::wording::list;
use crate::{Finding, Report, Rule};

pub const RULE: Rule = Rule {
    code: "unknown-choice",
    why: "Many arguments take one of a few words, and most of them care about its case.",
    bad: r#"logging {
	level = "WARN"
}"#,
    good: r#"logging {
	level = "warn"
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for attribute in config.attributes() {
        let Some(choices) = attribute.ty().innermost().choices() else { continue };
        for (value, text) in texts(attribute.value()).filter(|(_, text)| !choices.allows(text)) {
            let found =
                report.error(value.at, format!("`{}` can't be {}", attribute.name(), quoted(text)));
            advise(config, found, value, choices);
        }
    }
    facts::each(config, Subject::Choice, |case| {
        let (name, choices) = match *case.check {
            Check::OneOf(name, values) => (name, Choices { values, any_case: false }),
            Check::OneOfInAnyCase(name, values) => (name, Choices { values, any_case: true }),
            _ => return,
        };
        let (block, written) = (case.block, case.block.value(name));
        let by_type = block.schema().and_then(|schema| schema.field(name)?.ty()?.choices());
        let is_new_fault = |text: &str| {
            !choices.allows(text) && by_type.is_none_or(|by_type| by_type.allows(text))
        };
        for (value, text) in
            written.into_iter().flat_map(texts).filter(|(_, text)| is_new_fault(text))
        {
            let found =
                case.report(report, value.at, format!("`{name}` can't be {}", quoted(text)));
            advise(config, found, value, &choices);
        }
        if written.is_none() && case.has_conditions() && block.text(name).is_some_and(is_new_fault)
        {
            let message = format!("`{name}` can't be left at its default");
            case.report(report, block.span(), message)
                .help(format!("set it to {}", list(choices.values, "or")));
        }
    });
}

fn advise(config: &Config, found: &mut Finding, value: &Value, choices: &Choices) {
    let text = value.text().unwrap_or_default();
    let values = choices.values.iter().copied().filter(|value| !value.is_empty());
    let all = list(values.clone(), "or");
    let guess = nearest(text, values);
    found.help(guess.map_or(format!("it takes {all}"), |guess| {
        format!("did you mean `{guess}`? It takes {all}")
    }));
    let is_same_word = guess.is_some_and(|guess| guess.eq_ignore_ascii_case(text));
    if config.options.is_newer_than_catalogue() && !is_same_word {
        found.level = Level::Warning;
    }
    match (guess, &value.expr.kind) {
        (Some(word), ExprKind::String(_)) if is_same_word => found.fix(value.at.span, quote(word)),
        (Some(word), ExprKind::String(_)) => found.suggest(value.at.span, quote(word)),
        _ => found,
    };
}
