//! Waits until a started Alloy is healthy, and has stayed so in one process.

use std::time::{Duration, Instant, SystemTime};

use alloy_host_desired::Timeouts;
use alloy_host_host::systemd::{self, ALLOY};
use alloy_host_host::{progress, signals, sockets};
use anyhow::Result;

use crate::cause;
use crate::failure::Failure;
use crate::health::{self, Expected, Health, Problem};
use crate::start::Progress;

/// A component may stumble as it starts. One that is down for this long has failed.
const GRACE: Duration = Duration::from_secs(2);
/// For what comes just after readiness: the listeners, and the remote config.
const AFTER_READY: Duration = Duration::from_secs(10);
/// Longer than the unit's `RestartSec`.
const SECOND_START: Duration = Duration::from_secs(20);

pub struct Settled {
    pub pid: i32,
    /// Its problems are those that the run is not to blame for.
    pub health: Health,
    /// How long the start took, and the megabytes that it read, if only its progress kept us waiting.
    pub slow_start: Option<(Duration, u64)>,
}

/// `before` is the health that the run found. `since` is where Alloy's log begins to matter.
pub fn settle(
    expected: &Expected,
    before: &Health,
    timeouts: Timeouts,
    since: SystemTime,
) -> Result<Settled> {
    let spinner = progress::spinner("waiting for Alloy to be healthy".into());
    let (started, mut progress) = (Instant::now(), None);
    let (mut first_pid, mut healthy_since, mut slow_start) = (None, None, None);
    // Alloy exits if it can't register with its remote server, and is then started without.
    let mut may_exit = expected.is_remote;
    let mut seen: Vec<(Problem, Instant)> = Vec::new();
    loop {
        let service = systemd::show(ALLOY)?;
        let is_first = |pid: &i32| service.is_active() && *first_pid.get_or_insert(*pid) == *pid;
        let Some(pid) = service.pid.filter(is_first) else {
            let time = since.elapsed().unwrap_or_default();
            if std::mem::take(&mut may_exit) && starts_again(first_pid.take())? {
                (seen, progress) = Default::default();
                continue;
            }
            return Err(cause::from_log(
                &format!("Alloy exited within {time:.1?} of its start:"),
                since,
            ));
        };
        let health = health::look(expected, &service, &sockets::listeners()?);
        seen.retain(|(old, _)| health.problems.iter().any(|problem| problem.is_same(old)));
        let (mut is_healthy, mut is_final) = (true, true);
        for problem in &health.problems {
            if !seen.iter().any(|(old, _)| old.is_same(problem)) {
                seen.push((problem.clone(), Instant::now()));
            }
            let first_seen = seen.iter().find(|(old, _)| old.is_same(problem));
            let lasted = first_seen.map_or(Duration::ZERO, |(_, at)| at.elapsed());
            let is_overdue = match problem {
                Problem::Open(_) => return Err(Failure(problem.diagnostic(true)).into()),
                Problem::Starting => {
                    let progress = progress.get_or_insert_with(|| Progress::of(pid));
                    let read = progress.megabytes_read();
                    spinner.set_message(format!("Alloy is starting, and has read {read} MB"));
                    slow_start = (lasted > timeouts.start).then_some((lasted, read));
                    progress.has_stalled(timeouts.start)
                }
                Problem::Failed(_) | Problem::Rejected(_) => lasted > GRACE,
                Problem::Unbound(_) | Problem::NotJoined => {
                    lasted > AFTER_READY.min(timeouts.start)
                }
                _ => lasted > timeouts.start,
            };
            let is_excused = before.excuses(problem);
            if is_overdue && !is_excused {
                return Err(cause::from_log(
                    &match problem {
                        Problem::Starting => {
                            format!("Alloy hangs in its start: it is not ready after {lasted:.0?}")
                        }
                        _ => problem.diagnostic(true).message,
                    },
                    since,
                ));
            }
            (is_healthy, is_final) = (is_healthy && is_excused, is_final && is_overdue);
        }
        may_exit &= health.components.is_empty();
        healthy_since = if is_healthy { healthy_since.or(Some(Instant::now())) } else { None };
        if is_final && healthy_since.is_some_and(|at| at.elapsed() >= timeouts.settle) {
            return Ok(Settled { pid, health, slow_start });
        }
        // Each look takes time from a start that is slow already.
        let longest = if health.has(|it| matches!(it, Problem::Starting)) { 1000 } else { 250 };
        let pause = started.elapsed() / 4;
        signals::pause(pause.clamp(Duration::from_millis(10), Duration::from_millis(longest)))?;
    }
}

fn starts_again(old: Option<i32>) -> Result<bool> {
    let started = Instant::now();
    while started.elapsed() < SECOND_START {
        let service = systemd::show(ALLOY)?;
        if !service.is_started() || (service.is_active() && service.pid != old) {
            return Ok(service.is_active());
        }
        signals::pause(Duration::from_millis(250))?;
    }
    Ok(false)
}
