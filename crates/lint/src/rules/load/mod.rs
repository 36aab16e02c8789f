//! Configs that Alloy refuses.

mod block_label;
mod block_or_argument;
mod conflicting_arguments;
mod cycle;
mod deprecated;
mod duplicate_component;
mod facts;
mod incomplete_block;
mod invalid_call;
mod invalid_operation;
mod jmespath;
mod malformed_value;
mod misplaced;
mod missing_argument;
mod operators;
mod out_of_range;
mod repeated_argument;
mod scrape_timeout;
mod secret_as_string;
mod shadowed_name;
pub mod stability;
mod unknown_argument;
mod unknown_block;
mod unknown_choice;
mod unknown_component;
mod unknown_export;
mod unknown_reference;
mod unreadable_import;
mod wording;
mod wrong_receiver;
mod wrong_type;

use alloy_host_model::Config;
use alloy_host_model::analysis::FaultKind;

use crate::{Report, Rule};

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
    conflicting_arguments::RULE,
    deprecated::RULE,
    incomplete_block::RULE,
    malformed_value::RULE,
    out_of_range::RULE,
    scrape_timeout::RULE,
    shadowed_name::RULE,
    unknown_choice::RULE,
    unreadable_import::RULE,
];

/// Reports what went wrong while expressions were evaluated.
fn report_faults(config: &Config, report: &mut Report, kind: FaultKind) {
    for fault in config.faults().iter().filter(|fault| fault.kind == kind) {
        report.error(fault.at, &fault.message).help(&fault.help);
    }
}
