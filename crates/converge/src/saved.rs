//! Copies of what the operator wrote, made before a run replaces or removes it. No later run removes one.
//!
//! Each run that needs any has a numbered directory, in which a copy has the path of its original.

use std::io;

use alloy_host_desired::names::{is_within, is_word, parent};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::files::{self, Ownership, PinnedPath};
use alloy_host_host::tree;
use anyhow::Result;

use crate::change::{Resource, Step};
use crate::gates::Case;
use crate::layout::SAVED;

/// The highest number of a directory there, or 0.
pub fn last_number() -> u64 {
    let numbers = files::names(SAVED).into_iter().filter_map(|name| name.parse::<u32>().ok());
    numbers.max().map_or(0, u64::from)
}

pub fn path_of_copy(number: u64, original: &str) -> String {
    format!("{SAVED}/{number}{original}")
}

/// Only root can read the copy, whoever could read the original.
pub fn save(resource: &Resource, copy: &str) -> Result<()> {
    let Some(original) = resource.path() else { return Ok(()) };
    let content = PinnedPath::open(original)?.open_file()?;
    for (end, _) in copy.match_indices('/').filter(|(end, _)| *end >= SAVED.len()) {
        tree::make_directory(&copy[..end], Ownership { mode: 0o700, ..Ownership::PRIVATE }, false)?;
    }
    Ok(PinnedPath::open(copy)?.write(content, Ownership::PRIVATE)?)
}

/// After an undo: removes this run's copies of the files that are back as they were.
pub fn take_back(steps: &[Step]) -> io::Result<()> {
    let digest =
        |path: &str| files::sha256_of(&PinnedPath::open(path).ok()?.open_file().ok()?).ok();
    for step in steps {
        let Step::Save { resource, copy } = step else { continue };
        if digest(copy).is_some() && digest(copy) == resource.path().and_then(digest) {
            PinnedPath::open(copy)?.remove()?;
        }
        let mut directory = parent(copy);
        while is_within(directory, SAVED) && tree::remove_if_empty(directory)? {
            directory = parent(directory);
        }
    }
    Ok(())
}

/// Names each copy that the plan makes.
pub fn warnings(case: Case) -> Vec<Diagnostic> {
    let warning = |step: &Step| match step {
        Step::Save { resource, copy } => Some(warning(resource, copy, case)),
        _ => None,
    };
    case.steps.iter().filter_map(warning).collect()
}

/// Names each copy that a run has made, and not taken back.
pub fn made(case: Case) -> Vec<Diagnostic> {
    let exists = |path: &str| files::metadata(path).is_ok_and(|found| found.is_some());
    warnings(case).into_iter().filter(|it| it.file.as_deref().is_some_and(exists)).collect()
}

fn warning(resource: &Resource, copy: &str, Case { desired, host, .. }: Case) -> Diagnostic {
    let is_in_use = desired.secret.as_ref().is_some_and(|it| resource.path() == Some(&it.path));
    let (what, help) = match resource {
        Resource::Secret(_) if is_in_use => {
            let losses = host.secrets.losses();
            // A pasted token with a `=` in it reads as a key.
            let is_name = |key: &&str| is_word(key, 64, "_") && *key == key.to_uppercase();
            let keys = losses.dropped.union(&losses.replaced).map(String::as_str).filter(is_name);
            let what = match Vec::from_iter(keys).join(", ") {
                keys if keys.is_empty() => "is replaced".to_owned(),
                keys => format!("loses what it has for {keys}"),
            };
            (what, "put what you still need into `key:secret_env`, then delete the copy")
        }
        Resource::Secret(_) => (
            "is no longer the secret file".to_owned(),
            "put what you still need into the new one, then delete the copy",
        ),
        _ => (
            "is not known to be as we wrote it, and this run replaces or removes it".to_owned(),
            "to keep an edit, make it in the spec or in your config's source; then delete the copy",
        ),
    };
    let message = format!("{resource} {what}; it is saved first, as {copy}");
    Diagnostic::warning(code::COPY_SAVED, message).file(copy).help(help)
}
