//! The steps from what the host has to what it should have. Pure.
//!
//! Whatever we once touched and no longer want goes back to how we found it. That one rule is
//! teardown, and also the clean-up after a changed path, user or install method.

mod save;
mod spool;

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_desired::Desired;
use alloy_host_desired::names::is_within;
use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_host::accounts::Account;
use alloy_host_host::package;
use alloy_host_host::systemd::ALLOY;

use crate::change::{Access, Change, Resource, State, Step, Verb};
use crate::file_access::Blocked;
use crate::goals::{Goal, Goals, Phase, Want};
use crate::health::Problem;
use crate::observed::{Observed, REPACKED};
use crate::secrets::Writer;
use crate::{layout, markers};

struct Planner<'a> {
    desired: &'a Desired,
    host: &'a Observed,
    goals: &'a Goals,
    /// The states that the steps so far lead to.
    now: BTreeMap<Resource, State>,
    steps: Vec<Step>,
}

pub fn plan(desired: &Desired, host: &Observed, goals: &Goals) -> Vec<Step> {
    let mut planner = Planner { desired, host, goals, now: host.states.clone(), steps: Vec::new() };
    if desired.enabled {
        planner.install();
    } else if !host.is_taken_over() {
        planner.tear_down();
    }
    let (last, mut steps): (Vec<_>, Vec<_>) = planner.steps.into_iter().partition(Step::is_final);
    steps.extend(last);
    [save::steps(&steps, desired, host), steps].concat()
}

/// The part of a plan that brings a new secret into use. A timer runs it, so it repairs no drift,
/// and starts nothing that somebody has stopped.
pub fn rotation(mut steps: Vec<Step>, desired: &Desired, host: &Observed) -> Vec<Step> {
    let is_rewritten = steps.iter().any(Step::writes_secret);
    steps.retain(|step| {
        matches!(step.changed(), Some(Resource::Secret(_) | Resource::Record(_)))
            || step.saves_secret()
    });
    let mut restarts = Vec::new();
    if host.spool.is_secret_stale {
        restarts.push(Step::Service(Verb::Restart, layout::SPOOL.into()));
    }
    let has_no_spool = host.spool.address.is_none();
    if host.service.is_started() && (host.is_secret_stale || (is_rewritten && has_no_spool)) {
        restarts.extend([Step::Service(Verb::Restart, ALLOY.into()), Step::Verify]);
    } else if host.service.is_started()
        && !restarts.is_empty()
        && desired.delivery_timeout.is_some()
    {
        restarts.push(Step::Verify);
    }
    let after_secret = steps.iter().position(Step::writes_secret).map_or(0, |at| at + 1);
    steps.splice(after_secret..after_secret, restarts);
    steps
}

fn is_file(resource: &Resource) -> bool {
    matches!(resource, Resource::File(_) | Resource::Secret(_) | Resource::Record(_))
}

fn is_unit(resource: &Resource) -> bool {
    matches!(resource, Resource::File(path) if path.starts_with("/etc/systemd/"))
}

