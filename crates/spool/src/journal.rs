//! Keeps Alloy's read position in the journal in step with what the spool has stored. Alloy's unit
//! runs these functions before and after Alloy, as Alloy's user.
//!
//! Alloy saves its place as it reads a line, and drops the lines that are between two components as
//! it stops. So it is made to stop reading first, and after an unclean stop it is stepped back.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use alloy_host_desired::spool::PAUSE_FILE;
use alloy_host_fs::Staged;
use alloy_host_host::files::{self, if_present};
use alloy_host_runtime::admin::Admin;
use anyhow::Result;
use jiff::Timestamp;

use crate::Destination;
use crate::report::Report;
use crate::stats::Stats;

const POSITIONS: &str = "positions.yml";
/// This marker file exists beside the positions file from each start until a clean stop.
const UNCLEAN: &str = "alloy-host-unclean";
/// How far to step back where the spool can't say what it has.
const DEFAULT_STEP: u64 = 60_000_000;
/// The journal source takes this file's text as its `matches`, and no entry has this field.
const NOTHING: &str = "ALLOY_HOST_PAUSED=1";
/// Alloy reads the pause file and empties its pipeline in far less time than this.
const QUIET_TIME: Duration = Duration::from_millis(150);
const TIMEOUT: Duration = Duration::from_secs(3);

fn stats(spool: SocketAddr) -> Option<Stats> {
    Report::ask(spool, TIMEOUT).ok().map(|report| report.stats(Destination::Loki))
}

/// `directory` is the journal source's own, in Alloy's storage. Gives the time that it stepped back to.
pub fn before_start(directory: &Path, spool: SocketAddr) -> Result<Option<Timestamp>> {
    fs::write(PAUSE_FILE, "")?;
    fs::create_dir_all(directory)?;
    if !directory.join(UNCLEAN).exists() {
        File::create(directory.join(UNCLEAN))?;
        File::open(directory)?.sync_all()?;
        return Ok(None);
    }
    let path = directory.join(POSITIONS);
    let Some(file) = if_present(File::open(&path))? else { return Ok(None) };
    let text = String::from_utf8(files::read_limited(&file)?)?;
    let stored_until = stats(spool).and_then(|stats| stats.journal_stored_until);
    let stored_until = stored_until.and_then(|time| time.as_microsecond().try_into().ok());
    let Some((text, time)) = step_back(&text, stored_until) else { return Ok(None) };
    Staged::write(&path, text.as_bytes(), |_| Ok(()))?.commit()?;
    Ok(Timestamp::from_microsecond(time.try_into()?).ok())
}

/// Has Alloy stop reading, and waits until its count of lines stands still.
pub fn before_stop(admin: SocketAddr) -> Result<()> {
    fs::write(PAUSE_FILE, NOTHING)?;
    let (admin, started) = (Admin::with_timeout(admin, TIMEOUT), Instant::now());
    let read = || {
        Some(admin.counters()?.sum("loki.source.journal.host", "loki_source_journal_target_lines"))
    };
    let mut lines = read();
    while lines.is_some() && started.elapsed() < TIMEOUT {
        thread::sleep(QUIET_TIME);
        if std::mem::replace(&mut lines, read()) == lines {
            break;
        }
    }
    Ok(())
}

/// If the spool is full, Alloy drops what it holds as it stops and still exits with 0. That stop is unclean.
pub fn after_stop(directory: &Path, spool: SocketAddr, has_succeeded: bool) -> Result<()> {
    if has_succeeded && stats(spool).is_some_and(|stats| !stats.is_full()) {
        if_present(fs::remove_file(directory.join(UNCLEAN)))?;
    }
    Ok(())
}

/// Times are microseconds since 1970. journald takes a cursor that has only a time. Such a one is
/// left alone, so a crash loop steps back once.
fn step_back(positions: &str, stored_until: Option<u64>) -> Option<(String, u64)> {
    let is_cursor = |word: &&str| word.starts_with("s=") && word.contains(";t=");
    let cursor =
        positions.split(|c: char| c.is_whitespace() || "\"'".contains(c)).find(is_cursor)?;
    let time = cursor.split(';').find_map(|field| field.strip_prefix("t="))?;
    let read_until = u64::from_str_radix(time, 16).ok()?;
    let time = stored_until.unwrap_or(read_until.saturating_sub(DEFAULT_STEP));
    if time >= read_until {
        return None;
    }
    Some((positions.replace(cursor, &format!("t={time:x}")), time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_steps_back_to_what_is_stored_once_and_never_forward() {
        let file = |cursor: &str| {
            format!(
                "positions:\n  ? path: cursor-loki.source.journal.host\n    labels: \"\"\n  : {cursor}\n"
            )
        };
        let saved = file("s=ab;i=5;b=cd;m=7;t=10000000;x=ef");

        assert_eq!(step_back(&saved, Some(0xff)), Some((file("t=ff"), 0xff)));
        assert_eq!(step_back(&saved, None).unwrap().1, 0x1000_0000 - DEFAULT_STEP);
        assert_eq!(step_back(&saved, Some(0x1000_0001)), None);
        assert_eq!(step_back(&file("t=ff"), None), None);
        assert_eq!(step_back("", Some(1)), None);
    }
}
