//! Runs a plan as a transaction: each step is on disk before it is made, and a failure undoes them.

use std::time::SystemTime;

use anyhow::{Context, Result};

use super::assess::Assessment;
use super::change::{Change, State, Step, Thing, Verb};
use super::failure::{Failure, diagnose};
use super::health::{self, Expectation};
use super::make::{Means, drop_draft, make, tidy};
use super::receipt::{Receipt, Run, Stamp};
use super::source::Proven;
use super::{kept, layout, undo, validate};
use crate::diagnostic::Diagnostic;
use crate::host::admin::Admin;
use crate::host::systemd::{self, ALLOY};
use crate::host::{dpkg, files, signals, tree};
use crate::spec::Checked;
use crate::{code, fault, progress};

pub enum Outcome {
    Done,
    /// It stopped before the first change.
    Refused,
    /// With the steps that were taken back.
    Undone(Vec<Step>),
    /// With the steps that stand.
    Standing(Vec<Step>),
}

struct Transaction<'a> {
    assessment: &'a Assessment,
    means: Means<'a>,
    receipt: Receipt,
    diagnostics: Vec<Diagnostic>,
    /// Alloy's log from here on tells why it failed.
    started: SystemTime,
    has_changed: bool,
}

pub fn execute(
    assessment: &Assessment,
    means: Means,
    program: Option<Proven>,
) -> (Outcome, Vec<Diagnostic>) {
    let receipt = assessment.receipt.clone();
    let has_changed = receipt.run.is_some();
    let mut transaction = Transaction {
        assessment,
        means,
        receipt,
        diagnostics: Vec::new(),
        started: SystemTime::now(),
        has_changed,
    };
    let outcome = transaction.run(program);
    (outcome, transaction.diagnostics)
}

