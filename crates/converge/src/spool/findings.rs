//! What `status`, `apply` and `doctor` say of the spool's statistics.

use alloy_host_backend::endpoint::Protocol;
use alloy_host_backend::fault::span;
use alloy_host_delivery::judge::{Flow, FlowState};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_model::Signal;
use alloy_host_spool::Destination;
use alloy_host_spool::report::in_words;
use alloy_host_spool::stats::{Loss, Reason, Stats};
use jiff::Timestamp;

use crate::layout::SPOOL;

/// A loss is reported for this many seconds. The statistics count it for ever.
const RECENT: i64 = 3600;

fn age(time: Timestamp) -> i64 {
    Timestamp::now().duration_since(time).as_secs().max(0)
}

/// An outage that the spool rides out is a warning. What loses data, or can't end by itself, is an error.
pub fn findings(to: Destination, stats: &Stats) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let name = to.name();
    if let Some(problem) = stats.problem() {
        let waiting = in_words(stats.waiting, to);
        let message = format!("{}; the spool holds {waiting} for it", problem.message);
        let finding = if problem.is_rejection {
            Diagnostic::error(code::SPOOL_REJECTED, message)
        } else {
            Diagnostic::warning(code::BACKLOG, message)
        };
        found.push(finding.help(&problem.help));
    }
    if stats.is_full() {
        let message = format!("the spool has no room for more of {name}, so Alloy must hold it");
        let help = "bring the backend back, raise `key:buffer_size_mb`, or free space in /var/lib";
        found.push(Diagnostic::error(code::SPOOL_FULL, message).help(help));
    }
    if let Some(Loss { at, reason, status }) = stats.last_loss.filter(|it| age(it.at) < RECENT) {
        let status = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
        let cause = match reason {
            Reason::Refused => format!("the backend refused them{status}"),
            Reason::AlwaysFailed => {
                format!("their request failed each time, while others passed{status}")
            }
            Reason::Damaged => "their file was damaged".into(),
        };
        let (all, ago) = (in_words(stats.all_given_up(), to), span(age(at)));
        let message =
            format!("the spool has given up {all} of {name}, the last {ago} ago, as {cause}");
        let help = format!("`journalctl -u {SPOOL}` says more");
        let level = if stats.is_refusing() { Level::Error } else { Level::Warning };
        found.push(Diagnostic::new(level, code::DATA_DROPPED, message).help(help));
    }
    found
}

/// Such as "120 lines delivered, 0 waiting, 0 given up; HTTP 204, 2 s ago".
pub fn stats_in_words(to: Destination, stats: &Stats) -> String {
    let reasons =
        stats.given_up.iter().map(|(reason, it)| format!("{} {}", it.items, reason.name()));
    let reasons = match Vec::from_iter(reasons).join(", ") {
        none if none.is_empty() => none,
        some => format!(" ({some})"),
    };
    let last = stats.last_attempt.as_ref().map_or("nothing sent yet".into(), |attempt| {
        let answer = attempt.status.map_or("no reply".into(), |status| format!("HTTP {status}"));
        format!("{answer}, {} ago", span(age(attempt.at)))
    });
    format!(
        "{} delivered, {} waiting, {} given up{reasons}; {last}",
        in_words(stats.delivered, to),
        stats.waiting.items,
        stats.all_given_up().items,
    )
}

/// `None` for a queue of OTLP metrics or logs that has never been used, as on most hosts.
pub fn flow(to: Destination, stats: &Stats) -> Option<Flow> {
    let signal = match to.protocol() {
        Protocol::Otlp(Signal::Traces) => Signal::Traces,
        Protocol::Otlp(_) if *stats == Stats::default() => return None,
        Protocol::Otlp(signal) => signal,
        Protocol::Loki => Signal::Logs,
        Protocol::RemoteWrite | Protocol::Fleet => Signal::Metrics,
    };
    let is_losing = stats.is_refusing() && stats.last_loss.is_some_and(|it| age(it.at) < RECENT);
    let state = match stats.problem() {
        Some(problem) if problem.is_rejection => FlowState::Rejected,
        _ if is_losing || stats.is_full() => FlowState::Losing,
        Some(_) => FlowState::Waiting,
        None if stats.last_delivery.is_some() => FlowState::Delivering,
        None => FlowState::Idle,
    };
    Some(Flow {
        signal: signal.name(),
        endpoint: to.name().into(),
        state,
        last_delivery: stats.last_delivery,
        backlog_bytes: Some(stats.waiting.bytes),
    })
}