impl Planner<'_> {
    fn install(&mut self) {
        self.empty_old_queue();
        self.reach(Phase::Account);
        self.reach(Phase::Directories);
        self.carry_data_over();
        self.stop_before_moving();
        self.reach(Phase::Program);
        let validate_at = self.steps.len();
        self.wind_down_spool();
        self.reach(Phase::Files);
        // Alloy would load a file that has left the config, if that is a directory.
        let config = &self.desired.config;
        self.revert_unwanted(
            |resource| matches!(resource, Resource::File(path) if is_within(path, &config.path)),
        );
        self.withdraw_timer();
        self.reload_units();
        let stays_stopped = self.desired.stays_stopped && !self.host.service.is_started();
        self.start_spool(stays_stopped);
        if stays_stopped {
            if self.touched(|_| true) {
                self.steps.insert(validate_at, Step::Validate);
            }
        } else if let Some(verb) = self.service_verb() {
            self.steps.insert(validate_at, Step::Validate);
            self.steps.extend([Step::Service(verb, ALLOY.into()), Step::Verify]);
        } else if self.is_starting() || self.desired.delivery_timeout.is_some() {
            self.steps.push(Step::Verify);
        }
        let timer = Resource::file(layout::TIMER_UNIT);
        if self.goals.wants(&timer)
            && !stays_stopped
            && (self.touched(|resource| *resource == timer)
                || !self.host.started.contains(layout::TIMER))
        {
            self.steps.push(Step::Service(Verb::Start, layout::TIMER.into()));
        }
        self.reach(Phase::Afterwards);
        self.restart_for_settings();
        self.revert_the_rest();
    }

    fn tear_down(&mut self) {
        self.restart_for_settings();
        self.withdraw_timer();
        if self.host.is_installed() && self.host.service.state != "inactive" {
            self.steps.push(Step::Service(Verb::Stop, ALLOY.into()));
        }
        self.wind_down_spool();
        self.revert_the_rest();
        self.reload_units();
        let is_back = !self.host.is_installed() && self.host.service.is_started();
        if self.host.receipt.was_foreign_running() && !is_back {
            self.steps.push(Step::Service(Verb::Start, ALLOY.into()));
        }
    }

    fn state(&self, resource: &Resource) -> &State {
        self.now.get(resource).unwrap_or(&State::Absent)
    }

    /// By this run, or by a killed one that it takes over.
    fn touched(&self, is_it: impl Fn(&Resource) -> bool) -> bool {
        self.host
            .receipt
            .pending_steps()
            .iter()
            .chain(&self.steps)
            .filter_map(Step::changed)
            .any(is_it)
    }

    fn set(&mut self, resource: &Resource, to: State) {
        let is_operators =
            matches!((resource, self.state(resource)), (Resource::Setting(_), State::Special));
        if *self.state(resource) != to && !is_operators && !self.host.unknown.contains(resource) {
            self.change(resource, to);
        }
    }

    fn change(&mut self, resource: &Resource, to: State) {
        // The package's scripts loosen modes and add accounts and groups. Each is put back.
        let mut others = if *resource == Resource::Package {
            self.host.touched_by_package()
        } else {
            Vec::new()
        };
        others.retain(|other| {
            *self.state(other) != State::Absent
                || !other.path().is_some_and(package::is_conffile)
                || self.goals.wants_absent(other)
        });
        if to == State::Absent {
            // A purge takes the package's own conffiles along.
            others.retain(|other| {
                !matches!(other, Resource::File(_))
                    || self.goals.wants(other)
                    || self.is_found(other)
            });
        }
        let others: Vec<_> =
            others.into_iter().map(|other| (self.state(&other).clone(), other)).collect();
        let from = self.now.insert(resource.clone(), to.clone()).unwrap_or_default();
        self.steps.extend(
            others.iter().rev().map(|(state, other)| Step::Remember(other.clone(), state.clone())),
        );
        self.steps.push(Step::Change(Change { resource: resource.clone(), from, to }));
        self.steps.extend(others.into_iter().map(|(state, other)| Step::Restore(other, state)));
    }

    /// It was there before we came.
    fn is_found(&self, resource: &Resource) -> bool {
        self.host.found.get(resource).is_some_and(|state| *state != State::Absent)
    }

    fn reach(&mut self, phase: Phase) {
        for Goal { resource, want, .. } in self.goals.all.iter().filter(|goal| goal.phase == phase)
        {
            match want {
                Want::Exactly(wanted) if *resource == Resource::Package => {
                    if !self.has_package(wanted) {
                        self.change(resource, wanted.clone());
                    }
                }
                Want::Exactly(_)
                    if matches!(resource, Resource::Member { .. }) && !self.manages_account() => {}
                Want::Exactly(wanted) => self.set(resource, wanted.clone()),
                Want::Usable(wanted) => self.set(resource, self.usable(resource, wanted)),
                Want::Tracked if self.host.found.contains_key(resource) => {}
                Want::Tracked => {
                    self.steps.push(Step::Remember(resource.clone(), self.state(resource).clone()))
                }
            }
        }
    }

    fn has_package(&self, wanted: &State) -> bool {
        let State::Package { version, deb } = self.state(&Resource::Package) else { return false };
        let is_pinned = deb.starts_with(REPACKED) || Some(deb.as_str()) == wanted.kept();
        package::is_release(version, &self.desired.program.version)
            && is_pinned
            && self.host.is_package_intact
    }

    /// Somebody else's account keeps its groups. The unit gives the service the ones that it needs.
    fn manages_account(&self) -> bool {
        let user = Resource::User(self.desired.user.clone());
        self.desired.user == layout::PACKAGE_ACCOUNT
            || self.host.made(&user)
            || *self.host.state(&user) == State::Absent
    }

    fn usable(&self, resource: &Resource, wanted: &State) -> State {
        let is_ours = |resource: &Resource| {
            self.host.made(resource) || *self.host.state(resource) == State::Absent
        };
        match (self.state(resource), wanted) {
            (State::Absent, State::User(account)) => {
                let group = is_ours(&Resource::Group(account.group.clone()));
                let comment =
                    markers::account_comment(group, is_ours(&Resource::Tree(account.home.clone())));
                State::User(Account { comment, ..account.clone() })
            }
            // A secret file that is not there is a gate's business.
            (State::Absent, State::Present) => State::Absent,
            (State::Absent, _) => wanted.clone(),
            (State::User(now), State::User(Account { group, home, .. })) if is_ours(resource) => {
                State::User(Account { group: group.clone(), home: home.clone(), ..now.clone() })
            }
            (State::Directory(_), _) if is_ours(resource) => wanted.clone(),
            // Teardown gives root a directory in which files stay. Alloy could not write there.
            (State::Directory(now), _)
                if matches!(resource, Resource::Tree(_)) && now.user == "root" =>
            {
                wanted.clone()
            }
            (now, _) => now.clone(),
        }
    }

    /// The WAL and the journal position follow a changed `state_dir`.
    fn carry_data_over(&mut self) {
        let to = self.desired.data_dir();
        let is_old_data = |resource: &&Resource| {
            matches!(resource, Resource::Contents(_))
                && self.host.made(resource)
                && *self.state(resource) != State::Absent
        };
        let old = self.host.found.keys().find(is_old_data).and_then(Resource::path);
        let Some(from) =
            old.filter(|_| *self.state(&Resource::Contents(to.clone())) == State::Absent)
        else {
            return;
        };
        let (old, new) = (Resource::Tree(from.to_owned()), Resource::Tree(to.clone()));
        self.steps.extend([
            Step::Remember(old.clone(), self.state(&old).clone()),
            Step::Move { from: from.to_owned(), to },
            Step::Restore(new.clone(), self.state(&new).clone()),
        ]);
        if self.is_found(&old) {
            self.steps.push(Step::Restore(old.clone(), self.state(&old).clone()));
        }
    }

    /// An account can't be changed, nor state moved, under a running Alloy.
    fn stop_before_moving(&mut self) {
        let owner = |state: &State| state.access().map(|access| access.user.clone());
        let moves = |step: &Step| match step {
            Step::Change(Change { resource: Resource::User(_), from, .. }) => {
                *from != State::Absent
            }
            Step::Change(Change { resource: Resource::Tree(_), from, to }) => {
                *from != State::Absent && owner(from) != owner(to)
            }
            step => matches!(step, Step::Move { .. }),
        };
        if self.host.service.is_started()
            && !self.has_stopped(ALLOY)
            && self.steps.iter().any(moves)
        {
            self.steps.insert(0, Step::Service(Verb::Stop, ALLOY.into()));
        }
    }

    fn has_stopped(&self, unit: &str) -> bool {
        self.steps.contains(&Step::Service(Verb::Stop, unit.into()))
    }

    fn service_verb(&self) -> Option<Verb> {
        let Observed { health, service, receipt, .. } = self.host;
        if self.has_stopped(ALLOY) || !service.is_started() {
            return Some(Verb::Start);
        }
        // A killed run's restart may be under way.
        let pending = receipt.pending_steps();
        let restarts = |step: &Step| step.starts(ALLOY);
        let pending =
            if self.is_starting() && pending.iter().any(restarts) { &[] } else { pending };
        let rewrites = |is_it: &dyn Fn(&Resource) -> bool| {
            pending.iter().chain(&self.steps).any(|step| match step {
                Step::Change(Change { resource: Resource::Package, .. }) => {
                    is_it(&Resource::Package)
                }
                Step::Change(Change { resource, from, to }) => {
                    is_it(resource) && (from.kept() != to.kept() || to.kept().is_none())
                }
                _ => false,
            })
        };
        let is_read_at_start = |resource: &Resource| match resource {
            Resource::File(path) => {
                *path == self.desired.program.binary
                    || path.starts_with(layout::UNIT)
                    || path == PRIVATE_FILE
                    || self.desired.config.read_at_start.iter().any(|it| is_within(path, it))
            }
            // With a spool, what is new in it may be none of Alloy's.
            Resource::Secret(_) => self.desired.spool.is_none(),
            other => matches!(other, Resource::Member { .. } | Resource::Package),
        };
        let is_stale = self.host.is_binary_stale || self.host.is_secret_stale;
        if is_stale || !self.host.is_installed() || rewrites(&is_read_at_start) {
            return Some(Verb::Restart);
        }
        let is_new_config = rewrites(&|resource| self.is_config(resource));
        let restart_helps = |problem: &Problem| match problem {
            Problem::Down(_) | Problem::NotReady(_) | Problem::NotStarted(_) => true,
            // Nothing takes a reload yet.
            Problem::Starting => is_new_config,
            // Those of a new config are not due yet.
            Problem::Unbound(_) => !is_new_config,
            Problem::Failed(component) => !component.remote && component.health.state == "exited",
            Problem::Open(_) | Problem::NotJoined | Problem::Rejected(_) => false,
        };
        let could_start =
            !health.is_fragile() && !self.host.blocked_files.iter().any(Blocked::blocks_start);
        match could_start && health.has(restart_helps) {
            true => Some(Verb::Restart),
            false => is_new_config.then_some(Verb::Reload),
        }
    }

    fn is_starting(&self) -> bool {
        self.host.health.has(|problem| matches!(problem, Problem::Starting))
    }

    fn is_config(&self, resource: &Resource) -> bool {
        let config = &self.desired.config;
        matches!(resource, Resource::File(path) if config.files.contains_key(path) || is_within(path, &config.path))
    }

    fn reload_units(&mut self) {
        if self.touched(|resource| is_unit(resource) || *resource == Resource::Package) {
            self.steps.push(Step::ReloadUnits);
        }
    }

    fn withdraw_timer(&mut self) {
        let timer = Resource::file(layout::TIMER_UNIT);
        if !self.goals.wants(&timer) && self.host.found.contains_key(&timer) {
            if self.host.started.contains(layout::TIMER) {
                self.steps.push(Step::Service(Verb::Stop, layout::TIMER.into()));
            }
            self.revert_unwanted(|resource| {
                [layout::TIMER_LINK, layout::TIMER_UNIT, layout::PULL_UNIT]
                    .contains(&resource.path().unwrap_or_default())
            });
        }
    }

    /// Another program may drain for minutes, so it restarts only if its setting changed.
    fn restart_for_settings(&mut self) {
        self.revert_unwanted(|resource| matches!(resource, Resource::Setting(_)));
        let changed = self.host.receipt.pending_steps().iter().chain(&self.steps);
        let units = changed.filter_map(|step| match step.changed()? {
            Resource::Setting(setting) => self.host.started.get(&setting.unit).cloned(),
            _ => None,
        });
        let units: BTreeSet<_> = units.collect();
        self.steps
            .extend(units.into_iter().map(|unit| Step::Service(Verb::RestartIfRunning, unit)));
    }

    fn revert_the_rest(&mut self) {
        self.revert_unwanted(is_file);
        let before = self.steps.len();
        self.revert_unwanted(|resource| *resource == Resource::Package);
        if self.desired.enabled && self.steps.len() > before {
            self.steps.push(Step::ReloadUnits);
        }
        self.revert_unwanted(|resource| {
            matches!(resource, Resource::Directory(_) | Resource::Tree(_) | Resource::Contents(_))
        });
        self.revert_unwanted(|resource| {
            matches!(resource, Resource::Member { .. } | Resource::User(_) | Resource::Group(_))
        });
    }

    /// In reverse, so that what is within goes first.
    fn revert_unwanted(&mut self, is_due: impl Fn(&Resource) -> bool) {
        let (found, goals) = (&self.host.found, self.goals);
        for (resource, state) in
            found.iter().rev().filter(|(resource, _)| is_due(resource) && !goals.wants(resource))
        {
            if let Some(state) = self.state_to_leave(resource, state) {
                self.set(resource, state);
            }
        }
    }

    /// `None` leaves it as it is.
    fn state_to_leave(&self, resource: &Resource, found: &State) -> Option<State> {
        let is_lost = self.host.lost.contains(resource);
        let is_in_our_tree = |path: &str| {
            let above = std::path::Path::new(path)
                .ancestors()
                .skip(usize::from(matches!(resource, Resource::Tree(_))));
            above
                .map(|path| Resource::Tree(path.display().to_string()))
                .any(|tree| self.host.made(&tree) && !self.goals.wants(&tree))
        };
        match (resource, found, self.state(resource)) {
            (Resource::Secret(path), ..) => self.removes_secret(path).then_some(State::Absent),
            // Restoring an older record would disown the file that stays. With none at all, a
            // token from the inventory would pass as the host's, and never be rotated again.
            (Resource::Record(path), ..) => {
                let secret = path.trim_end_matches(".sha256");
                let is_inventorys =
                    self.host.secret_writers.get(secret) == Some(&Writer::Inventory);
                let is_needless = *found == State::Absent && !is_inventorys;
                (is_needless || self.removes_secret(secret)).then_some(State::Absent)
            }
            (
                Resource::Package,
                State::Package { version, .. },
                State::Package { version: now, .. },
            ) if version == now => None,
            (Resource::Package, State::Broken, _) | (Resource::Contents(_), State::Present, _) => {
                None
            }
            // What we have added goes.
            (Resource::Contents(_), State::Entries(theirs), now) => {
                let State::Entries(now) = now else { return None };
                Some(State::Entries(now.iter().filter(|it| theirs.contains(it)).cloned().collect()))
            }
            (Resource::Package, ..) if is_lost => None,
            (Resource::File(_), _, State::Directory(_) | State::Special) => None,
            (Resource::File(_), ..) if is_lost => Some(State::Absent),
            (Resource::Tree(path) | Resource::Contents(path), ..) if is_in_our_tree(path) => None,
            (Resource::Directory(_) | Resource::Tree(_), State::Directory(_), now)
                if now.access().is_none() =>
            {
                None
            }
            (Resource::Directory(path), State::Directory(access), _)
                if self.host.shields_others_files && *path == self.desired.config.directory =>
            {
                Some(State::Directory(Access { mode: access.mode & !0o007, ..access.clone() }))
            }
            _ => Some(found.clone()),
        }
    }

    /// Only one that we created, and that nobody has edited since.
    fn removes_secret(&self, path: &str) -> bool {
        let secret = Resource::Secret(path.to_owned());
        let is_in_use =
            self.desired.enabled && self.desired.secret.as_ref().is_some_and(|it| it.path == path);
        let is_unedited = self.host.secret_writers.contains_key(path)
            || self.touched(|resource| *resource == secret);
        self.host.made(&secret) && is_unedited && !is_in_use
    }
}

#[cfg(test)]
mod tests;
