//! `preflight` and `plan`. Neither changes or downloads anything.

use alloy_host_delivery::live::Live;
use alloy_host_desired::Desired;
use alloy_host_diagnostic::report::Report;
use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, Level, code};

use crate::assess::Assessment;
use crate::hooks::Hooks;
use crate::receipt::Loaded;
use crate::source::Wanted;
use crate::{delivery, leftovers, probes, saved};

fn assess<'a>(
    desired: &'a Desired,
    hooks: &'a dyn Hooks,
    loaded: &Loaded,
) -> Result<Assessment<'a>, Diagnostic> {
    let mut assessment = Assessment::new(desired, hooks, loaded)?;
    assessment.run_gates();
    assessment.diagnostics.extend(Wanted::by(assessment.case()).and_then(|it| it.check()));
    if !assessment.is_refused() {
        let mut standing = assessment.standing_problems();
        if desired.enabled && !assessment.stays_stopped() {
            standing.extend(delivery::standing(assessment.case()));
        }
        let standing = standing.into_iter();
        assessment
            .diagnostics
            .extend(standing.map(|it| Diagnostic { level: it.level.min(Level::Warning), ..it }));
    }
    let unknown: Vec<_> = assessment.host.unknown.iter().map(ToString::to_string).collect();
    if !unknown.is_empty() {
        let message = format!("only root can look at {}", unknown.join(", "));
        assessment.diagnostics.push(Diagnostic::note(code::NOT_CHECKED, message));
    }
    Ok(assessment)
}

pub fn preflight(
    desired: &Desired,
    hooks: &dyn Hooks,
    loaded: &Loaded,
    is_online: bool,
) -> Result<Report, Diagnostic> {
    let mut assessment = assess(desired, hooks, loaded)?;
    if desired.enabled && !assessment.is_refused() {
        assessment.diagnostics.extend(hooks.surroundings(Level::Warning, None));
        if is_online {
            assessment.diagnostics.extend(probes::all(assessment.case()));
        }
    }
    Ok(if assessment.is_refused() {
        Report::refused(assessment.diagnostics)
    } else {
        Report::findings(assessment.diagnostics).text("No gate refuses.\n")
    })
}

pub fn plan(desired: &Desired, hooks: &dyn Hooks, loaded: &Loaded) -> Result<Report, Diagnostic> {
    let mut assessment = assess(desired, hooks, loaded)?;
    if assessment.is_refused() {
        return Ok(Report::refused(assessment.diagnostics));
    }
    if assessment.case().load().is_some()
        && let Some(planned) = probes::planned(assessment.case())
    {
        assessment.check_resends(&planned, Live::find().as_ref());
    }
    assessment.check_backlog();
    assessment.check_stored_backlog();
    assessment.diagnostics.extend(saved::warnings(assessment.case()));
    assessment.diagnostics.extend(leftovers::foreseen(assessment.case()));
    let changes = assessment.change_lines();
    let text = match changes.len() {
        0 => "Nothing to change.\n".into(),
        number => format!("`apply` would make {}.\n", count(number, "change")),
    };
    let report = Report::findings(assessment.diagnostics);
    Ok(Report { changed: !changes.is_empty(), changes, text, ..report })
}
