//! What waits in Alloy's sinks, and what their backends have acknowledged.

use std::time::{Duration, Instant, SystemTime};

use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::{progress, signals};
use alloy_host_model::Signal;
use alloy_host_model::components::{Measure, Quality};
use alloy_host_model::flow::{Role, Signals};
use alloy_host_runtime::admin::{Admin, Component};
use alloy_host_runtime::delivery::{Reading, Tally, facts_of};
use alloy_host_runtime::metrics::Counters;
use anyhow::{Context, Result};

use crate::failure::Failure;
use crate::spool;

/// Longer than a batch waits to fill, and than `prometheus.remote_write` waits between two tries.
const BATCH_TIME: Duration = Duration::from_secs(6);
/// How long a sink may lose all that it sends. The first lines of a journal can be too old.
const LOSS_TIME: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(250);

/// A component that sends, for one of its signals.
#[derive(Clone, Debug)]
pub struct Sink {
    pub id: String,
    pub signal: Signal,
    /// Its queue outlasts the process.
    pub is_on_disk: bool,
}

impl Sink {
    fn all<'a>(components: impl IntoIterator<Item = &'a Component>) -> Vec<Self> {
        let mut sinks = Vec::new();
        for component in components {
            let facts = facts_of(&component.id);
            if !facts.is_sink() || facts.metrics.is_empty() {
                continue;
            }
            let is_on_disk = component.references().any(|id| facts_of(id).has(Quality::Storage));
            for signal in facts.role.takes().each() {
                sinks.push(Self { id: component.full_id(), signal, is_on_disk });
            }
        }
        sinks
    }

    fn tally(&self, counters: &Counters) -> Tally {
        Reading::new(counters, &self.id, self.signal).tally()
    }

    fn has_delivered(&self, before: &Counters, now: &Counters) -> bool {
        Reading::new(now, &self.id, self.signal).has_delivered_since(before)
    }

    /// A sink that counts its retries has no backlog before its first one.
    fn may_have_backlog(&self, counters: &Counters) -> bool {
        !facts_of(&self.id).measures(Measure::Retried) || self.tally(counters).retried > 0
    }
}

/// Whether it is a source of metrics that has targets.
fn is_scraping(component: &Component, counters: &Counters) -> bool {
    let id = component.full_id();
    facts_of(&id).role == Role::Source(Signals::METRICS)
        && Reading::new(counters, &id, Signal::Metrics).sum(Measure::Active) > 0
}

/// The sinks that hold data and can't deliver it. It watches only where one seems to.
pub fn backlog(admin: &Admin, components: &[Component]) -> Vec<Sink> {
    let (started, first) = (Instant::now(), admin.counters().unwrap_or_default());
    let mut sinks = Sink::all(components);
    sinks.retain(|sink| sink.may_have_backlog(&first));
    let mut now = first.clone();
    loop {
        sinks.retain(|sink| sink.tally(&now).waiting > 0 && !sink.has_delivered(&first, &now));
        if sinks.is_empty() || started.elapsed() > BATCH_TIME || signals::pause(PAUSE).is_err() {
            return sinks;
        }
        now = admin.counters().unwrap_or(now);
    }
}

pub fn backlog_warning(backlog: &[Sink], is_reload: bool) -> Option<Diagnostic> {
    let lost = backlog.iter().filter(|sink| !sink.is_on_disk);
    let lost: Vec<_> = lost.map(|sink| format!("{} ({})", sink.id, sink.signal.name())).collect();
    let cause = if is_reload { "if that blocks the reload, a restart" } else { "the restart" };
    let message =
        format!("data that could not be sent waits in {}; {cause} drops it", lost.join(", "));
    let help = "if the backend is about to return, wait for it; only what has reached the spool outlasts a restart";
    (!lost.is_empty()).then(|| Diagnostic::warning(code::BACKLOG, message).help(help))
}

/// Waits until each signal that has had data since `before` has been acknowledged, in every sink.
/// What a sink gives the spool counts once the spool has delivered it, after `since`.
pub fn await_delivery(
    admin: &Admin,
    components: &[Component],
    before: &Counters,
    since: SystemTime,
    timeout: Duration,
) -> Result<()> {
    let _spinner = progress::spinner("waiting for the backend to acknowledge data".into());
    let local = || components.iter().filter(|component| !component.remote);
    let (sinks, started, mut losing_since) = (Sink::all(local()), Instant::now(), None);
    loop {
        let now = admin.counters().context("Alloy gives no /metrics")?;
        let (delivered, rest): (Vec<&Sink>, Vec<_>) =
            sinks.iter().partition(|it| it.has_delivered(before, &now));
        let mut missing = Vec::new();
        for sink in &rest {
            let (total, rise) = (sink.tally(&now), sink.tally(&now).since(sink.tally(before)));
            if rise.has_failed() || total.waiting > 0 || (total.has_failed() && total.passed == 0) {
                let state =
                    if total.lost > 0 { "were refused or dropped" } else { "wait for an answer" };
                missing.push(format!("the {} of {} {state}", sink.signal.name(), sink.id));
            }
            if rise.lost > 0 {
                losing_since.get_or_insert_with(Instant::now);
            }
        }
        let (spooled, is_spool_losing) = spool::undelivered_since(since);
        missing.extend(spooled);
        if is_spool_losing {
            losing_since.get_or_insert_with(Instant::now);
        }
        // A scrape always yields a sample, though perhaps not yet.
        let scrapes = local().any(|component| is_scraping(component, &now));
        let is_metrics = |sink: &&Sink| sink.signal == Signal::Metrics;
        if missing.is_empty()
            && scrapes
            && rest.iter().any(is_metrics)
            && !delivered.iter().any(is_metrics)
        {
            missing.push("no metrics were sent".into());
        }
        if missing.is_empty() && started.elapsed() >= BATCH_TIME.min(timeout) {
            return Ok(());
        }
        if !is_spool_losing
            && !rest.iter().any(|it| it.tally(&now).since(it.tally(before)).lost > 0)
        {
            losing_since = None;
        }
        if started.elapsed() > timeout || losing_since.is_some_and(|at| at.elapsed() > LOSS_TIME) {
            let time = started.elapsed().as_secs();
            let message = format!(
                "the backend has not acknowledged all signals after {time} s: {}",
                missing.join("; ")
            );
            let help = "`alloy-host preflight --online` probes each endpoint; for slow scrapes, raise `key:delivery_timeout`";
            return Err(Failure::new(code::NOT_DELIVERED, &message, help).into());
        }
        signals::pause(PAUSE)?;
    }
}
