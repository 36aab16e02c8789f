//! Which files a plan would destroy something of the operator's in. Their copies come before all else.

use std::collections::BTreeSet;

use alloy_host_desired::{Desired, SecretSource};
use alloy_host_host::package::is_conffile;

use crate::change::{Change, Resource, State, Step};
use crate::observed::Observed;
use crate::saved;

pub fn steps(plan: &[Step], desired: &Desired, host: &Observed) -> Vec<Step> {
    let mut resources = BTreeSet::new();
    for step in plan {
        let Step::Change(Change { resource, to, .. }) = step else { continue };
        match resource {
            Resource::File(_)
                if host.state(resource).kept() != to.kept() && is_edited(resource, host) =>
            {
                resources.insert(resource.clone());
            }
            Resource::Secret(_) if loses_secrets(to, desired, host) => {
                resources.insert(resource.clone());
            }
            Resource::Package if *to == State::Absent => resources.extend(edited_conffiles(host)),
            _ => {}
        }
    }
    let save = |resource: Resource| {
        let copy = saved::path_of_copy(host.last_saved + 1, resource.path()?);
        Some(Step::Save { resource, copy })
    };
    resources.into_iter().filter_map(save).collect()
}

/// A file that we meet for the first time is no edit: it is kept, and teardown puts it back.
fn is_edited(resource: &Resource, host: &Observed) -> bool {
    let (State::File { sha256, .. }, Some(path), Some(found)) =
        (host.state(resource), resource.path(), host.found.get(resource))
    else {
        return false;
    };
    let is_as_found = found.kept() == Some(sha256) && !host.lost.contains(resource);
    let is_as_written = host.written(path) == Some(sha256);
    let is_killed_runs = host.receipt.pending_steps().iter().any(|step| match step {
        Step::Change(Change { resource: Resource::Package, .. }) => {
            host.touched_by_package().contains(resource)
        }
        Step::Change(change) => change.resource == *resource && change.to.kept() == Some(sha256),
        _ => false,
    });
    !(is_as_found || is_as_written || is_killed_runs || host.is_stock(path))
}

/// A purge takes the package's config files along, edited or not.
fn edited_conffiles(host: &Observed) -> impl Iterator<Item = Resource> {
    let is_whole = matches!(host.state(&Resource::Package), State::Package { .. });
    host.touched_by_package().into_iter().filter(move |resource| {
        let is_changed = |path: &str| {
            is_conffile(path)
                && !host.is_stock(path)
                && host.written(path).map(String::as_str) != host.state(resource).kept()
        };
        is_whole
            && matches!(host.state(resource), State::File { .. })
            && !host.found.contains_key(resource)
            && resource.path().is_some_and(is_changed)
    })
}

fn loses_secrets(to: &State, desired: &Desired, host: &Observed) -> bool {
    if !desired.enabled {
        return false;
    }
    let Some(secret) = &desired.secret else { return false };
    match (to, &secret.source) {
        // `secret_file` has another path now, and this run brings the whole of it or not.
        (State::Absent, SecretSource::Inventory(Some(_)) | SecretSource::Store(_)) => false,
        (State::Absent, _) => true,
        (_, source) => host.secrets.needs_copy(source),
    }
}
