//! `apply`, `teardown` and `credentials pull`: the only commands that change a host.

use std::time::Duration;

use alloy_host_delivery::live::Live;
use alloy_host_delivery::snapshot::Snapshot;
use alloy_host_desired::Desired;
use alloy_host_diagnostic::report::{ChangeLine, Exit, Report};
use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::lock::HostLock;
use alloy_host_host::{machine, signals};
use jiff::Timestamp;

use crate::assess::Assessment;
use crate::change::{Resource, Step};
use crate::execute::{Before, Outcome, execute};
use crate::failure::{diagnose, needs_proc, unreadable};
use crate::health::Problem;
use crate::hooks::Hooks;
use crate::layout::{self, UnitText};
use crate::make::{Tools, make, tidy};
use crate::observe::stamped_paths;
use crate::receipt::Loaded;
use crate::source::Wanted;
use crate::{delivery, gates, markers, plan, probes, saved};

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
        self.carry_out(assessment, Level::Error)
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
        self.carry_out(assessment, Level::Warning)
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

    /// Trouble with delivery that the run has not caused is reported at no more than `worst`.
    fn carry_out(mut self, mut assessment: Assessment, worst: Level) -> Result<Report, Diagnostic> {
        let started = Timestamp::now();
        assessment.run_gates();
        let starts_spool = assessment.steps.iter().any(|step| step.starts(layout::SPOOL));
        let loads_settings = assessment.case().load().is_some() || starts_spool;
        let mut before = Before::default();
        if loads_settings && !assessment.is_refused() {
            before = look_before_change(&mut assessment);
        }
        if !assessment.is_refused() {
            assessment.await_old_queue();
        }
        if assessment.is_refused() {
            return Ok(Report::refused(assessment.diagnostics));
        }
        let mut standing = Vec::new();
        if assessment.stays_stopped() {
            // The first run on a host that boots from this image makes them.
            before.owes_probes = assessment.desired.enabled;
        } else if probes::are_owed(assessment.case()) {
            let probed = probes::make_up(assessment.case());
            before.owes_probes |= probed.is_owed;
            // An endpoint that is new in this run has had its warning.
            let is_said = |found: &Diagnostic| {
                assessment
                    .diagnostics
                    .iter()
                    .any(|said| (said.code, &said.help) == (found.code, &found.help))
            };
            standing.extend(probed.findings.into_iter().filter(|found| !is_said(found)));
        }
        let mut changes = assessment.change_lines();
        let mut outcome = Outcome::Done;
        let is_recorded =
            is_on_record(&assessment) && before.owes_probes == assessment.host.receipt.owes_probes;
        if assessment.case().changes_host() || !is_recorded {
            let program = Wanted::by(assessment.case()).map(|it| it.fetch()).transpose()?;
            self.tools.lock_for(&assessment.steps, self.timeout).map_err(unreadable)?;
            before.is_stuck = assessment.check_backlog();
            let executed = execute(assessment.case(), &self.tools, program, &before);
            let found =
                executed.diagnostics.into_iter().map(|it| assessment.host.secrets.redacted(it));
            assessment.diagnostics.extend(found);
            assessment.diagnostics.extend(saved::made(assessment.case()));
            changes.extend(executed.unplanned.iter().filter_map(Step::line));
            outcome = executed.outcome;
        }
        if matches!(outcome, Outcome::Done) {
            assessment.diagnostics.extend(assessment.standing_problems());
            if loads_settings {
                standing.extend(delivery::after_change(assessment.case(), started));
            } else if assessment.desired.enabled && !assessment.stays_stopped() {
                standing.extend(delivery::standing(assessment.case()));
            }
            let capped = |found: Diagnostic| Diagnostic { level: found.level.min(worst), ..found };
            assessment.diagnostics.extend(standing.into_iter().map(capped));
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

/// Probes the new endpoints, which may refuse the run, and notes what flows now.
fn look_before_change(assessment: &mut Assessment) -> Before {
    let (live, mut before) = (Live::find(), Before::default());
    if let Some(planned) = probes::planned(assessment.case()) {
        let probed = probes::before_change(assessment.case(), &planned, live.as_ref());
        before.owes_probes = probed.is_owed;
        assessment.diagnostics.extend(probed.findings);
        assessment.check_resends(&planned, live.as_ref());
    }
    if assessment.case().load().is_some()
        && !assessment.is_refused()
        && !assessment.desired.allows_data_stop
    {
        let answers = !assessment.host.health.has(Problem::is_unresponsive);
        before.flows = if answers { live.as_ref().and_then(Snapshot::take) } else { None };
    }
    before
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
            .text("Nothing to change, but the errors above stand. Alloy is left as it is.\n"),
        Outcome::Done if is_unhealthy => Report { changed: true, changes, ..failed(diagnostics) }
            .text(
                "The changes above stand. So do the errors, which these changes did not cause.\n",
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
