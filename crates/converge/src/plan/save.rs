//! Which files a plan would destroy something of the operator's in. Their copies come before all else.

use std::collections::BTreeSet;

use alloy_host_desired::{Desired, SecretSource};
use alloy_host_host::package::is_conffile;

use crate::change::{Change, State, Step, Thing};
use crate::observed::Observed;
use crate::saved;

pub fn steps(plan: &[Step], desired: &Desired, host: &Observed) -> Vec<Step> {
    let mut things = BTreeSet::new();
    for step in plan {
        let Step::Change(Change { thing, to, .. }) = step else { continue };
        match thing {
            Thing::File(_) if host.state(thing).kept() != to.kept() && is_edited(thing, host) => {
                things.insert(thing.clone());
            }
            Thing::Secret(_) if loses_secrets(to, desired, host) => {
                things.insert(thing.clone());
            }
            Thing::Package if *to == State::Absent => things.extend(edited_conffiles(host)),
            _ => {}
        }
    }
    let save = |thing: Thing| {
        let copy = saved::path_of_copy(host.last_saved + 1, thing.path()?);
        Some(Step::Save { thing, copy })
    };
    things.into_iter().filter_map(save).collect()
}

/// A file that we meet for the first time is no edit: it is kept, and teardown puts it back.
fn is_edited(thing: &Thing, host: &Observed) -> bool {
    let (State::File { sha256, .. }, Some(path), Some(found)) =
        (host.state(thing), thing.path(), host.found.get(thing))
    else {
        return false;
    };
    let is_as_found = found.kept() == Some(sha256) && !host.lost.contains(thing);
    let is_as_written = host.written(path) == Some(sha256);
    let is_killed_runs = host.receipt.pending_steps().iter().any(|step| match step {
        Step::Change(Change { thing: Thing::Package, .. }) => {
            host.touched_by_package().contains(thing)
        }
        Step::Change(change) => change.thing == *thing && change.to.kept() == Some(sha256),
        _ => false,
    });
    !(is_as_found || is_as_written || is_killed_runs || host.is_stock(path))
}

/// A purge takes the package's config files along, edited or not.
fn edited_conffiles(host: &Observed) -> impl Iterator<Item = Thing> {
    let is_whole = matches!(host.state(&Thing::Package), State::Package { .. });
    host.touched_by_package().into_iter().filter(move |thing| {
        let is_changed = |path: &str| {
            is_conffile(path)
                && !host.is_stock(path)
                && host.written(path).map(String::as_str) != host.state(thing).kept()
        };
        is_whole
            && matches!(host.state(thing), State::File { .. })
            && !host.found.contains_key(thing)
            && thing.path().is_some_and(is_changed)
    })
}

fn loses_secrets(to: &State, desired: &Desired, host: &Observed) -> bool {
    let Some(secret) = desired.secret.as_ref().filter(|_| desired.enabled) else { return false };
    match (to, &secret.source) {
        // `secret_file` has another path now, and this run brings the whole of it or not.
        (State::Absent, SecretSource::Inventory(Some(_)) | SecretSource::Store(_)) => false,
        (State::Absent, _) => true,
        (_, source) => host.secrets.needs_copy(source),
    }
}
