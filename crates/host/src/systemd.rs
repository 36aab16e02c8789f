//! Units, through `systemctl` and `journalctl`.

use std::sync::mpsc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::command::{HOUR, MINUTE, command, finish, run};

pub const ALLOY: &str = "alloy.service";

#[derive(Clone, Debug, Default)]
pub struct Service {
    /// `active`, `activating`, `failed` and so on.
    pub state: String,
    pub pid: Option<i32>,
    pub is_enabled: bool,
    pub cgroup: String,
    pub drop_ins: Vec<String>,
}

impl Service {
    pub fn is_active(&self) -> bool {
        matches!(self.state.as_str(), "active" | "reloading") && self.pid.is_some()
    }

    /// This is also true while the unit crash-loops or is stopping.
    pub fn is_started(&self) -> bool {
        !matches!(self.state.as_str(), "" | "inactive" | "failed")
    }

    /// Its main process and all others in its cgroup.
    pub fn processes(&self) -> Vec<i32> {
        let read = |root: &str| {
            std::fs::read_to_string(format!("/sys/fs/cgroup{root}{}/cgroup.procs", self.cgroup))
                .ok()
        };
        let listed = if self.cgroup.is_empty() {
            None
        } else {
            ["", "/unified", "/systemd"].into_iter().find_map(read)
        };
        let mut pids: Vec<i32> =
            listed.unwrap_or_default().lines().filter_map(|pid| pid.parse().ok()).collect();
        if let Some(main) = self.pid
            && !pids.contains(&main)
        {
            pids.push(main);
        }
        pids
    }
}

pub fn is_running() -> bool {
    std::path::Path::new("/run/systemd/system").is_dir() && crate::command::exists("systemctl")
}

pub fn version() -> Option<u32> {
    let printed = run(&mut command("systemctl", ["--version"]), MINUTE).ok()?;
    printed.split_whitespace().nth(1)?.parse().ok()
}

pub fn show(unit: &str) -> Result<Service> {
    show_all([unit]).map(|[service]| service)
}

/// Reads all the units in one call, as each call takes some milliseconds.
pub fn show_all<const N: usize>(units: [&str; N]) -> Result<[Service; N]> {
    let properties = "--property=ActiveState,MainPID,UnitFileState,ControlGroup,DropInPaths";
    let shown = match run(command("systemctl", ["show", properties]).args(units), MINUTE) {
        // Without D-Bus only root can ask.
        Err(_) if !nix::unistd::geteuid().is_root() => String::new(),
        shown => shown?,
    };
    let mut paragraphs = shown.split("\n\n");
    Ok(units.map(|_| parse(paragraphs.next().unwrap_or_default())))
}

pub fn exists(unit: &str) -> bool {
    let state = run(&mut command("systemctl", ["show", "--property=LoadState", unit]), MINUTE);
    state.is_ok_and(|state| state.trim() == "LoadState=loaded")
}

fn parse(shown: &str) -> Service {
    let value = |name: &str| {
        shown
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix('='))
            .unwrap_or_default()
    };
    Service {
        state: value("ActiveState").to_owned(),
        pid: value("MainPID").parse().ok().filter(|pid| *pid > 0),
        is_enabled: value("UnitFileState").starts_with("enabled"),
        cgroup: value("ControlGroup").to_owned(),
        drop_ins: value("DropInPaths").split_whitespace().map(str::to_owned).collect(),
    }
}

fn systemctl<'a>(args: impl IntoIterator<Item = &'a str>) -> Result<()> {
    run(command("systemctl", ["--no-ask-password"]).args(args), HOUR).map(drop)
}

/// In an image that is being made, there is nothing to reload.
pub fn reload_units() -> Result<()> {
    if is_running() { systemctl(["daemon-reload"]) } else { Ok(()) }
}

pub fn restart(unit: &str) -> Result<()> {
    systemctl(["restart", unit])
}

/// For a process of the unit itself, which can't wait for its own end.
pub fn queue_restart(unit: &str) -> Result<()> {
    systemctl(["--no-block", "try-restart", unit])
}

/// Restarts a running unit. One that is stopped or absent is left alone.
pub fn restart_if_running(unit: &str) -> Result<()> {
    if show(unit)?.is_started() { restart(unit) } else { Ok(()) }
}

/// Also clears a failed state, which would outlive the unit's file.
pub fn stop(unit: &str) -> Result<()> {
    if show(unit)?.is_started() {
        systemctl(["stop", unit])?;
    }
    if show(unit)?.state == "failed" { systemctl(["reset-failed", unit]) } else { Ok(()) }
}

/// Stops or restarts a unit by `action`, and kills its process if that is still there after `limit`.
pub fn within(limit: Duration, unit: &str, action: fn(&str) -> Result<()>) -> Result<()> {
    let old = show(unit)?.pid;
    let (done, waiting) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, move || {
            let is_late = waiting.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout);
            if is_late && old.is_some() && show(unit).is_ok_and(|now| now.pid == old) {
                // It fails if the process has just ended.
                let _ = systemctl(["kill", "--signal=KILL", unit]);
            }
        })?;
        let result = action(unit);
        drop(done);
        result
    })
}

/// The last line of a process that matches, with its time in seconds. It may hold secrets.
pub fn last_line_of(pid: i32, pattern: &str) -> Option<(u64, String)> {
    let (process, grep) = (format!("_PID={pid}"), format!("--grep={pattern}"));
    let args =
        [&process, &grep, "--boot", "--reverse", "--lines=1", "--output=short-unix", "--quiet"];
    let line = run(&mut command("journalctl", args), MINUTE).ok()?;
    Some((line.split('.').next()?.parse().ok()?, line.trim_end().to_owned()))
}

/// The newest lines of a process that match, newest first, each with its time in seconds. They may
/// hold secrets.
pub fn lines_of(pid: i32, since: SystemTime, pattern: &str) -> Vec<(i64, String)> {
    let since = since.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let filters = [format!("_PID={pid}"), format!("--grep={pattern}")];
    let options = ["--boot", "--reverse", "--lines=500", "--output=short-unix", "--quiet"];
    let args = filters.iter().map(String::as_str).chain(options);
    let printed = run(&mut command("journalctl", args), MINUTE).unwrap_or_default();
    let timed = |line: &str| Some((line.split('.').next()?.parse().ok()?, line.to_owned()));
    // `--since` would have `--lines` give the oldest ones.
    printed
        .lines()
        .filter_map(timed)
        .filter(|(at, _): &(i64, _)| at.unsigned_abs() >= since)
        .collect()
}

/// The last megabyte that a unit, or systemd about it, logged. They may hold secrets.
pub fn log_since(unit: &str, since: SystemTime) -> String {
    let since = since.duration_since(UNIX_EPOCH).unwrap_or_default();
    let since = format!("--since=@{}.{:06}", since.as_secs(), since.subsec_micros());
    let _ = finish(&mut command("journalctl", ["--sync"]), MINUTE);
    // With `--since`, `--lines` would give the first ones.
    let args = ["--unit", unit, &since, "--output=cat", "--quiet", "--no-pager"];
    run(&mut command("journalctl", args), MINUTE).unwrap_or_default().trim().to_owned()
}
