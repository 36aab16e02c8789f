//! Runs a plan as a transaction: each step is on disk before it is made, and a failure undoes them.

use alloy_host_delivery::snapshot::Snapshot;
use alloy_host_diagnostic::secret::mask::masked;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::systemd::{self, ALLOY};
use alloy_host_host::{fault, files, progress, signals, tree};
use anyhow::{Context, Result};

use crate::change::{Resource, Step, Verb};
use crate::failure::diagnose;
use crate::gates::Case;
use crate::make::{Tools, make, remove_leftovers, tidy};
use crate::observe::stamped_paths;
use crate::old_queue::OldQueue;
use crate::receipt::{Receipt, Run, Stamp};
use crate::service::Alloy;
use crate::source::Proven;
use crate::{
    authorship, inheritance, kept, layout, leftovers, replaced, saved, spool, undo, validate,
};

pub enum Outcome {
    Done,
    /// It stopped before the first change.
    Refused,
    /// With the steps that were taken back.
    Undone(Vec<Step>),
    /// With the steps that stand.
    Standing(Vec<Step>),
}

pub struct Executed {
    pub outcome: Outcome,
    /// Not redacted.
    pub diagnostics: Vec<Diagnostic>,
    /// The restart that a failed reload led to.
    pub unplanned: Vec<Step>,
}

struct Transaction<'a> {
    case: Case<'a>,
    tools: &'a Tools,
    before: &'a Before,
    receipt: Receipt,
    diagnostics: Vec<Diagnostic>,
    unplanned: Vec<Step>,
    has_changed: bool,
    /// What a drain has left in the spool, in words.
    undelivered: Option<String>,
    alloy: Alloy<'a>,
}

/// What was found out just before the run.
#[derive(Default)]
pub struct Before {
    /// A sink can't deliver, so Alloy would not stop by itself.
    pub is_stuck: bool,
    /// The sources that the run must not stop.
    pub flows: Option<Snapshot>,
    /// An endpoint of the new config has not accepted a probe.
    pub owes_probes: bool,
}

pub fn execute(case: Case, tools: &Tools, program: Option<Proven>, before: &Before) -> Executed {
    let (receipt, alloy) = (case.host.receipt.clone(), Alloy::new(case, before.is_stuck));
    let (diagnostics, unplanned, has_changed) = (Vec::new(), Vec::new(), receipt.run.is_some());
    let mut run = Transaction {
        case,
        tools,
        before,
        receipt,
        diagnostics,
        unplanned,
        has_changed,
        undelivered: None,
        alloy,
    };
    Executed { outcome: run.run(program), diagnostics: run.diagnostics, unplanned: run.unplanned }
}

/// A config's files are journalled together: `recover` then knows all that belongs together, and a
/// thousand files take one write of the receipt.
fn are_both_files(one: &Step, other: &Step) -> bool {
    let is_file =
        |step: &Step| matches!(step.changed(), Some(Resource::File(_) | Resource::Secret(_)));
    is_file(one) && is_file(other)
}

