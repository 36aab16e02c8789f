//! Keeps each request of Alloy's on disk until the backend has taken it.
//!
//! `server` takes a request and `lane` stores it in its destination's `queue`. That lane's `sender`
//! delivers it, and the `books` say what became of it.

#![cfg(target_os = "linux")]

pub mod books;
mod courier;
mod destination;
pub mod journal;
mod lane;
mod ledger;
mod metrics;
mod payload;
mod queue;
pub mod report;
mod room;
mod segment;
mod sender;
mod server;
mod service;
mod stall;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use destination::Destination;
pub use service::{Spool, read_settings, run_service};
pub use stall::Pace;

/// A line for the journal. Nobody may be reading, which must not end the service.
fn log(message: impl std::fmt::Display) {
    use std::io::Write;

    let _ = writeln!(std::io::stderr(), "{message}");
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
