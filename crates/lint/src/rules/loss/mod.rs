//! Configs that load, and then lose data in silence.

mod address_is_url;
mod backend;
mod collects_nothing;
mod dead_end;
mod delta_to_prometheus;
mod dropped_signal;
mod drops_everything;
mod env_key_missing;
mod expiring_counter;
mod feedback_loop;
mod forgotten_position;
mod garbled_replacement;
mod ignored_hint;
mod imported_component;
pub mod listen_port;
mod loopback_instance;
mod match_never_matches;
mod missing_target_label;
mod miswritten_regex;
mod never_fed;
mod nothing_to_unwrap;
mod overridden_label;
mod port_conflict;
mod probe_timeout;
mod push_url;
mod relabel_never_matches;
mod required_label;
mod rotated_files;
mod sent_twice;
mod stage_order;
mod stage_reads_unset;
mod stage_without_group;
mod timestamp_layout;
mod unbatched_logs;
mod unbounded_label;
mod unexpanded_glob;
mod unexpanded_variable;
mod unlabelled_logs;
mod unreachable_address;
mod unused_module;
mod unused_rule;
mod unused_value;
mod wrong_system;

pub use required_label::RULE as REQUIRED_LABEL;

use crate::rules::Rule;

pub const RULES: &[Rule] = &[
    address_is_url::RULE,
    collects_nothing::RULE,
    dead_end::RULE,
    delta_to_prometheus::RULE,
    dropped_signal::RULE,
    drops_everything::RULE,
    env_key_missing::RULE,
    expiring_counter::RULE,
    feedback_loop::RULE,
    forgotten_position::RULE,
    garbled_replacement::RULE,
    ignored_hint::RULE,
    imported_component::RULE,
    listen_port::RULE,
    loopback_instance::RULE,
    match_never_matches::RULE,
    missing_target_label::RULE,
    miswritten_regex::RULE,
    never_fed::RULE,
    nothing_to_unwrap::RULE,
    overridden_label::RULE,
    port_conflict::RULE,
    probe_timeout::RULE,
    push_url::RULE,
    relabel_never_matches::RULE,
    required_label::RULE,
    rotated_files::RULE,
    sent_twice::RULE,
    stage_order::RULE,
    stage_reads_unset::RULE,
    stage_without_group::RULE,
    timestamp_layout::RULE,
    unbatched_logs::RULE,
    unbounded_label::RULE,
    unexpanded_glob::RULE,
    unexpanded_variable::RULE,
    unlabelled_logs::RULE,
    unreachable_address::RULE,
    unused_module::RULE,
    unused_rule::RULE,
    unused_value::RULE,
    wrong_system::RULE,
];
