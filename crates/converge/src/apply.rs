//! `apply`, `teardown` and `credentials pull`: the only commands that change a host.

use std::time::Duration;

use alloy_host_desired::Desired;
use alloy_host_diagnostic::report::{ChangeLine, Exit, Report};
use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::lock::HostLock;
use alloy_host_host::{machine, signals};

use crate::assess::Assessment;
use crate::change::{Resource, Step, Verb};
use crate::execute::{Outcome, execute};
use crate::failure::{diagnose, needs_proc, unreadable};
use crate::hooks::Hooks;
use crate::layout::{self, UnitText};
use crate::make::{Tools, make, tidy};
use crate::observe::stamped_paths;
use crate::receipt::Loaded;
use crate::source::Wanted;
use crate::{gates, markers, plan, probes, saved};

const UNCHANGED: &str = "Nothing to change.\n";

/// A host that was never enabled is not written to, not even for a lock.
pub fn has_trace_of_us(desired: &Desired) -> Result<bool, Diagnostic> {
    let marked = markers::marked_resources(desired, &UnitText::read(layout::UNIT));
    let has_records = HostLock::exists() || std::path::Path::new(layout::RECORDS).exists();
    Ok(has_records || !marked.map_err(unreadable)?.is_empty())
}

/// The host, while no other run can change it.
pub struct Locked {
    pub loaded: Loaded,
    tools: Tools,
    timeout: Duration,
    _lock: HostLock,
}

impl Locked {
    pub fn take(timeout: Duration) -> Result<Self, Diagnostic> {
        if !machine::is_root() {
            let error = Diagnostic::error(code::NEEDS_ROOT, "only root can change this host");
            let help = "run it with sudo; `preflight`, `plan` and `render` need no root";
            return Err(error.help(help));
        }
        needs_proc()?;
        signals::catch().map_err(|error| unreadable(error.into()))?;
        let _lock = HostLock::take(timeout).map_err(unreadable)?;
        Ok(Self { loaded: Loaded::read()?, tools: Tools::default(), timeout, _lock })
    }

    pub fn apply(mut self, desired: &Desired, hooks: &dyn Hooks) -> Result<Report, Diagnostic> {
        let assessment = self.assess(desired, hooks)?;
        self.carry_out(assessment)
    }

    /// Writes the secret file, and restarts what reads it. All else stays, drift too.
    pub fn rotate(mut self, desired: &Desired, hooks: &dyn Hooks) -> Result<Report, Diagnostic> {
        let mut assessment = self.assess(desired, hooks)?;
        if self.loaded.stored().is_none() {
            return self.fill_secret_file(assessment);
        }
        if assessment.host.receipt.run.is_none() {
            assessment.steps = plan::rotation(assessment.steps, desired, &assessment.host);
            // What a pull does not touch, it does not answer for.
            if !assessment.steps.contains(&Step::Verify) {
                assessment.host.health.problems.clear();
            }
        }
        self.carry_out(assessment)
    }

