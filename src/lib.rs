//! Installs, checks and removes Grafana Alloy on a Linux host, and lints and formats its configs.
//!
//! The command line is the supported interface. `docs/architecture.md` has a map of the code.

// Off Linux, nothing reads what only a host's commands need.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod cli;
#[cfg(target_os = "linux")]
mod fetch_alloy;
#[cfg_attr(not(target_os = "linux"), path = "off_linux.rs")]
mod install;
mod preset;
mod spec;

use alloy_host_cloud as cloud;
use alloy_host_diagnostic::{code, report, secret, text};
use alloy_host_lsp as lsp;

// The paths that these had before they were crates.
#[doc(hidden)]
pub use {alloy_host_diagnostic as diagnostic, alloy_host_lint as lint};
#[doc(hidden)]
pub mod syntax {
    pub use alloy_host_fs::Rewrite;
    pub use alloy_host_syntax::*;
}

pub use cli::main;
