//! The kinds of telemetry that alloy-host can follow to a backend.

use crate::flow::Signals;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Signal {
    Metrics,
    Logs,
    Traces,
}

impl Signal {
    pub const ALL: [Self; 3] = [Self::Metrics, Self::Logs, Self::Traces];

    pub fn name(self) -> &'static str {
        match self {
            Self::Metrics => "metrics",
            Self::Logs => "logs",
            Self::Traces => "traces",
        }
    }

    /// What the Collector's counters call its items.
    pub fn otel_items(self) -> &'static str {
        match self {
            Self::Metrics => "metric_points",
            Self::Logs => "log_records",
            Self::Traces => "spans",
        }
    }
}

impl From<Signal> for Signals {
    fn from(signal: Signal) -> Self {
        match signal {
            Signal::Metrics => Self::METRICS,
            Signal::Logs => Self::LOGS,
            Signal::Traces => Self::TRACES,
        }
    }
}

impl Signals {
    /// Those of the set that are a [`Signal`]: all but profiles and targets.
    pub fn each(self) -> impl Iterator<Item = Signal> {
        Signal::ALL.into_iter().filter(move |signal| self.has((*signal).into()))
    }
}
