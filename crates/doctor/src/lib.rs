//! Why telemetry does not arrive.
//!
//! The `delivery` crate finds the Alloy and reads its config into paths, and `examine` has each link
//! looked at. No value of a variable, and no word of a server or of Alloy, reaches the result.

#![cfg(target_os = "linux")]

mod config;
mod delivery;
mod examine;
mod health;
mod journal;
pub mod link;
mod log_files;
mod reach;
mod running;
mod scrape;
mod spool;
mod standing;
mod table;
mod watch;

use std::collections::BTreeMap;

use alloy_host_delivery::subject::Request;
use alloy_host_diagnostic::report::Report;

/// Links that only the caller knows of, each with its signal's name. It is given each scrape's port.
pub type Wiring<'a> = &'a dyn Fn(&BTreeMap<&str, u16>) -> Vec<(&'static str, link::Link)>;

pub fn doctor(request: &Request, wiring: Wiring) -> Report {
    examine::examine(request, wiring).map_or_else(Report::usage, |found| table::report(&found))
}
