//! What a change does to a file, with no secret in it.

use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_desired::{CONFIG_MARKER, UNIT_MARKER};
use alloy_host_diagnostic::secret::mask::masked;
use alloy_host_diagnostic::secret::{REDACTED, is_secret, mask};
use alloy_host_diagnostic::text::diff;
use alloy_host_host::files;

use crate::change::{Change, Resource, State};
use crate::gates::Case;
use crate::setting;

const READS_VARIABLE: &str = "sys.env(";

pub fn of(Change { resource, from, to }: &Change, case: Case) -> Option<String> {
    let path = resource.path()?;
    if let Resource::Setting(it) = resource {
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
    let is_shown = matches!(resource, Resource::File(_)) && !is_data && path != PRIVATE_FILE;
    if is_shown && from.kept() != to.kept() {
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
    // An edit may have removed the marker, and the operator's files never had one.
    let is_text = path.ends_with(".alloy") || path.starts_with("/etc/systemd/");
    let is_installed = is_text && host.written(path).is_some();
    let is_ours = |text: &String| {
        is_installed || [CONFIG_MARKER, UNIT_MARKER].iter().any(|it| text.starts_with(it))
    };
    let old = from.kept().map(|_| files::text(path).filter(is_ours));
    if new.is_none() && !matches!(old, Some(Some(_))) {
        return None;
    }
    let old = old.map(|text| text.unwrap_or_else(|| "(not ours, so not shown)\n".into()));
    let shown = |text: &str| masked(&host.secrets.known.hide(text)).to_string();
    let (old, new) = (old.as_deref().map(shown), new.map(shown));
    let lines = diff(path, old.as_deref(), new.as_deref());
    let line = |line: &str| match line.strip_prefix('-') {
        Some(removed) if !line.starts_with("--- ") => format!("-{}\n", masked_removal(removed)),
        _ => format!("{line}\n"),
    };
    Some(lines.lines().map(line).collect())
}

/// Nothing has checked a line that goes: it was typed by hand, or written by an older alloy-host.
fn masked_removal(line: &str) -> String {
    let assignment = line.trim_start().strip_prefix("Environment=");
    match assignment.and_then(|it| it.trim_matches('"').split_once('=')) {
        Some((name, value)) if is_secret(name, value) => {
            format!("Environment=\"{}={REDACTED}\"", mask(name))
        }
        // `password = sys.env("NAME")` only names one.
        _ => Vec::from_iter(line.split(READS_VARIABLE).map(mask)).join(READS_VARIABLE),
    }
}
