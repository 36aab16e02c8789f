//! The state that Alloy takes over from an earlier agent: read positions, and the files that it
//! left while it ran as root.
//!
//! Alloy can convert Promtail's positions by itself, but only from a file that its sandbox shows and
//! its user may read. It also stores the journal's cursor under a key that it never looks up.

use std::collections::BTreeMap;

use alloy_host_desired::Desired;
use alloy_host_host::files::{self, Ownership, PinnedPath};
use alloy_host_host::{accounts, tree};
use alloy_host_model::needs::LegacyPositions;
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

const POSITIONS: &str = "positions.yml";
/// Holds the id under which Fleet Management knows this Alloy.
const SEED: &str = "alloy_seed.json";
/// How deep within modules a component's directory is looked for.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Inheritance {
    /// Alloy's account could not write to some of Alloy's own state.
    pub has_roots_files: bool,
    /// A source has no position yet, and an earlier agent may have one for it.
    pub lacks_positions: bool,
}

impl Inheritance {
    pub fn observe(desired: &Desired) -> Self {
        let storage = desired.data_dir();
        let is_new = |source: &LegacyPositions| is_missing(&storage, &positions_of(source));
        let mut stored = desired.positions_from.iter().flat_map(|path| state_files(path));
        Self {
            has_roots_files: alloys_entries(&storage).any(|path| tree::has_roots_files(&path)),
            lacks_positions: desired.needs.legacy_positions.iter().any(is_new)
                || stored.any(|name| is_missing(&storage, &name)),
        }
    }
}

/// Anything else in the storage directory is the operator's, and keeps its owner.
fn alloys_entries(storage: &str) -> impl Iterator<Item = String> {
    let is_alloys = move |name: &String| {
        let found = files::metadata(&format!("{storage}/{name}")).ok().flatten();
        name == SEED || (is_component(name) && found.is_some_and(|found| found.is_dir()))
    };
    files::names(storage).into_iter().filter(is_alloys).map(move |name| format!("{storage}/{name}"))
}

/// A component's directory is named by its id.
fn is_component(name: &str) -> bool {
    name == "remotecfg" || name.contains('.')
}

pub fn hand_over(desired: &Desired) -> Result<()> {
    let (uid, gid) = (accounts::uid(&desired.user)?, accounts::gid(&desired.group)?);
    for path in alloys_entries(&desired.data_dir()) {
        tree::hand_over_from_root(&path, uid, gid)?;
    }
    Ok(())
}

pub fn carry_positions(desired: &Desired) -> Result<()> {
    let storage = desired.data_dir();
    let mut shared = BTreeMap::new();
    for path in &desired.positions_from {
        for name in state_files(path).iter().filter(|name| is_missing(&storage, name)) {
            let file = PinnedPath::open(&format!("{path}/{name}"))?.open_file()?;
            write(desired, name, &files::read_limited(&file)?)?;
        }
        shared.extend(read_legacy(path)?);
    }
    for source in &desired.needs.legacy_positions {
        let name = positions_of(source);
        if is_missing(&storage, &name) {
            let mut positions = shared.clone();
            positions.extend(read_legacy(&source.file)?);
            if let Some(text) = converted(source, &positions) {
                write(desired, &name, text.as_bytes())?;
            }
        }
    }
    Ok(())
}

fn positions_of(source: &LegacyPositions) -> String {
    format!("{}/{POSITIONS}", source.component)
}

fn is_missing(storage: &str, name: &str) -> bool {
    files::metadata(&format!("{storage}/{name}")).is_ok_and(|found| found.is_none())
}

/// The files worth copying from another storage directory, by their paths below it.
fn state_files(storage: &str) -> Vec<String> {
    let (mut found, mut prefixes) = (Vec::new(), vec![String::new()]);
    while let Some(prefix) = prefixes.pop() {
        for name in files::names(&format!("{storage}/{prefix}")) {
            let below = format!("{prefix}{name}");
            let Ok(Some(entry)) = files::metadata(&format!("{storage}/{below}")) else { continue };
            if entry.is_file() && (name == POSITIONS || below == SEED) {
                found.push(below);
            } else if entry.is_dir() && is_component(&name) && below.split('/').count() < MAX_DEPTH
            {
                prefixes.push(below + "/");
            }
        }
    }
    found
}

