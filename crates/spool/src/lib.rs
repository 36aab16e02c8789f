//! Keeps each of Alloy's requests on disk until the backend has accepted it.
//!
//! `server` receives a request and hands it to its destination's `outbox`, which stores it in a
//! `queue`. That outbox's `sender` delivers it through the `uploader`, and `stats` count the result.

#![cfg(target_os = "linux")]

mod destination;
pub mod journal;
mod ledger;
mod metrics;
mod outbox;
mod payload;
mod queue;
mod quota;
pub mod report;
mod retry;
mod segment;
mod sender;
mod server;
mod service;
pub mod stats;
mod uploader;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use destination::Destination;
pub use retry::Backoff;
pub use service::{Spool, read_settings, run_service};

/// Writes a line to the journal. A closed stream is ignored, so that it can't end the service.
fn log(message: impl std::fmt::Display) {
    use std::io::Write;

    let _ = writeln!(std::io::stderr(), "{message}");
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
