//! `alloy-host cloud` and `credentials`, against real Vault and a stand-in for Grafana Cloud.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

use test_support as support;

mod platform;
mod stand_in;
mod vault;

mod benchmark;
mod collectors;
mod credentials;
mod enrolment;
mod failures;
mod files;
mod host;
mod kills;
mod lifecycle;
mod manual;
mod on_vault;
mod pipelines;
