//! Why telemetry does not arrive, and the probes that `preflight --online` and `apply` share.
//!
//! `subject` finds the Alloy, `survey` reads its config into paths, and `examine` has each link
//! looked at. No value of a variable, and no word of a server or of Alloy, reaches the result.

mod client;
mod code;
mod config;
mod counters;
mod delivery;
mod endpoint;
mod examine;
mod fault;
mod identity;
mod journal;
mod link;
pub mod probe;
mod proxy;
mod reach;
mod running;
mod scrape;
mod settings;
mod subject;
mod survey;
mod table;
mod transport;
mod wiring;

pub use code::TOPICS;
pub use subject::{Request, admin_address};

use crate::report::Report;

pub fn doctor(request: &Request) -> Report {
    examine::examine(request).map_or_else(Report::usage, |found| table::report(&found))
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
