//! Joins a request, the spec that the host has stored, and the engine.

mod config_tests;
mod endpoints;
mod hooks;
pub mod node;
mod stored;
mod takeover;
mod upgrade;

use std::path::Path;

use alloy_host_converge::{self as converge, Loaded, Locked};
use alloy_host_desired::{Desired, JOURNAL_GROUPS, SecretSource, Stored};
use alloy_host_diagnostic::report::Report;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::{accounts, files};
use alloy_host_preset as preset;
use alloy_host_preset::Rendered;
use alloy_host_preset::spec::{Checked, Request};
use alloy_host_preset::{Files, OwnFiles};
use hooks::SpecHooks;

use crate::config_source::{given_files, with_origins};

/// Looks at the host only for the stored spec, and only if no file is given.
pub fn check(request: &Request) -> Result<Checked, Diagnostic> {
    let loaded = if request.documents.is_empty() { Loaded::read()? } else { Loaded::None };
    stored::check(request, &loaded)
}

/// How a command of the engine is given its input.
#[derive(Clone, Copy)]
struct Run<'a> {
    checked: &'a Checked,
    /// The spec last applied on this host.
    applied: Option<&'a Stored>,
    /// An earlier run has made use of `adopt`.
    has_adopted: bool,
    /// Take the operator's files as they were last applied, and not from their source.
    as_applied: bool,
}

impl<'a> Run<'a> {
    fn new(checked: &'a Checked, loaded: &'a Loaded) -> Self {
        let has_adopted = checked.spec.adopt && stored::has_adopted(loaded);
        Self { checked, applied: loaded.stored(), has_adopted, as_applied: false }
    }

    fn of<T>(
        self,
        command: impl FnOnce(Desired, &SpecHooks) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let Self { checked, applied, has_adopted, as_applied } = self;
        let groups = JOURNAL_GROUPS.into_iter().filter(|group| accounts::gid(group).is_ok());
        let rendered =
            &Rendered::new(checked, own_files(checked, as_applied)?, &Vec::from_iter(groups))?;
        let mut desired = preset::desired(checked, rendered)?;
        desired.adopt &= !has_adopted;
        let own = rendered.config.own_files();
        desired.stored.own_files =
            own.map(|(name, bytes)| (name.into(), files::sha256(bytes))).collect();
        command(desired, &SpecHooks { checked, rendered, applied, as_applied })
    }

    /// As `of`, unless the spec is too faulty to check the host against.
    fn if_fit(
        self,
        command: impl FnOnce(Desired, &SpecHooks) -> Result<Report, Diagnostic>,
    ) -> Result<Report, Diagnostic> {
        if self.checked.fits_host {
            self.of(command)
        } else {
            Ok(Report::refused(self.checked.diagnostics.clone()))
        }
    }
}

/// From the spec, over those that the host has kept where the spec leaves them in place.
pub fn own_files(checked: &Checked, as_applied: bool) -> Result<Option<OwnFiles>, Diagnostic> {
    Ok(contents(checked, as_applied)?.map(|files| with_origins(&checked.spec, files)))
}

fn contents(
    Checked { spec, layers, .. }: &Checked,
    as_applied: bool,
) -> Result<Option<Files>, Diagnostic> {
    if layers.kept_files.is_empty() || !spec.enabled || !(as_applied || layers.has_kept_files()) {
        return given_files(spec);
    }
    let read = |(name, sha256): (&String, &String)| {
        let bytes = converge::read_kept(sha256).ok_or_else(|| {
            Diagnostic::error(
                code::RECEIPT_DAMAGED,
                format!("the kept copy of {name} is gone or damaged"),
            )
            .help("run `alloy-host apply -f SPEC`")
        })?;
        Ok((name.clone(), bytes))
    };
    let given = if as_applied { None } else { given_files(spec)? }.unwrap_or_default();
    let kept = layers.kept_files.iter().filter(|(name, _)| !given.contains_key(*name));
    let kept = kept.map(read).collect::<Result<_, _>>()?;
    crate::config_source::join(kept, given).map(Some)
}

pub fn preflight(request: &Request, is_online: bool) -> Result<Report, Diagnostic> {
    let loaded = Loaded::read()?;
    let checked = stored::check(request, &loaded)?;
    Run::new(&checked, &loaded)
        .if_fit(|desired, hooks| converge::preflight(&desired, hooks, &loaded, is_online))
}

