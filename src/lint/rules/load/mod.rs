//! Configs that Alloy refuses.

mod block_label;
mod block_or_argument;
mod cycle;
mod deprecated;
mod duplicate_component;
mod invalid_call;
mod invalid_operation;
mod misplaced;
mod missing_argument;
mod repeated_argument;
mod secret_as_string;
mod shadowed_name;
mod stability;
mod unknown_argument;
mod unknown_block;
mod unknown_component;
mod unknown_export;
mod unknown_reference;
mod unreadable_import;
mod wording;
mod wrong_receiver;
mod wrong_type;

use crate::lint::analysis::FaultKind;
use crate::lint::{Config, Report, Rule};

pub const RULES: &[Rule] = &[
    unknown_component::RULE,
    unknown_argument::RULE,
    unknown_block::RULE,
    block_or_argument::RULE,
    misplaced::RULE,
    block_label::RULE,
    missing_argument::RULE,
    duplicate_component::RULE,
    repeated_argument::RULE,
    stability::RULE,
    unknown_reference::RULE,
    unknown_export::RULE,
    cycle::RULE,
    wrong_type::RULE,
    secret_as_string::RULE,
    wrong_receiver::RULE,
    invalid_call::RULE,
    invalid_operation::RULE,
    deprecated::RULE,
    shadowed_name::RULE,
    unreadable_import::RULE,
];

/// Reports what went wrong while expressions were evaluated.
fn report_faults(config: &Config, report: &mut Report, kind: FaultKind) {
    for fault in config.faults().iter().filter(|fault| fault.kind == kind) {
        report.error(fault.at, &fault.message).help(&fault.help);
    }
}
