//! Waits until a started Alloy is healthy, and has stayed so in one process.

use std::time::{Duration, Instant, SystemTime};

use alloy_host_desired::Timeouts;
use alloy_host_diagnostic::code;
use alloy_host_host::systemd::{self, ALLOY};
use alloy_host_host::{signals, sockets};
use anyhow::Result;

use crate::failure::Failure;
use crate::health::{self, Expected, Health, Problem};

/// A component may stumble as it starts. One that is down for this long has failed.
const GRACE: Duration = Duration::from_secs(2);

/// Returns its process too.
pub fn settle(expected: &Expected, timeouts: Timeouts, since: SystemTime) -> Result<(i32, Health)> {
    let unhealthy = |cause: &str| {
        let log = systemd::log_since(ALLOY, since);
        let help = "fix the cause, then run again; `journalctl -u alloy` has the whole log";
        Failure::new(code::UNHEALTHY, format!("{cause}\n{log}").trim_end(), help).into()
    };
    let started = Instant::now();
    let (mut first_pid, mut healthy_since, mut failing_since) = (None, None, None);
    loop {
        let service = systemd::show(ALLOY)?;
        let is_first = |pid: &i32| service.is_active() && *first_pid.get_or_insert(*pid) == *pid;
        let Some(pid) = service.pid.filter(is_first) else {
            let time = since.elapsed().unwrap_or_default();
            return Err(unhealthy(&format!("Alloy exited within {time:.1?} of its start")));
        };
        let health = health::look(expected, &service, &sockets::listeners()?);
        match health.problems.iter().find(|problem| !problem.is_remote()) {
            Some(open @ Problem::Open(_)) => return Err(Failure(open.diagnostic(true)).into()),
            Some(problem) => {
                healthy_since = None;
                let has_failed = matches!(problem, Problem::Failed(_))
                    && failing_since.get_or_insert_with(Instant::now).elapsed() > GRACE;
                if has_failed || started.elapsed() > timeouts.start {
                    return Err(unhealthy(&problem.diagnostic(true).message));
                }
            }
            None if healthy_since.get_or_insert_with(Instant::now).elapsed() < timeouts.settle => {
                failing_since = None;
            }
            None => return Ok((pid, health)),
        }
        let pause = started.elapsed() / 4;
        signals::pause(pause.clamp(Duration::from_millis(10), Duration::from_millis(250)))?;
    }
}
