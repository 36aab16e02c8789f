//! Configs that load, and then lose data in silence.

mod address_is_url;
mod dead_end;
mod delta_to_prometheus;
mod dropped_signal;
mod drops_everything;
mod env_key_missing;
mod feedback_loop;
mod imported_component;
mod listen_port;
mod loopback_instance;
mod match_never_matches;
mod missing_target_label;
mod never_fed;
mod overridden_label;
mod port_conflict;
mod push_url;
mod relabel_never_matches;
mod required_label;
mod sent_twice;
mod stage_reads_unset;
mod stage_without_group;
mod unbounded_label;
mod unexpanded_glob;
mod unexpanded_variable;
mod unlabelled_logs;
mod unused_module;

pub use required_label::RULE as REQUIRED_LABEL;

use crate::rules::Rule;

pub const RULES: &[Rule] = &[
    address_is_url::RULE,
    dead_end::RULE,
    delta_to_prometheus::RULE,
    dropped_signal::RULE,
    drops_everything::RULE,
    env_key_missing::RULE,
    feedback_loop::RULE,
    imported_component::RULE,
    listen_port::RULE,
    loopback_instance::RULE,
    match_never_matches::RULE,
    missing_target_label::RULE,
    never_fed::RULE,
    overridden_label::RULE,
    port_conflict::RULE,
    push_url::RULE,
    relabel_never_matches::RULE,
    required_label::RULE,
    sent_twice::RULE,
    stage_reads_unset::RULE,
    stage_without_group::RULE,
    unbounded_label::RULE,
    unexpanded_glob::RULE,
    unexpanded_variable::RULE,
    unlabelled_logs::RULE,
    unused_module::RULE,
];
