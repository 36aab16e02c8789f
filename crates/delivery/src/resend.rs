//! Alloy keeps its place in a file by the source's name and the file's labels. If a change gives it
//! another of either, it sends the whole file again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use alloy_host_diagnostic::secret::has_token;
use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::identity::Identity;

use crate::survey::{Source, Survey};

/// The name and the labels under which a file's position is kept.
type Key<'a> = (&'a str, &'a str);

fn keyed_files<'a>(source: &'a Source, identity: &Identity) -> Vec<(PathBuf, Key<'a>)> {
    let mut files = Vec::new();
    for pattern in &source.files {
        let Some(labels) = &pattern.position_labels else { continue };
        let matches = pattern.matches(identity).unwrap_or_default();
        files.extend(matches.into_iter().map(|file| (file.path, (&*source.id, labels.expose()))));
    }
    files
}

/// One warning for each source of `new` that would send what `old` has sent already.
pub fn warnings(old: &Survey, new: &Survey, identity: &Identity) -> Vec<Diagnostic> {
    let mut positions: BTreeMap<PathBuf, BTreeSet<Key>> = BTreeMap::new();
    for (path, key) in old.sources().flat_map(|source| keyed_files(source, identity)) {
        positions.entry(path).or_default().insert(key);
    }
    let mut found = Vec::new();
    for source in new.sources() {
        let (mut files, mut is_renamed) = (BTreeMap::new(), true);
        for (path, key) in keyed_files(source, identity) {
            if let Some(keys) = positions.get(&path)
                && !keys.contains(&key)
            {
                is_renamed &= keys.iter().all(|(id, _)| *id != source.id);
                let size = path.metadata().map_or(0, |file| file.len());
                files.insert(path, size);
            }
        }
        files.retain(|_, size| *size > 0);
        let Some(first) = files.keys().next().map(|path| path.display().to_string()) else {
            continue;
        };
        let is_shown = source.files.iter().all(|pattern| pattern.is_written) && !has_token(&first);
        let what = if files.len() == 1 && is_shown { first } else { count(files.len(), "file") };
        let (cause, help) = if is_renamed {
            (
                "is a new name",
                "keep the source's old name, or set `tail_from_end = true` for one run",
            )
        } else {
            (
                "has new labels",
                "add the labels after the source, in a `loki.relabel` or `loki.process`, or set \
                 `tail_from_end = true` for one run",
            )
        };
        let size = size_in_words(files.values().sum());
        let message =
            format!("{} {cause}, so it sends {what} again from the start: {size}", source.id);
        found.push(source.place.mark(Diagnostic::warning(code::SENT_AGAIN, message).help(help)));
    }
    found
}

fn size_in_words(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{bytes} bytes"),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}
