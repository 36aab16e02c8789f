//! Tells a slow start from a hang. Alloy opens no port and logs nothing while it replays its WAL, but
//! it reads, and then works on what it has read.

use std::time::{Duration, Instant};

use alloy_host_host::process;

/// The longest wait for a start that makes progress.
const LIMIT: Duration = Duration::from_secs(3600);
/// More than an idle process reads, and computes.
const BYTES: u64 = 64 << 10;
const CPU_TIME: Duration = Duration::from_millis(100);
/// Work that reads nothing for this many timeouts is a loop.
const TIMEOUTS_OF_WORK: u32 = 10;
const GLANCE: Duration = Duration::from_secs(3);

pub struct Progress {
    pid: i32,
    since: Instant,
    /// Each with when it last rose.
    read: (u64, Instant),
    worked: (Duration, Instant),
}

impl Progress {
    pub fn of(pid: i32) -> Self {
        let since = Instant::now();
        let (read, worked) = (process::bytes_read(pid), process::cpu_time(pid));
        Self {
            pid,
            since,
            read: (read.unwrap_or(0), since),
            worked: (worked.unwrap_or_default(), since),
        }
    }

    pub fn megabytes_read(&self) -> u64 {
        self.read.0 >> 20
    }

    /// Looks again. Returns when the process was last seen to read or work.
    fn last_move(&mut self) -> Instant {
        if let Some(read) = process::bytes_read(self.pid).filter(|it| *it >= self.read.0 + BYTES) {
            self.read = (read, Instant::now());
        }
        if let Some(time) = process::cpu_time(self.pid).filter(|it| *it >= self.worked.0 + CPU_TIME)
        {
            self.worked = (time, Instant::now());
        }
        self.read.1.max(self.worked.1)
    }

    pub fn has_stalled(&mut self, timeout: Duration) -> bool {
        self.last_move().elapsed() > timeout
            || self.read.1.elapsed() > timeout.saturating_mul(TIMEOUTS_OF_WORK)
            || self.since.elapsed() > timeout.max(LIMIT)
    }
}

/// For a process that is not ready. It has `timeout` from its start, whatever it does.
pub fn hangs(pid: i32, timeout: Duration) -> bool {
    let mut progress = Progress::of(pid);
    let is_still = |_| {
        std::thread::sleep(GLANCE / 30);
        progress.last_move() == progress.since
    };
    process::age(pid)
        .is_some_and(|age| age > timeout && (age > timeout.max(LIMIT) || (0..30).all(is_still)))
}
