//! Notices that a path which systemd has mounted into a service's sandbox is no longer the host's.
//!
//! A mount is made once, as the service starts. It misses a directory that appears later, and keeps
//! showing one that has been replaced.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::command::{MINUTE, command, run};
use crate::process;
use crate::systemd::ALLOY;

const PAUSE: Duration = Duration::from_secs(1);

fn inode(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Mounts a path of `read` again whenever it is replaced. Returns the first path that Alloy can see
/// only after a restart, or `None` once its process has ended.
pub fn keep_current<'a>(pid: i32, read: &'a [PathBuf], write: &'a [PathBuf]) -> Option<&'a Path> {
    let mut mounted: Vec<_> = read.iter().chain(write).map(|path| (path, inode(path))).collect();
    if let Some((path, _)) = mounted.iter().find(|(path, _)| was_just_missed(pid, path)) {
        return Some(path);
    }
    while process::age(pid).is_some() {
        std::thread::sleep(PAUSE);
        for (path, old) in &mut mounted {
            let now = inode(path);
            if now.is_none() || now == *old {
                continue;
            }
            if old.is_none() || !read.contains(path) || mount_again(pid, path).is_err() {
                return Some(path);
            }
            *old = now;
        }
    }
    None
}

/// A running Alloy reads a replaced log from its first line. A restarted one would seek to its old
/// position in it. This needs systemd 248.
fn mount_again(pid: i32, path: &Path) -> Result<()> {
    let mut unmount = command("nsenter", ["--mount", "--target", &pid.to_string()]);
    run(unmount.args(["umount", "--lazy", "--"]).arg(path), MINUTE)?;
    run(command("systemctl", ["bind", "--read-only", "--", ALLOY]).arg(path), MINUTE).map(drop)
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
