//! What is not ours: another Alloy, or somebody else's files where ours would go.

use crate::code;
use crate::converge::assess::Assessment;
use crate::converge::change::{Change, State, Step, Thing};
use crate::converge::layout;
use crate::converge::observe::Facts;
use crate::converge::receipt::Receipt;
use crate::diagnostic::Diagnostic;
use crate::host::{files, process};

pub fn all(assessment: &Assessment) -> Vec<Diagnostic> {
    let mut signs =
        if assessment.facts.is_installed() { Vec::new() } else { other_alloy(assessment) };
    signs.extend(assessment.steps.iter().filter_map(|step| overwritten(assessment, step)));
    signs.sort();
    signs.dedup();
    let mut found: Vec<_> = assessment
        .steps
        .iter()
        .filter_map(|step| misplaced(assessment, step, signs.is_empty()))
        .collect();
    if !signs.is_empty() && !assessment.checked.spec.adopt {
        let message = format!("this host has an Alloy that is not ours: {}", signs.join("; "));
        let help = "remove it, or set `adopt = true`: its files are then saved, and teardown puts them back";
        found.push(Diagnostic::error(code::FOREIGN_INSTALL, message).help(help));
    }
    found
}

fn not_ours(path: &str) -> String {
    format!("{path} is somebody else's")
}

fn other_alloy(Assessment { facts, observed, receipt, checked, .. }: &Assessment) -> Vec<String> {
    // A killed run has passed this gate already, and may have changed what it looks at.
    if receipt.run.is_some() {
        return Vec::new();
    }
    let mut signs = Vec::new();
    if observed.service.is_started() {
        signs.push("alloy.service is running".to_owned());
    } else if let Some(pid) = process::running_alloys().first() {
        signs.push(format!("{} is running", process::describe(*pid)));
    }
    if observed.service.is_enabled {
        signs.push("alloy.service is enabled".to_owned());
    }
    let mut configs = Vec::from(layout::CONFFILES.map(str::to_owned));
    for directory in [layout::PACKAGE_CONFIG_DIR, &checked.spec.config_dir] {
        let names = files::names(directory).into_iter().filter(|name| name.ends_with(".alloy"));
        configs.extend(names.map(|name| format!("{directory}/{name}")));
    }
    let is_foreign = |path: &&String| {
        files::text(path).is_some()
            && !facts.found.contains_key(&Thing::file(path))
            && !observed.package.as_ref().is_some_and(|package| package.is_stock(path))
    };
    signs.extend(configs.iter().filter(is_foreign).map(|path| not_ours(path)));
    signs
}

/// A file that a step would replace, though it is neither ours nor the package's stock one.
fn overwritten(
    Assessment { facts, observed, desired, .. }: &Assessment,
    step: &Step,
) -> Option<String> {
    let Step::Change(Change { thing: thing @ Thing::File(path), from, to }) = step else {
        return None;
    };
    let is_free =
        *from == State::Absent || facts.found.contains_key(thing) || !desired.wants(thing);
    let is_harmless = from.kept().is_some() && from.kept() == to.kept();
    // A purge leaves its link behind, and the old role's unit ran its binary.
    let is_leftover =
        path == layout::UNIT_LINK || (facts.is_installed() && facts.unit.binary() == Some(path));
    let is_stock = || observed.package.as_ref().is_some_and(|package| package.is_stock(path));
    (!is_free && !is_harmless && !is_leftover && !is_stock()).then(|| not_ours(path))
}

/// A path of ours where the wrong kind of thing stands, or a directory that is in other use.
fn misplaced(
    Assessment { checked, facts, desired, .. }: &Assessment,
    step: &Step,
    judge_use: bool,
) -> Option<Diagnostic> {
    let Step::Change(Change { thing, from, to }) = step else { return None };
    let (spec, path) = (&checked.spec, thing.path().filter(|_| desired.wants(thing))?);
    let keys = [
        ("config_dir", &*spec.config_dir),
        ("state_dir", &spec.state_dir),
        ("config_file", &spec.config_file),
        ("bin", &spec.bin),
    ];
    let key = keys.into_iter().find(|(_, value)| *value == path).map(|(key, _)| key);
    let is_in_use = |owner: &str| {
        let is_alloys = owner == &*spec.user
            || [layout::PACKAGE_CONFIG_DIR, layout::PACKAGE_HOME].contains(&path);
        judge_use
            && !is_alloys
            && !facts.found.contains_key(thing)
            && files::names(path).iter().any(|name| name != "lost+found")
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
    Some(match key {
        Some(key) => {
            let error = Diagnostic::error(
                code::INVALID_VALUE,
                format!("`{key}` is {path}, which {problem}"),
            );
            checked
                .layers
                .locate(key, error.file(path).help("use a path of Alloy's own, or move that away"))
        }
        None => Diagnostic::error(code::FOREIGN_INSTALL, format!("{path} {problem}"))
            .file(path)
            .help("move it away"),
    })
}

/// Somebody has put their own unit in place of ours, so teardown would remove their Alloy.
pub fn taken_over(facts: &Facts, receipt: &Receipt) -> Option<Diagnostic> {
    let is_theirs = facts.is_installed()
        && receipt.run.is_none()
        && !facts.unit.is_marked()
        && facts.unit.binary().is_some();
    is_theirs.then(|| {
        Diagnostic::warning(
            code::FOREIGN_INSTALL,
            "our unit was replaced by somebody else's, so nothing is removed",
        )
        .file(layout::UNIT)
        .help("to remove Alloy all the same, delete that file and run again")
    })
}
