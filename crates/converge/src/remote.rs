//! Whether Alloy runs the config that its `remotecfg` server gives it.
//!
//! After a bad one Alloy loads the last good one again, and `remotecfg_last_load_successful` says 1.

use std::os::unix::fs::MetadataExt;

use alloy_host_host::systemd;
use alloy_host_runtime::CommandLine;
use alloy_host_runtime::metrics::Counters;

const REJECTED: &str = "failed to parse and load new remote configuration";
const LOADED: &str = "successfully loaded remote configuration";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Remote {
    /// Or there is none to load.
    #[default]
    Loaded,
    /// It has not had a config yet.
    NotJoined,
    /// With Alloy's reason, which may hold a secret.
    Rejected(String),
    /// It has not loaded the last one, and its log no longer says why.
    Unknown,
}

pub fn look(counters: &Counters, pid: Option<i32>) -> Remote {
    let last_load = || systemd::last_line_of(pid?, &format!("{REJECTED}|{LOADED}"));
    judge(counters, pid.and_then(cached_at), last_load)
}

/// When Alloy last cached a config, which it does once that has loaded.
fn cached_at(pid: i32) -> Option<u64> {
    let arguments = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
    let line = CommandLine::of_process(arguments.split_terminator('\0'));
    let cache = std::fs::read_dir(format!("{}/remotecfg", line.flag("storage.path")?)).ok()?;
    cache.filter_map(|entry| entry.ok()?.metadata().ok()?.mtime().try_into().ok()).max()
}

/// `last_load` gives the log's last word on a load. Times are seconds since 1970.
fn judge(
    counters: &Counters,
    cached_at: Option<u64>,
    last_load: impl FnOnce() -> Option<(u64, String)>,
) -> Remote {
    let Some(id) = counters.owner("remotecfg_load_attempts") else { return Remote::Loaded };
    let has_config = counters.labels(id, "remotecfg_hash", "hash").any(|hash| !hash.is_empty());
    // Of the last reply with a config in it. A server that says "not modified" sends only new ones.
    let fetched_at = counters.sum(id, "remotecfg_last_load_success_timestamp_seconds");
    let sends_only_new = counters.sum(id, "remotecfg_last_load_not_modified") == 1;
    if has_config && cached_at.is_some_and(|at| at >= fetched_at) {
        return Remote::Loaded;
    }
    match last_load() {
        // A return to the loaded config is not logged, and shows only as a later reply.
        Some((at, _)) if has_config && sends_only_new && fetched_at > at + 1 => Remote::Loaded,
        Some((_, line)) if line.contains(REJECTED) => {
            Remote::Rejected(line.split_once(" err=").map_or(&*line, |(_, reason)| reason).into())
        }
        _ if !has_config => Remote::NotJoined,
        None if sends_only_new && cached_at.is_some() => Remote::Unknown,
        _ => Remote::Loaded,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_config_counts() {
        let rejected = Some(format!("msg=\"{REJECTED}\" err=why"));
        let because = Remote::Rejected("why".into());
        // The log's line is from second 100.
        for (hash, cached_at, fetched_at, not_modified, line, expected) in [
            ("", None, 0, 0, None, Remote::NotJoined),
            ("", Some(50), 0, 0, None, Remote::NotJoined),
            ("a", Some(100), 100, 1, None, Remote::Loaded),
            ("", None, 100, 0, rejected.clone(), because.clone()),
            ("a", Some(50), 100, 1, rejected.clone(), because.clone()),
            ("a", Some(50), 200, 1, rejected.clone(), Remote::Loaded),
            ("a", Some(50), 100, 1, None, Remote::Unknown),
            // This server sends the whole config at every poll.
            ("a", Some(50), 200, 0, rejected, because),
            ("a", Some(100), 200, 0, Some(LOADED.into()), Remote::Loaded),
        ] {
            let text = format!(
                "remotecfg_load_attempts_total 1\nremotecfg_last_load_not_modified {not_modified}\n\
                 remotecfg_last_load_success_timestamp_seconds {fetched_at}\n\
                 remotecfg_hash{{hash=\"{hash}\"}} 1\n"
            );
            let found = judge(&Counters::parse(&text), cached_at, || Some((100, line?)));
            assert_eq!(found, expected, "{text}");
        }
    }
}