impl Transaction<'_> {
    fn run(&mut self, program: Option<Proven>) -> Outcome {
        let steps = self.case.steps;
        let (reversible, last) = steps.split_at(steps.partition_point(|step| !step.is_final()));
        let committed = self
            .begin(program)
            .and_then(|()| reversible.chunk_by(are_both_files).try_for_each(|it| self.take(it)))
            .and_then(|()| self.commit(last));
        if let Err(error) = committed {
            self.report(&error);
            return self.undo();
        }
        let spool_stays = self.case.desired.spool.is_some();
        self.diagnostics
            .extend(self.undelivered.iter().map(|it| spool::undelivered(it, spool_stays)));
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
        let mut found = diagnose(error, code::STEP_FAILED, "fix that, then run again");
        // The undo is about to take away the file that Alloy's error points into.
        let file = found.file.as_ref().and_then(|path| self.case.desired.config.files.get(path));
        let text =
            file.map(|file| masked(&String::from_utf8_lossy(&file.bytes))).unwrap_or_default();
        if let Some(line) = found.line.and_then(|number| text.lines().nth(number.checked_sub(1)?)) {
            found = found.excerpt(line, line.len() - line.trim_start().len()..line.len());
        }
        self.diagnostics.push(found);
    }

    fn begin(&mut self, program: Option<Proven>) -> Result<()> {
        let Case { desired, host, goals, .. } = self.case;
        let pending = self.receipt.pending_steps();
        pending.iter().try_for_each(|step| remove_leftovers(step, self.tools))?;
        let _ = tree::remove(validate::CANDIDATE, true);
        let run = self.receipt.run.get_or_insert_with(|| Run {
            adopted: host.adopted.clone(),
            was_running: host.service.is_started(),
            ..Run::default()
        });
        run.spec = desired.stored.clone();
        self.receipt.save()?;
        if let Some(Proven { sha256, file }) = program {
            kept::keep_unnamed(&sha256, &file)?;
        }
        if let Some((sha256, _)) = &host.this_program
            && !kept::is_whole(sha256)
            && self.case.writes_own_binary()
        {
            kept::keep(sha256, std::fs::File::open(layout::THIS_PROGRAM)?)?;
        }
        goals.contents.iter().try_for_each(|(sha256, bytes)| kept::keep(sha256, &bytes[..]))
    }

    /// Journals the steps in one write, and then makes them. Undoing one that was never made does
    /// no harm, so a kill in between is safe.
    fn take(&mut self, steps: &[Step]) -> Result<()> {
        let Some(first) = steps.first() else { return Ok(()) };
        signals::check()?;
        let spinner = progress::spinner(first.to_string());
        for step in steps {
            if let Some((resource, state)) = step.before() {
                kept::save(resource, state, &self.receipt)
                    .with_context(|| format!("can't {step}"))?;
            }
        }
        let earlier = self.receipt.pending_steps().len();
        if first.is_journalled() {
            self.receipt.run.iter_mut().for_each(|run| run.steps.extend_from_slice(steps));
            self.receipt.save().with_context(|| format!("can't {first}"))?;
        }
        for (index, step) in steps.iter().enumerate() {
            spinner.set_message(step.to_string());
            self.has_changed |= step.line().is_some();
            let made = match step {
                // These are parts of the package's step, which has the fault points.
                Step::Remember(..) | Step::Restore(..) => self.make(step),
                _ => self.make_between_fault_points(step),
            };
            if made.is_err() && steps.len() > 1 {
                // The report of the undo names only what was begun.
                self.receipt.run.iter_mut().for_each(|run| run.steps.truncate(earlier + index + 1));
            }
            made.with_context(|| format!("can't {step}"))?;
        }
        Ok(())
    }

    fn make_between_fault_points(&mut self, step: &Step) -> Result<()> {
        fault::point()?;
        self.make(step)?;
        fault::point()
    }

    fn make(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Save { resource, copy } => saved::save(resource, copy)?,
            Step::Change(change) => {
                let left = if step.is_final() {
                    leftovers::remove(change, self.case)?
                } else {
                    make(&change.resource, &change.to, self.tools)?
                };
                if let Some(warning) = leftovers::warning(&left)
                    && !self.diagnostics.contains(&warning)
                {
                    self.diagnostics.push(warning);
                }
            }
            Step::Restore(resource, state) => drop(make(resource, state, self.tools)?),
            Step::Move { from, to } if !tree::relocate(from, to)? => {
                let message =
                    format!("{from} could not be moved to {to}, so Alloy starts with an empty WAL");
                self.diagnostics.push(Diagnostic::warning(code::LEFT_BEHIND, message));
            }
            Step::Move { .. } | Step::Remember(..) => {}
            Step::ReloadUnits => systemd::reload_units()?,
            Step::Service(verb, unit) => self.drive(*verb, unit)?,
            Step::Validate => {
                validate::validate(self.case).and_then(|()| validate::test(self.case))?
            }
            Step::Drain => {
                self.undelivered = spool::drain(&self.case.host.spool.leaving(self.case.desired))?
            }
            Step::EmptyOldQueue => self.case.host.old_queue.iter().try_for_each(OldQueue::empty)?,
            Step::HandOver(_) => inheritance::hand_over(self.case.desired)?,
            Step::CarryPositions => inheritance::carry_positions(self.case.desired)?,
            Step::Verify => self.diagnostics.extend(self.alloy.verify(self.before.flows.as_ref())?),
        }
        Ok(())
    }

    fn drive(&mut self, verb: Verb, unit: &str) -> Result<()> {
        match verb {
            Verb::Reload => {
                let Some(warning) = self.alloy.reload()? else { return Ok(()) };
                self.diagnostics.push(warning);
                let restart = Step::Service(Verb::Restart, ALLOY.into());
                self.unplanned.push(restart.clone());
                self.take(&[restart])
            }
            Verb::Stop if unit == ALLOY => self.alloy.stop(),
            _ if unit == ALLOY => self.alloy.restart(),
            Verb::Stop if unit == layout::SPOOL => spool::stop(),
            _ if unit == layout::SPOOL => {
                self.alloy.count_delivery_from_now();
                spool::start(self.case.desired.timeouts.start)
            }
            Verb::Start if self.receipt.all_stopped().contains(unit) => replaced::start(unit),
            Verb::Start | Verb::Restart => systemd::restart(unit),
            Verb::RestartIfRunning => systemd::restart_if_running(unit),
            Verb::Stop if unit == layout::TIMER => {
                systemd::stop(unit).and_then(|()| systemd::stop(layout::PULL))
            }
            Verb::Stop => systemd::stop(unit),
        }
    }

    /// From here on there is no way back: only the deletion of old state is left.
    fn commit(&mut self, last: &[Step]) -> Result<()> {
        signals::check()?;
        let Case { desired, goals, .. } = self.case;
        let mut next = self.receipt.committed(desired, |resource| goals.wants(resource), last);
        next.written = Some(authorship::written_after(self.receipt.pending_steps(), self.case));
        // With `require_delivery`, a run that gets here has seen every endpoint accept.
        let is_proven =
            desired.delivery_timeout.is_some() && self.case.steps.contains(&Step::Verify);
        next.owes_probes = self.before.owes_probes && !is_proven;
        self.note_program(&mut next)?;
        next.save()?;
        let steps = std::mem::replace(&mut self.receipt, next).run.unwrap_or_default().steps;
        // The next run tries again, and the commit stands either way.
        let _ = steps.iter().filter_map(Step::changed).try_for_each(tidy);
        Ok(())
    }

    /// Records the installed program, so that the next run knows it without reading it.
    fn note_program(&self, next: &mut Receipt) -> Result<()> {
        let Case { desired, goals, host, .. } = self.case;
        let binary = &*desired.program.binary;
        next.stamps = host.stamps.clone();
        let stamped = stamped_paths(desired);
        next.stamps.retain(|path, _| desired.enabled && stamped.contains(path));
        if let Some((copy, (sha256, _))) =
            desired.own_binary.as_ref().zip(host.this_program.clone())
            && self.case.writes_own_binary()
        {
            next.stamps.insert(copy.clone(), Stamp::of(&std::fs::metadata(copy)?, Some(sha256)));
        }
        let mut changed = self.receipt.pending_steps().iter().filter_map(Step::changed);
        let is_new = changed
            .any(|resource| *resource == Resource::Package || resource.path() == Some(binary));
        if !desired.enabled || (!is_new && next.stamps.contains_key(binary)) {
            if !goals.wants(&Resource::Package) {
                next.package = None;
            }
            return Ok(());
        }
        let mut digest = host.program_digest.clone();
        next.package = None;
        if let Some(manager) = host.machine.packages
            && goals.wants(&Resource::Package)
        {
            let version = manager.installed()?.map(|package| package.version);
            next.package = version.zip(digest.take().filter(|deb| kept::has(deb)));
        }
        next.stamps.extend(
            files::if_present(std::fs::metadata(binary))?
                .map(|file| (binary.to_owned(), Stamp::of(&file, digest))),
        );
        Ok(())
    }

    fn finish(&mut self, last: &[Step]) -> Result<()> {
        for step in last {
            self.make_between_fault_points(step).with_context(|| format!("can't {step}"))?;
        }
        self.receipt.found.retain(|resource, _| self.case.goals.wants(resource));
        self.receipt.save_or_remove()
    }

    fn undo(&mut self) -> Outcome {
        let steps = self.receipt.pending_steps().to_vec();
        let standing = undo::undo(&mut self.receipt, self.case, self.tools, &mut self.diagnostics);
        // A copy that stays does no harm, and the report names it.
        let _ = saved::take_back(self.case.steps);
        match (standing.is_empty(), self.has_changed) {
            (true, true) => Outcome::Undone(steps),
            (true, false) => Outcome::Refused,
            (false, _) => Outcome::Standing(standing),
        }
    }
}
