//! Installs, checks and removes Grafana Alloy on a Linux host, and lints and formats its configs.
//!
//! The command line is the supported interface. `docs/architecture.md` has a map of the code.

mod cli;
mod cloud;
mod diagnostic;
mod doctor;
mod http;
mod lint;
mod lsp;
mod report;
mod secret;
// Reachable for the benchmarks and the fuzzer only.
#[doc(hidden)]
pub mod syntax;
mod text;

pub use cli::main;
