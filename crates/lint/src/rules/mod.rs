//! The rules. Each folder lists its own, and `all` chains the lists.

pub mod load;
pub mod loss;
mod overwritten;
pub mod security;
pub mod strings;
pub mod versions;

use alloy_host_model::{Caller, Config};

use crate::Report;

/// One check with its page of the manual. The examples are also its first test.
pub struct Rule {
    pub code: &'static str,
    pub why: &'static str,
    pub bad: &'static str,
    pub good: &'static str,
    pub check: fn(&Config, &mut Report),
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    of_loading().chain([loss::RULES, security::RULES, versions::UPGRADE].into_iter().flatten())
}

/// Those that say whether Alloy would load a config.
pub fn of_loading() -> impl Iterator<Item = &'static Rule> {
    [load::RULES, versions::RULES, strings::RULES].into_iter().flatten()
}

pub fn find(code: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.code == code)
}

/// Whether a rule may be silent only because of where the config is taken to run. The same config
/// may be linted elsewhere too, so a silencer for such a rule is not unused.
pub fn is_ruled_out_by_place(config: &Config, code: &str) -> bool {
    match code {
        "wrong-system" => config.options.caller != Caller::Installer,
        "dead-end" | "never-fed" => !config.siblings().is_empty(),
        "credentials-over-http"
        | "deprecated"
        | "loopback-instance"
        | "open-listener"
        | "overridden-label"
        | "unexpanded-variable" => !config.surroundings().is_unknown(),
        _ => false,
    }
}