/// Writes a file below the storage directory, as Alloy would have.
fn write(desired: &Desired, name: &str, bytes: &[u8]) -> Result<()> {
    let (uid, gid) = (accounts::uid(&desired.user)?, accounts::gid(&desired.group)?);
    let storage = desired.data_dir();
    for (end, _) in name.match_indices('/') {
        let directory = format!("{storage}/{}", &name[..end]);
        tree::make_directory(&directory, Ownership { uid, gid, mode: 0o750 }, false)?;
    }
    let pinned = PinnedPath::open(&format!("{storage}/{name}"))?;
    Ok(pinned.write(bytes, Ownership { uid, gid, mode: 0o600 })?)
}

/// It is empty unless there is a regular file at `path`.
fn read_legacy(path: &str) -> Result<BTreeMap<String, String>> {
    if !path.starts_with('/') || !files::metadata(path)?.is_some_and(|found| found.is_file()) {
        return Ok(BTreeMap::new());
    }
    let bytes = files::read_limited(&PinnedPath::open(path)?.open_file()?)?;
    // The parser's own message could quote the file.
    parse_legacy(&bytes).with_context(|| {
        format!(
            "{path} is not a positions file; without it, every log is sent again from its start"
        )
    })
}

fn parse_legacy(bytes: &[u8]) -> Option<BTreeMap<String, String>> {
    #[derive(Deserialize)]
    struct Legacy {
        positions: Option<BTreeMap<String, String>>,
    }
    if bytes.trim_ascii().is_empty() {
        return Some(BTreeMap::new());
    }
    Some(serde_yaml::from_slice::<Legacy>(bytes).ok()?.positions.unwrap_or_default())
}

/// Alloy's own positions file for a source. `None` if the old agent has no position for it.
fn converted(source: &LegacyPositions, positions: &BTreeMap<String, String>) -> Option<String> {
    // JSON is YAML, and takes care of quoting.
    let entry = |path: &str, labels: &str, position: &str| {
        format!("  ? {}\n  : {}\n", json!({"path": path, "labels": labels}), json!(position))
    };
    let entries: String = match &source.journal_job {
        Some(job) => {
            // Early versions of Promtail have the second prefix.
            let keys = ["cursor", "journal"].map(|prefix| format!("{prefix}-{job}"));
            let cursor = keys.iter().find_map(|key| positions.get(key))?;
            entry(&format!("cursor-{}", source.component), "", cursor)
        }
        None => {
            let offsets = positions.iter().filter(|(path, _)| path.starts_with('/'));
            offsets.map(|(path, offset)| entry(path, "{}", offset)).collect()
        }
    };
    (!entries.is_empty()).then(|| format!("positions:\n{entries}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::needs_of;

    const OLD: &[u8] =
        b"positions:\r\n  /var/log/a: \"12\"\r\n  /var/log/b: 7\r\n  cursor-sys: s=1;i=2\r\n";

    fn new_file(config: &str) -> Option<String> {
        converted(&needs_of(config).legacy_positions[0], &parse_legacy(OLD).unwrap())
    }

    #[test]
    fn a_file_source_gets_the_offsets_and_the_journal_its_own_cursor() {
        let files = new_file(r#"loki.source.file "a" { legacy_positions_file = "/tmp/p" }"#);
        let expected = r#"positions:
  ? {"path":"/var/log/a","labels":"{}"}
  : "12"
  ? {"path":"/var/log/b","labels":"{}"}
  : "7"
"#;
        assert_eq!(files.unwrap(), expected);

        let journal =
            "loki.source.journal \"j\" {\nlegacy_position {\nfile = \"/p\"\nname = \"sys\"\n}\n}";
        let expected = r#"positions:
  ? {"path":"cursor-loki.source.journal.j","labels":""}
  : "s=1;i=2"
"#;
        assert_eq!(new_file(journal).unwrap(), expected);
        assert_eq!(new_file(&journal.replace("sys", "other")), None);
    }

    #[test]
    fn an_empty_file_has_no_positions_and_a_damaged_one_is_not_taken_for_empty() {
        for text in ["", "\n", "positions: {}\n", "positions:\n"] {
            assert_eq!(parse_legacy(text.as_bytes()), Some(BTreeMap::new()), "{text}");
        }
        assert_eq!(parse_legacy(b"positions: [a"), None);
    }
}
