//! Why telemetry does not arrive, and the probes that `preflight --online` and `apply` share.
//!
//! `subject` finds the Alloy, `survey` reads its config into paths, and `examine` has each link
//! looked at. No value of a variable, and no word of a server or of Alloy, reaches the result.

#![cfg(target_os = "linux")]

mod client;
mod config;
mod delivery;
pub mod endpoint;
mod examine;
mod fault;
mod file_patterns;
mod health;
pub mod identity;
mod journal;
pub mod link;
mod log_files;
pub mod planned;
pub mod probe;
pub mod proxy;
mod reach;
mod running;
mod scrape;
mod settings;
mod subject;
mod survey;
mod table;
mod transport;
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

/// Enough to wait out the silent ones together, and few enough for a config with thousands.
const AT_ONCE: usize = 16;

/// The results, in order. Where no thread can be had, the work is done in this one.
fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results = Vec::with_capacity(items.len());
    for batch in items.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let work = &work;
            let start = |item| std::thread::Builder::new().spawn_scoped(scope, move || work(item));
            let threads: Vec<_> = batch.iter().map(start).collect();
            for (item, thread) in batch.iter().zip(threads) {
                let done = thread.ok().and_then(|thread| thread.join().ok());
                results.push(done.unwrap_or_else(|| work(item)));
            }
        });
    }
    results
}
