//! The steps from what the host has to what it should have. Pure.
//!
//! Whatever we once touched and no longer want goes back to how we found it. That one rule is
//! teardown, and also the clean-up after a changed path, user or install method.

mod relocate;
mod revert;
mod rotation;
mod save;
mod service;
mod spool;
mod takeover;

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_desired::Desired;
use alloy_host_desired::names::is_within;
use alloy_host_host::accounts::Account;
use alloy_host_host::package;
use alloy_host_host::systemd::ALLOY;

use crate::change::{Change, Resource, State, Step, Verb};
use crate::goals::{Goal, Goals, Phase, Want};
use crate::observed::{Observed, REPACKED};
use crate::{layout, markers};
pub use rotation::rotation;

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
        self.reach(Phase::Unit);
        self.withdraw_timer();
        self.reload_units();
        let stays_stopped = self.desired.stays_stopped && !self.host.service.is_started();
        self.start_spool(stays_stopped);
        if !stays_stopped {
            self.stop_old_agents();
            self.run_alloy(validate_at);
            self.start_timer();
        } else if self.changes().next().is_some() {
            self.steps.insert(validate_at, Step::Validate);
        }
        self.reach(Phase::Afterwards);
        self.restart_for_settings();
        self.revert_the_rest();
        self.start_old_agents();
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
        self.start_old_agents();
    }

    fn state(&self, resource: &Resource) -> &State {
        self.now.get(resource).unwrap_or(&State::Absent)
    }

    /// What this run changes, and what a killed run that it takes over has changed.
    fn changes(&self) -> impl Iterator<Item = &Resource> {
        self.host.receipt.pending_steps().iter().chain(&self.steps).filter_map(Step::changed)
    }

    fn touched(&self, is_meant: impl Fn(&Resource) -> bool) -> bool {
        self.changes().any(is_meant)
    }

    fn set(&mut self, resource: &Resource, to: State) {
        let is_out_of_reach =
            matches!(resource, Resource::Setting(_) | Resource::PostgresRole { .. })
                && *self.state(resource) == State::Special;
        if *self.state(resource) != to && !is_out_of_reach && !self.host.unknown.contains(resource)
        {
            self.change(resource, to);
        }
    }

    fn change(&mut self, resource: &Resource, to: State) {
        let side_effects = if *resource == Resource::Package {
            self.package_side_effects(&to)
        } else {
            Vec::new()
        };
        for (other, state) in side_effects.iter().rev() {
            self.steps.push(Step::Remember(other.clone(), state.clone()));
        }
        let from = self.now.insert(resource.clone(), to.clone()).unwrap_or_default();
        self.steps.push(Step::Change(Change { resource: resource.clone(), from, to }));
        for (other, state) in side_effects {
            self.steps.push(Step::Restore(other, state));
        }
    }

    /// The package's scripts loosen modes, and add accounts and groups. These are put back afterwards.
    fn package_side_effects(&self, to: &State) -> Vec<(Resource, State)> {
        let mut kept = Vec::new();
        for other in self.host.touched_by_package() {
            let state = self.state(&other).clone();
            let comes_with_package = state == State::Absent
                && other.path().is_some_and(package::is_conffile)
                && !self.goals.wants_absent(&other);
            let goes_with_purge = *to == State::Absent
                && matches!(other, Resource::File(_))
                && !self.goals.wants(&other)
                && !self.is_found(&other);
            if !comes_with_package && !goes_with_purge {
                kept.push((other, state));
            }
        }
        kept
    }

    /// It was there before we came.
    fn is_found(&self, resource: &Resource) -> bool {
        self.host.found.get(resource).is_some_and(|state| *state != State::Absent)
    }

    fn reach(&mut self, phase: Phase) {
        for Goal { resource, want, .. } in self.goals.iter().filter(|goal| goal.phase == phase) {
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

    fn has_stopped(&self, unit: &str) -> bool {
        self.steps.contains(&Step::Service(Verb::Stop, unit.into()))
    }

    fn reload_units(&mut self) {
        if self.touched(|resource| is_unit(resource) || *resource == Resource::Package) {
            self.steps.push(Step::ReloadUnits);
        }
    }

    fn start_timer(&mut self) {
        let timer = Resource::file(layout::TIMER_UNIT);
        let is_current =
            self.host.started.contains(layout::TIMER) && !self.touched(|it| *it == timer);
        if self.goals.wants(&timer) && !is_current {
            self.steps.push(Step::Service(Verb::Start, layout::TIMER.into()));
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
        let units = self.changes().filter_map(|resource| match resource {
            Resource::Setting(setting) => self.host.started.get(&setting.unit).cloned(),
            _ => None,
        });
        let units: BTreeSet<_> = units.collect();
        self.steps
            .extend(units.into_iter().map(|unit| Step::Service(Verb::RestartIfRunning, unit)));
    }
}

#[cfg(test)]
mod tests;
