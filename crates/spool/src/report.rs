//! The books of the whole spool, for other programs: from the service, or from its files.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use alloy_host_diagnostic::text::count;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::Destination;
use crate::books::{Amount, Books};
use crate::ledger::{Found, Ledger};

pub(crate) const PATH: &str = "/books";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// Those that the spec sends to, and any other for which something waits.
    pub endpoints: BTreeMap<Destination, Books>,
    /// The bytes in its files, and the most that it may have. Only a running spool tells.
    pub size: Option<u64>,
    pub limit: Option<u64>,
}

impl Report {
    pub(crate) fn new(
        books: impl Iterator<Item = (Destination, Books)>,
        routed: &[Destination],
        room: Option<(u64, u64)>,
    ) -> Self {
        let shown = books.filter(|(to, books)| routed.contains(to) || books.waiting.requests > 0);
        let (size, limit) = room.unzip();
        Self { endpoints: shown.collect(), size, limit }
    }

    /// If the service is stopped and its socket is not, this starts it.
    pub fn ask(address: SocketAddr, timeout: Duration) -> Result<Self> {
        let url = format!("http://{address}{PATH}");
        let reply = alloy_host_host::http::loopback(timeout).get(&url).call();
        reply.and_then(|mut it| it.body_mut().read_json()).context("the spool does not answer")
    }

    /// Of a spool that does not run. Only root may look.
    pub fn read(directory: &Path) -> Self {
        let books = Destination::ALL.into_iter().filter_map(|to| {
            match Ledger::read(&directory.join(to.name())).ok()? {
                Found::Ledger(ledger) => Some((to, ledger.books)),
                Found::None | Found::Damaged => None,
            }
        });
        let used = books.filter(|(_, books)| *books != Books::default());
        Self::new(used, &Destination::ALL, None)
    }

    pub fn books(&self, of: Destination) -> Books {
        self.endpoints.get(&of).cloned().unwrap_or_default()
    }

    /// Such as "30 samples and 600 lines". `None` if nothing waits for these.
    pub fn waiting(&self, is_meant: impl Fn(Destination) -> bool) -> Option<String> {
        let waiting =
            self.endpoints.iter().filter(|(to, it)| is_meant(**to) && it.waiting.requests > 0);
        let parts: Vec<_> = waiting.map(|(to, books)| in_words(books.waiting, *to)).collect();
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
