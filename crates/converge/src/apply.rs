//! `apply`, `teardown` and `credentials pull`: the only commands that change a host.

use super::assess::Assessment;
use super::change::{Step, Thing};
use super::execute::{Outcome, execute, needs_dpkg};
use super::failure::{diagnose, unreadable};
use super::layout::UnitText;
use super::make::{Means, make, tidy};
use super::preview::{refused, remarks};
use super::receipt::{self, Loaded, Receipt};
use super::request::Request;
use super::secrets::Pulled;
use super::{markers, online, plan, source, validate};
use crate::code;
use crate::diagnostic::Diagnostic;
use crate::host::dpkg::Dpkg;
use crate::host::lock::HostLock;
use crate::host::{files, machine, signals};
use crate::report::{ChangeLine, Exit, Report};
use crate::spec::{Checked, Spec};
use crate::text::count;

pub fn apply(request: &Request) -> Report {
    converge(request, false).unwrap_or_else(|diagnostic| refused(vec![diagnostic]))
}

/// Puts the secret store's current values in the secret file, and restarts Alloy on them.
pub fn pull_credentials(request: &Request) -> Report {
    converge(request, true).unwrap_or_else(|diagnostic| refused(vec![diagnostic]))
}

fn converge(request: &Request, is_pull: bool) -> Result<Report, Diagnostic> {
    let first = request.check()?;
    if first.is_valid() && !first.spec.enabled && !has_trace_of_us(&first.spec)? {
        return Ok(Report::findings(first.diagnostics).text("Nothing to change.\n"));
    }
    if !machine::is_root() {
        let error = Diagnostic::error(code::NEEDS_ROOT, "only root can change this host");
        return Err(error.help("run it with sudo; `preflight`, `plan` and `render` need no root"));
    }
    signals::catch().map_err(|error| unreadable(error.into()))?;
    let patience = first.spec.lock_timeout.length;
    let _lock = HostLock::take(patience).map_err(unreadable)?;

    // Another run may have changed the stored spec while we waited.
    let loaded = Receipt::load()?;
    let mut checked = request.check_against(&loaded)?;
    let is_settled = !matches!(&loaded, Loaded::Receipt(receipt) if receipt.run.is_some());
    if is_pull && checked.is_valid() && matches!(loaded, Loaded::Receipt(_)) {
        // A pull changes no key but the one that says where to pull from.
        let enrolment = checked
            .spec
            .credentials_file
            .as_ref()
            .map(|path| ("credentials_file".into(), path.to_string()));
        checked = Request { assignments: Vec::from_iter(enrolment), ..Request::default() }
            .check_against(&loaded)?;
    }
    if !checked.fits_host {
        return Ok(refused(checked.diagnostics));
    }
    if is_settled {
        // A run that was killed just after its commit has left the old secret.
        let _ = tidy(&Thing::Secret(checked.spec.secret_file.to_string()));
    }
    let pulled = pull(&checked, is_pull)?;
    // A killed run's dpkg may still be at work.
    let is_dpkg_pending =
        matches!(&loaded, Loaded::Receipt(receipt) if needs_dpkg(receipt.pending_steps().iter()));
    let mut dpkg = is_dpkg_pending.then(|| Dpkg::lock(patience)).transpose().map_err(unreadable)?;
    let mut assessment = Assessment::new(checked, loaded, pulled.as_ref())?;
    if is_pull && assessment.receipt.stored_spec().is_none() {
        return store_only(&assessment);
    }
    if is_pull && is_settled {
        assessment.steps =
            plan::rotation(std::mem::take(&mut assessment.steps), &assessment.observed);
    }
    assessment.run_gates()?;
    assessment.diagnostics.extend(remarks(&assessment));
    if !assessment.is_refused() {
        assessment.diagnostics.extend(online::before_restart(&assessment));
    }
    if assessment.is_refused() {
        return Ok(refused(assessment.diagnostics));
    }
    if !assessment.changes_host() && is_on_record(&assessment) {
        return Ok(Report::findings(assessment.diagnostics).text("Nothing to change.\n"));
    }

    let Assessment { checked, facts, steps, .. } = &assessment;
    let program = match source::needed(&checked.spec, steps).zip(facts.machine.arch()) {
        Some((sha256, arch)) => source::fetch(&checked.spec, arch, sha256)?,
        None => None,
    };
    if dpkg.is_none() && needs_dpkg(steps.iter()) {
        dpkg = Some(Dpkg::lock(patience).map_err(unreadable)?);
    }
    let changes = assessment.change_lines();
    let _ = files::unlink(validate::CANDIDATE.as_ref());
    let (outcome, found) =
        execute(&assessment, Means { dpkg, secret: facts.secrets.wanted.as_deref() }, program);
    Ok(report(&assessment, changes, outcome, found))
}

