//! One run at a time. The kernel drops the lock of a run that is killed.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::{files, process, progress, signals};

const PATH: &str = "/run/alloy-host.lock";

#[derive(Debug)]
pub struct Held(String);

impl std::fmt::Display for Held {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Held {}

/// Repeats `attempt`, which names the holder if it fails.
pub fn wait(
    what: &str,
    timeout: Duration,
    mut attempt: impl FnMut() -> Result<Option<String>>,
) -> Result<()> {
    let started = Instant::now();
    let mut spinner = None;
    while let Some(holder) = attempt()? {
        if started.elapsed() >= timeout {
            return Err(Held(format!("{holder} still holds {what} after {timeout:?}")).into());
        }
        spinner.get_or_insert_with(|| {
            progress::spinner(format!("waiting for {holder}, which holds {what}"))
        });
        signals::pause(Duration::from_millis(50))?;
    }
    Ok(())
}

pub struct HostLock(#[expect(dead_code, reason = "held, never read")] File);

impl HostLock {
    /// Whether a run holds the lock, or was killed while it did.
    pub fn exists() -> bool {
        fs::symlink_metadata(PATH).is_ok()
    }

    pub fn take(timeout: Duration) -> Result<Self> {
        let mut taken = None;
        wait("this host", timeout, || {
            loop {
                let file = OpenOptions::new().append(true).create(true).mode(0o600).open(PATH);
                let mut file = file.with_context(|| format!("can't open {PATH}"))?;
                match file.try_lock() {
                    Err(TryLockError::WouldBlock) => {
                        let pid = files::text(PATH).and_then(|pid| pid.trim().parse().ok());
                        return Ok(Some(process::describe(pid.unwrap_or(0))));
                    }
                    result => result?,
                }
                // The last holder may have removed the file between our open and our lock.
                if files::metadata(PATH)?.map(|found| found.ino()) == Some(file.metadata()?.ino()) {
                    // The text serves only the message above, so a full /run is no reason to stop.
                    let _ = file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id()));
                    taken = Some(Self(file));
                    return Ok(None);
                }
            }
        })?;
        taken.context("the lock was not taken")
    }
}

impl Drop for HostLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(PATH);
    }
}
