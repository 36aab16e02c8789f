//! What Alloy's counters say that a component has delivered and lost since its start.

use alloy_host_backend::endpoint::Signal;
use alloy_host_runtime::admin::kind_of;
use alloy_host_runtime::metrics::Counters;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// What the backend has acknowledged: never more.
    pub passed: u64,
    /// Refused for good, or dropped.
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

pub fn otel_items(signal: Signal) -> &'static str {
    match signal {
        Signal::Metrics => "metric_points",
        Signal::Logs => "log_records",
        Signal::Traces => "spans",
    }
}

pub fn received(counters: &Counters, id: &str, signal: Signal) -> Tally {
    let sum = |what| counters.sum(id, &format!("otelcol_receiver_{what}_{}", otel_items(signal)));
    Tally { passed: sum("accepted"), lost: sum("refused"), ..Tally::default() }
}

pub fn tally(counters: &Counters, id: &str, signal: Signal) -> Tally {
    match kind_of(id) {
        "prometheus.remote_write" => {
            let name = |what| format!("prometheus_remote_storage_samples{what}");
            let [tried, failed, retried, waiting] =
                ["", "_failed", "_retried", "_pending"].map(|it| counters.sum(id, &name(it)));
            // `dropped_series` is what a `write_relabel_config` drops on purpose.
            let is_loss = |reason: &str| reason != "dropped_series";
            let dropped = counters.sum_where(id, &name("_dropped"), "reason", is_loss);
            // The total counts attempts, and a retry counts only after its pause. Until then, its
            // samples are among those that wait.
            let sure = tried.saturating_sub(failed).saturating_sub(retried).saturating_sub(waiting);
            // Bytes are counted when a batch ends.
            let has_passed = failed == 0 && counters.sum(id, "prometheus_remote_storage_bytes") > 0;
            let passed = sure.max(has_passed.into());
            Tally { passed, lost: failed.saturating_add(dropped), retried, waiting }
        }
        "loki.write" => {
            let [passed, lost, retried] = ["sent_entries", "dropped_entries", "batch_retries"]
                .map(|what| counters.sum(id, &format!("loki_write_{what}")));
            // It has no gauge of its queue, but a batch that has begun and not ended shows.
            let [begun, sent] = ["request_size_bytes_sum", "sent_bytes"]
                .map(|it| counters.sum(id, &format!("loki_write_{it}")));
            let was_sent = |reason: &str| matches!(reason, "ingester_error" | "rate_limited");
            let dropped = counters.sum_where(id, "loki_write_dropped_bytes", "reason", was_sent);
            Tally { passed, lost, retried, waiting: (begun > sent.saturating_add(dropped)).into() }
        }
        kind if kind.starts_with("otelcol.receiver.") => received(counters, id, signal),
        _ => {
            let [passed, failed, turned_away] =
                ["sent", "send_failed", "enqueue_failed"].map(|what| {
                    counters.sum(id, &format!("otelcol_exporter_{what}_{}", otel_items(signal)))
                });
            let is_ours = |kind: &str| kind.is_empty() || kind == signal.name();
            let waiting =
                counters.sum_where(id, "otelcol_exporter_queue_size", "data_type", is_ours);
            Tally { passed, lost: failed.saturating_add(turned_away), retried: 0, waiting }
        }
    }
}
