//! Running processes, from /proc. `None` means that this user may not look.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use alloy_host_diagnostic::secret::Secret;

pub fn all() -> impl Iterator<Item = i32> {
    crate::files::names("/proc").into_iter().filter_map(|name| name.parse().ok())
}

fn name(pid: i32) -> Option<String> {
    Some(fs::read_to_string(format!("/proc/{pid}/comm")).ok()?.trim().to_owned())
}

/// Names a process. Its arguments are left out, as they may hold a secret.
pub fn describe(pid: i32) -> String {
    match name(pid) {
        Some(name) => format!("{name} (pid {pid})"),
        None => "another process".into(),
    }
}

/// Its program and its arguments. They may hold secrets.
pub fn arguments(pid: i32) -> Option<Vec<String>> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect())
}

/// The system service that it belongs to. A user's own services and containers don't count.
pub fn service(pid: i32) -> Option<String> {
    let groups = fs::read_to_string(format!("/proc/{pid}/cgroup")).ok()?;
    groups.lines().find_map(|line| {
        let (above, within) = line.split_once("/system.slice/")?;
        let unit = within.split('/').find(|name| !name.ends_with(".slice"))?;
        let is_nested = above.contains(".service") || above.contains(".scope");
        (unit.ends_with(".service") && !is_nested).then(|| unit.to_owned())
    })
}

/// Each `alloy run` on this host, but not those in its containers.
pub fn running_alloys() -> Vec<i32> {
    let namespace = |pid: &str| fs::read_link(format!("/proc/{pid}/ns/pid")).ok();
    let is_server = |pid: &i32| {
        let arguments = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        arguments.split(|byte| *byte == 0).any(|argument| argument == b"run")
    };
    all()
        .filter(|pid| {
            name(*pid).is_some_and(|name| name == "alloy" || name.starts_with("alloy-linux"))
        })
        .filter(is_server)
        .filter(|pid| {
            namespace(&pid.to_string()).is_none_or(|theirs| Some(theirs) == namespace("self"))
        })
        .collect()
}

/// Whether the process runs the file that is now at `binary`. A wrapper script can't be told.
pub fn runs(pid: i32, binary: &str) -> Option<bool> {
    let running = fs::metadata(format!("/proc/{pid}/exe")).ok()?;
    let Ok(mut file) = fs::File::open(binary) else { return Some(false) };
    let mut start = [0; 2];
    if file.read_exact(&mut start).is_ok() && &start == b"#!" {
        return None;
    }
    let installed = file.metadata().ok()?;
    Some((running.dev(), running.ino()) == (installed.dev(), installed.ino()))
}

pub fn environment(pid: i32) -> Option<BTreeMap<String, Secret>> {
    let bytes = fs::read(format!("/proc/{pid}/environ")).ok().filter(|bytes| !bytes.is_empty())?;
    let text = String::from_utf8_lossy(&bytes);
    let pairs = text.split('\0').filter_map(|pair| pair.split_once('='));
    Some(pairs.map(|(key, value)| (key.to_owned(), Secret::new(value))).collect())
}

/// The bytes that the process has read from files, sockets and pipes, cached or not.
pub fn bytes_read(pid: i32) -> Option<u64> {
    let counts = fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
    counts.lines().find_map(|line| line.strip_prefix("rchar: "))?.parse().ok()
}

/// A field of /proc/PID/stat, by its number in proc(5), that counts hundredths of a second.
fn time_field(pid: i32, number: usize) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The second field is the program's name, which may hold blanks.
    let ticks: u64 = stat.rsplit_once(") ")?.1.split(' ').nth(number - 3)?.parse().ok()?;
    Some(Duration::from_millis(ticks.saturating_mul(10)))
}

pub fn cpu_time(pid: i32) -> Option<Duration> {
    Some(time_field(pid, 14)? + time_field(pid, 15)?)
}

pub fn age(pid: i32) -> Option<Duration> {
    let uptime = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
    Some(Duration::try_from_secs_f64(uptime).ok()?.saturating_sub(time_field(pid, 22)?))
}

pub fn socket_inodes(pid: i32) -> Option<Vec<u64>> {
    let inode = |entry: fs::DirEntry| {
        let target = fs::read_link(entry.path()).ok()?;
        target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    };
    // The names of descriptors can be listed by some who may not follow them.
    fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    Some(fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten().filter_map(inode).collect())
}

/// What each of its descriptors leads to. Only root may look.
pub fn open_files(pid: i32) -> Option<Vec<std::path::PathBuf>> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
    Some(descriptors.filter_map(|entry| fs::read_link(entry.path()).ok()).collect())
}

pub fn open_file_limit(pid: i32) -> Option<usize> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    let values = limits.lines().find_map(|line| line.strip_prefix("Max open files"))?;
    values.split_whitespace().next()?.parse().ok()
}
