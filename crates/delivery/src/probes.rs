//! Probes the endpoints that a run is about to bring, before it changes anything.

use std::time::Duration;

use alloy_host_backend::endpoint::Endpoint;
use alloy_host_backend::fault::Fault;
use alloy_host_backend::probe::{self, Outcome};
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_host::threads::side_by_side;

use crate::snapshot::ALLOW_HELP;
use crate::survey::ConfigLine;

/// The wait for an endpoint that is known to have been out. Each run makes that probe again.
pub const QUICK_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Debug)]
pub struct SinkEndpoint {
    /// The component's id. It is empty for an endpoint that the spec's keys describe.
    pub sink: String,
    pub place: ConfigLine,
    pub endpoint: Endpoint,
}

impl SinkEndpoint {
    /// `None` if the endpoint has accepted the probe.
    pub fn finding(&self, outcome: Outcome, level: Level) -> Option<Diagnostic> {
        let mut finding = outcome.diagnostic(&self.endpoint, level)?;
        if !self.sink.is_empty() {
            finding.message = format!("{}: {}", self.sink, finding.message);
        }
        Some(self.place.mark(finding))
    }
}

#[derive(Debug, Default)]
pub struct Probed {
    pub findings: Vec<Diagnostic>,
    /// An endpoint has not accepted us yet, so the next run must ask again.
    pub is_owed: bool,
}

/// What a probe of a new endpoint means for the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Rejected,
    /// It fails, and takes the place of one that works.
    StopsData,
    /// Nothing tells a wrong setting from an outage.
    Unproven,
    /// It has answered, and another probe would tell no more.
    Unclear,
}

/// Probes each of `wanted` that `present` lacks. An error refuses the run.
pub fn new_endpoints(
    wanted: &[SinkEndpoint],
    present: &[SinkEndpoint],
    may_stop_data: bool,
) -> Probed {
    let has = |all: &[SinkEndpoint], one: &Endpoint| all.iter().any(|it| it.endpoint.is_same(one));
    let new: Vec<_> = wanted.iter().filter(|it| !has(present, &it.endpoint)).collect();
    let findings = side_by_side(&new, |new| {
        let outcome = probe::probe(&new.endpoint, probe::TIMEOUT);
        let fault = outcome.fault?;
        // Only now is it worth asking whether the endpoint that it replaces works.
        let mut replaced = present
            .iter()
            .map(|old| &old.endpoint)
            .filter(|old| old.protocol == new.endpoint.protocol && !has(wanted, old));
        let working = if fault.is_rejection() || may_stop_data {
            None
        } else {
            replaced.find(|old| probe::probe(old, QUICK_TIMEOUT).fault.is_none())
        };
        let verdict = verdict(fault, working.map(|old| old.url == new.endpoint.url));
        let is_error = matches!(verdict, Verdict::Rejected | Verdict::StopsData);
        let mut finding =
            new.finding(outcome, if is_error { Level::Error } else { Level::Warning })?;
        match verdict {
            Verdict::StopsData => {
                finding.message += ", while the endpoint that it replaces accepts data";
                finding.help = finding.help.map(|help| format!("{help}; {ALLOW_HELP}"));
            }
            Verdict::Unproven => finding.message += "; the next run will probe it again",
            Verdict::Rejected | Verdict::Unclear => {}
        }
        Some((finding, verdict))
    });
    let (findings, verdicts): (_, Vec<_>) = findings.into_iter().flatten().unzip();
    Probed { findings, is_owed: verdicts.contains(&Verdict::Unproven) }
}

/// `keeps_url` is `None` unless the endpoint replaces one that accepts a probe.
fn verdict(fault: Fault, keeps_url: Option<bool>) -> Verdict {
    match (fault, keeps_url) {
        _ if fault.is_rejection() => Verdict::Rejected,
        // A rollout to many hosts can reach a rate limit, which says nothing against the settings.
        (Fault::Unavailable(429), _) => Verdict::Unproven,
        // Some backends refuse a request with no data in it.
        (Fault::Unclear(_), None | Some(false)) => Verdict::Unclear,
        (_, Some(_)) => Verdict::StopsData,
        (_, None) => Verdict::Unproven,
    }
}

/// Probes them all. A rejection is an error, and a missing answer has the level `silence`.
pub fn all(endpoints: &[SinkEndpoint], timeout: Duration, silence: Level) -> Probed {
    let outcomes = side_by_side(endpoints, |it| probe::probe(&it.endpoint, timeout));
    let mut probed = Probed::default();
    for (endpoint, outcome) in endpoints.iter().zip(outcomes) {
        let Some(fault) = outcome.fault else { continue };
        probed.is_owed |= verdict(fault, None) != Verdict::Unclear;
        let level = if fault.is_rejection() { Level::Error } else { silence };
        probed.findings.extend(endpoint.finding(outcome, level));
    }
    probed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_refuses_only_if_the_settings_are_to_blame() {
        let refused = Fault::Connection("is refused");
        for (fault, keeps_url, expected) in [
            (Fault::Credentials(401), None, Verdict::Rejected),
            (Fault::Path(404), Some(false), Verdict::Rejected),
            (refused, Some(false), Verdict::StopsData),
            (Fault::Untrusted, Some(true), Verdict::StopsData),
            (Fault::Unclear(400), Some(true), Verdict::StopsData),
            (Fault::Unclear(400), Some(false), Verdict::Unclear),
            (Fault::Unavailable(429), Some(true), Verdict::Unproven),
            (Fault::Unavailable(503), None, Verdict::Unproven),
            (refused, None, Verdict::Unproven),
        ] {
            assert_eq!(verdict(fault, keeps_url), expected, "{fault:?}");
        }
    }
}
