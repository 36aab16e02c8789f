//! Alloy's counters of what it has delivered and lost. They run from its start, so only their rise
//! tells a fault from an old one.

use std::time::{Duration, Instant};

use alloy_host_converge::delivery::{Tally, otel_items, tally};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::DELIVERY_FAILING;
use alloy_host_host::admin::kind_of;
use alloy_host_host::metrics::Counters;

use crate::endpoint::Signal;
use crate::link::{Link, State, level, see_log};
use crate::running::Running;

/// The counters of one component, for one signal.
#[derive(Clone, Copy, Debug)]
pub struct Meter<'a> {
    pub id: &'a str,
    pub signal: Signal,
}

impl<'a> Meter<'a> {
    /// `None` for a component whose counters we don't know.
    pub fn new(id: &'a str, signal: Option<Signal>) -> Option<Self> {
        let known =
            ["prometheus.remote_write", "loki.write", "otelcol.exporter.", "otelcol.receiver."];
        let signal = signal.filter(|_| known.iter().any(|kind| kind_of(id).starts_with(kind)))?;
        Some(Self { id, signal })
    }

    fn is_receiver(self) -> bool {
        kind_of(self.id).starts_with("otelcol.receiver.")
    }

    fn items(self) -> String {
        match kind_of(self.id) {
            "prometheus.remote_write" => "samples".into(),
            "loki.write" => "lines".into(),
            _ => otel_items(self.signal).replace('_', " "),
        }
    }

    fn read(self, counters: &Counters) -> Tally {
        tally(counters, self.id, self.signal)
    }

    /// Whether watching for longer could change what we say of it.
    fn is_open(self, before: &Counters, now: &Counters) -> bool {
        let (before, now) = (self.read(before), self.read(now));
        let rise = now.since(before);
        rise.lost == 0 && (now.has_failed() || (rise.waiting > 0 && rise.passed == 0))
    }

    pub fn link(self, watch: &Watch) -> Link {
        let name = if self.is_receiver() { "source" } else { "delivery" };
        let (state, detail) =
            self.verdict(self.read(watch.before), self.read(&watch.after), watch.time);
        if !matches!(state, State::Broken | State::Warning) {
            return Link::new(name, self.id, state, detail);
        }
        let rose = |reason: &&(&str, &str)| {
            let [before, after] = [watch.before, &watch.after].map(|counters| {
                counters
                    .sum_where(self.id, "loki_write_dropped_entries", "reason", |it| it == reason.0)
            });
            after > before
        };
        let help = match LOKI_REASONS.iter().find(rose) {
            Some((_, help)) => (*help).to_owned(),
            None if state == State::Warning => format!("{}, or raise `--window`", see_log(self.id)),
            None => format!("for the reason, {}", see_log(self.id)),
        };
        let message = format!("{}: {detail}", self.id);
        let finding = Diagnostic::new(level(state == State::Broken), DELIVERY_FAILING, message);
        Link { detail, ..Link::found(name, self.id, finding.help(help)) }
    }

    fn verdict(self, before: Tally, now: Tally, time: Duration) -> (State, String) {
        let (items, rise, seconds) = (self.items(), now.since(before), time.as_secs().max(1));
        let (passed, lost) =
            if self.is_receiver() { ("received", "refused") } else { ("delivered", "lost") };
        let totals = format!("{} {items} {passed}, {} {lost}", now.passed, now.lost);
        let (state, remark) = match (rise, now) {
            (Tally { lost: more @ 1.., .. }, _) => {
                (State::Broken, format!("{more} in the last {seconds} s"))
            }
            (Tally { retried: 1.., passed: 0, .. }, _) => {
                (State::Broken, format!("only retries in the last {seconds} s"))
            }
            (Tally { retried: 1.., .. }, _) => (State::Warning, "some only after retries".into()),
            (_, Tally { passed: 0, .. }) if now.has_failed() => {
                (State::Broken, "every attempt has failed".into())
            }
            (Tally { passed: 0, waiting: 1.., .. }, _) => {
                (State::Warning, format!("its queue has not moved for {seconds} s"))
            }
            (Tally { passed: 0, .. }, _) if now.has_failed() => (
                State::Warning,
                format!("it failed earlier, and nothing came in the last {seconds} s"),
            ),
            _ if now.has_failed() => (State::Ok, format!("no failure in the last {seconds} s")),
            (_, Tally { passed: 0, .. }) => return (State::Idle, format!("no {items} yet")),
            _ => return (State::Ok, totals),
        };
        (state, format!("{totals}; {remark}"))
    }
}

const LOKI_REASONS: [(&str, &str); 4] = [
    ("rate_limited", "Loki's rate limit is reached: drop some lines, or have it raised"),
    ("stream_limited", "Loki's limit of streams is reached: drop a label with many values"),
    ("line_too_long", "lines are over Loki's limit: cut or drop them in a `loki.process`"),
    ("queue_is_full", "lines come faster than they leave: raise the `queue_config`'s `capacity`"),
];

/// The counters at two moments.
pub struct Watch<'a> {
    before: &'a Counters,
    after: Counters,
    time: Duration,
}

impl<'a> Watch<'a> {
    /// Ends at once where nothing has ever failed.
    pub fn keep(running: &'a Running, meters: &[Meter], since: Instant, window: Duration) -> Self {
        let before = &running.counters;
        let mut after = before.clone();
        let _spinner = alloy_host_host::progress::spinner("Watching Alloy's counters".into());
        loop {
            after = running.admin.counters().unwrap_or(after);
            let left = window.saturating_sub(since.elapsed());
            if left.is_zero() || !meters.iter().any(|meter| meter.is_open(before, &after)) {
                return Self { before, after, time: since.elapsed() };
            }
            std::thread::sleep(left.min(Duration::from_secs(1)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rise_or_a_total_failure_is_broken() {
        let tally =
            |[passed, lost, retried, waiting]: [u64; 4]| Tally { passed, lost, retried, waiting };
        for (before, now, state) in [
            ([0, 0, 0, 0], [0, 0, 0, 0], State::Idle),
            ([5, 0, 0, 0], [5, 0, 0, 0], State::Ok),
            ([5, 9, 3, 0], [6, 9, 3, 0], State::Ok),
            ([5, 9, 0, 0], [5, 9, 0, 0], State::Warning),
            ([5, 0, 0, 2], [5, 0, 0, 4], State::Warning),
            ([5, 0, 1, 0], [6, 0, 2, 0], State::Warning),
            ([5, 0, 1, 0], [5, 0, 2, 0], State::Broken),
            ([5, 9, 0, 0], [900, 10, 0, 0], State::Broken),
            ([0, 9, 0, 0], [0, 9, 0, 0], State::Broken),
            // Alloy was restarted meanwhile.
            ([5, 9, 0, 0], [0, 0, 0, 0], State::Idle),
        ] {
            let meter = Meter { id: "loki.write.a", signal: Signal::Logs };
            let (found, detail) = meter.verdict(tally(before), tally(now), Duration::ZERO);
            assert_eq!(found, state, "{before:?} to {now:?}: {detail}");
        }
    }
}
