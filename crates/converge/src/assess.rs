//! The part that every command shares: observe, plan, and run the gates.

use alloy_host_delivery::live::{Live, Planned};
use alloy_host_delivery::resend;
use alloy_host_desired::Desired;
use alloy_host_diagnostic::report::ChangeLine;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_runtime::admin::Admin;

use crate::change::{Step, Verb};
use crate::failure::unreadable;
use crate::file_access::planned_identity;
use crate::gates::{self, Case};
use crate::goals::Goals;
use crate::hooks::Hooks;
use crate::observe::observe;
use crate::observed::Observed;
use crate::old_queue::OldQueue;
use crate::receipt::{self, Loaded};
use crate::{delivery, diff, layout, plan, sinks};

pub struct Assessment<'a> {
    pub desired: &'a Desired,
    pub hooks: &'a dyn Hooks,
    pub host: Observed,
    pub goals: Goals,
    pub steps: Vec<Step>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> Assessment<'a> {
    /// Without the gates, which `status` has no use for.
    pub fn new(
        desired: &'a Desired,
        hooks: &'a dyn Hooks,
        loaded: &Loaded,
    ) -> Result<Self, Diagnostic> {
        let receipt = loaded.receipt().cloned().unwrap_or_default();
        let (host, goals) = observe(desired, receipt).map_err(unreadable)?;
        let mut diagnostics = hooks.spec_faults();
        diagnostics.extend(receipt_remark(loaded, &host));
        if !desired.enabled && host.is_taken_over() {
            let message = "our unit was replaced by somebody else's, so nothing is removed";
            let warning = Diagnostic::warning(code::FOREIGN_INSTALL, message).file(layout::UNIT);
            let help = "to remove Alloy all the same, delete that file and run again";
            diagnostics.push(warning.help(help));
        }
        let steps = plan::plan(desired, &host, &goals);
        Ok(Self { desired, hooks, host, goals, steps, diagnostics })
    }

    pub fn case(&self) -> Case<'_> {
        let Self { desired, hooks, host, goals, steps, .. } = self;
        Case { desired, host, goals, steps, hooks: *hooks }
    }

    pub fn run_gates(&mut self) {
        self.diagnostics.extend(gates::all(self.case()));
        if self.desired.enabled {
            // A key that the config needs has its own gate, and is not reported twice.
            let variables =
                if self.is_refused() { None } else { self.host.secrets.environment.as_ref() };
            self.diagnostics.extend(self.hooks.gates(variables));
        }
        if self.case().changes_config_or_program() {
            self.diagnostics.extend(self.hooks.check_tests());
        }
        if self.stays_stopped() {
            // An image gets these at its first boot.
            let later = [
                code::FILE_MISSING,
                code::PORT_IN_USE,
                code::SECRET_KEY_MISSING,
                code::SECRET_MISSING,
            ];
            let found = self.diagnostics.iter_mut().filter(|found| later.contains(&found.code));
            found.for_each(|found| found.level = found.level.min(Level::Warning));
        }
        // Lint says most of this better, with its line.
        if self.desired.enabled && !self.is_refused() {
            self.diagnostics.extend(gates::start(self.case()));
        }
        self.diagnostics.extend(gates::remarks(self.case()));
        self.diagnostics.iter_mut().for_each(|found| self.host.secrets.known.hide_in(found));
    }

    /// Warns of what the plan's restart would drop. Returns whether a sink is stuck.
    pub fn check_backlog(&mut self) -> bool {
        let Some((verb, admin)) = self.case().load().zip(self.host.admin) else { return false };
        if self.host.health.components.is_empty() {
            return false;
        }
        let backlog = sinks::backlog(&Admin::new(admin), &self.host.health.components);
        self.diagnostics.extend(sinks::backlog_warning(&backlog, verb == Verb::Reload));
        !backlog.is_empty()
    }

    /// For `plan`: what waits where the run would take it away.
    pub fn check_stored_backlog(&mut self) {
        self.diagnostics.extend(self.host.spool.backlog_warning(self.desired));
        self.diagnostics.extend(self.host.old_queue.as_ref().and_then(OldQueue::warning));
    }

    /// Refuses a run that would strand data there. A teardown waits too, and then goes on.
    pub fn await_old_queue(&mut self) {
        let is_due = self.steps.contains(&Step::EmptyOldQueue) || !self.desired.enabled;
        if !is_due {
            return;
        }
        let Some(queue) = &self.host.old_queue else { return };
        let Err(refusal) = queue.await_delivery(self.host.service.is_active()) else { return };
        self.diagnostics.push(if self.desired.enabled {
            refusal
        } else {
            Diagnostic::warning(code::DATA_DROPPED, refusal.message + "; that is dropped")
        });
    }

    /// Warns of each log that the plan would have Alloy send again.
    pub fn check_resends(&mut self, planned: &Planned, live: Option<&Live>) {
        if let Some(live) = live {
            let identity = planned_identity(self.desired);
            self.diagnostics.extend(resend::warnings(&live.survey, &planned.survey, &identity));
        }
    }

    /// Whether Alloy is, and will be, installed without running, as in an image.
    pub fn stays_stopped(&self) -> bool {
        self.desired.stays_stopped && !self.host.service.is_started()
    }

    /// What is wrong with an Alloy that the plan leaves as it is.
    pub fn standing_problems(&self) -> Vec<Diagnostic> {
        let is_judged_later = self.steps.contains(&Step::Verify);
        if is_judged_later || self.stays_stopped() {
            return Vec::new();
        }
        delivery::explained_problems(self.case())
    }

    pub fn is_refused(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Must be called before the steps are made, as it reads the files that they replace.
    pub fn change_lines(&self) -> Vec<ChangeLine> {
        let line = |step: &Step| match step {
            Step::Change(change) => {
                Some(ChangeLine { diff: diff::of(change, self.case()), ..step.line()? })
            }
            _ => step.line(),
        };
        self.steps.iter().filter_map(line).collect()
    }
}

fn receipt_remark(loaded: &Loaded, host: &Observed) -> Option<Diagnostic> {
    let cause = match loaded {
        Loaded::Denied => {
            let message = "only root can read the receipt, so what is ours is judged by markers";
            return Some(Diagnostic::note(code::NOT_CHECKED, message).file(receipt::PATH));
        }
        Loaded::Damaged(cause) => format!("damaged ({cause})"),
        Loaded::None if host.unit.is_marked() && !host.unit.is_old_roles() => "lost".into(),
        _ => return None,
    };
    let message = format!("the receipt is {cause}, so only what bears our marker counts as ours");
    let help = "teardown will leave the package `alloy`; remove that by hand";
    Some(Diagnostic::warning(code::RECEIPT_DAMAGED, message).file(receipt::PATH).help(help))
}
