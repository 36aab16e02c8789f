//! Whether Alloy runs the config that its `remotecfg` server gives it.
//!
//! After a bad one Alloy loads the last good one again, and `remotecfg_last_load_successful` says 1.

use std::collections::BTreeSet;

use alloy_host_host::metrics::Counters;
use alloy_host_host::systemd;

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
    /// It has rejected one, and its log does not say whether that was the last.
    Unknown,
}

pub fn look(counters: &Counters, pid: Option<i32>) -> Remote {
    judge(counters, || systemd::last_line_of(pid?, &format!("{REJECTED}|{LOADED}")))
}

/// `last_load` gives the log's last word on a load, with its time in seconds.
fn judge(counters: &Counters, last_load: impl FnOnce() -> Option<(u64, String)>) -> Remote {
    let Some(id) = counters.owner("remotecfg_load_attempts") else { return Remote::Loaded };
    // Each holds every hash since the start.
    let [loaded, received] = ["remotecfg_hash", "remotecfg_last_received_hash"].map(|name| {
        BTreeSet::from_iter(counters.labels(id, name, "hash").filter(|it| !it.is_empty()))
    });
    if received.is_subset(&loaded) {
        return if loaded.is_empty() { Remote::NotJoined } else { Remote::Loaded };
    }
    match last_load() {
        Some((at, line)) if line.contains(REJECTED) => {
            // A return to the loaded config is not logged. It shows as a later reply that was new.
            let fetched_at = counters.sum(id, "remotecfg_last_load_success_timestamp_seconds");
            let tells_new = counters.sum(id, "remotecfg_last_load_not_modified") == 1;
            let reason = line.split_once(" err=").map_or(&*line, |(_, reason)| reason);
            if tells_new && fetched_at > at + 1 {
                Remote::Loaded
            } else {
                Remote::Rejected(reason.into())
            }
        }
        Some(_) => Remote::Loaded,
        None if loaded.is_empty() => Remote::NotJoined,
        None => Remote::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_config_counts() {
        let rejected = Some(format!("msg=\"{REJECTED}\" err=why"));
        let because = Remote::Rejected("why".into());
        for (loaded, received, fetched_at, not_modified, line, expected) in [
            ("", "", 0, 0, None, Remote::NotJoined),
            ("a", "a", 100, 1, None, Remote::Loaded),
            ("", "b", 100, 0, rejected.clone(), because.clone()),
            ("a", "a b", 100, 1, rejected.clone(), because.clone()),
            // This server sends the whole config at every poll.
            ("a", "a b", 200, 0, rejected.clone(), because),
            ("a", "a b", 200, 1, rejected, Remote::Loaded),
            ("a c", "a b c", 200, 0, Some(LOADED.into()), Remote::Loaded),
            ("a", "a b", 100, 1, None, Remote::Unknown),
        ] {
            let mut text = format!(
                "remotecfg_load_attempts_total 1\nremotecfg_last_load_not_modified {not_modified}\n\
                 remotecfg_last_load_success_timestamp_seconds {fetched_at}\n"
            );
            for (name, hashes) in [("hash", loaded), ("last_received_hash", received)] {
                text.extend(
                    hashes.split(' ').map(|it| format!("remotecfg_{name}{{hash=\"{it}\"}} 1\n")),
                );
            }
            assert_eq!(judge(&Counters::parse(&text), || Some((100, line?))), expected, "{text}");
        }
    }
}
