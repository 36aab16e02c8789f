//! What Alloy's counters say that a component has delivered and lost since its start.
//!
//! The table of components names the series, for each version of Alloy. This does the arithmetic.

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_model::Signal;
use alloy_host_model::components::{self, ComponentFacts, Measure, Metric};

use crate::metrics::{Counters, Series};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// What the backend has acknowledged. It may be too low, but is never too high.
    pub passed: u64,
    /// What was refused for good, or dropped.
    pub lost: u64,
    pub retried: u64,
    pub waiting: u64,
}

impl Tally {
    pub fn has_moved(self) -> bool {
        self != Self::default()
    }

    pub fn has_failed(self) -> bool {
        self.lost > 0 || self.retried > 0
    }

    pub fn since(self, before: Self) -> Self {
        Self {
            passed: self.passed.saturating_sub(before.passed),
            lost: self.lost.saturating_sub(before.lost),
            retried: self.retried.saturating_sub(before.retried),
            waiting: self.waiting.min(before.waiting),
        }
    }
}

/// `loki.write` for `module.a/loki.write.b`.
pub fn kind_of(id: &str) -> &str {
    let local = id.rsplit('/').next().unwrap_or(id);
    local.rsplit_once('.').map_or(local, |(kind, _label)| kind)
}

/// The row of the table for a running component's id.
pub fn facts_of(id: &str) -> &'static ComponentFacts {
    components::facts(kind_of(id))
}

/// One component's counters for one signal, at one moment.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    counters: &'a Counters,
    id: &'a str,
    signal: Signal,
    facts: &'static ComponentFacts,
    /// `None` stands for all of its endpoints together.
    endpoint: Option<&'a str>,
}

impl<'a> Reading<'a> {
    pub fn new(counters: &'a Counters, id: &'a str, signal: Signal) -> Self {
        Self { counters, id, signal, facts: facts_of(id), endpoint: None }
    }

