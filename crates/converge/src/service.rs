//! Stops, starts and reloads Alloy, each within a bound: a backlog for a dead endpoint blocks both
//! its stop and its reload.

use std::time::{Duration, SystemTime};

use alloy_host_delivery::live::Live;
use alloy_host_delivery::snapshot::Snapshot;
use alloy_host_desired::{Config, Timeouts};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::command::HOUR;
use alloy_host_host::process;
use alloy_host_host::signals::Interrupted;
use alloy_host_host::systemd::{self, ALLOY};
use alloy_host_runtime::admin::Admin;
use alloy_host_runtime::metrics::Counters;
use anyhow::Result;

use crate::failure::{Failure, diagnose};
use crate::gates::{self, Case};
use crate::health::{Expected, Problem};
use crate::layout::{DEFAULT_ADMIN, UnitText};
use crate::verify::{Settled, settle};
use crate::{cause, probes, sinks, spool};

/// An Alloy that can deliver what it holds has done so by then.
const STOP_LIMIT: Duration = Duration::from_secs(10);
const RELOAD_LIMIT: Duration = Duration::from_secs(15);
/// With a binary that has run here before, a run ends on evidence. These give a component that fails
/// as it begins to run the time to say so.
const AFTER_RELOAD: Duration = Duration::from_millis(200);
const AFTER_RESTART: Duration = Duration::from_secs(1);

pub fn stop_soon() -> Result<()> {
    systemd::within(STOP_LIMIT, ALLOY, systemd::stop)
}

/// Our Alloy, through one run.
pub struct Alloy<'a> {
    case: Case<'a>,
    admin: Admin,
    /// It would not stop by itself.
    is_stuck: bool,
    /// Its log from here on tells why it failed.
    since: SystemTime,
    /// What it had counted before it took the new config.
    counted: Option<Counters>,
    was_restarted: bool,
    /// How it came out of a reload.
    settled: Option<Settled>,
}

impl<'a> Alloy<'a> {
    pub fn new(case: Case<'a>, has_backlog: bool) -> Self {
        let admin = Admin::new(case.desired.admin.unwrap_or(DEFAULT_ADMIN));
        let hangs =
            case.host.health.has(|it| matches!(it, Problem::NotReady(_) | Problem::NotStarted(_)));
        // Teardown deletes what a longer wait might save. A spool takes it within the shorter one.
        let is_stuck = has_backlog || hangs || !case.desired.enabled;
        Self {
            case,
            admin,
            is_stuck,
            since: SystemTime::now(),
            counted: None,
            was_restarted: false,
            settled: None,
        }
    }

    /// What the spool delivered earlier says nothing of its new settings.
    pub fn count_delivery_from_now(&mut self) {
        self.since = SystemTime::now();
    }

    pub fn stop(&self) -> Result<()> {
        if self.is_stuck { stop_soon() } else { systemd::stop(ALLOY) }
    }

    pub fn restart(&mut self) -> Result<()> {
        self.was_restarted = true;
        (self.since, self.counted) = (SystemTime::now(), Some(Counters::default()));
        if self.case.host.spool.address.is_some() {
            // It may have come along to a new `state_dir`.
            spool::clear_mount_point(&self.case.desired.data_dir())?;
        }
        let limit = if self.is_stuck { STOP_LIMIT } else { HOUR };
        systemd::within(limit, ALLOY, systemd::restart)
            .map_err(|_| cause::from_log("Alloy does not start:", self.since))
    }

    /// Gives a warning if it failed, and a restart may do better.
    pub fn reload(&mut self) -> Result<Option<Diagnostic>> {
        let Case { desired, host, .. } = self.case;
        self.since = SystemTime::now();
        // Until it has joined its remote server, each reload tries to, and loads all else either way.
        let is_held = host.health.has(|it| matches!(it, Problem::NotJoined));
        let counts = |error: &String| !(is_held && is_of_remotecfg_alone(error, &desired.config));
        let reply = self.admin.reload(RELOAD_LIMIT).map(|error| error.filter(counts));
        let is_lost = reply.is_err();
        let error = match reply {
            Ok(None) => {
                self.counted = desired.delivery_timeout.and_then(|_| self.admin.counters());
                let start = desired.timeouts.start.min(RELOAD_LIMIT);
                match self.settle(&Expected::of(desired), Timeouts { start, ..desired.timeouts }) {
                    Ok(settled) => {
                        self.settled = Some(settled);
                        return Ok(None);
                    }
                    Err(error) => error,
                }
            }
            Ok(Some(error)) => cause::from_text("Alloy can't load the new config:", &error).into(),
            Err(error) => error.context("Alloy hung or died in the reload"),
        };
        let found = diagnose(&error, code::UNHEALTHY, "see `journalctl -u alloy`");
        // If the old config could not start again, its process is all that the undo has.
        let is_needed =
            host.health.is_fragile() && !is_lost && systemd::show(ALLOY)?.pid == host.service.pid;
        if error.is::<Interrupted>()
            || found.code == code::NOT_LOOPBACK
            || is_needed
            || !gates::obstacles(self.case).is_empty()
        {
            return Err(if error.is::<Interrupted>() { error } else { Failure(found).into() });
        }
        self.is_stuck = true;
        let message = format!("the reload failed, so Alloy is restarted. {}", found.message);
        Ok(Some(Diagnostic::new(Level::Warning, code::RELOAD_FAILED, message)))
    }

