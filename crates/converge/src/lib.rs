//! Brings a host to a `Desired`: observe, plan, gates, execute, verify, receipt.
//!
//! `preflight`, `plan`, `apply` and `status` are this one line, cut off at different points.

#![cfg(target_os = "linux")]

mod apply;
mod assess;
mod authorship;
mod cause;
mod change;
mod credentials;
mod delivery;
mod diff;
mod execute;
mod failure;
mod file_access;
mod gates;
mod goals;
pub mod health;
mod hooks;
mod inheritance;
mod kept;
mod layout;
mod leftovers;
mod make;
mod markers;
#[cfg(test)]
mod model;
mod observe;
mod observed;
mod old_queue;
mod plan;
mod preview;
mod probes;
mod receipt;
mod recover;
mod remote;
mod replaced;
mod saved;
mod secrets;
mod service;
pub mod setting;
mod sinks;
mod source;
pub mod spool;
mod start;
mod status;
mod undo;
mod validate;
mod verify;

pub use apply::{Locked, has_trace_of_us};
pub use file_access::planned_identity;
pub use hooks::Hooks;
pub use kept::read as read_kept;
pub use layout::SPOOL;
pub use preview::{plan, preflight};
pub use receipt::Loaded;
pub use recover::restore_config;
pub use status::{status, status_by_markers};