pub fn plan(request: &Request) -> Result<Report, Diagnostic> {
    let loaded = Loaded::read()?;
    let checked = stored::check(request, &loaded)?;
    Run::new(&checked, &loaded).if_fit(|desired, hooks| converge::plan(&desired, hooks, &loaded))
}

/// `plan --data`. A host that refuses the spec still gets its answer about the data.
pub fn plan_with_data(request: &Request, alloy: Option<&Path>) -> Result<Report, Diagnostic> {
    let loaded = Loaded::read()?;
    let checked = stored::check(request, &loaded)?;
    Run::new(&checked, &loaded).if_fit(|desired, hooks| {
        let report = converge::plan(&desired, hooks, &loaded)?;
        if !checked.is_valid() {
            return Ok(report);
        }
        Ok(crate::host_data::add_to_plan(report, &desired, hooks.rendered, alloy))
    })
}

pub fn apply(request: &Request) -> Result<Report, Diagnostic> {
    let first = check(request)?;
    if first.is_valid()
        && !first.spec.enabled
        && !Run::new(&first, &Loaded::None).of(|it, _| converge::has_trace_of_us(&it))?
    {
        return Ok(Report::findings(first.diagnostics).text("Nothing to change.\n"));
    }
    let host = Locked::take(first.spec.lock_timeout.length)?;
    // Another run may have changed the stored spec while we waited.
    let checked = stored::check(request, &host.loaded)?;
    let loaded = host.loaded.clone();
    Run::new(&checked, &loaded).if_fit(|mut desired, hooks| {
        if files::metadata(&checked.spec.secret_file).is_ok_and(|found| found.is_none()) {
            ask_store(&checked, &mut desired)?;
        }
        host.apply(&desired, hooks)
    })
}

/// Puts the secret store's current values in the secret file, and restarts what reads them.
pub fn pull_credentials(request: &Request) -> Result<Report, Diagnostic> {
    let host = Locked::take(check(request)?.spec.lock_timeout.length)?;
    let mut checked = stored::check(request, &host.loaded)?;
    if checked.is_valid() && host.loaded.stored().is_some() {
        // A pull changes no key but the one that says where to pull from.
        let file = checked.spec.credentials_file.iter();
        let assignments = file.map(|path| ("credentials_file".into(), path.to_string())).collect();
        checked = stored::check(&Request { assignments, ..Request::default() }, &host.loaded)?;
    }
    let loaded = host.loaded.clone();
    Run { as_applied: true, ..Run::new(&checked, &loaded) }.if_fit(|mut desired, hooks| {
        if checked.spec.credentials_file.is_none() {
            let message = "`key:credentials_file` is not set, so there is no store to ask";
            let help = "set it to the file that `alloy-host cloud enroll` made";
            return Err(Diagnostic::error(code::MISSING_KEY, message).help(help));
        }
        ask_store(&checked, &mut desired)?;
        if let Some(applied) = loaded.stored() {
            stored::keep_environment(applied, &mut desired.stored);
        }
        host.rotate(&desired, hooks)
    })
}

fn ask_store(checked: &Checked, desired: &mut Desired) -> Result<(), Diagnostic> {
    if let Some((enrolment, secret)) =
        checked.spec.credentials_file.as_ref().zip(desired.secret.as_mut())
        && desired.enabled
        && checked.is_valid()
    {
        secret.source = SecretSource::Store(Some(alloy_host_cloud::pull::fetch(enrolment)?));
    }
    Ok(())
}

pub fn status() -> Result<Report, Diagnostic> {
    let loaded = Loaded::read()?;
    if loaded.stored().is_none() {
        return Ok(converge::status_by_markers(&loaded)?.detail("install_method", ()));
    }
    let checked = &stored::check(&Request::default(), &loaded)?;
    let report = Run { as_applied: true, ..Run::new(checked, &loaded) }
        .of(|desired, hooks| converge::status(&desired, hooks, &loaded))?;
    Ok(report.detail("install_method", checked.spec.install_method))
}

/// What our Alloy may bind off loopback. `None` if we have installed none.
pub fn allowed_listeners() -> Option<Vec<std::net::SocketAddr>> {
    let checked = Request::default().check(Some(Loaded::read().ok()?.stored()?)).ok()?;
    Some(checked.spec.allowed_listeners())
}
