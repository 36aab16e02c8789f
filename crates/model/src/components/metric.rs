//! The series in which Alloy tells how a component fares.

use crate::{AlloyVersion, Signal};

#[derive(Clone, Copy, Debug)]
pub struct Metric {
    /// Without `_total`, which versions differ in. `{items}` stands for a signal's kind of item.
    pub name: &'static str,
    pub measure: Measure,
    pub filter: Filter,
    /// The first release in which it has this meaning.
    since: Option<AlloyVersion>,
    /// The first release in which it no longer has.
    until: Option<AlloyVersion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Items that a source took in, or that a sink's backend acknowledged.
    Passed,
    /// Items that a sink tried to send, counted at each attempt.
    Attempted,
    /// Items that were refused for good.
    Failed,
    /// Items that were given up without an attempt.
    Dropped,
    Retried,
    /// A gauge of what is queued.
    Waiting,
    /// The size of the batches whose sending has begun.
    BytesBegun,
    /// The size of the batches whose sending has ended, well or not.
    BytesEnded,
    /// Requests to the backend, with the HTTP status in this label.
    Requests {
        status_label: &'static str,
    },
    /// A gauge of the time of the newest item that was sent, in seconds since 1970.
    NewestSent,
    /// A gauge of the time of the newest item in an endpoint's queue.
    NewestQueued,
    /// A gauge of the time of the newest item that the sink has written to its WAL.
    NewestGiven,
    /// Failures to write or to read that WAL.
    WalErrors,
    /// A gauge of the targets, files or series that it works on.
    Active,
    /// The component's own failures. The text says what is counted, after a number.
    Fault(&'static str),
}

/// Which series of a metric count.
#[derive(Clone, Copy, Debug)]
pub enum Filter {
    All,
    /// Those in which the label has one of these values.
    Only(&'static str, &'static [&'static str]),
    /// Those in which the label does not have this value.
    Except(&'static str, &'static str),
    /// Those in which the label names the signal, or is absent.
    BySignal(&'static str),
}

impl Metric {
    pub(super) const fn new(name: &'static str, measure: Measure) -> Self {
        Self { name, measure, filter: Filter::All, since: None, until: None }
    }

    pub(super) const fn filtered(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    pub(super) const fn since(self, release: AlloyVersion) -> Self {
        Self { since: Some(release), ..self }
    }

    pub(super) const fn until(self, release: AlloyVersion) -> Self {
        Self { until: Some(release), ..self }
    }

    /// Whether it has its meaning in this release.
    pub fn is_in(&self, version: AlloyVersion) -> bool {
        self.since.is_none_or(|first| version.includes(first))
            && self.until.is_none_or(|first_without| !version.includes(first_without))
    }

    pub fn name_for(&self, signal: Signal) -> String {
        self.name.replace("{items}", signal.otel_items())
    }
}

impl Filter {
    /// `label` gives the value of a series' label, which is empty if the series lacks it.
    pub fn keeps<'a>(self, signal: Signal, label: impl Fn(&str) -> &'a str) -> bool {
        match self {
            Self::All => true,
            Self::Only(name, values) => values.contains(&label(name)),
            Self::Except(name, value) => label(name) != value,
            Self::BySignal(name) => ["", signal.name()].contains(&label(name)),
        }
    }
}