impl Transaction<'_> {
    fn run(&mut self, program: Option<Proven>) -> Outcome {
        let steps = &self.assessment.steps;
        let (reversible, last) = steps.split_at(steps.partition_point(|step| !step.is_final()));
        let committed = self
            .begin(program)
            .and_then(|()| reversible.iter().try_for_each(|step| self.take(step)))
            .and_then(|()| self.commit(last));
        if let Err(error) = committed {
            self.report(&error);
            return self.undo();
        }
        match self.finish(last) {
            Ok(()) => Outcome::Done,
            Err(error) => {
                self.report(&error);
                let message = "the run could not be taken back, as it had begun to delete state";
                self.diagnostics.push(
                    Diagnostic::error(code::UNDO_FAILED, message).help("run it again to finish"),
                );
                Outcome::Standing(reversible.to_vec())
            }
        }
    }

    fn report(&mut self, error: &anyhow::Error) {
        self.diagnostics.push(diagnose(error, code::STEP_FAILED, "mend that, then run again"));
    }

    fn begin(&mut self, program: Option<Proven>) -> Result<()> {
        let Assessment { checked, facts, observed, desired, .. } = self.assessment;
        self.receipt.pending_steps().iter().filter_map(Step::changed).try_for_each(drop_draft)?;
        let run = self.receipt.run.get_or_insert_with(|| Run {
            adopted: facts.adopted.clone(),
            was_running: observed.service.is_started(),
            ..Run::default()
        });
        run.spec = checked.stored.clone();
        self.receipt.save()?;
        if let Some(Proven { sha256, file }) = program {
            kept::keep_unnamed(&sha256, &file)?;
        }
        desired.texts.iter().try_for_each(|(sha256, text)| kept::keep(sha256, &mut text.as_bytes()))
    }

    fn take(&mut self, step: &Step) -> Result<()> {
        signals::check()?;
        let _spinner = progress::spinner(step.to_string());
        let mut record_and_make = || {
            if let Some((thing, state)) = step.before() {
                kept::save(thing, state, &self.receipt.all_found())?;
            }
            if !matches!(
                step,
                Step::Restore(..) | Step::ReloadUnits | Step::Validate | Step::Verify
            ) {
                self.receipt.run.iter_mut().for_each(|run| run.steps.push(step.clone()));
                self.receipt.save()?;
            }
            self.has_changed |= step.line().is_some();
            match step {
                // These are parts of the package's step, which has the fault points.
                Step::Remember(..) | Step::Restore(..) => self.make(step),
                _ => self.make_between_fault_points(step),
            }
        };
        record_and_make().with_context(|| format!("can't {step}"))
    }

    fn make_between_fault_points(&mut self, step: &Step) -> Result<()> {
        fault::point()?;
        self.make(step)?;
        fault::point()
    }

    fn make(&mut self, step: &Step) -> Result<()> {
        let spec = &self.assessment.checked.spec;
        match step {
            Step::Change(Change { thing, to: state, .. }) | Step::Restore(thing, state) => {
                let left = make(thing, state, &self.means)?;
                self.diagnostics.extend(
                    left.iter().filter(|_| step.changed().is_some()).map(|path| left_behind(path)),
                );
            }
            Step::Move { from, to } if !tree::relocate(from, to)? => {
                let message =
                    format!("{from} could not be moved to {to}, so Alloy starts with an empty WAL");
                self.diagnostics.push(Diagnostic::warning(code::LEFT_BEHIND, message));
            }
            Step::Move { .. } | Step::Remember(..) => {}
            Step::ReloadUnits => systemd::reload_units()?,
            Step::Service(verb, unit) => self.drive(*verb, unit)?,
            Step::Validate => validate::validate(spec, &self.assessment.desired.config)?,
            Step::Verify => {
                let health = health::settle(&Expectation::of(spec), spec, self.started)?;
                self.diagnostics.extend(
                    health.failed(true).map(|failed| Diagnostic::warning(code::UNHEALTHY, failed)),
                );
            }
        }
        Ok(())
    }

    fn drive(&mut self, verb: Verb, unit: &str) -> Result<()> {
        let spec = &self.assessment.checked.spec;
        self.started = SystemTime::now();
        let unhealthy = |cause: String| {
            Failure::new(code::UNHEALTHY, cause.trim_end(), "mend the cause, then run again").into()
        };
        match verb {
            Verb::Start | Verb::Restart if unit == ALLOY => systemd::restart(unit).map_err(|_| {
                unhealthy(format!(
                    "Alloy does not start:\n{}",
                    systemd::log_since(unit, self.started)
                ))
            }),
            Verb::Start | Verb::Restart => systemd::restart(unit),
            Verb::RestartIfRunning => systemd::restart_if_running(unit),
            Verb::Stop if unit == layout::TIMER => {
                systemd::stop(unit).and_then(|()| systemd::stop(layout::PULL))
            }
            Verb::Stop => systemd::stop(unit),
            Verb::Reload => Admin::new(spec.server_http_addr.get())
                .reload(spec.start_timeout.length)
                .map_err(|error| unhealthy(format!("Alloy can't load the new config: {error:#}"))),
        }
    }

    /// From here on there is no way back: only the deletion of old state is left.
    fn commit(&mut self, last: &[Step]) -> Result<()> {
        signals::check()?;
        let Assessment { checked, desired, .. } = self.assessment;
        let mut next = self.receipt.clone();
        next.found = self.receipt.all_found();
        next.found.retain(|thing, _| {
            desired.wants(thing) || last.iter().any(|step| step.changed() == Some(thing))
        });
        next.found_running = checked.spec.enabled && self.receipt.was_foreign_running();
        next.spec = Some(checked.stored.clone());
        next.run = None;
        self.note_program(&mut next)?;
        next.save()?;
        let steps = std::mem::replace(&mut self.receipt, next).run.unwrap_or_default().steps;
        // The next run tries again, and the commit stands either way.
        let _ = steps.iter().filter_map(Step::changed).try_for_each(tidy);
        Ok(())
    }

    /// Records the installed program, so that the next run knows it without reading it.
    fn note_program(&self, next: &mut Receipt) -> Result<()> {
        let Assessment { checked: Checked { spec, .. }, desired, facts, .. } = self.assessment;
        let binary = spec.binary();
        next.stamps = facts.stamps.clone();
        next.stamps.retain(|path, _| {
            spec.enabled && [Some(binary), spec.manual_bin_src.as_deref()].contains(&Some(path))
        });
        let mut changed = self.receipt.pending_steps().iter().filter_map(Step::changed);
        let is_new = changed.any(|thing| *thing == Thing::Package || thing.path() == Some(binary));
        if !spec.enabled || (!is_new && next.stamps.contains_key(binary)) {
            next.package.take_if(|_| !desired.wants(&Thing::Package));
            return Ok(());
        }
        let mut digest = facts.program_digest.clone();
        next.package = None;
        if desired.wants(&Thing::Package) {
            let version = dpkg::installed()?.map(|package| package.field("Version").to_owned());
            next.package = version.zip(digest.take().filter(|deb| kept::has(deb)));
        }
        next.stamps.extend(
            files::metadata(binary)?.map(|file| (binary.to_owned(), Stamp::of(&file, digest))),
        );
        Ok(())
    }

    fn finish(&mut self, last: &[Step]) -> Result<()> {
        for step in last {
            self.make_between_fault_points(step).with_context(|| format!("can't {step}"))?;
        }
        self.receipt.found.retain(|thing, _| self.assessment.desired.wants(thing));
        self.receipt.save_or_remove()
    }

    fn undo(&mut self) -> Outcome {
        let steps = self.receipt.pending_steps().to_vec();
        let spec = &self.assessment.checked.spec;
        let standing = undo::undo(&mut self.receipt, spec, &self.means, &mut self.diagnostics);
        match (standing.is_empty(), self.has_changed) {
            (true, true) => Outcome::Undone(steps),
            (true, false) => Outcome::Refused,
            (false, _) => Outcome::Standing(standing),
        }
    }
}

fn left_behind(path: &str) -> Diagnostic {
    Diagnostic::warning(code::LEFT_BEHIND, format!("{path} stays: it is a mount, or others use it"))
        .help("remove it by hand if you don't need it")
}

/// Whether making or undoing these steps calls dpkg.
pub fn needs_dpkg<'a>(mut steps: impl Iterator<Item = &'a Step>) -> bool {
    steps.any(|step| matches!(step, Step::Change(Change { thing: Thing::Package, to, .. }) if *to != State::Broken))
}