    /// Each endpoint as the counters name it, which is by its URL or by its host.
    pub fn endpoints(self) -> BTreeSet<&'a str> {
        let Some(label) = self.facts.endpoint_label else { return BTreeSet::new() };
        let series = self.facts.metrics.iter().flat_map(|metric| self.series(metric));
        series.map(|series| series.label(label)).filter(|name| !name.is_empty()).collect()
    }

    /// The same reading, for one of its `endpoints` alone.
    pub fn of_endpoint(self, endpoint: &'a str) -> Self {
        Self { endpoint: Some(endpoint), ..self }
    }

    pub fn tally(self) -> Tally {
        let (failed, retried) = (self.sum(Measure::Failed), self.sum(Measure::Retried));
        let is_sending = self.sum(Measure::BytesBegun) > self.sum(Measure::BytesEnded);
        let waiting = self.sum(Measure::Waiting).max(is_sending.into());
        let passed = if self.counts_attempts() {
            // A retry is counted only after its pause. Until then its items are among those that
            // wait, so this is the least that has arrived.
            let in_doubt = failed.saturating_add(retried).saturating_add(waiting);
            let has_passed = failed == 0 && self.sum(Measure::BytesEnded) > 0;
            self.sum(Measure::Attempted).saturating_sub(in_doubt).max(has_passed.into())
        } else {
            self.sum(Measure::Passed)
        };
        Tally { passed, lost: failed.saturating_add(self.sum(Measure::Dropped)), retried, waiting }
    }

    /// Whether the backend has acknowledged something since an earlier reading.
    pub fn has_delivered_since(self, earlier: &'a Counters) -> bool {
        let before = Self { counters: earlier, ..self };
        let (old, new) = (before.tally(), self.tally());
        if !self.counts_attempts() {
            return new.passed > old.passed;
        }
        // `passed` was too low by up to what waited, so a small rise proves nothing by itself.
        let has_ended_a_batch = self.sum(Measure::BytesEnded) > before.sum(Measure::BytesEnded);
        new.passed > old.passed.saturating_add(old.waiting)
            || (has_ended_a_batch && new.lost == old.lost)
    }

    /// The component's own failures: what was counted, and how many.
    pub fn faults(self) -> BTreeMap<&'static str, u64> {
        let mut faults = BTreeMap::new();
        for metric in self.facts.metrics {
            if let Measure::Fault(what) = metric.measure
                && let count @ 1.. = self.sum(metric.measure)
            {
                faults.insert(what, count);
            }
        }
        faults
    }

    /// How many requests got each HTTP status, if the component counts that. No answer is `-1`.
    pub fn statuses(self) -> BTreeMap<&'a str, u64> {
        let mut statuses = BTreeMap::new();
        for metric in self.facts.metrics {
            if let Measure::Requests { status_label } = metric.measure {
                self.add_by_label(metric, status_label, &mut statuses);
            }
        }
        statuses
    }

    /// The sum of a measure for each value of a label, such as the `reason` of what failed.
    pub fn sums_by(self, measure: Measure, label: &str) -> BTreeMap<&'a str, u64> {
        let mut sums = BTreeMap::new();
        for metric in self.metrics(measure) {
            self.add_by_label(metric, label, &mut sums);
        }
        sums
    }

    /// The time of the newest item that every endpoint has been sent, in seconds since 1970.
    pub fn newest_sent(self) -> Option<u64> {
        self.values(Measure::NewestSent).map(|seconds| seconds as u64).min()
    }

    /// `None` if Alloy shows no series for the measure.
    pub fn get(self, measure: Measure) -> Option<u64> {
        self.values(measure).reduce(|sum, value| sum + value).map(|sum| sum as u64)
    }

    pub fn sum(self, measure: Measure) -> u64 {
        self.get(measure).unwrap_or(0)
    }

    /// Remote write counts what it tries to send, and not what has arrived.
    fn counts_attempts(self) -> bool {
        self.facts.measures(Measure::Attempted)
    }

    fn add_by_label(self, metric: &'static Metric, label: &str, sums: &mut BTreeMap<&'a str, u64>) {
        for series in self.series(metric) {
            let sum = sums.entry(series.label(label)).or_default();
            *sum = sum.saturating_add(series.value as u64);
        }
    }

    fn metrics(self, measure: Measure) -> impl Iterator<Item = &'static Metric> {
        self.facts.metrics.iter().filter(move |metric| metric.measure == measure)
    }

    fn values(self, measure: Measure) -> impl Iterator<Item = f64> {
        self.metrics(measure).flat_map(move |metric| self.series(metric)).map(|series| series.value)
    }

    fn series(self, metric: &'static Metric) -> impl Iterator<Item = &'a Series> {
        let all = if metric.is_in(self.counters.version()) {
            self.counters.series(self.id, &metric.name_for(self.signal))
        } else {
            &[]
        };
        all.iter().filter(move |series| {
            let endpoint = self.facts.endpoint_label.zip(self.endpoint);
            endpoint.is_none_or(|(label, wanted)| series.label(label) == wanted)
                && metric.filter.keeps(self.signal, |name| series.label(name))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each series is a name, further labels and a value.
    fn counters(version: &str, id: &str, series: &[(&str, &str, u64)]) -> Counters {
        let mut text = format!("alloy_build_info{{version=\"{version}\"}} 1\n");
        for (name, labels, value) in series {
            text += &format!("{name}{{component_id=\"{id}\",{labels}}} {value}\n");
        }
        Counters::parse(&text)
    }

    #[test]
    fn a_loki_batch_that_has_not_ended_shows_in_every_version() {
        // Two batches have begun, each of 1,000 bytes that were compressed to 100.
        for (version, sent_bytes, waiting) in [
            ("v1.19.2", 100, 1),
            ("v1.19.2", 200, 0),
            ("v1.20.0", 200, 0),
            ("v1.20.1", 1000, 1),
            ("v1.20.1", 2000, 0),
            ("v1.22.0", 1000, 1),
        ] {
            let series = [
                ("loki_write_request_size_bytes_sum", "", 200),
                ("loki_write_batch_size_bytes_sum", "", 2000),
                ("loki_write_sent_bytes_total", "", sent_bytes),
            ];
            let counters = counters(version, "loki.write.a", &series);
            let tally = Reading::new(&counters, "loki.write.a", Signal::Logs).tally();
            assert_eq!(tally.waiting, waiting, "{version}, {sent_bytes} bytes sent");
        }
    }

    #[test]
    fn remote_write_has_delivered_only_once_a_batch_has_ended_well() {
        let id = "prometheus.remote_write.a";
        let at = |[attempted, failed, pending, bytes]: [u64; 4]| {
            let series = [
                ("prometheus_remote_storage_samples_total", "", attempted),
                ("prometheus_remote_storage_samples_failed_total", "", failed),
                ("prometheus_remote_storage_samples_pending", "", pending),
                ("prometheus_remote_storage_bytes_total", "", bytes),
            ];
            counters("v1.19.2", id, &series)
        };
        let before = at([100, 0, 10, 500]);
        for (now, expected) in [
            ([110, 0, 10, 500], false),
            ([110, 10, 0, 550], false),
            ([110, 0, 0, 550], true),
            ([110, 0, 30, 550], true),
        ] {
            let found = Reading::new(&at(now), id, Signal::Metrics).has_delivered_since(&before);
            assert_eq!(found, expected, "{now:?}");
        }
    }

    #[test]
    fn each_endpoint_has_its_own_tally_and_statuses() {
        let requests = "loki_write_request_duration_seconds_count";
        let series = [
            ("loki_write_sent_entries_total", r#"host="good""#, 7),
            ("loki_write_dropped_entries_total", r#"host="bad",reason="ingester_error""#, 7),
            (requests, r#"host="good",status_code="204""#, 1),
            (requests, r#"host="bad",status_code="401""#, 2),
        ];
        let counters = counters("v1.19.2", "loki.write.a", &series);
        let all = Reading::new(&counters, "loki.write.a", Signal::Logs);
        assert_eq!(all.endpoints(), ["bad", "good"].into());
        assert_eq!(all.of_endpoint("good").tally(), Tally { passed: 7, ..Tally::default() });
        assert_eq!(all.of_endpoint("bad").tally(), Tally { lost: 7, ..Tally::default() });
        assert_eq!(all.of_endpoint("bad").statuses(), [("401", 2)].into());
    }

    #[test]
    fn an_entry_that_a_rule_drops_is_no_fault() {
        let (id, errors) = ("loki.source.journal.a", "loki_source_journal_target_parsing_errors");
        let series = [(errors, r#"error="empty_labels""#, 9), (errors, r#"error="no_message""#, 2)];
        let counters = counters("v1.19.2", id, &series);
        let faults = Reading::new(&counters, id, Signal::Logs).faults();
        assert_eq!(faults, [("messages could not be parsed", 2)].into());
    }
}
