//! Installs, checks and removes Grafana Alloy on a Linux host, and lints and formats its configs.
//!
//! The command line is the supported interface. `docs/architecture.md` has a map of the code.

// Off Linux, nothing reads what only a host's commands need.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod cli;
mod config_source;
#[cfg(target_os = "linux")]
mod fetch_alloy;
#[cfg(target_os = "linux")]
mod host_data;
#[cfg_attr(not(target_os = "linux"), path = "off_linux.rs")]
mod install;
mod to_try;

pub use cli::main;
