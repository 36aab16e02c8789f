//! The steps for a changed `state_dir` or account.

use alloy_host_host::systemd::ALLOY;

use super::Planner;
use crate::change::{Change, Resource, State, Step, Verb};

impl<'a> Planner<'a> {
    /// The WAL and the journal position follow a changed `state_dir`.
    pub(super) fn carry_data_over(&mut self) {
        let to = self.desired.data_dir();
        if *self.state(&Resource::Contents(to.clone())) != State::Absent {
            return;
        }
        let Some(from) = self.old_data_dir() else { return };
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

    /// A data directory that our Alloy has filled.
    fn old_data_dir(&self) -> Option<&'a str> {
        let is_filled = |resource: &&Resource| {
            matches!(resource, Resource::Contents(_))
                && self.host.made(resource)
                && *self.state(resource) != State::Absent
        };
        self.host.found.keys().find(is_filled)?.path()
    }

    /// An account can't be changed, nor state moved, under a running Alloy.
    pub(super) fn stop_before_moving(&mut self) {
        let owner = |state: &State| state.access().map(|access| access.user.clone());
        let needs_stop = |step: &Step| match step {
            Step::Change(Change { resource: Resource::User(_), from, .. }) => {
                *from != State::Absent
            }
            Step::Change(Change { resource: Resource::Tree(_), from, to }) => {
                *from != State::Absent && owner(from) != owner(to)
            }
            step => matches!(step, Step::Move { .. }),
        };
        let is_running = self.host.service.is_started() && !self.has_stopped(ALLOY);
        if is_running && self.steps.iter().any(needs_stop) {
            self.steps.insert(0, Step::Service(Verb::Stop, ALLOY.into()));
        }
    }
}
