//! Judges each endpoint of each sink by itself. A sum would hide one that rejects everything.

use std::time::{Duration, Instant};

use alloy_host_backend::fault::span;
use alloy_host_backend::probe;
use alloy_host_diagnostic::doctor_code::{CREDENTIALS_REJECTED, DELIVERY_FAILING, WRONG_URL};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_model::Signal;
use alloy_host_model::components::Measure;
use alloy_host_runtime::delivery::{Reading, Tally, facts_of};
use alloy_host_runtime::log::Complaint;
use alloy_host_runtime::metrics::Counters;
use jiff::Timestamp;

use crate::client::Client;
use crate::judge::{Cause, Delivery, Evidence, Flow, FlowState};
use crate::probes::QUICK_TIMEOUT;
use crate::targets::shown_address;

/// This is longer than a batch waits to fill by default.
const WATCH_TIME: Duration = Duration::from_secs(7);
/// A backend that works answers within this time.
const LONGEST_REQUEST: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(250);
/// A queue whose newest item is this many seconds ahead of what it has sent is not moving.
const MAX_QUEUE_LAG: u64 = 10;

/// One signal at one endpoint.
struct Outlet<'a> {
    id: &'a str,
    signal: Signal,
    /// The URL or the host by which the counters name it. It may be a secret.
    label: Option<&'a str>,
    /// What messages call it.
    name: String,
}

/// What is known of an outlet that has failed at some time.
#[derive(Clone, Copy, Default)]
struct Signs {
    tally: Tally,
    /// It has logged a failure of late.
    is_recent: bool,
    status: Option<u16>,
    /// Its queue holds data that has not left for some time.
    is_backed_up: bool,
}

/// What the counters and the log alone say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Suspicion {
    None,
    Outage,
    Rejection,
    Loss,
}

pub(crate) fn judge(evidence: &Evidence, delivery: &mut Delivery) {
    let running = evidence.alloy.running;
    let started = Instant::now();
    for id in running.components.keys() {
        let facts = facts_of(id);
        if !facts.is_sink() || facts.metrics.is_empty() {
            continue;
        }
        for signal in facts.role.takes().each() {
            let outlets = outlets(evidence, id, signal);
            for outlet in &outlets {
                let reading = outlet.reading(&running.counters);
                // An exporter takes three signals, of which most configs send it one.
                if facts.role.takes().each().count() > 1 && !reading.tally().has_moved() {
                    continue;
                }
                let (state, finding) = outlet.judge(evidence, started);
                let is_spooled = outlet.is_spooled(evidence);
                // The spool's own findings say why it takes nothing.
                if let Some(finding) = finding
                    && !(is_spooled && state == FlowState::Waiting)
                {
                    delivery.add(id, Cause::Endpoint, finding);
                }
                if !is_spooled {
                    delivery.flows.push(outlet.flow(reading, state, delivery));
                }
            }
        }
    }
}

fn outlets<'a>(evidence: &Evidence<'a>, id: &'a str, signal: Signal) -> Vec<Outlet<'a>> {
    let mut labels = Reading::new(&evidence.alloy.running.counters, id, signal).endpoints();
    let configured = evidence.alloy.needs.endpoints.iter().filter(|need| need.component == id);
    if let Some(urls) =
        configured.map(|need| need.what.address.as_ref()).collect::<Option<Vec<_>>>()
        && !urls.is_empty()
        && labels.len() > 1
    {
        labels.retain(|label| urls.iter().any(|url| is_named(Some(label), url)));
    }
    if labels.len() < 2 {
        return vec![Outlet { id, signal, label: labels.first().copied(), name: id.to_owned() }];
    }
    let outlet = |(number, label): (u32, &'a str)| {
        let url = if label.contains("://") { label.to_owned() } else { format!("http://{label}") };
        let name = match shown_address(&Secret::new(url), evidence.variables()) {
            Some(address) => format!("{id} to {address}"),
            None => format!("{id}, endpoint {number}"),
        };
        Outlet { id, signal, label: Some(label), name }
    };
    (1..).zip(labels).map(outlet).collect()
}

