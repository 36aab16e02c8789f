//! The rules. Each folder lists its own, and `all` chains the lists.

pub mod load;
pub mod loss;
pub mod security;
pub mod strings;
pub mod versions;

use alloy_host_model::Config;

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
