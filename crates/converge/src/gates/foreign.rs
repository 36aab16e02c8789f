//! What is not ours: another Alloy, or somebody else's files where ours would go.

use std::collections::BTreeSet;

use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::package::is_conffile;

use super::Case;
use crate::change::{Change, Resource, State, Step};
use crate::{layout, replaced};

pub fn all(case @ Case { desired, host, steps, .. }: Case) -> Vec<Diagnostic> {
    let mut signs = BTreeSet::new();
    let mut paths: Vec<_> = steps.iter().filter_map(|step| overwritten(case, step)).collect();
    // A killed run has passed this gate already, and may have changed what it looks at.
    if !host.is_installed() && host.receipt.run.is_none() {
        let service = host.service.is_started().then(|| "alloy.service".to_owned());
        signs.extend(service.or(host.other_process.clone()).map(|it| format!("{it} is running")));
        if host.service.is_enabled {
            signs.insert("alloy.service is enabled".to_owned());
        }
        paths.extend(&host.other_configs);
    }
    paths.retain(|it| {
        let resource = Resource::file(it);
        let is_ours = host.found.contains_key(&resource) && !is_back(case, &resource);
        !is_ours && !host.is_stock(it)
    });
    signs.extend(paths.iter().map(|path| format!("{path} is somebody else's")));

    let mut found: Vec<_> =
        steps.iter().filter_map(|it| misplaced(case, it, signs.is_empty())).collect();
    if !signs.is_empty() && !desired.adopt {
        let signs = Vec::from_iter(signs).join("; ");
        let (message, help) = match &host.receipt.spec {
            Some(_) if host.is_installed() => (
                format!("this run would replace or remove a file that is not ours: {signs}"),
                "move it away, or make it part of your config; `key:adopt = true` takes such files \
                 over only in the run that turns it on",
            ),
            _ => (
                format!("this host has an Alloy that is not ours: {signs}"),
                "`alloy-host init DIR` writes a spec that takes it over as it is; or set `key:adopt = true`: \
                 its files are then saved, and teardown puts them back",
            ),
        };
        found.push(Diagnostic::error(code::FOREIGN_INSTALL, message).help(help));
    }
    found
}

/// We have set a file aside, and somebody has since put one under its name. The package may do that too.
fn is_back(Case { host, goals, .. }: Case, resource: &Resource) -> bool {
    goals.wants_absent(resource)
        && host.is_set_aside(resource)
        && !resource.path().is_some_and(is_conffile)
}

/// A file whose content a step would replace.
fn overwritten<'a>(Case { desired, host, goals, .. }: Case, step: &'a Step) -> Option<&'a String> {
    let Step::Change(Change { resource: resource @ Resource::File(path), from, to }) = step else {
        return None;
    };
    let is_harmless = *from == State::Absent || (from.kept().is_some() && from.kept() == to.kept());
    // A purge leaves its link behind, and the old role's unit ran its binary.
    let is_leftover = || {
        path == layout::UNIT_LINK
            || (host.is_installed() && host.unit.parse().program() == Some(path))
    };
    let is_asked = replaced::is_link(path, desired);
    (goals.wants(resource) && !is_harmless && !is_asked && !is_leftover()).then_some(path)
}

/// A path of ours where the wrong kind of file stands, or a directory that is in other use.
fn misplaced(case: Case, step: &Step, judge_use: bool) -> Option<Diagnostic> {
    let Case { desired, host, goals, .. } = case;
    let Step::Change(Change { resource, from, to }) = step else { return None };
    if !goals.wants(resource) {
        return None;
    }
    let path = resource.path()?;
    let is_in_use = |owner: &str| {
        let is_alloys = owner == desired.user
            || [layout::PACKAGE_CONFIG_DIR, layout::PACKAGE_HOME].contains(&path);
        judge_use
            && !is_alloys
            && !host.found.contains_key(resource)
            && host.occupied.contains(path)
    };
    let problem = match (from, to) {
        (State::Directory(access), State::Directory(_)) if is_in_use(&access.user) => {
            "holds files that are not Alloy's"
        }
        (State::Absent | State::Directory(_), State::Directory(_)) => return None,
        (State::Link { .. }, State::Directory(_)) => "is a symlink",
        (_, State::Directory(_)) => "is not a directory",
        (State::Directory(_) | State::Special, _) => "is not a regular file",
        _ => return None,
    };
    let keys = [
        ("config_dir", &desired.config.directory),
        ("state_dir", &desired.state_dir),
        ("config_file", &desired.config.path),
        ("bin", &desired.program.binary),
    ];
    let error = match keys.into_iter().find(|(_, value)| *value == path) {
        Some((key, _)) => {
            let help = "use a path of Alloy's own, or move that away";
            case.invalid(key, &format!("is {path}, which {problem}"), help)
        }
        None => Diagnostic::error(code::FOREIGN_INSTALL, format!("{path} {problem}"))
            .help("move it away"),
    };
    Some(if error.file.is_some() { error } else { error.file(path) })
}
