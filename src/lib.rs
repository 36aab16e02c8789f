//! Installs, checks and removes Grafana Alloy on a Linux host, and lints and formats its configs.
//!
//! The command line is the supported interface. `docs/architecture.md` has a map of the code.

mod cli;
mod cloud;
mod code;
mod converge;
mod doctor;
mod fault;
mod host;
mod http;
mod lsp;
mod progress;
mod render;
mod report;
mod secret;
mod spec;
mod text;

// Reachable for the benchmarks, the fuzzer and the tests only.
#[doc(hidden)]
pub mod diagnostic;
#[doc(hidden)]
pub mod lint;
#[doc(hidden)]
pub mod syntax;

pub use cli::main;
