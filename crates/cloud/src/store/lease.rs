//! One writer at a time, also from different machines.
//!
//! A run reads the lease, observes, and takes the lease at the revision that it read. That
//! succeeds only if nobody wrote meanwhile, and a run with nothing to do never writes at all.

use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use alloy_host_diagnostic::Diagnostic;
use jiff::{SignedDuration, Timestamp};
use nix::errno::Errno;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Store;
use crate::clock;
use crate::code::Code;

const PATH: &str = "lease";
const LEASE_TIME: SignedDuration = SignedDuration::from_mins(5);
const RENEWAL: Duration = Duration::from_secs(30);
/// A lease is trusted up to this age. The rest of its term is a margin for the current step and for
/// clock skew.
const SAFE_AGE: SignedDuration = SignedDuration::from_mins(2);
const POLL: Duration = Duration::from_millis(250);

#[derive(Deserialize, Serialize)]
struct Holder {
    host: String,
    pid: i32,
    /// Two processes that share this can see whether the other is alive.
    process_table: Option<String>,
    until: Timestamp,
}

/// The lease's revision at a moment when nobody held it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FreeLease(u64);

pub struct Lease<'a> {
    store: &'a Store,
    /// The revision, and when it was written.
    held: Mutex<(u64, Timestamp)>,
}

impl Holder {
    fn this_process() -> Self {
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
        let namespace = std::fs::read_link("/proc/self/ns/pid").ok();
        Self {
            host: nix::unistd::gethostname().unwrap_or_default().display().to_string(),
            pid: Pid::this().as_raw(),
            process_table: boot
                .zip(namespace)
                .map(|(boot, namespace)| format!("{} {}", boot.trim(), namespace.display())),
            until: clock::after(clock::now(), LEASE_TIME),
        }
    }

    fn is_gone(&self) -> bool {
        let is_local = self.process_table.is_some()
            && self.process_table == Self::this_process().process_table;
        let is_dead = || nix::sys::signal::kill(Pid::from_raw(self.pid), None) == Err(Errno::ESRCH);
        self.until <= clock::now() || (is_local && is_dead())
    }
}

/// Runs `attempt` whenever the lease is free, until it does not lose a race and give `None`.
pub fn when_free<T>(
    store: &Store,
    max_wait: Duration,
    mut attempt: impl FnMut(FreeLease) -> Result<Option<T>, Diagnostic>,
) -> Result<T, Diagnostic> {
    let start = Instant::now();
    loop {
        let entry = store.get(PATH)?;
        let holder = entry.data.and_then(|data| Holder::deserialize(&data["holder"]).ok());
        let busy = match holder.filter(|holder| !holder.is_gone()) {
            Some(Holder { host, pid, until, .. }) => {
                format!("process {pid} on {host} holds the store, until {until} unless it renews")
            }
            None => match attempt(FreeLease(entry.revision))? {
                Some(result) => return Ok(result),
                None => "another run keeps changing the store".to_owned(),
            },
        };
        if start.elapsed() >= max_wait {
            return Err(Code::Locked.error(busy).help("run again, or raise `--max-wait`"));
        }
        std::thread::sleep(POLL);
    }
}

impl FreeLease {
    /// Whether all that was observed since is still true of the store.
    pub fn is_unchanged(self, store: &Store) -> Result<bool, Diagnostic> {
        Ok(store.get(PATH)?.revision == self.0)
    }

    /// Does `work` under the lease. `None` if another run came first.
    pub fn hold<T>(
        self,
        store: &Store,
        work: impl FnOnce(&Lease) -> T,
    ) -> Result<Option<T>, Diagnostic> {
        let Some(held) = claim(store, self.0)? else { return Ok(None) };
        let lease = Lease { store, held: Mutex::new(held) };
        let result = std::thread::scope(|scope| {
            let (_working, done) = mpsc::channel::<()>();
            let lease = &lease;
            scope.spawn(move || {
                while done.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                    lease.renew();
                }
            });
            work(lease)
        });
        // If this fails, the lease ends with this process or with its term.
        if let Ok((revision, _)) = lease.held.into_inner() {
            let _ = store.try_put(PATH, &json!({ "format": 1, "holder": null }), revision);
        }
        Ok(Some(result))
    }
}

impl Lease<'_> {
    /// Call this before each write, since a run that was suspended may have lost the lease.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let is_fresh = |since: Timestamp| clock::now().duration_since(since) < SAFE_AGE;
        if self.held.lock().is_ok_and(|held| is_fresh(held.1)) {
            return Ok(());
        }
        Err(Code::Locked
            .error("this run could not renew its hold on the store")
            .help("run again: it goes on where it stopped"))
    }

    fn renew(&self) {
        if let Ok(mut held) = self.held.lock()
            && let Ok(Some(renewed)) = claim(self.store, held.0)
        {
            *held = renewed;
        }
    }
}

fn claim(store: &Store, revision: u64) -> Result<Option<(u64, Timestamp)>, Diagnostic> {
    let (now, data) = (clock::now(), json!({ "format": 1, "holder": Holder::this_process() }));
    Ok(store.try_put(PATH, &data, revision)?.map(|revision| (revision, now)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Directory;

    #[test]
    fn a_renewed_lease_keeps_others_out_until_it_is_released() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::Directory(Directory::new(&directory.path().join("store")));
        let free = || when_free(&store, Duration::ZERO, |free| Ok(Some(free))).map_err(|e| e.code);
        let before = free().unwrap();
        let work = |lease: &Lease| {
            lease.held.lock().unwrap().1 -= SAFE_AGE;
            assert!(lease.check().is_err(), "it has slept through its renewals");
            lease.renew();
            assert!(lease.check().is_ok());
            assert_eq!(free().err(), Some("locked"));
        };
        assert!(before.hold(&store, work).unwrap().is_some());
        assert!(free().is_ok());
        assert!(before.hold(&store, |_| ()).unwrap().is_none(), "what it observed is out of date");
    }
}
