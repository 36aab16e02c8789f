//! Runs sample data through a pipeline in the real Alloy.
//!
//! `plan` cuts the pipeline out of a config, `render` writes it with a feeder and recorders, a
//! `session` runs that in Alloy, and `trace` turns what was recorded into each input's journey.
//! `source` runs a real source on the sample, and `host` takes a sample from this host.
//! `review` is `try`, and `suite` is `test`. No stage or rule is ever evaluated here.

// Off Linux, no sample is taken from the host.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod alloy;
pub mod code;
mod config;
#[cfg(target_os = "linux")]
pub mod host;
mod item;
mod plan;
mod render;
pub mod review;
mod sample;
pub mod secrets;
mod session;
mod source;
pub mod suite;
mod trace;
mod wire;

pub use alloy::{Account, Runner, cached_alloy, clean_up_on_signals, find_alloy};
pub use config::Config;
pub use item::Labels;
pub use plan::{Entrance, only_source};
pub use trace::Journey;

type Result<T, E = alloy_host_diagnostic::Diagnostic> = std::result::Result<T, E>;
