//! Tells a slow start from a hang. Alloy opens no port and logs nothing while it replays its WAL, but
//! it reads.

use std::time::{Duration, Instant};

use alloy_host_host::process;

/// The longest wait for a start that makes progress.
pub const LIMIT: Duration = Duration::from_secs(3600);
/// More than an idle process reads.
const STEP: u64 = 64 << 10;
const GLANCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Progress {
    /// In bytes.
    pub read: u64,
    moved_at: Option<Instant>,
}

impl Progress {
    /// For how long we have seen the process make none.
    pub fn idle(&mut self, pid: i32) -> Duration {
        if let Some(read) = process::bytes_read(pid).filter(|read| *read >= self.read + STEP) {
            (self.read, self.moved_at) = (read, None);
        }
        self.moved_at.get_or_insert_with(Instant::now).elapsed()
    }
}

/// For a process that is not ready. It has `timeout` from its start, whatever it does.
pub fn hangs(pid: i32, timeout: Duration) -> bool {
    let (Some(age), Some(first)) = (process::age(pid), process::bytes_read(pid)) else {
        return false;
    };
    let is_still = |_| {
        std::thread::sleep(GLANCE / 30);
        process::bytes_read(pid).is_some_and(|read| read < first + STEP)
    };
    age > timeout && (0..30).all(is_still)
}

pub fn megabytes(bytes: u64) -> String {
    format!("{} MB", bytes >> 20)
}
