//! Tries each file that the config needs of the host, as the user that Alloy will run as.

use std::path::{Path, PathBuf};

use alloy_host_desired::names::{is_within, parent};
use alloy_host_desired::{Desired, JOURNAL_GROUPS};
use alloy_host_host::access::{self, Attempt, Obstacle};
use alloy_host_host::identity::Identity;
use alloy_host_host::{accounts, glob};
use alloy_host_model::needs::{FileUse, Need, Usage};

use crate::markers;
use crate::observe::keeps_component;
use crate::observed::Observed;

/// No more than this many of a pattern's matches are tried.
const MAX_MATCHES: usize = 200;

/// The first file of one need that Alloy could not use.
#[derive(Clone, Debug)]
pub struct Blocked {
    pub need: Need<FileUse>,
    pub path: PathBuf,
    /// It matches a pattern, whose other matches may be readable.
    pub is_match: bool,
    pub obstacle: Obstacle,
    /// The Alloy that runs has the same component and the same obstacle, so no run is to blame.
    pub is_standing: bool,
}

impl Blocked {
    /// Whether Alloy would fail to start.
    pub fn blocks_start(&self) -> bool {
        self.obstacle == Obstacle::Missing && self.need.what.usage != Usage::Watched
    }
}

/// The account as the new unit will have it.
pub fn planned_identity(desired: &Desired) -> Identity {
    let mut groups: Vec<_> = desired.extra_groups.iter().map(String::as_str).collect();
    if desired.needs.wants_log_groups() {
        groups.extend(JOURNAL_GROUPS);
    }
    let Desired { user, group, config, sandbox, .. } = desired;
    let mut identity = Identity::of_unit(user, group, &groups.join(" "), &config.directory);
    // The run takes an account that we made out of these.
    if markers::is_our_account(user) {
        for group in JOURNAL_GROUPS.into_iter().filter(|group| !groups.contains(group)) {
            identity.groups.retain(|gid| accounts::gid(group).ok() != Some(*gid));
        }
    }
    identity.ignores_modes |= sandbox.reads_any_file;
    identity.with_mounts(&sandbox.mounts)
}

/// `None` if this user can't act as Alloy's.
pub fn observe(desired: &Desired, host: &Observed) -> Option<Vec<Blocked>> {
    let mut blocked = Vec::new();
    if desired.config.host_files.is_empty() {
        return Some(blocked);
    }
    let identity = planned_identity(desired);
    for need in &desired.config.host_files {
        let whole = &need.what.path;
        if is_removed_by_run(whole, desired, host) {
            let (need, path, obstacle) = (need.clone(), whole.into(), Obstacle::Missing);
            blocked.push(Blocked { need, path, is_match: false, obstacle, is_standing: false });
            continue;
        }
        let attempts = attempts(&need.what);
        let obstacles = access::obstacles(&identity, &attempts)?.into_iter().enumerate();
        let Some((index, obstacle)) = obstacles.filter_map(|(at, it)| Some((at, it?))).next()
        else {
            continue;
        };
        let is_blocked_now = || {
            let running = Identity::of_process(host.service.pid?)?;
            access::obstacles(&running, &attempts[index..=index])?.pop()?
        };
        let is_standing = host.health.runs(&need.component)
            && keeps_component(desired, &need.component)
            && is_blocked_now().is_some();
        let path = attempts[index].path.clone();
        blocked.push(Blocked {
            need: need.clone(),
            path,
            is_match: index > 0,
            obstacle,
            is_standing,
        });
    }
    Some(blocked)
}

/// We installed it with an earlier config, and the new one no longer has it.
fn is_removed_by_run(path: &str, desired: &Desired, host: &Observed) -> bool {
    let mut written = host.receipt.written.iter().flat_map(|written| written.keys());
    is_within(path, &desired.config.directory)
        && written.any(|file| is_within(file, path) && !desired.config.files.contains_key(file))
}

/// The path up to its first wildcard, and then its matches.
fn attempts(file: &FileUse) -> Vec<Attempt> {
    let (whole, base) = (Path::new(&file.path), file.base(&file.path));
    let mut attempts = vec![match file.usage {
        // Alloy makes it.
        Usage::Written if !whole.exists() => Attempt::write(parent(&file.path).as_ref()),
        Usage::Written | Usage::Socket => Attempt::write(whole),
        _ => Attempt::read(base.as_ref()),
    }];
    // A search at any depth could take long, and is left to `doctor`.
    if base != file.path && !file.path.contains("**") {
        let matches = glob::matches(whole, &[]).unwrap_or_default();
        attempts.extend(matches.iter().take(MAX_MATCHES).map(Attempt::read_match));
    }
    attempts
}
