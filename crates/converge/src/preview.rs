//! `preflight` and `plan`. Neither changes or downloads anything.

use super::assess::Assessment;
use super::receipt::Receipt;
use super::request::Request;
use super::{gates, online, source};
use crate::code;
use crate::diagnostic::{Diagnostic, Level};
use crate::report::Report;
use crate::text::count;

/// `Err` is what ends the look early.
fn look(request: &Request) -> Result<Assessment, Vec<Diagnostic>> {
    let one = |diagnostic| vec![diagnostic];
    let loaded = Receipt::load().map_err(one)?;
    let checked = request.check_against(&loaded).map_err(one)?;
    if !checked.fits_host {
        return Err(checked.diagnostics);
    }
    let mut assessment = Assessment::new(checked, loaded, None).map_err(one)?;
    assessment.run_gates().map_err(one)?;
    let Assessment { checked, facts, observed, steps, .. } = &assessment;
    let mut more = remarks(&assessment);
    if let Some((sha256, arch)) = source::needed(&checked.spec, steps).zip(facts.machine.arch()) {
        more.extend(source::check(&checked.spec, arch, sha256));
    }
    if !observed.unknown.is_empty() {
        let names: Vec<_> = observed.unknown.iter().map(ToString::to_string).collect();
        more.push(Diagnostic::note(
            code::NOT_CHECKED,
            format!("only root can look at {}", names.join(", ")),
        ));
    }
    assessment.diagnostics.extend(more);
    Ok(assessment)
}

/// What the operator should know, though it stops nothing.
pub(super) fn remarks(assessment: &Assessment) -> Vec<Diagnostic> {
    let Assessment { checked, facts, receipt, observed, .. } = assessment;
    let mut remarks =
        if checked.spec.enabled { gates::drop_ins(assessment, Level::Warning) } else { Vec::new() };
    if receipt.run.is_some() {
        remarks.push(Diagnostic::note(
            code::INTERRUPTED,
            "an earlier run did not finish; this one takes over its work",
        ));
    }
    for thing in observed.lost.iter().filter(|_| !checked.spec.enabled) {
        remarks.push(Diagnostic::warning(
            code::RECEIPT_DAMAGED,
            format!("the saved copy of {thing} is gone, so it can't be put back"),
        ));
    }
    let path = &*checked.spec.secret_file;
    let is_removed = assessment
        .steps
        .iter()
        .any(|step| step.changed().and_then(|thing| thing.path()) == Some(path));
    if !checked.spec.enabled
        && assessment.changes_host()
        && facts.secrets.file.bytes().is_some()
        && !is_removed
    {
        let note = Diagnostic::note(code::SECRET_KEPT, format!("the secret file {path} stays"));
        remarks.push(
            note.file(path)
                .help("delete it, and revoke its token, if this host is done with Grafana Cloud"),
        );
    }
    remarks
}

pub fn preflight(request: &Request, is_online: bool) -> Report {
    let mut assessment = match look(request) {
        Ok(assessment) => assessment,
        Err(diagnostics) => return refused(diagnostics),
    };
    let spec = &assessment.checked.spec;
    if spec.enabled && !assessment.is_refused() {
        assessment.diagnostics.extend(assessment.facts.node.wiring(spec, Level::Warning));
        if is_online {
            assessment.diagnostics.extend(online::preflight(&assessment));
        }
    }
    if assessment.is_refused() {
        return refused(assessment.diagnostics);
    }
    Report::findings(assessment.diagnostics).text("No gate refuses.\n")
}

pub fn plan(request: &Request) -> Report {
    match look(request) {
        Ok(assessment) if !assessment.is_refused() => {
            let changes = assessment.change_lines();
            let summary = match changes.len() {
                0 => "Nothing to change.\n".into(),
                number => format!("`apply` would make {}.\n", count(number, "change")),
            };
            Report {
                changed: !changes.is_empty(),
                changes,
                ..Report::findings(assessment.diagnostics)
            }
            .text(summary)
        }
        Ok(assessment) => refused(assessment.diagnostics),
        Err(diagnostics) => refused(diagnostics),
    }
}

pub(super) fn refused(diagnostics: Vec<Diagnostic>) -> Report {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    Report::findings(diagnostics)
        .text(format!("Refused: {}. Nothing was changed.\n", count(errors, "error")))
}
