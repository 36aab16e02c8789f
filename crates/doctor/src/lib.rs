//! Why telemetry does not arrive.
//!
//! `subject` finds the Alloy, `survey` reads its config into paths, and `examine` has each link
//! looked at. No value of a variable, and no word of a server or of Alloy, reaches the result.

#![cfg(target_os = "linux")]

mod client;
mod config;
mod delivery;
mod examine;
mod file_patterns;
mod health;
mod journal;
pub mod link;
mod log_files;
pub mod planned;
mod reach;
mod running;
mod scrape;
mod settings;
mod spool;
mod subject;
mod survey;
mod table;
mod watch;

use std::collections::BTreeMap;

use alloy_host_diagnostic::report::Report;
pub use subject::{Request, admin_address};

/// Links that only the caller knows of, each with its signal's name. It is given each scrape's port.
pub type Wiring<'a> = &'a dyn Fn(&BTreeMap<&str, u16>) -> Vec<(&'static str, link::Link)>;

pub fn doctor(request: &Request, wiring: Wiring) -> Report {
    examine::examine(request, wiring).map_or_else(Report::usage, |found| table::report(&found))
}

/// What the Alloy of this host runs, or would at its next start.
pub fn present_config() -> Option<std::path::PathBuf> {
    let request = Request {
        allowed_listeners: None,
        config: None,
        admin: None,
        env_file: None,
        window: Default::default(),
    };
    subject::Subject::find(&request).ok()?.config
}
