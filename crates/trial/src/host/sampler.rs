//! Reads the sample. What both configs read is read once, so that they get the same data.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use alloy_host_diagnostic::Diagnostic;
use jiff::Timestamp;

use super::Side;
use super::targets::{Found, Live};
use crate::alloy::Alloy;
use crate::item::Labels;
use crate::plan::Reads;
use crate::sample::{Record, Sample};
use crate::{Result, code};

/// These bound the memory and the time that a run takes on a busy host.
const MAX_LINES: usize = 60_000;
const MAX_BYTES: usize = 32 << 20;
const MAX_TIME: Duration = Duration::from_secs(60);
const MAX_WARNINGS: usize = 20;

/// What a source reads from one file, journal or target.
#[derive(Debug)]
pub struct Batch {
    pub origin: String,
    pub target: Labels,
    pub records: Vec<Record>,
    /// Zero for logs.
    pub scrapes_per_minute: f64,
}

/// The result of one read.
#[derive(Clone)]
pub enum Fetched {
    Text(String),
    /// With the cause.
    Failed(String),
    /// The sample was large enough already.
    Skipped,
}

pub struct Sampler<'a> {
    pub sides: [Option<&'a Side>; 2],
    pub live: Option<Live<'a>>,
    /// Both sides read the journal up to this time.
    pub now: Timestamp,
    /// The `path` and the `matches` of each journal source on either side.
    pub journal_queries: BTreeSet<(String, String)>,
    pub warnings: Vec<Diagnostic>,
    /// The series that an exporter gave in some scrapes and not in others, each after its exporter's name.
    pub unsteady: BTreeSet<(String, Option<String>, Labels)>,
    fetched: BTreeMap<String, Fetched>,
    started: Instant,
    lines: usize,
    bytes: usize,
}

impl<'a> Sampler<'a> {
    pub fn new(sides: [Option<&'a Side>; 2]) -> Self {
        let live = |side: &'a Side| Some(Live { inventory: &side.inventory, admin: side.admin? });
        Self {
            sides,
            live: sides.into_iter().flatten().find_map(live),
            now: Timestamp::now(),
            journal_queries: BTreeSet::new(),
            warnings: Vec::new(),
            unsteady: BTreeSet::new(),
            fetched: BTreeMap::new(),
            started: Instant::now(),
            lines: 0,
            bytes: 0,
        }
    }

    /// Call this for both sides before the first sample is taken.
    pub fn announce<'f>(&mut self, sources: impl Iterator<Item = &'f Found<'f>>) {
        for Found { source, .. } in sources.filter(|it| it.source.reads == Reads::Journal) {
            self.journal_queries
                .insert((source.setting("path").to_owned(), source.setting("matches").to_owned()));
        }
    }

    pub fn sample(&mut self, alloy: &Alloy, side: &Side, found: &Found) -> Result<Vec<Batch>> {
        let wanted = &side.inventory.entrance.target;
        let fits =
            |target: &&Labels| wanted.iter().all(|(name, value)| target.get(name) == Some(value));
        // Alloy reads a target once, however often it is listed.
        let targets: BTreeSet<_> = found.targets.iter().filter(fits).collect();
        let batches = match found.source.reads {
            Reads::Journal => vec![self.sample_journal(side, found)?],
            Reads::Metrics => self.scrape(alloy, &side.inventory.entrance.env, found, &targets)?,
            _ => self.sample_files(side, found, &targets)?,
        };
        Ok(batches.into_iter().filter(|batch| !batch.records.is_empty()).collect())
    }

    /// What was read under `key` before, or else what `read` gives.
    pub fn fetch(
        &mut self,
        key: String,
        read: impl FnOnce() -> Result<Fetched>,
    ) -> Result<Fetched> {
        if let Some(known) = self.fetched.get(&key) {
            return Ok(known.clone());
        }
        let is_full = self.lines >= MAX_LINES || self.started.elapsed() >= MAX_TIME;
        let mut fetched = if is_full { Fetched::Skipped } else { read()? };
        if let Fetched::Text(text) = &fetched {
            let (lines, bytes) = (self.lines + text.lines().count(), self.bytes + text.len());
            if lines > 2 * MAX_LINES || bytes > MAX_BYTES {
                fetched = Fetched::Skipped;
            } else {
                (self.lines, self.bytes) = (lines, bytes);
            }
        }
        self.fetched.insert(key, fetched.clone());
        Ok(fetched)
    }

    /// All that was read, for finding the secrets in it.
    pub fn text(&self) -> String {
        let texts = self.fetched.values().filter_map(|fetched| match fetched {
            Fetched::Text(text) => Some(text.as_str()),
            Fetched::Failed(_) | Fetched::Skipped => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub fn warn(&mut self, found: &Found, message: String) {
        let is_new = self.warnings.iter().all(|known| known.message != message);
        if is_new && self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(
                found.plan.nodes[0].place.mark(Diagnostic::warning(code::NOT_SAMPLED, message)),
            );
        }
    }

    pub fn warn_of_size(&mut self, found: &Found) {
        let id = &found.source.id;
        self.warn(
            found,
            format!("some of what {id} reads is left out, as the sample has reached its limit"),
        );
    }
}

pub fn records(name: &str, reads: Reads, text: &str) -> Result<Vec<Record>> {
    let (mut sample, mut records) = (Sample::new(name, reads, text.as_bytes(), false), Vec::new());
    while !sample.is_at_end() {
        records.extend(sample.chunk()?);
    }
    Ok(records)
}
