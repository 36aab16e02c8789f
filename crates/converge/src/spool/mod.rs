//! The spool on a host: how it is now, and how it is started, drained and stopped.

mod findings;

use std::net::SocketAddr;
use std::time::{Duration, Instant, SystemTime};

use alloy_host_desired::Desired;
use alloy_host_desired::spool::{SETTINGS_FILE, STATE_DIRECTORY, Settings, Sink};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::systemd::{self, ALLOY, Service};
use alloy_host_host::{progress, signals, tree};
use alloy_host_spool::report::Report;
use alloy_host_spool::{Destination, read_settings};
use anyhow::Result;
pub use findings::{findings, flow, stats_in_words};
use jiff::Timestamp;

use crate::cause;
use crate::failure::Failure;
use crate::layout::{SPOOL, SPOOL_SOCKET, SPOOL_SOCKET_UNIT, UNIT, UnitText};

const ANSWER_TIME: Duration = Duration::from_secs(5);
/// A drain ends after this long, or once nothing has left for `STALL_LIMIT`.
const DRAIN_LIMIT: Duration = Duration::from_secs(60);
const STALL_LIMIT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(100);

/// All is empty on a host that has none.
#[derive(Default)]
pub struct Installed {
    pub service: Service,
    pub socket: Service,
    pub address: Option<SocketAddr>,
    pub settings: Option<Settings>,
    /// From the service if it answers, and else from its files.
    pub report: Report,
    pub answers: bool,
    /// The process does not run the installed copy of this program.
    pub is_binary_stale: bool,
    /// The process has other values than the secret file or the credentials' files.
    pub is_secret_stale: bool,
}

impl Installed {
    /// `units` are its service and its socket.
    pub fn observe([service, socket]: [Service; 2]) -> Self {
        let address = installed_address();
        // Asking would start one that is stopped.
        let asked = match address {
            Some(address) if service.is_active() => Report::ask(address, ANSWER_TIME).ok(),
            _ => None,
        };
        Self {
            service,
            socket,
            address,
            settings: read_settings(SETTINGS_FILE).ok(),
            answers: asked.is_some(),
            report: asked.unwrap_or_else(|| Report::read(STATE_DIRECTORY.as_ref())),
            ..Self::default()
        }
    }

    pub fn find() -> Result<Self> {
        systemd::show_all([SPOOL, SPOOL_SOCKET]).map(Self::observe)
    }

    /// Also if it has failed, which systemd remembers until it is told to stop.
    pub fn needs_stop(&self) -> bool {
        [&self.service, &self.socket].iter().any(|unit| !matches!(&*unit.state, "" | "inactive"))
    }

    /// For one that is installed, and does not answer.
    pub fn outage(&self) -> Option<Diagnostic> {
        if self.address.is_none() || self.answers {
            return None;
        }
        let state = if self.service.is_active() {
            "does not answer".into()
        } else {
            format!("is {}", self.service.state)
        };
        let help = format!("run `alloy-host apply`; `journalctl -u {SPOOL}` says why it stopped");
        Some(Diagnostic::error(code::SPOOL_DOWN, format!("{SPOOL} {state}")).help(help))
    }

    /// What its counts say of the sinks that the spec has.
    pub(crate) fn findings(&self, desired: &Desired) -> Vec<Diagnostic> {
        let Some(wanted) = &desired.spool else { return Vec::new() };
        let routed = self
            .report
            .endpoints
            .iter()
            .filter(|(to, _)| wanted.settings.routes.contains_key(&to.sink()));
        routed.flat_map(|(to, stats)| findings(*to, stats)).collect()
    }

