//! The linter, through its library: the rules' examples and our own cases.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod catalogue;
mod driver_robustness;
mod examples;
mod fixes;
mod jinja;
mod kinds;
mod options;
mod oracle;
mod own_cases;
mod reported;
mod robustness;
mod strings;
mod support;
mod versions;
