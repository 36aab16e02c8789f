//! `cloud plan` and `cloud apply`. They plan alike, and `apply` then executes the plan.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::{Exit, Report};
use alloy_host_diagnostic::text::count;
use jiff::Timestamp;

use super::{Outcome, report};
use crate::api::grafana::Grafana;
use crate::code::Code;
use crate::credential::Purpose;
use crate::execute::Executor;
use crate::observe;
use crate::options::{Options, Selection};
use crate::plan::{Plan, Plans, Step};
use crate::record::Stage;
use crate::session::Session;
use crate::store::lease::{self, Lease};

/// Readiness and the end of a deletion are observed, so such stacks are looked at again.
const ROUNDS: usize = 3;

pub fn plan(options: &Options) -> Outcome {
    let session = Session::open(options.authorised_inputs()?, options)?;
    let grafana = Grafana::new(&session.client, &session.inputs.platform)?;
    let plans = plans(&session, &grafana, &options.selection)?;
    let mut report = unchanged(&session, &plans);
    if plans.findings().iter().any(Diagnostic::is_error) {
        return Ok(report);
    }
    report.changes = plans.stacks.iter().flat_map(Plan::changes).cloned().collect();
    report.changed = !report.changes.is_empty();
    let summary = format!("{} to make", count(report.changes.len(), "change"));
    Ok(report.text(format!("{}: {summary}.\n", count(plans.stacks.len(), "stack"))))
}

pub fn apply(options: &Options) -> Outcome {
    let session = Session::open(options.authorised_inputs()?, options)?;
    let grafana = Grafana::new(&session.client, &session.inputs.platform)?;
    let attempt = |free: lease::FreeLease| {
        let plans = plans(&session, &grafana, &options.selection)?;
        let is_refused = plans.findings().iter().any(Diagnostic::is_error);
        if !is_refused && plans.stacks.iter().any(|plan| !plan.steps.is_empty()) {
            return free.hold(&session.store, |lease| converge(&session, &grafana, lease, plans));
        }
        let summary = if is_refused { "refused, and nothing changed" } else { "nothing changed" };
        let text = format!("{}: {summary}.\n", count(plans.stacks.len(), "stack"));
        Ok(free.is_unchanged(&session.store)?.then(|| unchanged(&session, &plans).text(text)))
    };
    Ok(lease::when_free(&session.store, options.max_wait, attempt)?)
}

fn plans<'a>(
    session: &'a Session,
    grafana: &Grafana,
    selection: &Selection,
) -> Result<Plans<'a>, Diagnostic> {
    Ok(Plans::new(observe::stacks(session, grafana, selection, false)?, &session.inputs))
}

fn unchanged(session: &Session, plans: &Plans) -> Report {
    report([session.inputs.warnings.clone(), plans.findings(), plans.failures()].concat())
}

fn converge(session: &Session, grafana: &Grafana, lease: &Lease, first: Plans) -> Report {
    let (mut report, stacks) = (unchanged(session, &first), first.stacks.len());
    let mut executor = Executor { session, grafana, lease, changes: Vec::new() };
    let mut outcome = round(&mut executor, first, &mut report.diagnostics);
    for _ in 1..ROUNDS {
        outcome = outcome.and_then(|again| {
            if again.only.is_empty() {
                return Ok(again);
            }
            let plans = plans(session, grafana, &again)?;
            report.diagnostics.extend(plans.failures());
            match plans.findings().into_iter().find(Diagnostic::is_error) {
                Some(refusal) => Err(refusal),
                None => round(&mut executor, plans, &mut report.diagnostics),
            }
        });
    }
    report.diagnostics.extend(outcome.map_or_else(Some, |again| not_yet_visible(&again)));

    let made = count(executor.changes.len(), "change");
    let failed = report.diagnostics.iter().any(Diagnostic::is_error);
    let summary = if failed {
        format!("not finished; {made} made, none undone. Run again to go on")
    } else {
        format!("{made} made")
    };
    Report {
        exit: if failed { Exit::Failed } else { Exit::Done },
        changed: !executor.changes.is_empty(),
        changes: executor.changes,
        ..report.text(format!("{}: {summary}.\n", count(stacks, "stack")))
    }
}

/// Executes one round of plans, and returns the stacks to look at again.
fn round(
    executor: &mut Executor,
    plans: Plans,
    failures: &mut Vec<Diagnostic>,
) -> Result<Selection, Diagnostic> {
    let mut plans: Vec<_> =
        plans.stacks.into_iter().filter(|plan| !plan.steps.is_empty()).collect();
    plans.sort_by_cached_key(earliest_expiry);
    let (session, mut again) = (executor.session, Selection::default());
    session.begin("applying", plans.len());
    for mut plan in plans {
        let needs_recheck = matches!(plan.record.stage, Stage::Armed | Stage::Deleting)
            && plan.steps.iter().any(|(step, _)| *step != Step::Save);
        match executor.run(&mut plan) {
            Ok(()) if needs_recheck => again.only.extend([plan.record.name]),
            Ok(()) => {}
            Err(failure) if Code::of(&failure).is_some_and(Code::stops_one_stack) => {
                failures.push(failure)
            }
            Err(failure) => return Err(failure),
        }
        session.progress.inc(1);
    }
    Ok(again)
}

/// The key that orders the plans, so that a run which the rate limit cuts short has rotated tokens
/// first.
fn earliest_expiry(plan: &Plan) -> Timestamp {
    if plan.observed.stored.revision == 0 {
        return Timestamp::MAX;
    }
    let expiry = |purpose| plan.observed.credential(purpose).map(|current| current.expires_at);
    Purpose::ALL.map(expiry).into_iter().min().flatten().unwrap_or(Timestamp::MIN)
}

fn not_yet_visible(again: &Selection) -> Option<Diagnostic> {
    let names: Vec<_> = again.only.iter().map(|name| &**name).collect();
    let message = format!("{}: Grafana Cloud does not yet show what was changed", names.join(", "));
    (!names.is_empty()).then(|| Code::CloudDrift.error(message).help("run again shortly"))
}
