use alloy_host_model::catalogue::facts::{Bound, Check, Order, Subject};
use alloy_host_model::strings::{duration, size};
use alloy_host_model::{Block, Config};

use super::facts::{self, quantity};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "out-of-range",
    why: "A component checks its numbers, durations and sizes against limits and against each \
          other, defaults included. `alloy validate` does not run those checks.",
    bad: r#"otelcol.processor.batch "default" {
	send_batch_size = 8192

	output { }
}"#,
    good: r#"otelcol.processor.batch "default" {
	send_batch_size     = 8192
	send_batch_max_size = 8192

	output { }
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    facts::each(config, Subject::Range, |case| {
        if let &Check::NotZero(name) = case.check
            && quantity(case.block, name) == Some(0.0)
        {
            case.report(report, case.block.span_of(name), format!("`{name}` can't be zero"))
                .help("make it larger, or leave it out");
        }
        let (block, &Check::Compare(name, order, bound)) = (case.block, case.check) else { return };
        let limit = match bound {
            Bound::Constant(text) => constant(text),
            Bound::Field(other) => quantity(block, other),
        };
        let (Some(actual), Some(limit)) = (quantity(block, name), limit) else { return };
        let words = match order {
            Order::Above if actual <= limit => "above",
            Order::AtLeast if actual < limit => "at least",
            Order::Below if actual >= limit => "below",
            Order::AtMost if actual > limit => "at most",
            _ => return,
        };
        let demand = format!("`{name}` is {}, and must be {words}", shown(block, name));
        match bound {
            Bound::Constant(limit) => case
                .report(report, block.span_of(name), format!("{demand} {limit}"))
                .help(format!("make `{name}` {words} {limit}")),
            Bound::Field(other) => {
                let at = block.span_of(if block.value(name).is_some() { name } else { other });
                let message = format!("{demand} `{other}`, which is {}", shown(block, other));
                case.report(report, at, message).help(format!("change `{name}` or `{other}`"))
            }
        };
    });
}

fn constant(text: &str) -> Option<f64> {
    let with_unit = || duration::parse(text).or_else(|_| size::parse(text)).ok();
    text.parse().ok().or_else(|| with_unit().map(|number| number as f64))
}

/// A quantity as a config writes it.
pub fn quantity_text(block: Block, name: &str) -> String {
    let written =
        block.text(name).filter(|text| !text.is_empty() && text.len() < 40).map(str::to_owned);
    written.unwrap_or_else(|| quantity(block, name).unwrap_or_default().to_string())
}

/// A quantity as a config writes it, with "by default" if it is not written.
pub fn shown(block: Block, name: &str) -> String {
    let (block, name) = facts::inward(block, name).unwrap_or((block, name));
    let text = quantity_text(block, name);
    if block.value(name).is_some() { text } else { format!("{text} by default") }
}
