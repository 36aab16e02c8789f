//! Fleet Management, access policies, the secret store and their lifecycle.
//!
//! ```text
//! platform file, requests ──input──▶ Wanted ──┐
//!                                             ├─ plan ──▶ [Step] ──execute──▶ record
//! Grafana Cloud, store ──observe──▶ Observed ─┘  (pure)           (under the lease)
//! ```
//!
//! A host needs only `expiry` and `pull`.

mod api;
mod clock;
mod code;
mod commands;
mod credential;
mod execute;
pub mod expiry;
mod input;
mod matcher;
mod observe;
mod options;
mod pipeline;
mod plan;
pub mod pull;
mod record;
mod session;
mod store;

pub use code::TOPICS;
pub use commands::{apply, collectors, enroll, plan, render, revoke, status};
pub use input::names::{HostName, Name};
pub use options::{Destination, Options, Selection};
