//! Passes the judgement of delivery on our Alloy and on its spool.

use std::net::SocketAddr;
use std::thread::JoinHandle;

use alloy_host_delivery::crash;
use alloy_host_delivery::judge::{self, Alloy, Cause, Delivery};
use alloy_host_delivery::running::Running;
use alloy_host_desired::Desired;
use alloy_host_diagnostic::doctor_code::FILE_UNREADABLE;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::access::Obstacle;
use alloy_host_host::systemd::{self, ALLOY};
use alloy_host_model::needs::{Needs, Usage};
use alloy_host_runtime::admin::Admin;
use alloy_host_runtime::metrics::Counters;
use jiff::Timestamp;

use crate::file_access::Blocked;
use crate::gates::Case;
use crate::health::{Health, Problem};
use crate::layout::UnitText;
use crate::observed::Observed;
use crate::{layout, spool};

/// Alloy takes longer to list its counters than we take to read the rest of the host, so they are
/// asked for first.
pub struct EarlyCounters(Option<(SocketAddr, JoinHandle<Option<Counters>>)>);

impl EarlyCounters {
    pub fn ask(admin: Option<SocketAddr>) -> Self {
        Self(admin.and_then(|address| {
            let fetch = move || Admin::new(address).counters();
            Some((address, std::thread::Builder::new().spawn(fetch).ok()?))
        }))
    }

    /// `admin` is the address on which Alloy itself has been seen to listen.
    fn take(self, admin: SocketAddr) -> Option<Counters> {
        let early = self.0.filter(|(address, _)| *address == admin);
        early.and_then(|(_, thread)| thread.join().ok()?).or_else(|| Admin::new(admin).counters())
    }
}

pub fn observe(desired: &Desired, host: &Observed, early: EarlyCounters) -> Delivery {
    let Some(admin) = host.admin else { return Delivery::default() };
    let components = host.health.components.clone();
    let counters = if components.is_empty() { None } else { early.take(admin) };
    let running = Running::new(Admin::new(admin), components, counters.unwrap_or_default());
    judge(&running, host.service.pid, Some(&desired.data_dir()), &desired.needs)
}

/// For a host whose receipt can't be read.
pub fn observe_without_spec(unit: &UnitText, pid: Option<i32>, health: &Health) -> Delivery {
    let admin = Admin::new(unit.admin());
    let counters = if health.components.is_empty() { None } else { admin.counters() };
    let running = Running::new(admin, health.components.clone(), counters.unwrap_or_default());
    judge(&running, pid, unit.parse().command_line().flag("storage.path"), &Needs::default())
}

fn judge(running: &Running, pid: Option<i32>, storage: Option<&str>, needs: &Needs) -> Delivery {
    let spool = spool::installed_address();
    judge::judge(&Alloy { running, pid, storage, needs, spool, resolves_doubts: true })
}

/// What is wrong with delivery on the host as it was observed.
pub fn standing(Case { desired, host, .. }: Case) -> Vec<Diagnostic> {
    let mut found: Vec<_> = host.delivery.diagnostics().collect();
    found.extend(host.spool.findings(desired));
    found.extend(host.blocked_files.iter().filter_map(unread_log));
    found
}

/// The same, once a run that began at `started` has had Alloy or the spool load new settings. What
/// was lost before then may have been put right, and is only a warning.
pub fn after_change(
    Case { desired, steps, host, .. }: Case,
    started: Timestamp,
) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if let Some(address) = desired.admin
        && let admin = Admin::new(address)
        && let Some((components, counters)) =
            admin.components(desired.needs.is_remote).ok().zip(admin.counters())
    {
        let pid = systemd::show(ALLOY).ok().and_then(|service| service.pid);
        let running = Running::new(admin, components, counters);
        let delivery = judge(&running, pid, Some(&desired.data_dir()), &desired.needs);
        for mut finding in delivery.findings {
            match finding.cause {
                // Alloy's list of targets is behind a new config.
                Cause::TargetDown => continue,
                // A first install is held to this only with `require_delivery`.
                _ if !host.is_installed() => {
                    finding.diagnostic.level = finding.diagnostic.level.min(Level::Warning)
                }
                _ => {}
            }
            found.push(finding.diagnostic);
        }
    }
    if desired.spool.is_none() {
        return found;
    }
    let mut installed = spool::Installed::find().unwrap_or_default();
    let is_restarted = steps.iter().any(|step| step.starts(layout::SPOOL));
    if is_restarted {
        for stats in installed.report.endpoints.values_mut() {
            stats.last_attempt.take_if(|attempt| attempt.at < started);
        }
    }
    for finding in installed.findings(desired) {
        match finding.code {
            code::SPOOL_REJECTED => found.push(finding),
            // One failed try is no outage yet.
            code::BACKLOG if is_restarted => {}
            _ => found.push(Diagnostic { level: Level::Warning, ..finding }),
        }
    }
    found
}

/// A log that is there, and that the running Alloy may not read.
fn unread_log(file: &Blocked) -> Option<Diagnostic> {
    let Obstacle::Closed { path: closed, .. } = &file.obstacle else { return None };
    if !file.is_standing || file.is_match || file.need.what.usage != Usage::Watched {
        return None;
    }
    let (component, path) = (&file.need.component, file.path.display());
    let message =
        format!("{component} sends nothing of {path}, as {} is closed to Alloy", closed.display());
    Some(file.need.locate(
        Diagnostic::error(FILE_UNREADABLE, message).help("`alloy-host doctor` says how to open it"),
    ))
}

/// Gives the problems of Alloy's health, with the cause of a crash loop or of an unusable state file.
pub fn explained_problems(Case { desired, host, .. }: Case) -> Vec<Diagnostic> {
    let storage = desired.data_dir();
    let explain = |problem: &Problem| {
        let mut found = problem.diagnostic(true);
        let cause = match problem {
            Problem::Down(state) if state != "inactive" => crash::of_service(Some(&storage)),
            Problem::Failed(it) => crash::of_state(&it.health.message, &storage),
            _ => None,
        };
        if let Some(cause) = cause {
            found.message += &format!("; {}", cause.problem);
            found.help = Some(cause.help);
        }
        host.secrets.redacted(found)
    };
    host.health.problems.iter().map(explain).chain(host.health.doubt()).collect()
}
