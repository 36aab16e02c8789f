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

use crate::change::{Access, Change, State, Step, Thing, Verb};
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
    now: BTreeMap<Thing, State>,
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
        matches!(step.changed(), Some(Thing::Secret(_) | Thing::Record(_))) || step.saves_secret()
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

fn is_file(thing: &Thing) -> bool {
    matches!(thing, Thing::File(_) | Thing::Secret(_) | Thing::Record(_))
}

fn is_unit(thing: &Thing) -> bool {
    matches!(thing, Thing::File(path) if path.starts_with("/etc/systemd/"))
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
        self.give_back(|thing| matches!(thing, Thing::File(path) if is_within(path, &config.path)));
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
        let timer = Thing::file(layout::TIMER_UNIT);
        if self.goals.wants(&timer)
            && !stays_stopped
            && (self.touched(|thing| *thing == timer) || !self.host.started.contains(layout::TIMER))
        {
            self.steps.push(Step::Service(Verb::Start, layout::TIMER.into()));
        }
        self.reach(Phase::Afterwards);
        self.restart_for_settings();
        self.give_back_the_rest();
    }

    fn tear_down(&mut self) {
        self.restart_for_settings();
        self.withdraw_timer();
        if self.host.is_installed() && self.host.service.state != "inactive" {
            self.steps.push(Step::Service(Verb::Stop, ALLOY.into()));
        }
        self.wind_down_spool();
        self.give_back_the_rest();
        self.reload_units();
        let is_back = !self.host.is_installed() && self.host.service.is_started();
        if self.host.receipt.was_foreign_running() && !is_back {
            self.steps.push(Step::Service(Verb::Start, ALLOY.into()));
        }
    }

    fn state(&self, thing: &Thing) -> &State {
        self.now.get(thing).unwrap_or(&State::Absent)
    }

    /// By this run, or by a killed one that it takes over.
    fn touched(&self, is_it: impl Fn(&Thing) -> bool) -> bool {
        self.host
            .receipt
            .pending_steps()
            .iter()
            .chain(&self.steps)
            .filter_map(Step::changed)
            .any(is_it)
    }

    fn set(&mut self, thing: &Thing, to: State) {
        let is_operators =
            matches!((thing, self.state(thing)), (Thing::Setting(_), State::Special));
        if *self.state(thing) != to && !is_operators && !self.host.unknown.contains(thing) {
            self.change(thing, to);
        }
    }

    fn change(&mut self, thing: &Thing, to: State) {
        // The package's scripts loosen modes and add accounts and groups. Each is put back.
        let mut others =
            if *thing == Thing::Package { self.host.touched_by_package() } else { Vec::new() };
        others.retain(|other| {
            *self.state(other) != State::Absent
                || !other.path().is_some_and(package::is_conffile)
                || self.goals.wants_absent(other)
        });
        if to == State::Absent {
            // A purge takes the package's own conffiles along.
            others.retain(|other| {
                !matches!(other, Thing::File(_)) || self.goals.wants(other) || self.is_found(other)
            });
        }
        let others: Vec<_> =
            others.into_iter().map(|other| (self.state(&other).clone(), other)).collect();
        let from = self.now.insert(thing.clone(), to.clone()).unwrap_or_default();
        self.steps.extend(
            others.iter().rev().map(|(state, other)| Step::Remember(other.clone(), state.clone())),
        );
        self.steps.push(Step::Change(Change { thing: thing.clone(), from, to }));
        self.steps.extend(others.into_iter().map(|(state, other)| Step::Restore(other, state)));
    }

    /// It was there before we came.
    fn is_found(&self, thing: &Thing) -> bool {
        self.host.found.get(thing).is_some_and(|state| *state != State::Absent)
    }

    fn reach(&mut self, phase: Phase) {
        for Goal { thing, want, .. } in self.goals.all.iter().filter(|goal| goal.phase == phase) {
            match want {
                Want::Exactly(wanted) if *thing == Thing::Package => {
                    if !self.has_package(wanted) {
                        self.change(thing, wanted.clone());
                    }
                }
                Want::Exactly(_)
                    if matches!(thing, Thing::Member { .. }) && !self.manages_account() => {}
                Want::Exactly(wanted) => self.set(thing, wanted.clone()),
                Want::Usable(wanted) => self.set(thing, self.usable(thing, wanted)),
                Want::Tracked if self.host.found.contains_key(thing) => {}
                Want::Tracked => {
                    self.steps.push(Step::Remember(thing.clone(), self.state(thing).clone()))
                }
            }
        }
    }

    fn has_package(&self, wanted: &State) -> bool {
        let State::Package { version, deb } = self.state(&Thing::Package) else { return false };
        let is_pinned = deb.starts_with(REPACKED) || Some(deb.as_str()) == wanted.kept();
        package::is_release(version, &self.desired.program.version)
            && is_pinned
            && self.host.is_package_intact
    }

    /// Somebody else's account keeps its groups. The unit gives the service the ones that it needs.
    fn manages_account(&self) -> bool {
        let user = Thing::User(self.desired.user.clone());
        self.desired.user == layout::PACKAGE_ACCOUNT
            || self.host.made(&user)
            || *self.host.state(&user) == State::Absent
    }

    fn usable(&self, thing: &Thing, wanted: &State) -> State {
        let is_ours =
            |thing: &Thing| self.host.made(thing) || *self.host.state(thing) == State::Absent;
        match (self.state(thing), wanted) {
            (State::Absent, State::User(account)) => {
                let group = is_ours(&Thing::Group(account.group.clone()));
                let comment =
                    markers::account_comment(group, is_ours(&Thing::Tree(account.home.clone())));
                State::User(Account { comment, ..account.clone() })
            }
            // A secret file that is not there is a gate's business.
            (State::Absent, State::Present) => State::Absent,
            (State::Absent, _) => wanted.clone(),
            (State::User(now), State::User(Account { group, home, .. })) if is_ours(thing) => {
                State::User(Account { group: group.clone(), home: home.clone(), ..now.clone() })
            }
            (State::Directory(_), _) if is_ours(thing) => wanted.clone(),
            // Teardown gives root a directory in which files stay. Alloy could not write there.
            (State::Directory(now), _) if matches!(thing, Thing::Tree(_)) && now.user == "root" => {
                wanted.clone()
            }
            (now, _) => now.clone(),
        }
    }

    /// The WAL and the journal position follow a changed `state_dir`.
    fn carry_data_over(&mut self) {
        let to = self.desired.data_dir();
        let is_old_data = |thing: &&Thing| {
            matches!(thing, Thing::Contents(_))
                && self.host.made(thing)
                && *self.state(thing) != State::Absent
        };
        let old = self.host.found.keys().find(is_old_data).and_then(Thing::path);
        let Some(from) = old.filter(|_| *self.state(&Thing::Contents(to.clone())) == State::Absent)
        else {
            return;
        };
        let (old, new) = (Thing::Tree(from.to_owned()), Thing::Tree(to.clone()));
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
            Step::Change(Change { thing: Thing::User(_), from, .. }) => *from != State::Absent,
            Step::Change(Change { thing: Thing::Tree(_), from, to }) => {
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
        let rewrites = |is_it: &dyn Fn(&Thing) -> bool| {
            pending.iter().chain(&self.steps).any(|step| match step {
                Step::Change(Change { thing: Thing::Package, .. }) => is_it(&Thing::Package),
                Step::Change(Change { thing, from, to }) => {
                    is_it(thing) && (from.kept() != to.kept() || to.kept().is_none())
                }
                _ => false,
            })
        };
        let is_read_at_start = |thing: &Thing| match thing {
            Thing::File(path) => {
                *path == self.desired.program.binary
                    || path.starts_with(layout::UNIT)
                    || path == PRIVATE_FILE
                    || self.desired.config.read_at_start.iter().any(|it| is_within(path, it))
            }
            // With a spool, what is new in it may be none of Alloy's.
            Thing::Secret(_) => self.desired.spool.is_none(),
            other => matches!(other, Thing::Member { .. } | Thing::Package),
        };
        let is_stale = self.host.is_binary_stale || self.host.is_secret_stale;
        if is_stale || !self.host.is_installed() || rewrites(&is_read_at_start) {
            return Some(Verb::Restart);
        }
        let is_new_config = rewrites(&|thing| self.is_config(thing));
        let restart_helps = |problem: &Problem| match problem {
            Problem::Down(_) | Problem::NotReady(_) | Problem::NotStarted(_) => true,
            // Nothing takes a reload yet.
            Problem::Starting => is_new_config,
            // Those of a new config are not due yet.
            Problem::Unbound(_) => !is_new_config,
            Problem::Failed(component) => !component.remote && component.health.state == "exited",
            Problem::Open(_) | Problem::NotJoined | Problem::Rejected(_) => false,
        };
        let could_start = !health.is_fragile() && self.host.missing_files.is_empty();
        match could_start && health.has(restart_helps) {
            true => Some(Verb::Restart),
            false => is_new_config.then_some(Verb::Reload),
        }
    }

    fn is_starting(&self) -> bool {
        self.host.health.has(|problem| matches!(problem, Problem::Starting))
    }

    fn is_config(&self, thing: &Thing) -> bool {
        let config = &self.desired.config;
        matches!(thing, Thing::File(path) if config.files.contains_key(path) || is_within(path, &config.path))
    }

    fn reload_units(&mut self) {
        if self.touched(|thing| is_unit(thing) || *thing == Thing::Package) {
            self.steps.push(Step::ReloadUnits);
        }
    }

    fn withdraw_timer(&mut self) {
        let timer = Thing::file(layout::TIMER_UNIT);
        if !self.goals.wants(&timer) && self.host.found.contains_key(&timer) {
            if self.host.started.contains(layout::TIMER) {
                self.steps.push(Step::Service(Verb::Stop, layout::TIMER.into()));
            }
            self.give_back(|thing| {
                [layout::TIMER_LINK, layout::TIMER_UNIT, layout::PULL_UNIT]
                    .contains(&thing.path().unwrap_or_default())
            });
        }
    }

    /// Another program may drain for minutes, so it restarts only if its setting changed.
    fn restart_for_settings(&mut self) {
        self.give_back(|thing| matches!(thing, Thing::Setting(_)));
        let changed = self.host.receipt.pending_steps().iter().chain(&self.steps);
        let units = changed.filter_map(|step| match step.changed()? {
            Thing::Setting(setting) => self.host.started.get(&setting.unit).cloned(),
            _ => None,
        });
        let units: BTreeSet<_> = units.collect();
        self.steps
            .extend(units.into_iter().map(|unit| Step::Service(Verb::RestartIfRunning, unit)));
    }

    fn give_back_the_rest(&mut self) {
        self.give_back(is_file);
        let before = self.steps.len();
        self.give_back(|thing| *thing == Thing::Package);
        if self.desired.enabled && self.steps.len() > before {
            self.steps.push(Step::ReloadUnits);
        }
        self.give_back(|thing| {
            matches!(thing, Thing::Directory(_) | Thing::Tree(_) | Thing::Contents(_))
        });
        self.give_back(|thing| {
            matches!(thing, Thing::Member { .. } | Thing::User(_) | Thing::Group(_))
        });
    }

    /// In reverse, so that what is within goes first.
    fn give_back(&mut self, is_due: impl Fn(&Thing) -> bool) {
        let (found, goals) = (&self.host.found, self.goals);
        for (thing, state) in
            found.iter().rev().filter(|(thing, _)| is_due(thing) && !goals.wants(thing))
        {
            if let Some(state) = self.state_to_leave(thing, state) {
                self.set(thing, state);
            }
        }
    }

    /// `None` leaves it as it is.
    fn state_to_leave(&self, thing: &Thing, found: &State) -> Option<State> {
        let is_lost = self.host.lost.contains(thing);
        let is_in_our_tree = |path: &str| {
            let above = std::path::Path::new(path)
                .ancestors()
                .skip(usize::from(matches!(thing, Thing::Tree(_))));
            above
                .map(|path| Thing::Tree(path.display().to_string()))
                .any(|tree| self.host.made(&tree) && !self.goals.wants(&tree))
        };
        match (thing, found, self.state(thing)) {
            (Thing::Secret(path), ..) => self.removes_secret(path).then_some(State::Absent),
            // Restoring an older record would disown the file that stays. With none at all, a
            // token from the inventory would pass as the host's, and never be rotated again.
            (Thing::Record(path), ..) => {
                let secret = path.trim_end_matches(".sha256");
                let is_inventorys =
                    self.host.secret_writers.get(secret) == Some(&Writer::Inventory);
                let is_needless = *found == State::Absent && !is_inventorys;
                (is_needless || self.removes_secret(secret)).then_some(State::Absent)
            }
            (
                Thing::Package,
                State::Package { version, .. },
                State::Package { version: now, .. },
            ) if version == now => None,
            (Thing::Package, State::Broken, _) | (Thing::Contents(_), State::Present, _) => None,
            // What we have added goes.
            (Thing::Contents(_), State::Entries(theirs), now) => {
                let State::Entries(now) = now else { return None };
                Some(State::Entries(now.iter().filter(|it| theirs.contains(it)).cloned().collect()))
            }
            (Thing::Package, ..) if is_lost => None,
            (Thing::File(_), _, State::Directory(_) | State::Special) => None,
            (Thing::File(_), ..) if is_lost => Some(State::Absent),
            (Thing::Tree(path) | Thing::Contents(path), ..) if is_in_our_tree(path) => None,
            (Thing::Directory(_) | Thing::Tree(_), State::Directory(_), now)
                if now.access().is_none() =>
            {
                None
            }
            (Thing::Directory(path), State::Directory(access), _)
                if self.host.shields_others_files && *path == self.desired.config.directory =>
            {
                Some(State::Directory(Access { mode: access.mode & !0o007, ..access.clone() }))
            }
            _ => Some(found.clone()),
        }
    }

    /// Only one that we created, and that nobody has edited since.
    fn removes_secret(&self, path: &str) -> bool {
        let secret = Thing::Secret(path.to_owned());
        let is_in_use =
            self.desired.enabled && self.desired.secret.as_ref().is_some_and(|it| it.path == path);
        let is_unedited =
            self.host.secret_writers.contains_key(path) || self.touched(|thing| *thing == secret);
        self.host.made(&secret) && is_unedited && !is_in_use
    }
}

#[cfg(test)]
mod tests;