    /// The sinks that it sends for, and that the spec no longer has it send for.
    pub(crate) fn leaving(&self, desired: &Desired) -> Vec<Sink> {
        match (&desired.spool, &self.settings) {
            (None, _) if self.address.is_some() => Sink::ALL.into(),
            (Some(wanted), Some(installed)) => {
                let sinks = installed.routes.keys().copied();
                sinks.filter(|sink| !wanted.settings.routes.contains_key(sink)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// What a run that takes the spool away, or some of its sinks, will find waiting.
    pub(crate) fn backlog_warning(&self, desired: &Desired) -> Option<Diagnostic> {
        let leaving = self.leaving(desired);
        let waiting = self.report.waiting(|to| leaving.contains(&to.sink()))?;
        let rest = if desired.spool.is_some() { "stays there" } else { "is dropped" };
        let seconds = DRAIN_LIMIT.as_secs();
        let message = format!(
            "the spool holds {waiting}; `apply` tries to deliver that for up to {seconds} s, and the rest {rest}"
        );
        let help =
            "if the backend is down, wait until `alloy-host status` shows that nothing waits";
        Some(Diagnostic::warning(code::BACKLOG, message).help(help))
    }
}

pub fn installed_address() -> Option<SocketAddr> {
    let unit = UnitText::read(SPOOL_SOCKET_UNIT);
    unit.is_marked().then(|| unit.parse().value("ListenStream")?.parse().ok())?
}

/// Starts or restarts it, and sees it answer.
pub fn start(timeout: Duration) -> Result<()> {
    let (since, started) = (SystemTime::now(), Instant::now());
    let failed = || {
        let log = systemd::log_since(SPOOL, since);
        let found = cause::from_text("the spool does not start:", &log).0;
        let help =
            format!("fix the cause, then run again; `journalctl -u {SPOOL}` has the whole log");
        Failure(Diagnostic { code: code::SPOOL_DOWN, ..found.help(help) }).into()
    };
    systemd::restart(SPOOL).map_err(|_| failed())?;
    let address = installed_address().ok_or_else(failed)?;
    while Report::ask(address, Duration::from_secs(1)).is_err() {
        if started.elapsed() > timeout || !systemd::show(SPOOL)?.is_active() {
            return Err(failed());
        }
        signals::pause(PAUSE)?;
    }
    Ok(())
}

/// The socket goes first, or Alloy's next request would start the service again.
pub fn stop() -> Result<()> {
    systemd::stop(SPOOL_SOCKET).and_then(|()| systemd::stop(SPOOL))?;
    let line = UnitText::read(UNIT).parse().command_line();
    line.flag("storage.path").map_or(Ok(()), clear_mount_point)
}

/// With a spool, Alloy's WAL is a mount in memory. systemd makes its mount point as root and leaves
/// it, and an Alloy without a spool could not write there.
pub fn clear_mount_point(storage: &str) -> Result<()> {
    if !systemd::show(ALLOY)?.is_started() {
        tree::remove_if_empty(&format!("{storage}/prometheus.remote_write.cloud"))?;
    }
    Ok(())
}

/// Has it deliver what waits for these sinks, for a bounded time. Gives what is left, in words.
pub fn drain(sinks: &[Sink]) -> Result<Option<String>> {
    let _spinner = progress::spinner("delivering what waits in the spool".into());
    let is_meant = |to: Destination| sinks.contains(&to.sink());
    let requests = |report: &Report| -> u64 {
        let meant = report.endpoints.iter().filter(|(to, _)| is_meant(**to));
        meant.map(|(_, stats)| stats.waiting.requests).sum()
    };
    let Installed { mut report, answers, address, .. } = Installed::find()?;
    let is_stalled = !answers || report.endpoints.values().any(|it| it.problem().is_some());
    // A new process tries at once, and with the secrets as they are now.
    if requests(&report) > 0 && is_stalled && start(STALL_LIMIT).is_err() {
        return Ok(report.waiting(is_meant));
    }
    let (started, mut moved) = (Instant::now(), Instant::now());
    while requests(&report) > 0 && started.elapsed() < DRAIN_LIMIT && moved.elapsed() < STALL_LIMIT
    {
        signals::pause(PAUSE)?;
        let Some(now) = address.and_then(|it| Report::ask(it, ANSWER_TIME).ok()) else { continue };
        if requests(&now) < requests(&report) {
            moved = Instant::now();
        }
        report = now;
    }
    Ok(report.waiting(is_meant))
}

/// What a drain has left, once the run stands.
pub fn undelivered(left: &str, spool_stays: bool) -> Diagnostic {
    if spool_stays {
        let message = format!("{left} could not be delivered, and stay in the spool");
        return Diagnostic::warning(code::BACKLOG, message)
            .help("turn that signal on again to send them");
    }
    let message =
        format!("dropped with the spool, as the backend did not take them in time: {left}");
    Diagnostic::warning(code::DATA_DROPPED, message)
}

/// For `require_delivery`: each endpoint that has data and has taken none since then, in words. Also
/// whether one of them refuses, so that waiting is of little use.
pub fn undelivered_since(since: SystemTime) -> (Vec<String>, bool) {
    let Some(address) = installed_address() else { return (Vec::new(), false) };
    let Ok(report) = Report::ask(address, ANSWER_TIME) else {
        return (vec!["the spool does not answer".into()], false);
    };
    let routes = read_settings(SETTINGS_FILE).map(|settings| settings.routes).unwrap_or_default();
    let is_new = |time: Option<Timestamp>| time > Timestamp::try_from(since).ok();
    let (mut missing, mut is_refused) = (Vec::new(), false);
    for (to, stats) in report.endpoints.iter().filter(|(to, _)| routes.contains_key(&to.sink())) {
        let (name, items) = (to.protocol().name(), to.item());
        if let Some(problem) = stats.problem() {
            missing.push(format!("{items}s wait in the spool, as {}", problem.message));
            is_refused |= problem.is_rejection;
        } else if is_new(stats.last_delivery) {
            continue;
        } else if is_new(stats.last_loss.map(|loss| loss.at)) {
            missing.push(format!("{items}s were refused by {name}"));
            is_refused = true;
        } else if stats.waiting.requests > 0 {
            missing.push(format!("{items}s wait for an answer from {name}"));
        }
    }
    (missing, is_refused)
}
