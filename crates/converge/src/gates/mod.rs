//! The gates: pure functions of what is asked, what was seen and what is planned.

mod credentials;
mod files;
mod foreign;
mod secret;
mod start;
mod system;
mod takeover;
#[cfg(test)]
mod tests;

use alloy_host_desired::Desired;
use alloy_host_desired::names::is_within;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::systemd::ALLOY;
pub use credentials::all as credentials;
pub use secret::all as secret_file;
pub use start::{all as start, obstacles};
pub use system::room;

use crate::change::{Resource, State, Step, Verb};
use crate::goals::Goals;
use crate::hooks::Hooks;
use crate::layout::{SAVED, UnitText};
use crate::observed::Observed;

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub desired: &'a Desired,
    pub host: &'a Observed,
    pub goals: &'a Goals,
    pub steps: &'a [Step],
    pub hooks: &'a dyn Hooks,
}

impl Case<'_> {
    pub fn changes_host(self) -> bool {
        self.steps.iter().any(|step| step.line().is_some())
    }

    /// A new secret or setting is no such change, so that no test can hold it up.
    pub fn changes_config_or_program(self) -> bool {
        let is_either = |resource: &Resource| match resource {
            Resource::File(path) => {
                *path == self.desired.program.binary
                    || is_within(path, &self.desired.config.directory)
            }
            _ => *resource == Resource::Package,
        };
        self.desired.enabled
            && self
                .steps
                .iter()
                .any(|step| matches!(step, Step::Change(change) if is_either(&change.resource)))
    }

    /// Whether Alloy will be a program that has not yet run well for us on this host.
    pub fn has_new_program(self) -> bool {
        let is_program = |resource: &Resource| {
            *resource == Resource::Package || resource.path() == Some(&self.desired.program.binary)
        };
        let steps = self.host.receipt.pending_steps().iter().chain(self.steps);
        self.host.receipt.spec.is_none()
            || self.host.is_binary_stale
            || !self.host.service.is_active()
            || steps.filter_map(Step::changed).any(is_program)
    }

    pub fn writes_own_binary(self) -> bool {
        let copy = self.desired.own_binary.as_deref().map(Resource::file);
        copy.is_some() && self.steps.iter().any(|step| step.changed() == copy.as_ref())
    }

    /// How the plan has our Alloy load its config, if it does.
    pub fn load(self) -> Option<Verb> {
        if !self.desired.enabled {
            return None;
        }
        self.steps.iter().find_map(|step| match step {
            Step::Service(verb, unit) if unit == ALLOY && *verb != Verb::Stop => Some(*verb),
            _ => None,
        })
    }

    fn invalid(self, key: &str, problem: &str, help: &str) -> Diagnostic {
        let error = Diagnostic::error(code::INVALID_VALUE, format!("`key:{key}` {problem}"));
        self.hooks.locate(key, error.help(help))
    }
}

/// Those of an install, in the order of their reports.
const GATES: &[fn(Case) -> Vec<Diagnostic>] = &[
    system::disks,
    system::machine,
    system::systemd,
    system::account,
    secret::all,
    credentials::all,
    foreign::all,
    takeover::all,
    system::perf_events,
    system::ports,
    system::nested_state,
    files::all,
];

pub fn all(case: Case) -> Vec<Diagnostic> {
    if case.desired.enabled {
        GATES.iter().flat_map(|gate| gate(case)).collect()
    } else if case.changes_host() {
        [system::disks(case), system::systemd(case)].concat()
    } else {
        Vec::new()
    }
}

/// What the operator should know, though it stops nothing.
pub fn remarks(case @ Case { desired, host, steps, .. }: Case) -> Vec<Diagnostic> {
    let mut found = if desired.enabled { drop_ins(case, Level::Warning) } else { Vec::new() };
    if host.receipt.run.is_some() {
        let message = "an earlier run did not finish; this one takes over its work";
        found.push(Diagnostic::note(code::INTERRUPTED, message));
    }
    // A killed run could not name the copies that it saved.
    if host.last_saved > 0
        && (host.receipt.run.is_some() || !desired.enabled && case.changes_host())
    {
        let message = format!("the copies that earlier runs saved of your files stay in {SAVED}");
        let note = Diagnostic::note(code::COPY_SAVED, message).file(SAVED);
        found.push(note.help("delete them once you no longer need them"));
    }
    if desired.enabled {
        if let Some(package) = &host.package
            && desired.program.is_package()
        {
            found.extend(case.hooks.upgrade_remarks(desired, &package.version));
        }
        return found;
    }
    for resource in &host.lost {
        let message = format!("the saved copy of {resource} is gone, so it can't be put back");
        found.push(Diagnostic::warning(code::RECEIPT_DAMAGED, message));
    }
    for (resource, _) in
        host.found.iter().filter(|it| matches!(it, (Resource::Contents(_), State::Present)))
    {
        let message = format!(
            "our WAL stays in {resource}: the receipt does not say what was there before us"
        );
        found.push(
            Diagnostic::warning(code::LEFT_BEHIND, message)
                .help("remove by hand what you don't need"),
        );
    }
    if let Some(path) = desired.secret.as_ref().map(|secret| &*secret.path)
        && case.changes_host()
        && host.secrets.file.bytes().is_some()
        && !steps.iter().any(|step| step.changed().and_then(Resource::path) == Some(path))
    {
        let note = Diagnostic::note(code::SECRET_KEPT, format!("the secret file {path} stays"));
        let help = "delete it, and revoke its token, if this host is done with its backend";
        found.push(note.file(path).help(help));
    }
    found
}

/// The drop-ins that set something which our unit sets too.
pub fn drop_ins(Case { desired, host, goals, .. }: Case, level: Level) -> Vec<Diagnostic> {
    let overriding = |(path, text): (&String, &UnitText)| {
        let (ours, theirs) = (UnitText(desired.unit.clone()).parse(), text.parse());
        // These add to our values, and replace none.
        let adds = |name| ["After", "Wants", "Documentation", "Description"].contains(&name);
        let mut names: Vec<_> =
            theirs.keys().filter(|name| ours.value(name).is_some() && !adds(*name)).collect();
        names.dedup();
        let message = format!("a drop-in overrides {} of our unit", names.join(", "));
        let help = "remove it, then run `systemctl daemon-reload` and restart Alloy";
        let finding = Diagnostic::new(level, code::DROP_IN, message).file(path).help(help);
        (!names.is_empty() && !goals.wants_absent(&Resource::file(path))).then_some(finding)
    };
    host.drop_ins.iter().filter_map(overriding).collect()
}
