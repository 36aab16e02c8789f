//! Whether Alloy is started, restarted, reloaded or left alone.

use alloy_host_desired::names::is_within;
use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_host::systemd::ALLOY;

use super::Planner;
use crate::change::{Change, Resource, Step, Verb};
use crate::file_access::Blocked;
use crate::health::Problem;
use crate::layout;

impl Planner<'_> {
    /// `validate_at` is the place in the plan just before the first new file.
    pub(super) fn run_alloy(&mut self, validate_at: usize) {
        if let Some(verb) = self.service_verb() {
            self.steps.insert(validate_at, Step::Validate);
            if self.host.inheritance.lacks_positions {
                self.steps.push(Step::CarryPositions);
            }
            self.steps.extend([Step::Service(verb, ALLOY.into()), Step::Verify]);
        } else if self.is_starting() || self.desired.delivery_timeout.is_some() {
            self.steps.push(Step::Verify);
        }
    }

    fn service_verb(&self) -> Option<Verb> {
        let host = self.host;
        if self.has_stopped(ALLOY) || !host.service.is_started() {
            return Some(Verb::Start);
        }
        let is_stale = host.is_binary_stale || host.is_secret_stale || !host.is_installed();
        if is_stale || self.rewritten().any(|resource| self.is_read_at_start(resource)) {
            return Some(Verb::Restart);
        }
        let has_new_config = self.rewritten().any(|resource| self.is_config(resource));
        if self.could_start_again() && self.restart_would_repair(has_new_config) {
            Some(Verb::Restart)
        } else if has_new_config {
            Some(Verb::Reload)
        } else {
            None
        }
    }

    /// What gets a new content that the running Alloy has not seen. A new mode does not count.
    fn rewritten(&self) -> impl Iterator<Item = &Resource> {
        let mut pending = self.host.receipt.pending_steps();
        // The restart of a killed run may be under way, with all of that run's changes.
        if self.is_starting() && pending.iter().any(|step| step.starts(ALLOY)) {
            pending = &[];
        }
        pending.iter().chain(&self.steps).filter_map(|step| {
            let Step::Change(Change { resource, from, to }) = step else { return None };
            let keeps_content = to.kept().is_some() && from.kept() == to.kept();
            (*resource == Resource::Package || !keeps_content).then_some(resource)
        })
    }

    fn is_read_at_start(&self, resource: &Resource) -> bool {
        match resource {
            Resource::File(path) => {
                *path == self.desired.program.binary
                    || path.starts_with(layout::UNIT)
                    || path == PRIVATE_FILE
                    || self.desired.config.read_at_start.iter().any(|it| is_within(path, it))
            }
            // With a spool, a new secret may be the spool's alone. `is_secret_stale` tells.
            Resource::Secret(_) => self.desired.spool.is_none(),
            Resource::Member { .. } | Resource::Package => true,
            _ => false,
        }
    }

    fn is_config(&self, resource: &Resource) -> bool {
        let (Resource::File(path), config) = (resource, &self.desired.config) else { return false };
        config.files.contains_key(path) || is_within(path, &config.path)
    }

    fn could_start_again(&self) -> bool {
        !self.host.health.is_fragile() && !self.host.blocked_files.iter().any(Blocked::blocks_start)
    }

    fn restart_would_repair(&self, has_new_config: bool) -> bool {
        if self.host.delivery.needs_restart() {
            return true;
        }
        self.host.health.has(|problem| match problem {
            Problem::Down(_) | Problem::NotReady(_) | Problem::NotStarted(_) => true,
            // An Alloy that is still starting takes no reload.
            Problem::Starting => has_new_config,
            // The listeners of a new config can't be bound yet.
            Problem::Unbound(_) => !has_new_config,
            Problem::Failed(component) => !component.remote && component.health.state == "exited",
            Problem::Open(_) | Problem::NotJoined | Problem::Rejected(_) => false,
        })
    }

    fn is_starting(&self) -> bool {
        self.host.health.has(|problem| matches!(problem, Problem::Starting))
    }
}
