//! Names the cause of a crash loop from the unit's log, without quoting the log.

use std::path::Path;
use std::time::{Duration, SystemTime};

use alloy_host_host::files;
use alloy_host_host::systemd::{self, ALLOY};

/// A crash loop starts Alloy several times in this long.
const LOOK_BACK: Duration = Duration::from_secs(120);

#[derive(Debug, PartialEq, Eq)]
pub struct Cause {
    /// It completes "Alloy keeps exiting, as".
    pub problem: String,
    pub help: String,
}

/// Each has words of Alloy's or of systemd's, what they mean, and the fix.
const KNOWN: [(&str, &str, &str); 7] = [
    ("no space left on device", "its disk is full", "free some space"),
    ("address already in use", "one of its ports is taken", "`ss -ltnp` shows by whom"),
    ("oom-kill", "it runs out of memory", "raise `key:memory_max`, or have it collect less"),
    (
        "failed to set up credentials",
        "systemd can't read a file of `key:secret_files`",
        "put the file back",
    ),
    ("failed to load environment files", "its secret file is missing", "put the file back"),
    ("too many open files", "it has too many files open", "raise `LimitNOFILE=` in a drop-in"),
    ("no such file or directory", "a file that its config names is missing", "put the file back"),
];

/// Words with which a store says that its file is damaged.
const DAMAGE: [&str; 6] =
    ["corrupt", "invalid database", "checksum", "unmarshal", "segment", "yaml"];

/// `storage` is Alloy's `--storage.path`.
pub fn of_service(storage: Option<&str>) -> Option<Cause> {
    let since = SystemTime::now().checked_sub(LOOK_BACK)?;
    explain(&systemd::log_since(ALLOY, since), storage)
}

/// The newest line that tells a cause decides.
pub fn explain(log: &str, storage: Option<&str>) -> Option<Cause> {
    let is_fatal = |line: &&str| {
        ["Error: ", "panic: ", "alloy.service: "].iter().any(|start| line.starts_with(start))
    };
    let is_error = |line: &&str| line.contains("level=error");
    let mut fatal = log.lines().rev().filter(is_fatal);
    let mut errors = log.lines().rev().filter(is_error);
    fatal
        .find_map(|line| of_line(line, storage))
        .or_else(|| errors.find_map(|line| of_line(line, storage)))
}

/// For a component's own error: its cause, if that is a file of Alloy's state.
pub fn of_state(error: &str, storage: &str) -> Option<Cause> {
    state_file(error, &error.to_lowercase(), storage)?;
    of_line(error, Some(storage))
}

fn of_line(line: &str, storage: Option<&str>) -> Option<Cause> {
    let lower = line.to_lowercase();
    let state = storage.and_then(|storage| state_file(line, &lower, storage));
    match (KNOWN.iter().find(|(words, ..)| lower.contains(words)), state) {
        (Some((_, problem, help)), _) => {
            Some(Cause { problem: (*problem).into(), help: (*help).into() })
        }
        (None, Some(path)) if lower.contains("permission denied") => Some(Cause {
            problem: format!("it may not use its state in {path}"),
            help: "give that to Alloy's user".into(),
        }),
        (None, Some(path)) => Some(Cause {
            problem: format!("it can't use its state in {path}"),
            help: format!(
                "run `mv {path} {path}.damaged`; Alloy then starts without what was kept there"
            ),
        }),
        (None, None) => config_line(line).map(|place| Cause {
            problem: format!("it can't load its config at {place}"),
            help: "run `alloy-host apply`, which puts the config right, or `alloy-host lint`"
                .into(),
        }),
    }
}

/// The file below `storage` that the line names, or else the directory of a component that it calls
/// damaged.
fn state_file(line: &str, lower: &str, storage: &str) -> Option<String> {
    let is_in_path = |sign: char| sign.is_ascii_alphanumeric() || "/._-".contains(sign);
    let mut words = line.split(|sign| !is_in_path(sign));
    let is_state = |word: &&str| Path::new(word).starts_with(storage) && *word != storage;
    if let Some(path) = words.find(is_state) {
        return Some(path.trim_end_matches('.').to_owned());
    }
    if !DAMAGE.iter().any(|word| lower.contains(word)) {
        return None;
    }
    let names = files::names(storage).into_iter().filter(|name| line.contains(name));
    names.max_by_key(String::len).map(|name| format!("{storage}/{name}"))
}

/// `/etc/alloy/config.alloy:12` of `Error: /etc/alloy/config.alloy:12:1: ...`.
fn config_line(line: &str) -> Option<&str> {
    let place = line.strip_prefix("Error: ")?.split(": ").next()?;
    let (place, column) = place.rsplit_once(':')?;
    (place.starts_with('/') && column.parse::<u32>().is_ok()).then_some(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_named_in_our_own_words() {
        let positions = "/var/lib/alloy/data/loki.source.file.a/positions.yml";
        let damaged = format!(
            "Error: /etc/alloy/a.alloy:1:1: Failed to build component: invalid yaml positions file \
             [{positions}]: hunter2\nError: could not perform the initial load successfully"
        );
        for (log, expected) in [
            (&*damaged, Some(format!("it can't use its state in {positions}"))),
            (
                "Error: /etc/alloy/a.alloy:7:3: unknown hunter2",
                Some("it can't load its config at /etc/alloy/a.alloy:7".into()),
            ),
            (
                "ts=1 level=error err=\"listen tcp: bind: address already in use\"",
                Some("one of its ports is taken".into()),
            ),
            ("ts=1 level=info msg=\"/var/lib/alloy/data/a\"", None),
        ] {
            let cause = explain(log, Some("/var/lib/alloy/data"));
            assert_eq!(cause.map(|it| it.problem), expected, "{log}");
        }
    }
}