    fn settle(&self, expected: &Expected, mut timeouts: Timeouts) -> Result<Settled> {
        if !timeouts.always_settles && !self.case.has_new_program() {
            timeouts.settle = if self.was_restarted { AFTER_RESTART } else { AFTER_RELOAD };
        }
        settle(expected, &self.case.host.health, timeouts, self.since)
    }

    fn check_sources(&self, flowed: Option<&Snapshot>) -> Result<()> {
        let desired = self.case.desired;
        let must_all_work = desired.delivery_timeout.is_some();
        if flowed.is_none() && !must_all_work {
            return Ok(());
        }
        let Some(now) = Live::find().as_ref().and_then(Snapshot::take) else { return Ok(()) };
        let port_key = |id: &str| desired.daemon_scrapes.get(id).map(|scrape| scrape.port_key);
        if let Some(stop) = flowed.and_then(|before| now.stopped_since(before, port_key)) {
            return Err(Failure(stop).into());
        }
        // A playbook installs Alloy before the node, so a daemon that does not run yet is no fault.
        let is_excused = |id: &str| {
            let unit = desired.daemon_scrapes.get(id).map(|scrape| systemd::show(&scrape.unit));
            unit.is_some_and(|service| !service.is_ok_and(|service| service.is_active()))
        };
        if must_all_work && let Some(failure) = now.first_failure(is_excused) {
            return Err(Failure(failure).into());
        }
        Ok(())
    }

    /// For `require_delivery`: an endpoint that has had no data yet must at least accept a probe.
    fn check_idle_endpoints(&self) -> Result<()> {
        let probed = probes::make_up(self.case);
        match probed.findings.into_iter().next() {
            Some(cause) if probed.is_owed => {
                Err(Failure(Diagnostic { code: code::NOT_DELIVERED, level: Level::Error, ..cause })
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// Fails if a source of `flowed` has stopped. Gives what is still wrong, and was not this run's doing.
    pub fn verify(&mut self, flowed: Option<&Snapshot>) -> Result<Vec<Diagnostic>> {
        let desired = self.case.desired;
        let Settled { pid, health, slow_start } = match self.settled.take() {
            Some(settled) => settled,
            None => self.settle(&Expected::of(desired), desired.timeouts)?,
        };
        let binary = &desired.program.binary;
        if process::runs(pid, binary) == Some(false) {
            let message = format!("the service runs another program than {binary}");
            let help = "remove the drop-in that `systemctl cat alloy` shows";
            return Err(Failure::new(code::VERSION_MISMATCH, &message, help).into());
        }
        self.check_sources(flowed)?;
        if let Some(timeout) = desired.delivery_timeout {
            let before = self.counted.take().or_else(|| self.admin.counters()).unwrap_or_default();
            sinks::await_delivery(&self.admin, &health.components, &before, self.since, timeout)?;
            self.check_idle_endpoints()?;
        }
        let mut found = health.diagnostics(true);
        found.extend(slow_start.map(|(time, read)| {
            let time = time.as_secs();
            Diagnostic::note(
                code::SLOW_START,
                format!("Alloy took {time} s to start, and read {read} MB"),
            )
        }));
        Ok(found)
    }
}

/// A reload's reply has its first error, and the number of the others.
fn is_of_remotecfg_alone(error: &str, config: &Config) -> bool {
    let Failure(Diagnostic { file, line, .. }) = cause::from_text("", error);
    let text =
        file.and_then(|path| config.files.get(&path)).map(|it| String::from_utf8_lossy(&it.bytes));
    let text = text.unwrap_or_default();
    let line = line.and_then(|number| text.lines().nth(number.checked_sub(1)?));
    line.is_some_and(|line| line.starts_with("remotecfg")) && !error.contains("more diagnostics)")
}

/// Has Alloy run the files that an undo has put back. Unless it `is_replaced`, it keeps its process.
pub fn bring_back(case: Case, unit: &UnitText, is_replaced: bool) -> Result<()> {
    let mut alloy = Alloy::new(case, true);
    let expected = Expected { is_remote: case.desired.needs.is_remote, ..Expected::of_unit(unit) };
    let timeouts = case.desired.timeouts;
    if !is_replaced {
        let reloaded = Admin::new(unit.admin()).reload(RELOAD_LIMIT).map(|_| ());
        let quick = Timeouts { start: timeouts.start.min(RELOAD_LIMIT), ..timeouts };
        match reloaded.and_then(|()| alloy.settle(&expected, quick)) {
            Err(_) if !case.host.health.is_fragile() => {}
            result => return result.map(drop),
        }
    }
    alloy.restart()?;
    alloy.settle(&expected, timeouts).map(drop)
}
