//! The statistics of the whole spool, for other programs: from the service, or from its files.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use alloy_host_diagnostic::text::count;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::Destination;
use crate::ledger::{Found, Ledger};
use crate::stats::{Amount, Stats};

pub(crate) const PATH: &str = "/books";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The endpoints that the spec sends to, and any other that has waiting requests.
    pub endpoints: BTreeMap<Destination, Stats>,
    /// The bytes in its files, and the most that it may have. Only a running spool reports them.
    pub size: Option<u64>,
    pub limit: Option<u64>,
}

impl Report {
    pub(crate) fn new(
        stats: impl Iterator<Item = (Destination, Stats)>,
        routed: &[Destination],
        quota: Option<(u64, u64)>,
    ) -> Self {
        let shown = stats.filter(|(to, stats)| routed.contains(to) || stats.waiting.requests > 0);
        let (size, limit) = quota.unzip();
        Self { endpoints: shown.collect(), size, limit }
    }

    /// Asks the service. If only its socket is active, this starts it.
    pub fn ask(address: SocketAddr, timeout: Duration) -> Result<Self> {
        let url = format!("http://{address}{PATH}");
        let reply = alloy_host_host::http::loopback(timeout).get(&url).call();
        reply.and_then(|mut it| it.body_mut().read_json()).context("the spool does not answer")
    }

    /// Reads the ledgers of a spool that is not running. This needs root.
    pub fn read(directory: &Path) -> Self {
        let stats = Destination::ALL.into_iter().filter_map(|to| {
            match Ledger::read(&directory.join(to.name())).ok()? {
                Found::Ledger(ledger) => Some((to, ledger.stats)),
                Found::None | Found::Damaged => None,
            }
        });
        let used = stats.filter(|(_, stats)| *stats != Stats::default());
        Self::new(used, &Destination::ALL, None)
    }

    pub fn stats(&self, of: Destination) -> Stats {
        self.endpoints.get(&of).cloned().unwrap_or_default()
    }

    /// Describes what waits for the selected endpoints, such as "30 samples and 600 lines".
    pub fn waiting(&self, is_selected: impl Fn(Destination) -> bool) -> Option<String> {
        let waiting =
            self.endpoints.iter().filter(|(to, it)| is_selected(**to) && it.waiting.requests > 0);
        let parts: Vec<_> = waiting.map(|(to, stats)| in_words(stats.waiting, *to)).collect();
        let (last, others) = parts.split_last()?;
        Some(if others.is_empty() {
            last.clone()
        } else {
            format!("{} and {last}", others.join(", "))
        })
    }
}

/// A request that holds only metadata, or that could not be read, has no items to count.
pub fn in_words(amount: Amount, of: Destination) -> String {
    match amount {
        Amount { items: 0, requests: 1.., .. } => count(amount.requests as usize, "request"),
        _ => count(amount.items as usize, of.item()),
    }
}
