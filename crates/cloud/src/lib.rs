//! Fleet Management, access policies, the secret store and their lifecycle.
//!
//! ```text
//! platform file, requests ──input──▶ Wanted ──┐
//!                                             ├─ plan ──▶ [Step] ──execute──▶ record
//! Grafana Cloud, store ──observe──▶ Observed ─┘  (pure)           (under the lease)
//! ```
//!
//! A host needs only `expiry` and `pull`. All but `render` needs Linux.

// Off Linux, nothing reads the settings of the store and of the APIs.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod code;
mod commands;
mod input;
mod matcher;
mod options;
mod pipeline;

#[cfg(target_os = "linux")]
mod api;
#[cfg(target_os = "linux")]
mod clock;
#[cfg(target_os = "linux")]
mod credential;
#[cfg(target_os = "linux")]
mod execute;
#[cfg(target_os = "linux")]
pub mod expiry;
#[cfg(target_os = "linux")]
mod observe;
#[cfg(target_os = "linux")]
mod plan;
#[cfg(target_os = "linux")]
pub mod pull;
#[cfg(target_os = "linux")]
mod record;
#[cfg(target_os = "linux")]
mod session;
#[cfg(target_os = "linux")]
mod store;

pub use code::TOPICS;
pub use commands::*;
pub use input::names::{HostName, Name};
pub use options::{Destination, Options, Selection};
