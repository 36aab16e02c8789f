//! What a change does to a file, with no secret in it.

use alloy_host_desired::{CONFIG_MARKER, UNIT_MARKER};
use alloy_host_diagnostic::text::diff;
use alloy_host_host::files;
use alloy_host_lint::driver::mask::masked;

use crate::change::{Change, State, Thing};
use crate::gates::Case;
use crate::setting;

pub fn of(Change { thing, from, to }: &Change, case: Case) -> Option<String> {
    let path = thing.path()?;
    if let Thing::Setting(it) = thing {
        let side = |state| if state == &State::Present { setting::line(it) } else { String::new() };
        return Some(diff(path, Some(&side(from)), Some(&side(to))));
    }
    let mut text = match (from.access(), to.access()) {
        (Some(old), Some(new)) if old != new => format!("-{old}\n+{new}\n"),
        _ => String::new(),
    };
    // A data file beside the config may be a key.
    let config = &case.desired.config;
    let is_data =
        config.files.contains_key(path) && path != config.path && !path.ends_with(".alloy");
    if matches!(thing, Thing::File(_)) && from.kept() != to.kept() && !is_data {
        text += &of_text(path, from, to, case).unwrap_or_default();
    }
    Some(text).filter(|text| !text.is_empty())
}

/// A file that is not ours may hold secrets of any shape, so its lines are never shown.
fn of_text(path: &str, from: &State, to: &State, Case { goals, host, .. }: Case) -> Option<String> {
    let new = match to.kept() {
        Some(sha256) => Some(str::from_utf8(goals.contents.get(sha256)?).ok()?),
        None => None,
    };
    let installed = host.receipt.spec.iter().flat_map(|spec| spec.own_files.values());
    let is_installed =
        path.ends_with(".alloy") && installed.into_iter().any(|it| from.kept() == Some(it));
    let is_ours = |text: &String| {
        is_installed || [CONFIG_MARKER, UNIT_MARKER].iter().any(|it| text.starts_with(it))
    };
    let old = from.kept().map(|_| files::text(path).filter(is_ours));
    if new.is_none() && !matches!(old, Some(Some(_))) {
        return None;
    }
    let old = old.map(|text| text.unwrap_or_else(|| "(not ours, so not shown)\n".into()));
    let redact = |line: &str| match line.strip_prefix('-').filter(|_| !line.starts_with("--- ")) {
        Some(removed) => format!("-{}\n", host.secrets.redact(removed)),
        None => format!("{line}\n"),
    };
    let (old, new) = (old.as_deref().map(masked), new.map(masked));
    Some(diff(path, old.as_deref(), new.as_deref()).lines().map(redact).collect())
}
