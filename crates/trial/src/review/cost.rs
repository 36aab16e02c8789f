//! Sums up what a backend would be sent, and bill.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use alloy_host_diagnostic::Diagnostic;
use serde::Serialize;

use crate::code;
use crate::item::{Braces, Item, ItemKind};
use crate::trace::{Journey, Output};

/// Bounds the memory: past this many series and label values, new ones are not counted.
const MAX_DISTINCT: usize = 2_000_000;
const MAX_NAMES: usize = 50_000;
pub const LEADERS: usize = 5;

#[derive(Debug, Default, Serialize)]
pub struct Cost {
    pub inputs: usize,
    pub dropped: usize,
    #[serde(rename = "in")]
    pub entering: BTreeMap<&'static str, Totals>,
    #[serde(rename = "out")]
    pub leaving: BTreeMap<&'static str, Totals>,
    /// Of what came out: the metrics with the most series, and the labels with the most values.
    pub metrics: Vec<Leader>,
    pub labels: Vec<Leader>,
    /// The log streams with the most bytes.
    pub streams: Vec<Stream>,
    /// The counts of series and values are lower bounds.
    pub is_partial: bool,
    #[serde(skip)]
    pub(super) all_metrics: BTreeMap<String, usize>,
    #[serde(skip)]
    pub(super) all_labels: BTreeMap<String, usize>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub items: usize,
    /// Of logs, the streams.
    pub series: usize,
    pub bytes: usize,
}

#[derive(Debug, Serialize)]
pub struct Leader {
    pub name: String,
    pub count: usize,
}

#[derive(Debug, Serialize)]
pub struct Stream {
    /// Its labels, as `{job="app"}`.
    pub name: String,
    pub entries: usize,
    pub bytes: usize,
}

#[derive(Default)]
pub struct Meter {
    cost: Cost,
    /// Hashes of the series that went in, and of the label values that came out.
    seen: HashSet<u64>,
    /// For each series that came out, the first that it was made of.
    origins: HashMap<u64, u64>,
    /// By the hash of the sink and the labels.
    streams: HashMap<u64, Stream>,
    duplicates: usize,
    first_duplicate: Option<String>,
}

impl Meter {
    pub fn add(&mut self, journey: &Journey) {
        let origin = series("", &journey.item);
        if journey.number.is_some() {
            self.cost.inputs += 1;
            self.cost.dropped += usize::from(journey.is_dropped());
            let is_new = self.has_room() && self.seen.insert(origin);
            self.cost
                .entering
                .entry(journey.item.signal.as_str())
                .or_default()
                .add(&journey.item, is_new);
        }
        journey.outputs().for_each(|output| self.add_output(output, origin));
    }

    fn add_output(&mut self, Output { sink, item }: &Output, origin: u64) {
        let own = series(sink, item);
        let known = self.origins.get(&own).copied();
        let is_new = known.is_none() && self.has_room();
        self.cost.leaving.entry(item.signal.as_str()).or_default().add(item, is_new);
        if item.signal == ItemKind::Metrics && known.is_some_and(|first| first != origin) {
            self.duplicates += 1;
            let name = item.name.as_deref().unwrap_or_default();
            self.first_duplicate
                .get_or_insert_with(|| format!("{name}{} at {sink}", Braces(&item.labels)));
        }
        if item.signal == ItemKind::Logs {
            self.add_to_stream(own, item);
        }
        if !is_new {
            return;
        }
        self.origins.insert(own, origin);
        if item.signal == ItemKind::Metrics
            && let Some(name) = &item.name
        {
            *self.cost.all_metrics.entry(name.clone()).or_default() += 1;
        }
        for label in &item.labels {
            if self.seen.insert(hash(label)) {
                *self.cost.all_labels.entry(label.0.clone()).or_default() += 1;
            }
        }
    }

    fn add_to_stream(&mut self, key: u64, entry: &Item) {
        if self.streams.len() >= MAX_NAMES && !self.streams.contains_key(&key) {
            return;
        }
        let stream = self.streams.entry(key).or_insert_with(|| {
            let labels = if entry.labels.is_empty() { &entry.resource } else { &entry.labels };
            Stream { name: Braces(labels).to_string(), entries: 0, bytes: 0 }
        });
        stream.entries += 1;
        stream.bytes += entry.billed_bytes();
    }

    fn has_room(&mut self) -> bool {
        let names = self.cost.all_metrics.len() + self.cost.all_labels.len();
        self.cost.is_partial |=
            self.seen.len() + self.origins.len() >= MAX_DISTINCT || names >= MAX_NAMES;
        !self.cost.is_partial
    }

    pub fn duplicates(&self) -> Option<Diagnostic> {
        let message = format!(
            "{} of the sample's series came out with the name and labels of another, such as {}",
            self.duplicates,
            self.first_duplicate.as_ref()?
        );
        let help = "a backend keeps one sample of them: keep the label that told them apart, or drop the series";
        Some(Diagnostic::warning(code::DUPLICATE_SERIES, message).help(help))
    }

    pub fn cost(self) -> Cost {
        let mut streams = Vec::from_iter(self.streams.into_values());
        streams.sort_by(|a, b| b.bytes.cmp(&a.bytes).then(a.name.cmp(&b.name)));
        streams.truncate(LEADERS);
        Cost {
            streams,
            metrics: leaders(&self.cost.all_metrics),
            labels: leaders(&self.cost.all_labels),
            ..self.cost
        }
    }
}

impl Totals {
    fn add(&mut self, item: &Item, is_new: bool) {
        self.items += 1;
        self.series += usize::from(is_new);
        self.bytes += item.billed_bytes();
    }
}

fn series(sink: &str, item: &Item) -> u64 {
    let route = ["tenant", "endpoint", "scope"].map(|key| item.details.get(key));
    hash((sink, item.signal, &item.name, &item.labels, &item.resource, route))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn leaders(counts: &BTreeMap<String, usize>) -> Vec<Leader> {
    let mut all: Vec<_> = counts.iter().collect();
    all.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    all.into_iter()
        .take(LEADERS)
        .map(|(name, count)| Leader { name: name.clone(), count: *count })
        .collect()
}