impl Outlet<'_> {
    fn reading<'b>(&'b self, counters: &'b Counters) -> Reading<'b> {
        let reading = Reading::new(counters, self.id, self.signal);
        self.label.map_or(reading, |label| reading.of_endpoint(label))
    }

    fn is_spooled(&self, evidence: &Evidence) -> bool {
        let Some(spool) = evidence.alloy.spool else { return false };
        let (address, origin) = (spool.to_string(), format!("http://{spool}/"));
        if let Some(label) = self.label {
            return label == address || label.starts_with(&origin);
        }
        let own = evidence.alloy.needs.endpoints.iter().filter(|need| need.component == self.id);
        own.filter_map(|need| need.what.address.as_ref())
            .any(|url| url.expose().starts_with(&origin))
    }

    fn flow(&self, reading: Reading, state: FlowState, delivery: &Delivery) -> Flow {
        let is_cut_off = delivery.findings.iter().any(|finding| {
            finding.component == self.id
                && matches!(finding.cause, Cause::BrokenWal | Cause::FullDisk)
        });
        // Remote write moves this time on for a refused batch too.
        let sent = match state {
            FlowState::Delivering | FlowState::Waiting => reading.newest_sent(),
            _ => None,
        };
        let seconds = sent.and_then(|seconds| i64::try_from(seconds).ok()).filter(|it| *it > 0);
        Flow {
            signal: self.signal.name(),
            endpoint: self.name.clone(),
            state: if is_cut_off { FlowState::Losing } else { state },
            last_delivery: seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()),
            backlog_bytes: None,
        }
    }

    /// All outlets share one watch, which began at `started`.
    fn judge(&self, evidence: &Evidence, started: Instant) -> (FlowState, Option<Diagnostic>) {
        let reading = self.reading(&evidence.alloy.running.counters);
        let tally = reading.tally();
        let well = if tally.passed > 0 { FlowState::Delivering } else { FlowState::Idle };
        let counts_retries = facts_of(self.id).measures(Measure::Retried);
        if !tally.has_failed() && (counts_retries || tally.waiting == 0) {
            return (well, None);
        }
        let complaint = evidence.complaints_of(self.id).find(|it| self.is_subject_of(it));
        let is_recent = complaint.is_some_and(|it| evidence.is_recent(it));
        let signs = Signs {
            tally,
            is_recent,
            status: complaint.map_or_else(|| only_failed_status(reading), |it| it.status),
            is_backed_up: is_backed_up(reading, || {
                is_recent || (evidence.alloy.resolves_doubts && self.is_stuck(evidence))
            }),
        };
        let when = complaint.map(|it| span(Timestamp::now().as_second() - it.at));
        let has_recovered = || {
            complaint.is_some_and(|it| evidence.is_outdated(it))
                || self.has_recovered(evidence, started)
        };
        match suspect(signs) {
            Suspicion::None => (well, None),
            _ if self.has_left_config(evidence) => (FlowState::Idle, None),
            Suspicion::Outage => {
                // An older line of the log, such as that of a reload, has no status.
                let status = signs.status.or_else(|| only_failed_status(reading));
                (FlowState::Waiting, Some(self.outage(Signs { status, ..signs })))
            }
            Suspicion::Rejection => match self.probe(evidence) {
                Some(Some(rejection)) => (FlowState::Rejected, Some(rejection)),
                // The credentials have been put right since.
                Some(None) if is_recent => (well, Some(self.loss(signs, when, Level::Warning))),
                Some(None) => (well, None),
                None if has_recovered() => (well, Some(self.loss(signs, when, Level::Warning))),
                None => (FlowState::Rejected, Some(self.rejection(signs))),
            },
            Suspicion::Loss if has_recovered() => {
                (well, Some(self.loss(signs, when, Level::Warning)))
            }
            Suspicion::Loss => (FlowState::Losing, Some(self.loss(signs, when, Level::Error))),
        }
    }

    /// `loki.write` keeps the counters of an endpoint that a reload has taken away.
    fn has_left_config(&self, evidence: &Evidence) -> bool {
        let mut sinks = evidence.live().into_iter().flat_map(|live| live.survey.sinks());
        let is_other = |client: &Result<Client, _>| {
            client.as_ref().is_ok_and(|client| !is_named(self.label, &client.endpoint.url))
        };
        sinks.any(|sink| sink.id == self.id && sink.clients.iter().all(is_other))
    }

    fn is_subject_of(&self, complaint: &Complaint) -> bool {
        let is_ours = match (&complaint.endpoint, self.label) {
            (Some(logged), Some(label)) => without_login(logged.expose()) == without_login(label),
            _ => true,
        };
        is_ours && complaint.signal.is_none_or(|signal| signal == self.signal)
    }

    /// `Some(None)` if the endpoint accepts a probe now, and `None` if no probe can tell.
    fn probe(&self, evidence: &Evidence) -> Option<Option<Diagnostic>> {
        if !evidence.alloy.resolves_doubts {
            return None;
        }
        let mut endpoints = evidence.live()?.endpoints();
        endpoints.retain(|it| it.sink == self.id && is_named(self.label, &it.endpoint.url));
        let mut is_accepted = !endpoints.is_empty();
        for endpoint in endpoints {
            let outcome = probe::probe(&endpoint.endpoint, QUICK_TIMEOUT);
            if outcome.fault.is_some_and(|fault| fault.is_rejection()) {
                return Some(endpoint.finding(outcome, Level::Error));
            }
            is_accepted &= outcome.fault.is_none();
        }
        is_accepted.then_some(None)
    }

    /// Whether the next batch arrives. If none is sent meanwhile, the last failure stands.
    fn has_recovered(&self, evidence: &Evidence, started: Instant) -> bool {
        let running = evidence.alloy.running;
        let lost = self.reading(&running.counters).tally().lost;
        while evidence.alloy.resolves_doubts
            && let Some(counters) = running.admin.counters()
        {
            let now = self.reading(&counters);
            if now.tally().lost > lost {
                return false;
            }
            if now.has_delivered_since(&running.counters) {
                return true;
            }
            if started.elapsed() > WATCH_TIME {
                break;
            }
            std::thread::sleep(PAUSE);
        }
        false
    }

    /// `loki.write` logs no retry, so its only sign of an outage is a batch that does not end.
    fn is_stuck(&self, evidence: &Evidence) -> bool {
        let running = evidence.alloy.running;
        if self.reading(&running.counters).tally().retried == 0 {
            return false;
        }
        let started = Instant::now();
        while let Some(counters) = running.admin.counters()
            && !self.reading(&counters).has_delivered_since(&running.counters)
        {
            if started.elapsed() > LONGEST_REQUEST {
                return true;
            }
            std::thread::sleep(PAUSE);
        }
        false
    }

    fn outage(&self, signs: Signs) -> Diagnostic {
        let (name, signal) = (&self.name, self.signal.name());
        let message = format!("the {signal} of {name} wait in Alloy: {}", answer(signs.status));
        Diagnostic::warning(code::BACKLOG, message).help(advice(signs.status))
    }

    fn rejection(&self, signs: Signs) -> Diagnostic {
        let code = if signs.status == Some(404) { WRONG_URL } else { CREDENTIALS_REJECTED };
        let (name, signal) = (&self.name, self.signal.name());
        let message = format!("the {signal} of {name} are lost: {}", answer(signs.status));
        Diagnostic::error(code, message).help(advice(signs.status))
    }

    fn loss(&self, signs: Signs, when: Option<String>, level: Level) -> Diagnostic {
        let Signs { tally, status, .. } = signs;
        let last = when.map(|span| format!(", and last said so {span} ago")).unwrap_or_default();
        let message = format!(
            "{} has lost {} items of {} since Alloy started{last}: {}",
            self.name,
            tally.lost,
            self.signal.name(),
            answer(status)
        );
        Diagnostic::new(level, DELIVERY_FAILING, message).help(advice(status))
    }
}