/// A host that was never enabled is not written to, not even for a lock.
fn has_trace_of_us(spec: &Spec) -> Result<bool, Diagnostic> {
    let is_marked =
        !markers::marked_things(spec, &UnitText::read()).map_err(unreadable)?.is_empty();
    Ok(is_marked || HostLock::exists() || std::path::Path::new(receipt::DIRECTORY).exists())
}

/// Whether the receipt already says all that this run would write to it.
fn is_on_record(Assessment { checked, receipt, facts, steps, .. }: &Assessment) -> bool {
    if !checked.spec.enabled {
        return super::gates::taken_over(facts, receipt).is_some();
    }
    let is_stamped = |path: &str| facts.stamps.get(path) == receipt.stamps.get(path);
    let are_stamped = is_stamped(&checked.spec.bin)
        && checked.spec.manual_bin_src.as_deref().is_none_or(is_stamped);
    steps.is_empty()
        && receipt.run.is_none()
        && receipt.spec.as_ref() == Some(&checked.stored)
        && are_stamped
}

/// The store is asked by `credentials pull`, and by a run that finds no secret file.
fn pull(checked: &Checked, is_pull: bool) -> Result<Option<Pulled>, Diagnostic> {
    let spec = &checked.spec;
    let is_first = || files::metadata(&spec.secret_file).is_ok_and(|found| found.is_none());
    match &spec.credentials_file {
        Some(enrolment) if spec.enabled && checked.is_valid() && (is_pull || is_first()) => {
            crate::cloud::pull::fetch(enrolment).map(Some)
        }
        None if is_pull => {
            let error = Diagnostic::error(
                code::MISSING_KEY,
                "`credentials_file` is not set, so there is no store to ask",
            );
            Err(error.help("set it to the file that `alloy-host cloud enroll` made"))
        }
        _ => Ok(None),
    }
}

/// Before our first `apply`, a pull only fills the secret file.
fn store_only(assessment: &Assessment) -> Result<Report, Diagnostic> {
    let mut diagnostics = assessment.diagnostics.clone();
    diagnostics.extend(super::gates::secret_file(assessment));
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Ok(refused(diagnostics));
    }
    let is_secret = |step: &&Step| matches!(step.changed(), Some(Thing::Secret(_)));
    let Some(step @ Step::Change(change)) = assessment.steps.iter().find(is_secret) else {
        return Ok(Report::findings(diagnostics).text("Nothing to change.\n"));
    };
    let means = Means { dpkg: None, secret: assessment.facts.secrets.wanted.as_deref() };
    let written = make(&change.thing, &change.to, &means).and(tidy(&change.thing));
    written.map_err(|error| diagnose(&error, code::STEP_FAILED, "mend that, then run again"))?;
    Ok(Report {
        changed: true,
        changes: step.line().into_iter().collect(),
        ..Report::findings(diagnostics)
    })
}

fn report(
    assessment: &Assessment,
    changes: Vec<ChangeLine>,
    outcome: Outcome,
    found: Vec<Diagnostic>,
) -> Report {
    let redact = |found: Diagnostic| Diagnostic {
        message: assessment.facts.secrets.redact(&found.message),
        ..found
    };
    let mut diagnostics = assessment.diagnostics.clone();
    diagnostics.extend(found.into_iter().map(redact));
    let lines = |steps: &[Step]| steps.iter().filter_map(Step::line).collect::<Vec<_>>();
    match outcome {
        Outcome::Done => {
            let summary = match (changes.len(), assessment.checked.spec.enabled) {
                (0, _) => "Nothing to change.\n".into(),
                (number, true) => format!(
                    "Made {}. Alloy is healthy, and listens on loopback only.\n",
                    count(number, "change")
                ),
                (number, false) => {
                    format!("Made {}. Our Alloy is off this host.\n", count(number, "change"))
                }
            };
            Report { changed: !changes.is_empty(), changes, ..Report::findings(diagnostics) }
                .text(summary)
        }
        Outcome::Refused => refused(diagnostics),
        Outcome::Undone(steps) => {
            let undone = lines(&steps);
            let names: Vec<_> =
                undone.iter().map(|line| format!("{} {}", line.action, line.target)).collect();
            diagnostics.retain(|diagnostic| diagnostic.code != code::SECRET_KEPT);
            diagnostics
                .push(Diagnostic::note(code::UNDONE, format!("taken back: {}", names.join(", "))));
            let report = Report { exit: Exit::Failed, diagnostics, ..Report::default() };
            report
                .text(format!("Failed, and took back {}.\n", count(undone.len(), "change")))
                .detail("undone", undone)
        }
        Outcome::Standing(steps) => {
            let report = Report {
                exit: Exit::Failed,
                changed: true,
                changes: lines(&steps),
                diagnostics,
                ..Report::default()
            };
            report.text("Failed. The changes above stand; the next `apply` or `teardown` goes on from here.\n")
        }
    }
}
