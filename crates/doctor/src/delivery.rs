//! Whether a component's data gets through, by the counters of what its backend acknowledged.

use std::time::Duration;

use alloy_host_backend::fault::span;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::DELIVERY_FAILING;
use alloy_host_model::Signal;
use alloy_host_model::components::{Api, Measure};
use alloy_host_runtime::delivery::{Reading, Tally, facts_of};

use crate::link::{Link, State, level, see_log};
use crate::watch::Watch;

/// The time from a scrape to the backend's answer: twice the longest that a batch waits by default.
const FLUSH: Duration = Duration::from_secs(10);
const SHORTEST_WINDOW: Duration = Duration::from_secs(15);
const LONGEST_WINDOW: Duration = Duration::from_secs(90);

/// The counters of one component, for one signal.
#[derive(Clone, Copy, Debug)]
pub struct Meter<'a> {
    id: &'a str,
    signal: Signal,
    /// How often data is due, if scrapes feed it.
    interval: Option<Duration>,
    window: Duration,
    /// Its counters tell only what the spool has taken.
    is_to_spool: bool,
}

impl<'a> Meter<'a> {
    /// `None` for a component whose counters we don't know. `intervals` are those of its scrapes.
    pub fn new(
        id: &'a str,
        signal: Option<Signal>,
        intervals: &[Duration],
        window: Option<Duration>,
    ) -> Option<Self> {
        let signal = signal?;
        if !facts_of(id).measures(Measure::Failed) {
            return None;
        }
        let fits = |interval: &&Duration| **interval + FLUSH <= window.unwrap_or(LONGEST_WINDOW);
        let longest = intervals.iter().filter(fits).max().copied();
        let needed = SHORTEST_WINDOW.max(longest.unwrap_or_default() + FLUSH);
        let interval = longest.or(intervals.iter().min().copied());
        Some(Self { id, signal, interval, window: window.unwrap_or(needed), is_to_spool: false })
    }

    pub fn to_spool(self, is_to_spool: bool) -> Self {
        Self { is_to_spool, ..self }
    }

    /// A watch that is shorter may see nothing of a pipeline that works, or no fault of one that fails.
    fn needs(self) -> Duration {
        self.interval.unwrap_or_default() + FLUSH
    }

    fn is_receiver(self) -> bool {
        facts_of(self.id).is_source()
    }

    fn items(self) -> String {
        match facts_of(self.id).api() {
            Some(Api::RemoteWrite) => "samples".into(),
            Some(Api::Loki) => "lines".into(),
            _ => self.signal.otel_items().replace('_', " "),
        }
    }

    /// The tallies at the start and the end of the watch. `passed` rises only if data has arrived.
    fn read(self, watch: &Watch) -> Option<[Tally; 2]> {
        let reading = Reading::new(watch.after.as_ref()?, self.id, self.signal);
        let mut before = Reading::new(watch.before, self.id, self.signal).tally();
        let now = reading.tally();
        if !reading.has_delivered_since(watch.before) {
            before.passed = now.passed;
        }
        Some([before, now])
    }

    /// Whether watching for longer could change what we say of it.
    pub fn is_in_doubt(self, watch: &Watch) -> bool {
        let Some([before, now]) = self.read(watch) else { return false };
        let rise = now.since(before);
        let is_due = self.interval.is_some() && self.needs() <= self.window;
        let awaits_data = (rise.waiting > 0 && rise.passed == 0) || (is_due && now.passed == 0);
        watch.time < self.window && rise.lost == 0 && (now.has_failed() || awaits_data)
    }

