//! One log entry, sample, span or target, in one shape whichever family of components carries it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ItemKind {
    #[default]
    Logs,
    Metrics,
    Traces,
    Targets,
}

impl ItemKind {
    pub const ALL: [Self; 4] = [Self::Logs, Self::Metrics, Self::Traces, Self::Targets];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Logs => "logs",
            Self::Metrics => "metrics",
            Self::Traces => "traces",
            Self::Targets => "targets",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub signal: ItemKind,
    pub name: Option<String>,
    pub line: Option<String>,
    pub value: Option<f64>,
    /// In OTLP, the attributes.
    pub labels: Labels,
    pub metadata: Labels,
    pub resource: Labels,
    /// What else it has: a tenant, a severity, a span's ids and status.
    pub details: Labels,
    /// The extracted values, which exist only within a `loki.process`.
    pub extracted: Labels,
    /// The extracted keys whose value is null, which Alloy's recording leaves out.
    pub nulls: BTreeSet<String>,
    /// It is `up` or one of the `scrape_*` series, which a failed scrape gives too.
    pub is_scrape_report: bool,
    pub timestamp: Option<Timestamp>,
    /// The timestamp is just the time of this run, so it must not make two runs differ.
    pub has_arrival_time: bool,
    /// The number of the input that it stems from, where Alloy can carry that along.
    pub input: Option<usize>,
}

/// A field that differs. `None` means that the field is absent on that side.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    pub field: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Item {
    /// The maps that a sink can be given, by their names in JSON.
    pub fn maps(&self) -> [(&'static str, &Labels); 4] {
        [
            ("labels", &self.labels),
            ("metadata", &self.metadata),
            ("resource", &self.resource),
            ("details", &self.details),
        ]
    }

    /// The maps that are not empty, and those that its signal always shows.
    pub fn shown_maps(&self) -> impl Iterator<Item = (&'static str, &Labels)> {
        let is_fixed = |key| key == "labels" || key == "metadata" && self.signal == ItemKind::Logs;
        self.maps().into_iter().filter(move |(key, map)| is_fixed(*key) || !map.is_empty())
    }

    /// The time, unless it is only that of this run, as a sample's is.
    pub fn own_time(&self) -> Option<Timestamp> {
        if self.has_arrival_time || self.signal == ItemKind::Metrics {
            None
        } else {
            self.timestamp
        }
    }

    /// All that it holds, as text: `line`, `labels.job`, `extracted.level`.
    pub fn fields(&self) -> Labels {
        let scalars = [
            ("name", self.name.clone()),
            ("line", self.line.clone()),
            ("value", self.value.map(number)),
            ("timestamp", self.own_time().map(|time| time.to_string())),
        ];
        let mut fields: Labels =
            scalars.into_iter().filter_map(|(name, text)| Some((name.to_owned(), text?))).collect();
        for (group, map) in self.maps().into_iter().chain([("extracted", &self.extracted)]) {
            fields.extend(map.iter().map(|(key, text)| (format!("{group}.{key}"), text.clone())));
        }
        fields
    }

    /// Loki bills a line and its metadata, and not the stream's labels. Other data counts with its labels.
    pub fn billed_bytes(&self) -> usize {
        let size =
            |map: &Labels| map.iter().map(|(key, text)| key.len() + text.len()).sum::<usize>();
        match &self.line {
            Some(line) => line.len() + size(&self.metadata),
            None => self.name.as_ref().map_or(0, String::len) + size(&self.labels),
        }
    }

    pub fn changes_to(&self, after: &Self) -> Vec<Change> {
        let (before, after) = (self.fields(), after.fields());
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let differing = names.into_iter().filter(|name| before.get(*name) != after.get(*name));
        differing
            .map(|name| Change {
                field: name.clone(),
                from: before.get(name).cloned(),
                to: after.get(name).cloned(),
            })
            .collect()
    }
}

/// Formats a number as Prometheus does.
pub fn number(value: f64) -> String {
    match value {
        f64::INFINITY => "+Inf".to_owned(),
        f64::NEG_INFINITY => "-Inf".to_owned(),
        _ => value.to_string(),
    }
}

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("signal", self.signal.as_str())?;
        for (key, text) in [("name", &self.name), ("line", &self.line)] {
            if let Some(text) = text {
                map.serialize_entry(key, text)?;
            }
        }
        for (key, labels) in self.shown_maps() {
            map.serialize_entry(key, labels)?;
        }
        match self.value {
            Some(value) if value.fract() == 0.0 && value.abs() < 9e15 => {
                map.serialize_entry("value", &(value as i64))?;
            }
            Some(value) if value.is_finite() => map.serialize_entry("value", &value)?,
            Some(value) => map.serialize_entry("value", &number(value))?,
            None => {}
        }
        if self.signal != ItemKind::Metrics
            && let Some(time) = self.timestamp
        {
            map.serialize_entry("timestamp", &time)?;
        }
        map.end()
    }
}

/// `{job="app", level="info"}`
pub struct Braces<'a>(pub &'a Labels);

impl fmt::Display for Braces<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("{")?;
        for (index, (name, value)) in self.0.iter().enumerate() {
            let comma = if index == 0 { "" } else { ", " };
            write!(out, "{comma}{}={value:?}", name.escape_debug())?;
        }
        out.write_str("}")
    }
}
