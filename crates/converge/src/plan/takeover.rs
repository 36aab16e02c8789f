//! The steps between an older agent's last line and Alloy's first, and the way back.

use alloy_host_host::systemd::ALLOY;

use super::Planner;
use crate::change::{Step, Verb};

impl Planner<'_> {
    /// An agent saves its positions as it stops, so this comes just before Alloy starts.
    pub(super) fn stop_old_agents(&mut self) {
        for (unit, agent) in &self.host.replaced {
            if agent.service.is_started() {
                self.steps.push(Step::Service(Verb::Stop, unit.clone()));
            }
        }
        if self.host.inheritance.has_roots_files {
            if self.host.service.is_started() && !self.has_stopped(ALLOY) {
                self.steps.push(Step::Service(Verb::Stop, ALLOY.into()));
            }
            self.steps.push(Step::HandOver(self.desired.data_dir()));
        }
    }

    /// Starts those that we stopped, and that the spec no longer replaces.
    pub(super) fn start_old_agents(&mut self) {
        for unit in self.host.receipt.all_stopped() {
            if !self.desired.replaces.contains(&unit) {
                self.steps.push(Step::Service(Verb::Start, unit));
            }
        }
    }
}
