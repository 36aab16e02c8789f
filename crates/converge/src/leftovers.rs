//! What stays when Alloy's state is deleted: all that neither Alloy nor we made.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;

use alloy_host_desired::names::parent;
use alloy_host_desired::spool::STATE_DIRECTORY;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::files::{self, Ownership};
use alloy_host_host::tree;

use crate::change::{Change, Resource, State, Step};
use crate::gates::Case;

/// A warning names no more of a directory's entries.
const MAX_NAMED: usize = 20;

/// A directory that is Alloy's, and that the operator may have put files in.
#[derive(Clone, Copy)]
enum Directory {
    /// `state_dir`.
    Home,
    /// `--storage.path`.
    Data,
}

/// The entries of a directory, by whose they are.
#[derive(Default)]
struct Sorted {
    alloys: Vec<String>,
    operators: Vec<String>,
    /// The data directory within, if it has something of the operator's.
    shared: Option<String>,
}

/// Makes a step that deletes state. Returns the paths that stay.
pub fn remove(Change { resource, to, .. }: &Change, case: Case) -> io::Result<Vec<String>> {
    let Some(path) = resource.path() else { return Ok(Vec::new()) };
    if matches!(resource, Resource::Directory(_)) {
        return Ok(if tree::remove_if_empty(path)? { Vec::new() } else { entries_or_itself(path) });
    }
    let is_tree = matches!(resource, Resource::Tree(_));
    let Some(kind) = kind(resource, case)? else { return tree::remove(path, is_tree) };
    let sorted = sort(path, kind, spared(to))?;
    let mut left = sorted.operators;
    for entry in &sorted.alloys {
        left.extend(tree::remove(entry, true)?);
    }
    if is_tree && !tree::remove_if_empty(path)? {
        // The next account that gets Alloy's number must not get these files with it.
        let private = Ownership { mode: 0o700, ..Ownership::PRIVATE };
        for directory in sorted.shared.as_deref().into_iter().chain([path]) {
            tree::make_directory(directory, private, false)?;
        }
        if left.is_empty() {
            left.push(path.to_owned());
        }
    }
    Ok(left)
}

/// For `plan`: what its steps would leave, as far as this user can see.
pub fn foreseen(case: Case) -> Vec<Diagnostic> {
    let is_removed = |path: &String| {
        let is_it = |resource: &Resource| resource.path() == Some(path);
        case.steps.iter().filter_map(Step::changed).any(is_it)
            || case.host.touched_by_package().iter().any(is_it)
    };
    let left_by = |Change { resource, to, .. }: &Change| {
        let path = resource.path()?;
        if matches!(resource, Resource::Directory(_)) {
            return Some(entries(path).filter(|entry| !is_removed(entry)).collect());
        }
        Some(sort(path, kind(resource, case).ok()??, spared(to)).ok()?.operators)
    };
    let left = case.steps.iter().filter_map(|step| match step {
        Step::Change(change) if step.is_final() => left_by(change),
        _ => None,
    });
    let mut warnings = Vec::from_iter(left.filter_map(|paths| warning(&paths)));
    warnings.dedup();
    warnings
}

pub fn warning(paths: &[String]) -> Option<Diagnostic> {
    let mut named = paths.get(..MAX_NAMED).unwrap_or(paths).join(", ");
    if paths.len() > MAX_NAMED {
        named += &format!(" and {} more", paths.len() - MAX_NAMED);
    }
    let message = format!("what is not ours, is a mount or is in use stays: {named}");
    let warning = Diagnostic::warning(code::LEFT_BEHIND, message);
    (!paths.is_empty()).then(|| warning.help("remove by hand what you don't need"))
}

/// `None` if all of it goes: only a program writes there, or it is no directory.
fn kind(resource: &Resource, case: Case) -> io::Result<Option<Directory>> {
    let path = resource.path().unwrap_or_default();
    let is_directory = files::metadata(path)?.is_some_and(|found| found.is_dir());
    let is_data = matches!(resource, Resource::Contents(_))
        || case.host.found.contains_key(&Resource::Contents(path.to_owned()))
        || case.host.found.contains_key(&Resource::Tree(parent(path).to_owned()));
    if !is_directory || path == STATE_DIRECTORY || path.ends_with("/.cache") {
        return Ok(None);
    }
    Ok(Some(if is_data { Directory::Data } else { Directory::Home }))
}

/// The names that were there before we came.
fn spared(to: &State) -> &[String] {
    if let State::Entries(names) = to { names } else { &[] }
}

fn sort(directory: &str, kind: Directory, spared: &[String]) -> io::Result<Sorted> {
    let mut sorted = Sorted::default();
    for name in files::names(directory).iter().filter(|name| !spared.contains(name)) {
        let path = format!("{directory}/{name}");
        match (files::metadata(&path)?, kind) {
            (Some(found), Directory::Home) if name == "data" && found.is_dir() => {
                let within = sort(&path, Directory::Data, &[])?;
                if within.operators.is_empty() {
                    sorted.alloys.push(path);
                } else {
                    sorted.alloys.extend(within.alloys);
                    sorted.operators.extend(within.operators);
                    sorted.shared = Some(path);
                }
            }
            (Some(found), _) if is_alloys(&path, name, &found, kind) => sorted.alloys.push(path),
            _ => sorted.operators.push(path),
        }
    }
    Ok(sorted)
}

/// By its name, since the operator gives Alloy's account the files that it is to read.
fn is_alloys(path: &str, name: &str, found: &Metadata, kind: Directory) -> bool {
    let is_roots = found.uid() == 0;
    let holds_nothing = !found.is_dir() && (!found.is_file() || found.len() == 0);
    if holds_nothing && !is_roots {
        return true;
    }
    match kind {
        Directory::Home => name == ".cache" || is_from_skeleton(path, name),
        // A component's directory is named by its id. systemd makes a mount point as root.
        Directory::Data if found.is_dir() && name.contains('.') => {
            !is_roots || files::names(path).is_empty()
        }
        Directory::Data => matches!(name, "alloy_seed.json" | "remotecfg"),
    }
}

/// `useradd` has copied it there, for the package's script.
fn is_from_skeleton(path: &str, name: &str) -> bool {
    files::text(&format!("/etc/skel/{name}")).is_some_and(|text| files::text(path) == Some(text))
}

fn entries(directory: &str) -> impl Iterator<Item = String> {
    files::names(directory).into_iter().map(move |name| format!("{directory}/{name}"))
}

fn entries_or_itself(path: &str) -> Vec<String> {
    let is_directory = files::metadata(path).ok().flatten().is_some_and(|found| found.is_dir());
    match Vec::from_iter(entries(path)) {
        entries if is_directory && !entries.is_empty() => entries,
        _ => vec![path.to_owned()],
    }
}
