//! The steps of the spool. It starts before Alloy and stops after it, so Alloy always has it to send to.

use alloy_host_desired::spool::SETTINGS_FILE;
use alloy_host_host::files::sha256;
use alloy_host_host::systemd::ALLOY;

use super::Planner;
use crate::change::{Resource, Step, Verb};
use crate::layout::{self, SPOOL};

impl Planner<'_> {
    /// Only the Alloy that has filled the old queue can empty it, so that comes before any change.
    pub(super) fn empty_old_queue(&mut self) {
        if self.host.old_queue.is_some() {
            self.stop_alloy();
            self.steps.push(Step::EmptyOldQueue);
        }
    }

    /// Before the spool goes, moves or loses a sink, Alloy hands it what it holds, and it delivers that.
    /// Else newer samples would arrive first, and the older ones be refused.
    pub(super) fn wind_down_spool(&mut self) {
        let (installed, wanted) = (&self.host.spool, &self.desired.spool);
        let socket = self.state(&Resource::file(layout::SPOOL_SOCKET_UNIT)).kept();
        let keeps_socket =
            wanted.as_ref().is_some_and(|it| socket == Some(&sha256(it.socket.as_bytes())));
        let is_ours = self.host.found.contains_key(&Resource::file(layout::SPOOL_UNIT));
        let must_stop = is_ours && installed.needs_stop() && !keeps_socket;
        let must_drain =
            self.host.machine.has_systemd && !installed.leaving(self.desired).is_empty();
        if must_stop || must_drain {
            self.stop_alloy();
        }
        if must_drain {
            self.steps.push(Step::Drain);
        }
        // A drain starts a spool that is stopped.
        if must_stop || (must_drain && wanted.is_none()) {
            self.steps.push(Step::Service(Verb::Stop, SPOOL.into()));
        }
        if wanted.is_none() {
            self.revert_unwanted(|resource| {
                layout::SPOOL_FILES.contains(&resource.path().unwrap_or_default())
            });
        }
    }

    pub(super) fn start_spool(&mut self, stays_stopped: bool) {
        let installed = &self.host.spool;
        if self.desired.spool.is_none() || (stays_stopped && !installed.service.is_started()) {
            return;
        }
        let is_read_at_start = |resource: &Resource| {
            let own_binary = self.desired.own_binary.as_deref();
            let path = resource.path();
            path == own_binary || [Some(SETTINGS_FILE), Some(layout::SPOOL_UNIT)].contains(&path)
        };
        let is_stale = installed.is_binary_stale || installed.is_secret_stale;
        if !installed.service.is_started() || self.has_stopped(SPOOL) {
            self.steps.push(Step::Service(Verb::Start, SPOOL.into()));
        } else if is_stale || !installed.answers || self.touched(is_read_at_start) {
            self.steps.push(Step::Service(Verb::Restart, SPOOL.into()));
        }
    }

    fn stop_alloy(&mut self) {
        if self.host.service.is_started() && !self.has_stopped(ALLOY) {
            self.steps.push(Step::Service(Verb::Stop, ALLOY.into()));
        }
    }
}
