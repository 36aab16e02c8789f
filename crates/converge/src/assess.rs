//! The part that every command shares: observe, plan, and run the gates.

use alloy_host_desired::Desired;
use alloy_host_diagnostic::report::ChangeLine;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_runtime::admin::Admin;

use crate::change::{Step, Verb};
use crate::failure::unreadable;
use crate::gates::{self, Case};
use crate::goals::Goals;
use crate::hooks::Hooks;
use crate::observe::observe;
use crate::observed::Observed;
use crate::old_queue::OldQueue;
use crate::receipt::{self, Loaded};
use crate::{diff, layout, plan, sinks, spool};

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
        if self.desired.stays_stopped && !self.host.service.is_started() {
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
        self.diagnostics.push(match self.desired.enabled {
            true => refusal,
            false => Diagnostic::warning(code::DATA_DROPPED, refusal.message + "; that is dropped"),
        });
    }

    /// What the books say of the sinks that the spec has.
    pub fn spool_findings(&self) -> Vec<Diagnostic> {
        self.findings_in(&self.host.spool)
    }

    fn findings_in(&self, installed: &spool::Installed) -> Vec<Diagnostic> {
        let Some(wanted) = &self.desired.spool else { return Vec::new() };
        let books = installed.books.endpoints.iter();
        let routed = books.filter(|(to, _)| wanted.settings.routes.contains_key(&to.sink()));
        routed.flat_map(|(to, books)| spool::findings(*to, books)).collect()
    }

    /// For a run that stands. No change of the host's could mend these.
    pub fn standing_spool_warnings(&self) -> Vec<Diagnostic> {
        let found = if !self.steps.iter().any(|step| step.starts(layout::SPOOL)) {
            self.spool_findings()
        } else if self.steps.contains(&Step::Verify) {
            // While Alloy was watched, the new spool has had the backend's first answers. One failed
            // try is no outage yet, but a rejection won't pass.
            let found = self.findings_in(&spool::Installed::find().unwrap_or_default());
            found.into_iter().filter(|it| it.level == Level::Error).collect()
        } else {
            Vec::new()
        };
        found.into_iter().map(|it| Diagnostic { level: Level::Warning, ..it }).collect()
    }

    /// What is wrong with an Alloy that the plan leaves as it is.
    pub fn standing_problems(&self) -> Vec<Diagnostic> {
        let is_judged_later = self.steps.contains(&Step::Verify);
        let stays_stopped = self.desired.stays_stopped && !self.host.service.is_started();
        if is_judged_later || stays_stopped { Vec::new() } else { self.problems().collect() }
    }

    /// What is wrong with Alloy now.
    pub fn problems(&self) -> impl Iterator<Item = Diagnostic> {
        self.host.health.diagnostics(true).into_iter().map(|it| self.host.secrets.redacted(it))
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
