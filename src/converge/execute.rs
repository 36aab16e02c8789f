//! Runs a plan as a transaction: each step is on disk before it is made, and a failure undoes them.

use std::time::SystemTime;

use anyhow::{Context, Result};

use super::assess::Assessment;
use super::change::{Change, State, Step, Thing, Verb};
use super::failure::{Failure, diagnose};
use super::health::{self, Expectation};
use super::make::{Means, make, tidy};
use super::receipt::{Receipt, Run, Stamp};
use super::source::Proven;
use super::{kept, layout, undo, validate};
use crate::diagnostic::Diagnostic;
use crate::host::admin::Admin;
use crate::host::systemd::{self, ALLOY};
use crate::host::{dpkg, files, signals, tree};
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
            // A step that only records has nothing that could fail or be cut off.
            if matches!(step, Step::Remember(..)) { Ok(()) } else { self.make(step) }
        };
        record_and_make().with_context(|| format!("can't {step}"))
    }

    fn make(&mut self, step: &Step) -> Result<()> {
        let spec = &self.assessment.checked.spec;
        fault::point()?;
        match step {
            Step::Change(Change { thing, to: state, .. }) | Step::Restore(thing, state) => {
                let left = make(thing, state, &self.means)?;
                self.diagnostics
                    .extend(left.iter().filter(|_| step.is_final()).map(|path| left_behind(path)));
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
        fault::point()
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
            Verb::Stop => systemd::stop(unit),
            Verb::Reload => Admin::new(spec.server_http_addr.get())
                .reload(spec.start_timeout.length)
                .map_err(|error| unhealthy(format!("Alloy can't load the new config: {error:#}"))),
        }
    }

    /// From here on there is no way back: only the deletion of old state is left.
    fn commit(&mut self, last: &[Step]) -> Result<()> {
        signals::check()?;
        let Assessment { checked, desired, facts, .. } = self.assessment;
        let mut next = self.receipt.clone();
        next.found = self.receipt.all_found();
        next.found.retain(|thing, _| {
            desired.wants(thing) || last.iter().any(|step| step.changed() == Some(thing))
        });
        let is_foreign =
            |run: &Run| run.was_running && run.adopted.is_empty() && self.receipt.spec.is_none();
        next.found_running = checked.spec.enabled
            && (next.found_running || next.run.as_ref().is_some_and(is_foreign));
        next.spec = Some(checked.stored.clone());
        next.run = None;
        next.stamps = facts.stamps.clone();
        let hashed = [Some(&*checked.spec.bin), checked.spec.manual_bin_src.as_deref()];
        next.stamps.retain(|path, _| hashed.contains(&Some(path)));
        next.package = None;
        if desired.wants(&Thing::Package) {
            let version = dpkg::installed()?.map(|package| package.field("Version").to_owned());
            next.package = version.zip(facts.program_digest.clone().filter(|deb| kept::has(deb)));
            let binary = files::metadata(layout::PACKAGE_BINARY)?;
            next.stamps.extend(
                binary.map(|binary| (layout::PACKAGE_BINARY.to_owned(), Stamp::of(&binary, None))),
            );
        }
        // Before the commit, as afterwards nothing would remember these.
        self.receipt.pending_steps().iter().filter_map(Step::changed).try_for_each(tidy)?;
        next.save()?;
        self.receipt = next;
        Ok(())
    }

    fn finish(&mut self, last: &[Step]) -> Result<()> {
        for step in last {
            self.make(step).with_context(|| format!("can't {step}"))?;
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
    Diagnostic::warning(
        code::LEFT_BEHIND,
        format!("{path} stays: it is a mount, or holds what is not ours"),
    )
    .file(path)
    .help("remove it by hand if you don't need it")
}

/// Whether making or undoing these steps calls dpkg.
pub fn needs_dpkg<'a>(mut steps: impl Iterator<Item = &'a Step>) -> bool {
    steps.any(|step| matches!(step, Step::Change(Change { thing: Thing::Package, to, .. }) if *to != State::Broken))
}