fn suspect(Signs { tally, is_recent, status, is_backed_up }: Signs) -> Suspicion {
    let is_rejection = matches!(status, Some(401 | 403 | 404));
    if tally.lost > 0 && is_rejection && (is_recent || tally.passed == 0) {
        Suspicion::Rejection
    } else if tally.lost > 0 && is_recent {
        Suspicion::Loss
    } else if is_backed_up {
        Suspicion::Outage
    } else {
        Suspicion::None
    }
}

/// `is_failing` is asked only of a sink that does not tell the times of what it has queued.
fn is_backed_up(reading: Reading, is_failing: impl FnOnce() -> bool) -> bool {
    if reading.tally().waiting == 0 {
        return false;
    }
    match reading.get(Measure::NewestQueued) {
        Some(queued) => queued.saturating_sub(reading.sum(Measure::NewestSent)) > MAX_QUEUE_LAG,
        None => is_failing(),
    }
}

/// The status that every failed request has got, where the sink counts them.
fn only_failed_status(reading: Reading) -> Option<u16> {
    let mut statuses = reading
        .statuses()
        .into_iter()
        .filter(|(status, count)| *count > 0 && !status.starts_with('2'));
    let (status, _) = statuses.next()?;
    if statuses.next().is_some() { None } else { status.parse().ok() }
}

