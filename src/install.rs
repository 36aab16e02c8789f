//! Joins a request, the spec that the host has stored, and the engine.

use alloy_host_converge::{self as converge, Loaded, Locked};
use alloy_host_desired::{Desired, JOURNAL_GROUPS, SecretSource};
use alloy_host_host::{accounts, files};

use crate::code;
use crate::diagnostic::Diagnostic;
use crate::preset::{self, SpecChecks};
use crate::report::Report;
use crate::spec::{Checked, Request};

/// Looks at the host only for the stored spec, and only if no file is given.
pub fn check(request: &Request) -> Result<Checked, Diagnostic> {
    let loaded = if request.documents.is_empty() { Loaded::read()? } else { Loaded::None };
    request.check(loaded.stored())
}

/// Gives a command of the engine its input.
fn run<T>(
    checked: &Checked,
    is_online: bool,
    command: impl FnOnce(Desired, &SpecChecks) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let pipelines = checked.spec.enabled.then(|| preset::pipelines(&checked.spec)).transpose()?;
    let pipelines = pipelines.as_deref().unwrap_or_default();
    let groups = JOURNAL_GROUPS.into_iter().filter(|group| accounts::gid(group).is_ok());
    let desired = preset::desired(checked, pipelines, &Vec::from_iter(groups))?;
    command(desired, &SpecChecks { checked, pipelines, is_online })
}

/// As `run`, unless the spec is too faulty to check the host against.
fn run_if_fit(
    checked: &Checked,
    is_online: bool,
    command: impl FnOnce(Desired, &SpecChecks) -> Result<Report, Diagnostic>,
) -> Result<Report, Diagnostic> {
    match checked.fits_host {
        true => run(checked, is_online, command),
        false => Ok(Report::refused(checked.diagnostics.clone())),
    }
}

pub fn preflight(request: &Request, is_online: bool) -> Result<Report, Diagnostic> {
    let loaded = Loaded::read()?;
    let checked = request.check(loaded.stored())?;
    run_if_fit(&checked, is_online, |desired, checks| {
        converge::preflight(&desired, checks, &loaded)
    })
}

pub fn plan(request: &Request) -> Result<Report, Diagnostic> {
    let loaded = Loaded::read()?;
    let checked = request.check(loaded.stored())?;
    run_if_fit(&checked, false, |desired, checks| converge::plan(&desired, checks, &loaded))
}

pub fn apply(request: &Request) -> Result<Report, Diagnostic> {
    let first = check(request)?;
    if first.is_valid()
        && !first.spec.enabled
        && !run(&first, false, |it, _| converge::has_trace_of_us(&it))?
    {
        return Ok(Report::findings(first.diagnostics).text("Nothing to change.\n"));
    }
    let host = Locked::take(first.spec.lock_timeout.length)?;
    // Another run may have changed the stored spec while we waited.
    let checked = request.check(host.loaded.stored())?;
    run_if_fit(&checked, false, |mut desired, checks| {
        if files::metadata(&checked.spec.secret_file).is_ok_and(|found| found.is_none()) {
            ask_store(&checked, &mut desired)?;
        }
        host.apply(&desired, checks)
    })
}

/// Puts the secret store's current values in the secret file, and restarts Alloy on them.
pub fn pull_credentials(request: &Request) -> Result<Report, Diagnostic> {
    let host = Locked::take(check(request)?.spec.lock_timeout.length)?;
    let mut checked = request.check(host.loaded.stored())?;
    if checked.is_valid() && host.loaded.stored().is_some() {
        // A pull changes no key but the one that says where to pull from.
        let file = checked.spec.credentials_file.iter();
        let assignments = file.map(|path| ("credentials_file".into(), path.to_string())).collect();
        checked = Request { assignments, ..Request::default() }.check(host.loaded.stored())?;
    }
    run_if_fit(&checked, false, |mut desired, checks| {
        if checked.spec.credentials_file.is_none() {
            let message = "`credentials_file` is not set, so there is no store to ask";
            let help = "set it to the file that `alloy-host cloud enroll` made";
            return Err(Diagnostic::error(code::MISSING_KEY, message).help(help));
        }
        ask_store(&checked, &mut desired)?;
        host.rotate(&desired, checks)
    })
}

fn ask_store(checked: &Checked, desired: &mut Desired) -> Result<(), Diagnostic> {
    if let Some((enrolment, secret)) =
        checked.spec.credentials_file.as_ref().zip(desired.secret.as_mut())
        && desired.enabled
        && checked.is_valid()
    {
        secret.source = SecretSource::Store(Some(crate::cloud::pull::fetch(enrolment)?));
    }
    Ok(())
}

pub fn status() -> Result<Report, Diagnostic> {
    let loaded = Loaded::read()?;
    let Some(stored) = loaded.stored() else {
        return Ok(converge::status_by_markers(&loaded)?.detail("install_method", ()));
    };
    let checked = &Request::default().check(Some(stored))?;
    let report =
        run(checked, false, |desired, checks| converge::status(&desired, checks, &loaded))?;
    Ok(report.detail("install_method", checked.spec.install_method))
}