    pub fn link(self, watch: &Watch) -> Link {
        let name = if self.is_receiver() { "source" } else { "delivery" };
        let (Some([before, now]), Some(after)) = (self.read(watch), &watch.after) else {
            let detail = "Alloy stopped or restarted meanwhile, and its counts are gone";
            return Link::new(name, self.id, State::Unchecked, detail);
        };
        let (state, detail) = self.verdict(before, now, watch.time);
        if !matches!(state, State::Broken | State::Warning) {
            return Link::new(name, self.id, state, detail);
        }
        let [failed_before, failed_now] = [watch.before, after].map(|counters| {
            Reading::new(counters, self.id, self.signal).sums_by(Measure::Failed, "reason")
        });
        let rose = |(reason, _): &&(&str, &str)| {
            failed_now.get(reason).unwrap_or(&0) > failed_before.get(reason).unwrap_or(&0)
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
        let (passed, lost) = match (self.is_receiver(), self.is_to_spool) {
            (true, _) => ("received", "refused"),
            (false, true) => ("given to the spool", "lost"),
            (false, false) => ("delivered", "lost"),
        };
        // No loss is ever claimed: the counters know nothing of what a restart dropped.
        let loss = if now.lost > 0 { format!(" and {} {lost}", now.lost) } else { String::new() };
        let totals = format!("{} {items} {passed}{loss} since Alloy started", now.passed);
        let too_short = |doubt: &str, needed: Duration| {
            let advice = format!("`--window {}s` would tell", needed.as_secs());
            (State::Unchecked, format!("{doubt} is unknown after {seconds} s: {advice}"))
        };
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
            (Tally { passed: 0, waiting: 1.., .. }, _) if time < FLUSH => {
                too_short("whether its queue moves", FLUSH)
            }
            (Tally { passed: 0, waiting: 1.., .. }, _) => {
                (State::Warning, format!("its queue has not moved for {seconds} s"))
            }
            _ if now.has_failed() && time < self.needs() => {
                too_short("it failed earlier, and whether it still does", self.needs())
            }
            (Tally { passed: 0, .. }, _) if now.has_failed() => (
                State::Warning,
                format!("it failed earlier, and nothing came in the last {seconds} s"),
            ),
            _ if now.has_failed() => (State::Ok, format!("no failure in the last {seconds} s")),
            (_, Tally { passed: 0, .. }) => match self.interval {
                Some(_) if time >= self.needs() => {
                    (State::Warning, format!("a scrape was due in the last {seconds} s"))
                }
                Some(interval) => {
                    let apart = span(interval.as_secs().try_into().unwrap_or(i64::MAX));
                    (State::Idle, format!("scrapes are {apart} apart"))
                }
                None => return (State::Idle, format!("no {items} since Alloy started")),
            },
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

#[cfg(test)]
mod tests {
    use super::*;

    fn state(meter: Meter, tallies: [[u64; 4]; 2], seconds: u64) -> State {
        let [before, now] = tallies.map(|[passed, lost, retried, waiting]| Tally {
            passed,
            lost,
            retried,
            waiting,
        });
        meter.verdict(before, now, Duration::from_secs(seconds)).0
    }

    fn scraped(intervals: &[u64], window: Option<u64>) -> Meter<'static> {
        let intervals = Vec::from_iter(intervals.iter().copied().map(Duration::from_secs));
        let window = window.map(Duration::from_secs);
        Meter::new("prometheus.remote_write.a", Some(Signal::Metrics), &intervals, window).unwrap()
    }

    #[test]
    fn only_a_rise_or_a_total_failure_is_broken() {
        let meter = Meter::new("loki.write.a", Some(Signal::Logs), &[], None).unwrap();
        for (before, now, wanted) in [
            ([0, 0, 0, 0], [0, 0, 0, 0], State::Idle),
            ([5, 0, 0, 0], [5, 0, 0, 0], State::Ok),
            ([5, 9, 3, 0], [6, 9, 3, 0], State::Ok),
            ([5, 9, 0, 0], [5, 9, 0, 0], State::Warning),
            ([5, 0, 0, 2], [5, 0, 0, 4], State::Warning),
            ([5, 0, 1, 0], [6, 0, 2, 0], State::Warning),
            ([5, 0, 1, 0], [5, 0, 2, 0], State::Broken),
            ([5, 9, 0, 0], [900, 10, 0, 0], State::Broken),
            ([0, 9, 0, 0], [0, 9, 0, 0], State::Broken),
            // A reload replaced the component meanwhile.
            ([5, 9, 0, 0], [0, 0, 0, 0], State::Idle),
        ] {
            assert_eq!(state(meter, [before, now], 15), wanted, "{before:?} to {now:?}");
        }
    }

    #[test]
    fn a_watch_that_is_shorter_than_a_scrape_gives_no_verdict() {
        for (tallies, short, long) in [
            ([[5, 9, 0, 0], [5, 9, 0, 0]], State::Unchecked, State::Warning),
            ([[5, 9, 0, 0], [6, 9, 0, 0]], State::Unchecked, State::Ok),
            ([[5, 0, 0, 2], [5, 0, 0, 2]], State::Unchecked, State::Warning),
            ([[0, 0, 0, 0], [0, 0, 0, 0]], State::Idle, State::Warning),
        ] {
            let found = [1, 25].map(|seconds| state(scraped(&[15], None), tallies, seconds));
            assert_eq!(found, [short, long], "{tallies:?}");
        }
    }

    #[test]
    fn the_window_spans_the_slowest_scrape_that_can_be_waited_for() {
        let window = |intervals, given| scraped(intervals, given).window.as_secs();
        assert_eq!([window(&[1], None), window(&[30, 60, 3600], None)], [15, 70]);
        assert_eq!([window(&[3600], None), window(&[60], Some(5))], [15, 5]);
    }
}