/// Whether the URL or the host by which the counters know an endpoint is that of this URL.
fn is_named(label: Option<&str>, url: &Secret) -> bool {
    label.is_none_or(|label| without_login(url.expose()).starts_with(without_login(label)))
}

/// The counters mask a password in a URL, and the log does not.
fn without_login(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split('/').next().unwrap_or(rest);
    &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
}

fn answer(status: Option<u16>) -> String {
    match status {
        Some(status) => format!("the backend answers HTTP {status}"),
        None => "the backend does not answer".into(),
    }
}

fn advice(status: Option<u16>) -> &'static str {
    match status {
        Some(401 | 403) => "check the user and the token of that endpoint",
        Some(404) => "check the path in that endpoint's URL",
        Some(413) => "make the batches smaller, or have the backend's limit raised",
        Some(429) => "the backend's rate limit is reached: send less, or have it raised",
        Some(400..500) => {
            "the backend refuses the data itself: look for labels that it does not allow, a limit \
             on series or streams, and a wrong clock"
        }
        _ => "`alloy-host doctor` follows the way to the backend",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_of_now_is_held_against_an_endpoint() {
        for (passed, lost, is_recent, status, is_backed_up, expected) in [
            (9, 5, true, Some(401), false, Suspicion::Rejection),
            (0, 5, false, Some(403), false, Suspicion::Rejection),
            (9, 5, false, Some(401), false, Suspicion::None),
            (9, 5, true, Some(400), false, Suspicion::Loss),
            (9, 5, true, None, true, Suspicion::Loss),
            (0, 5, false, Some(400), false, Suspicion::None),
            (9, 0, true, Some(429), true, Suspicion::Outage),
            (9, 0, true, Some(503), false, Suspicion::None),
        ] {
            let tally = Tally { passed, lost, retried: 1, waiting: 1 };
            let found = suspect(Signs { tally, is_recent, status, is_backed_up });
            assert_eq!(found, expected, "{tally:?}, {is_recent}, {status:?}");
        }
    }

    #[test]
    fn a_logged_url_is_known_whatever_its_login() {
        assert_eq!(without_login("https://u:p@a.test/x@y"), "a.test/x@y");
        assert_eq!(without_login("a.test:80"), "a.test:80");
    }
}
