//! Takes a run's steps back, last first, and sees the old service healthy again.

use alloy_host_desired::spool::Sink;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::systemd::{self, ALLOY};
use alloy_host_host::{files, progress, signals, tree};
use anyhow::{Context, Result};

use crate::change::{Resource, State, Step, Verb};
use crate::failure::{Failure, diagnose};
use crate::gates::Case;
use crate::layout::{self, UnitText};
use crate::make::{Tools, make, remove_leftovers, tidy};
use crate::receipt::{Receipt, Run};
use crate::{replaced, service, spool};

/// Goes on past a failure. Returns the steps that stand; all stay on record if any does.
pub fn undo(
    receipt: &mut Receipt,
    case: Case,
    tools: &Tools,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Step> {
    let _spinner = progress::spinner("undoing the run".into());
    signals::forget();
    let run = receipt.run.clone().unwrap_or_default();
    let mut standing = Vec::new();
    let mut complain = |error: anyhow::Error| {
        let diagnostic =
            diagnose(&error, code::UNDO_FAILED, "fix that, then run `apply` or `teardown`");
        diagnostics.push(Diagnostic { code: code::UNDO_FAILED, ..diagnostic });
    };
    let made_spool = run
        .steps
        .iter()
        .any(|step| step.before() == Some((&Resource::file(layout::SPOOL_UNIT), &State::Absent)));
    let mut undelivered = None;
    for step in run.steps.iter().rev() {
        // The Alloy that comes back goes on in the journal behind what this spool holds.
        if made_spool && run.was_running && step.starts(layout::SPOOL) {
            undelivered = spool::drain(&Sink::ALL).ok().flatten();
        }
        if let Err(error) = take_back(step, tools).with_context(|| format!("can't undo \"{step}\""))
        {
            complain(error);
            standing.insert(0, step.clone());
        }
    }
    let brought_back = bring_services_back(&run, case);
    for unit in replaced::stopped_by(&run.steps) {
        replaced::start(unit)
            .with_context(|| format!("can't start {unit} again"))
            .unwrap_or_else(&mut complain);
    }
    if let Err(error) = brought_back {
        let cause = diagnose(&error, code::UNHEALTHY, "see `alloy-host status`");
        let message = format!(
            "the earlier files are back, but their service is not well either: {}",
            cause.message
        );
        complain(Failure(Diagnostic { message, ..cause }).into());
    }
    if standing.is_empty() {
        receipt.run = None;
        let tidied = run.steps.iter().filter_map(Step::changed).try_for_each(tidy);
        tidied.and_then(|()| receipt.save_or_remove()).unwrap_or_else(complain);
    }
    diagnostics.extend(undelivered.map(|left| spool::undelivered(&left, false)));
    standing
}

fn take_back(step: &Step, tools: &Tools) -> Result<()> {
    if let Some((resource, state)) = step.before() {
        remove_leftovers(step, tools)?;
        return make(resource, state, tools).map(drop);
    }
    match step {
        Step::Move { from, to } => Ok(tree::relocate(to, from).map(drop)?),
        Step::Service(Verb::Start | Verb::Restart, unit) if unit == ALLOY => service::stop_soon(),
        // An Alloy that runs on keeps its socket, and the restart comes once the files are back.
        Step::Service(Verb::Restart, unit) if unit == layout::SPOOL => Ok(()),
        Step::Service(Verb::Start, unit) if unit == layout::SPOOL => spool::stop(),
        Step::Service(Verb::Start | Verb::Restart, unit) => systemd::stop(unit),
        _ => Ok(()),
    }
}

fn bring_services_back(run: &Run, case: Case) -> Result<()> {
    if run.steps.iter().all(|step| step.line().is_none()) {
        return Ok(());
    }
    systemd::reload_units()?;
    let drove = |unit: &str| {
        run.steps.iter().any(|step| matches!(step, Step::Service(_, driven) if driven == unit))
    };
    if drove(layout::TIMER) && files::metadata(layout::TIMER_LINK)?.is_some() {
        systemd::restart(layout::TIMER)?;
    }
    let needs_spool = run.was_running || case.host.spool.service.is_started();
    if drove(layout::SPOOL) && needs_spool && spool::installed_address().is_some() {
        spool::start(case.desired.timeouts.start)?;
    }
    let unit = UnitText::read(layout::UNIT);
    // A process whose binary was replaced and put back runs a deleted file.
    let is_program = |resource: &Resource| {
        *resource == Resource::Package
            || resource.path().is_some_and(|path| unit.parse().program() == Some(path))
    };
    let is_replaced = run.steps.iter().any(|step| match step {
        Step::Service(verb, unit) => unit == ALLOY && *verb != Verb::Reload,
        step => step.changed().is_some_and(is_program) && !case.host.health.is_fragile(),
    });
    if run.was_running && (is_replaced || drove(ALLOY)) {
        service::bring_back(case, &unit, is_replaced)?;
    }
    for step in &run.steps {
        // It ran before, if our restart left it failed.
        if let Step::Service(Verb::RestartIfRunning, unit) = step
            && systemd::show(unit)?.state != "inactive"
        {
            systemd::restart(unit)?;
        }
    }
    Ok(())
}