    fn assess<'a>(
        &mut self,
        desired: &'a Desired,
        hooks: &'a dyn Hooks,
    ) -> Result<Assessment<'a>, Diagnostic> {
        match (self.loaded.receipt().and_then(|receipt| receipt.run.as_ref()), &desired.secret) {
            // A killed run's package manager may still be at work.
            (Some(run), _) => self.tools.lock_for(&run.steps, self.timeout).map_err(unreadable)?,
            // A run that was killed just after its commit has left the old secret.
            (None, Some(secret)) => drop(tidy(&Resource::Secret(secret.path.clone()))),
            (None, None) => {}
        }
        let assessment = Assessment::new(desired, hooks, &self.loaded)?;
        self.tools.secret = assessment.host.secrets.wanted.clone();
        Ok(assessment)
    }

    fn carry_out(mut self, mut assessment: Assessment) -> Result<Report, Diagnostic> {
        assessment.run_gates();
        let verb = assessment.case().load();
        let starts_spool = assessment.steps.iter().any(|step| step.starts(layout::SPOOL));
        if (verb.is_some() || starts_spool) && !assessment.is_refused() {
            let Assessment { desired, host, steps, .. } = &assessment;
            let is_new = steps.iter().any(Step::writes_secret)
                || host.is_secret_stale
                || host.spool.is_secret_stale
                || host.secrets.differs_from_record();
            let restarts = verb.is_some_and(|verb| verb != Verb::Reload);
            let needs_remote = verb.is_some()
                && (host.unit.0 != desired.unit || (restarts && host.health.is_joined()));
            let is_rotation = is_new && host.is_installed();
            let found = probes::before_load(assessment.case(), is_rotation, needs_remote);
            assessment.diagnostics.extend(found);
        }
        if !assessment.is_refused() {
            assessment.await_old_queue();
        }
        if assessment.is_refused() {
            return Ok(Report::refused(assessment.diagnostics));
        }
        let mut changes = assessment.change_lines();
        let mut outcome = Outcome::Done;
        if assessment.case().changes_host() || !is_on_record(&assessment) {
            let program = Wanted::by(assessment.case()).map(|it| it.fetch()).transpose()?;
            self.tools.lock_for(&assessment.steps, self.timeout).map_err(unreadable)?;
            let is_stuck = assessment.check_backlog();
            let executed = execute(assessment.case(), &self.tools, program, is_stuck);
            let found =
                executed.diagnostics.into_iter().map(|it| assessment.host.secrets.redacted(it));
            assessment.diagnostics.extend(found);
            assessment.diagnostics.extend(saved::made(assessment.case()));
            changes.extend(executed.unplanned.iter().filter_map(Step::line));
            outcome = executed.outcome;
        }
        if matches!(outcome, Outcome::Done) {
            assessment.diagnostics.extend(assessment.standing_problems());
            assessment.diagnostics.extend(assessment.standing_spool_warnings());
        }
        Ok(report(assessment.desired, outcome, changes, assessment.diagnostics))
    }

    /// Before our first `apply`, there is no Alloy to restart.
    fn fill_secret_file(self, mut assessment: Assessment) -> Result<Report, Diagnostic> {
        assessment.diagnostics.extend(gates::secret_file(assessment.case()));
        if assessment.is_refused() {
            return Ok(Report::refused(assessment.diagnostics));
        }
        let Some(step @ Step::Change(change)) =
            assessment.steps.iter().find(|it| it.writes_secret())
        else {
            return Ok(Report::findings(assessment.diagnostics).text(UNCHANGED));
        };
        let write = || {
            for step in assessment.steps.iter().filter(|step| step.saves_secret()) {
                if let Step::Save { resource, copy } = step {
                    saved::save(resource, copy)?;
                }
            }
            make(&change.resource, &change.to, &self.tools).and(tidy(&change.resource))
        };
        write().map_err(|error| diagnose(&error, code::STEP_FAILED, "fix that, then run again"))?;
        let report = Report::findings(
            [&assessment.diagnostics[..], &saved::made(assessment.case())].concat(),
        );
        Ok(Report { changed: true, changes: Vec::from_iter(step.line()), ..report })
    }
}

/// Whether the receipt already says all that this run would write to it.
fn is_on_record(Assessment { desired, host, steps, .. }: &Assessment) -> bool {
    if !desired.enabled {
        return host.is_taken_over();
    }
    let receipt = &host.receipt;
    let is_stamped = |path: &str| host.stamps.get(path) == receipt.stamps.get(path);
    steps.is_empty()
        && receipt.run.is_none()
        && receipt.spec.as_ref() == Some(&desired.stored)
        && stamped_paths(desired).iter().all(|path| is_stamped(path))
}

fn report(
    desired: &Desired,
    outcome: Outcome,
    changes: Vec<ChangeLine>,
    mut diagnostics: Vec<Diagnostic>,
) -> Report {
    let lines = |steps: &[Step]| steps.iter().filter_map(Step::line).collect::<Vec<_>>();
    let failed = |diagnostics| Report { exit: Exit::Failed, diagnostics, ..Report::default() };
    let is_unhealthy = diagnostics.iter().any(Diagnostic::is_error);
    match outcome {
        Outcome::Done if is_unhealthy && changes.is_empty() => Report::findings(diagnostics)
            .text("Nothing to change, but Alloy is not healthy. It is left as it is.\n"),
        Outcome::Done if is_unhealthy => Report { changed: true, changes, ..failed(diagnostics) }
            .text(
                "The changes above stand. Alloy is not healthy, and would not be without them.\n",
            ),
        Outcome::Done if changes.is_empty() => Report::findings(diagnostics).text(UNCHANGED),
        Outcome::Done => {
            let state = match (desired.enabled, desired.allowed_listeners.is_empty()) {
                (true, _) if desired.stays_stopped => "Alloy is installed and enabled",
                (true, true) => "Alloy is healthy, and listens on loopback only",
                (true, false) => "Alloy is healthy",
                (false, _) => "Our Alloy is off this host",
            };
            let text = format!("Made {}. {state}.\n", count(changes.len(), "change"));
            Report { changed: true, changes, text, ..Report::findings(diagnostics) }
        }
        Outcome::Refused => Report::refused(diagnostics),
        Outcome::Undone(steps) => {
            let undone = lines(&steps);
            let names: Vec<_> =
                undone.iter().map(|it| format!("{} {}", it.action, it.target)).collect();
            diagnostics.retain(|diagnostic| diagnostic.code != code::SECRET_KEPT);
            let note = format!("taken back: {}", names.join(", "));
            diagnostics.push(Diagnostic::note(code::UNDONE, note));
            let text = format!("Failed, and took back {}.\n", count(undone.len(), "change"));
            failed(diagnostics).text(text).detail("undone", undone)
        }
        Outcome::Standing(steps) => Report {
            changed: true,
            changes: lines(&steps),
            ..failed(diagnostics)
        }
        .text(
            "Failed. The changes above stand; the next `apply` or `teardown` goes on from here.\n",
        ),
    }
}
