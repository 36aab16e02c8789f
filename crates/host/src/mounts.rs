//! Notices that a path which systemd has mounted into a service's sandbox is no longer the host's.
//!
//! A mount is made once, as the service starts. It misses a directory that appears later, and keeps
//! showing one that has been replaced.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::process;

const PAUSE: Duration = Duration::from_secs(1);

fn inode(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Waits until one of the paths is new on the host, and gives it. `None` once the process has ended.
pub fn wait_for_stale(pid: i32, paths: &[PathBuf]) -> Option<&Path> {
    let first: Vec<_> = paths.iter().map(|path| inode(path)).collect();
    if let Some(path) = paths.iter().find(|path| was_just_missed(pid, path)) {
        return Some(path);
    }
    while process::age(pid).is_some() {
        std::thread::sleep(PAUSE);
        let is_new = |(path, old): &(&PathBuf, _)| inode(path).is_some_and(|now| Some(now) != *old);
        if let Some((path, _)) = paths.iter().zip(first.iter().copied()).find(is_new) {
            return Some(path);
        }
    }
    None
}

/// It came between the mount and our first look. An older one that is not mounted never will be, so
/// a restart would not help.
fn was_just_missed(pid: i32, path: &Path) -> bool {
    let Ok(on_host) = path.metadata() else { return false };
    let inside =
        Path::new(&format!("/proc/{pid}/root")).join(path.strip_prefix("/").unwrap_or(path));
    let is_younger = |file: &Metadata| {
        let changed = UNIX_EPOCH + Duration::from_secs(file.ctime().unsigned_abs());
        let started = SystemTime::now().checked_sub(process::age(pid)? + PAUSE)?;
        Some(file.created().unwrap_or(changed) >= started)
    };
    inode(&inside) != inode(path) && is_younger(&on_host) == Some(true)
}
