//! Which contents on the host are ours, and which the operator's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use alloy_host_desired::names::{is_within, parent};
use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_desired::{Desired, SecretSource};
use alloy_host_host::{files, machine};

use crate::change::{Resource, State, Step};
use crate::gates::Case;
use crate::goals::Want;
use crate::observed::Observed;
use crate::receipt;
use crate::secrets::{Secrets, Writer};

/// `Receipt::written`, once the run has made these steps.
pub fn written_after(made: &[Step], Case { goals, host, .. }: Case) -> BTreeMap<String, String> {
    let mut written = BTreeMap::new();
    // An upgrade keeps the old package's config files, which the new one would take for edited.
    for resource in host.touched_by_package().iter().filter(|it| !goals.wants(it)) {
        let Some(path) = resource.path() else { continue };
        if !goals.wants(&Resource::Package) {
            break;
        }
        let stock = if host.is_stock(path) { host.state(resource).kept() } else { None };
        let sha256 = stock.or(host.written(path).map(String::as_str));
        written.extend(sha256.map(|sha256| (path.to_owned(), sha256.to_owned())));
    }
    let changed = BTreeSet::from_iter(made.iter().filter_map(Step::changed));
    for goal in goals.iter() {
        let (resource @ Resource::File(path), Want::Exactly(State::File { sha256, .. })) =
            (&goal.resource, &goal.want)
        else {
            continue;
        };
        let earlier = host.written(path);
        // A run without a spec reads its values from that file, so an edit there looks as if wanted.
        let is_as_wanted = host.state(resource).kept() == Some(sha256)
            && (path != PRIVATE_FILE || earlier.is_none());
        let is_written = is_as_wanted || changed.contains(resource);
        if let Some(sha256) = if is_written { Some(sha256) } else { earlier } {
            written.insert(path.clone(), sha256.clone());
        }
    }
    written
}

/// `Receipt::written`, where no receipt has it. What it leaves out is saved before it is replaced.
pub fn presumed_written(desired: &Desired, host: &Observed) -> BTreeMap<String, String> {
    // The old role kept no record, and only root can read ours.
    let is_beyond_telling = host.unit.is_old_roles() || !machine::is_root();
    // Every `apply` repairs the files and then saves the receipt. A pull saves it too.
    let is_pulled =
        matches!(&desired.secret, Some(it) if matches!(it.source, SecretSource::Store(_)));
    let is_sound = (host.receipt.spec.is_some() || host.receipt.run.is_some()) && !is_pulled;
    let changed_at = |path: &str| files::metadata(path).ok().flatten().as_ref().map(change_time);
    let saved_at = if is_sound { changed_at(receipt::PATH) } else { None };
    let own_files = host.receipt.spec.as_ref().map(|spec| &spec.own_files);

    let mut written = BTreeMap::new();
    for resource in host.found.keys() {
        let (Resource::File(path), State::File { sha256, access }) =
            (resource, host.state(resource))
        else {
            continue;
        };
        let name = path.strip_prefix(&desired.config.directory).and_then(|it| it.strip_prefix('/'));
        let is_program = access.mode & 0o111 != 0 && name.is_none();
        if let Some(recorded) = own_files.zip(name).and_then(|(files, name)| files.get(name)) {
            written.insert(path.clone(), recorded.clone());
        } else if is_beyond_telling || is_program || changed_at(path) <= saved_at {
            written.insert(path.clone(), sha256.clone());
        }
    }
    written
}

/// Unlike the time of modification, no editor or `cp -p` can set it back.
fn change_time(file: &Metadata) -> (i64, i64) {
    (file.ctime(), file.ctime_nsec())
}

/// Notes who wrote each secret file that we have touched. One that we made and somebody has
/// edited is theirs from then on, though the next run's record will match it again.
pub fn note_secret_writers(host: &mut Observed) {
    let secrets = host.found.keys().filter(|resource| matches!(resource, Resource::Secret(_)));
    let records = host.found.keys().filter(|resource| matches!(resource, Resource::Record(_)));
    let paths = secrets.chain(records).filter_map(|resource| match resource {
        Resource::Record(path) => path.strip_suffix(".sha256"),
        secret => secret.path(),
    });
    let mut paths = Vec::from_iter(paths.map(String::from));
    paths.dedup();
    for path in paths {
        let Ok(secrets) = Secrets::at(&path) else { continue };
        let (resource, writer) = (Resource::Secret(path.clone()), secrets.writer());
        let is_from_spec = host.receipt.spec.as_ref().is_some_and(|spec| spec.api_token_set);
        let is_edited = writer.is_none() || (writer == Some(Writer::Host) && is_from_spec);
        if is_edited && !secrets.is_blank() && host.made(&resource) && host.receipt.run.is_none() {
            host.found.insert(resource.clone(), State::Present);
            host.receipt.found.insert(resource, State::Present);
        }
        host.secret_writers.extend(writer.map(|writer| (path, writer)));
    }
}

/// Whether the config's directory keeps other users from files that are not ours. It must go on so.
pub fn shields_others_files(desired: &Desired, host: &Observed) -> bool {
    let config = &desired.config;
    // The package's script may have changed the mode in a run that was killed.
    let directory = Resource::Directory(config.directory.clone());
    let remembered = host.receipt.pending_steps().iter().find_map(|step| match step {
        Step::Remember(resource, State::Directory(access)) if *resource == directory => {
            Some(access.mode)
        }
        _ => None,
    });
    let found = files::metadata(&config.directory).ok().flatten().filter(Metadata::is_dir);
    let is_closed = |mode: u32| mode & 0o001 == 0;
    let was_found_closed = match host.found.get(&directory) {
        Some(state) => state.access().is_some_and(|access| is_closed(access.mode)),
        None => found.as_ref().is_some_and(|found| is_closed(found.mode())),
    };
    // What we set aside or replace there may be put back, and must be no easier to read then.
    if was_found_closed {
        return true;
    }
    if found.is_none_or(|found| !is_closed(remembered.unwrap_or(found.mode()))) {
        return false;
    }
    let of_package = host.touched_by_package();
    let is_ours = |path: &str| {
        let resource = Resource::file(path);
        let is_set_aside = parent(path) == config.path && path.ends_with(".alloy");
        config.files.contains_key(path)
            || host.found.contains_key(&resource)
            || of_package.contains(&resource)
            || is_set_aside
            // What a killed write has left.
            || path.contains(".alloy-host-")
    };
    let mut directories = vec![config.directory.clone()];
    while let Some(directory) = directories.pop() {
        for path in files::names(&directory).into_iter().map(|name| format!("{directory}/{name}")) {
            if is_ours(&path) {
                continue;
            }
            let has_ours = config.files.keys().any(|file| is_within(file, &path))
                || host.made(&Resource::Directory(path.clone()));
            if !has_ours {
                return true;
            }
            directories.push(path);
        }
    }
    false
}
