//! `status`: what is installed, what has drifted, and whether it is healthy.

use serde::Serialize;

use super::assess::Assessment;
use super::change::{Step, Thing};
use super::failure::unreadable;
use super::gates;
use super::health::{self, Expectation, Health};
use super::layout::UnitText;
use super::receipt::{self, Loaded, Receipt};
use super::request::Request;
use crate::cloud::expiry;
use crate::code;
use crate::diagnostic::{Diagnostic, Level};
use crate::host::admin::Component;
use crate::host::dpkg;
use crate::host::sockets::{self, Listener};
use crate::host::systemd::{self, ALLOY, Service};
use crate::report::{ChangeLine, Report};
use crate::spec::value::InstallMethod;

#[derive(Default, Serialize)]
struct Status {
    installed: bool,
    /// The package's. A manual binary has none that we know.
    version: Option<String>,
    install_method: Option<InstallMethod>,
    /// systemd's word: `active`, `failed` and so on.
    service: Option<String>,
    pid: Option<i32>,
    healthy: bool,
    listeners: Vec<Listener>,
    components: Vec<Component>,
    secret_changed: bool,
}

pub fn status() -> Report {
    look().unwrap_or_else(|diagnostic| Report::findings(vec![diagnostic]))
}

fn look() -> Result<Report, Diagnostic> {
    let loaded = Receipt::load()?;
    let Loaded::Receipt(receipt) = &loaded else { return by_markers(&loaded) };
    let is_unfinished = receipt.run.is_some();
    let checked = Request::default().check_against(&loaded)?;
    let assessment = Assessment::new(checked, loaded, None)?;
    let Assessment { checked, facts, observed, .. } = &assessment;
    let spec = &checked.spec;

    let mut found = assessment.diagnostics.clone();
    if is_unfinished || !spec.enabled {
        let error = Diagnostic::error(
            code::INTERRUPTED,
            "a run is at work, or was killed before it finished",
        );
        found.push(error.help("if none is at work, run `alloy-host apply` to finish it"));
    }
    // What the service needs is said below, with its cause.
    let is_drift =
        |line: &ChangeLine| line.target != ALLOY && line.target != *spec.env_checksum_file;
    let drift: Vec<_> = assessment.change_lines().into_iter().filter(is_drift).collect();
    for line in &drift {
        let error = Diagnostic::error(
            code::DRIFT,
            format!("{} differs from what the spec asks for", line.target),
        );
        let error = if line.target.starts_with('/') { error.file(&line.target) } else { error };
        found.push(error.help(format!("run `alloy-host apply`, which will {} it", line.action)));
    }
    let health = observed.health.clone().unwrap_or_default();
    let mut status =
        describe(&observed.service, &health, &mut found, &|text| facts.secrets.redact(text));
    if spec.enabled {
        found.extend(gates::secret_file(&assessment));
        found.extend(gates::drop_ins(&assessment, Level::Error));
        found.extend(facts.node.wiring(spec, Level::Error));
        found.extend(facts.secrets.value(expiry::KEY).and_then(|at| expiry::finding(at.expose())));
    }
    if observed.is_secret_stale {
        let error = Diagnostic::error(
            code::SECRET_CHANGED,
            "the secret file has changed since Alloy started",
        );
        found.push(
            error
                .file(&*spec.secret_file)
                .help("run `alloy-host apply`, which probes it and restarts Alloy"),
        );
    }
    if observed.is_binary_stale
        && !assessment.steps.iter().any(|step| Step::changed(step) == Some(&Thing::Package))
    {
        let error = Diagnostic::error(
            code::DRIFT,
            format!("the running Alloy is not the installed {}", spec.binary()),
        );
        found.push(error.help("run `alloy-host apply`, which restarts it"));
    }
    status.secret_changed = observed.is_secret_stale;
    status.install_method = Some(spec.install_method);
    status.version = observed
        .package
        .as_ref()
        .filter(|_| spec.install_method != InstallMethod::Manual)
        .map(version);
    Ok(Report { changes: drift, ..status.report(found) })
}

/// Without a receipt there is no spec to compare with, but health can still be seen.
fn by_markers(loaded: &Loaded) -> Result<Report, Diagnostic> {
    let unit = UnitText::read();
    if !unit.is_marked() && matches!(loaded, Loaded::None) {
        return Ok(Status::default().report(Vec::new()));
    }
    let mut found = vec![match loaded {
        Loaded::Denied => Diagnostic::note(
            code::NOT_CHECKED,
            "only root can check for drift and a changed secret",
        ),
        Loaded::None if unit.is_old_roles() => Diagnostic::note(
            code::NOT_CHECKED,
            "the old role installed this Alloy; drift shows once `apply` has adopted it",
        ),
        _ => Diagnostic::error(
            code::RECEIPT_DAMAGED,
            "the receipt is lost or damaged, so drift can't be told",
        )
        .file(receipt::PATH)
        .help("run `alloy-host apply -f SPEC`"),
    }];
    let service = systemd::show(ALLOY).map_err(unreadable)?;
    let listeners = sockets::listeners().map_err(|error| unreadable(error.into()))?;
    let health = health::look(&Expectation::of_unit(&unit), &service, &listeners);
    // Without the secret file's values, Alloy's own words can't be redacted.
    let mut status = describe(&service, &health, &mut found, &|text| {
        text.lines().filter_map(|line| line.split(": ").next()).collect::<Vec<_>>().join(", ")
    });
    status.version = dpkg::installed().ok().flatten().as_ref().map(version);
    Ok(status.report(found))
}

fn version(package: &dpkg::Control) -> String {
    let version = package.field("Version");
    version.strip_suffix("-1").unwrap_or(version).to_owned()
}

fn describe(
    service: &Service,
    health: &Health,
    found: &mut Vec<Diagnostic>,
    redact: &dyn Fn(&str) -> String,
) -> Status {
    let trouble = match service.is_active() {
        true => health.trouble().or_else(|| health.failed(true)).map(|trouble| redact(&trouble)),
        false => Some(format!("{ALLOY} is {}", service.state)),
    };
    let healthy = trouble.is_none();
    found.extend(trouble.map(|trouble| {
        Diagnostic::error(code::UNHEALTHY, format!("Alloy is not healthy: {trouble}"))
            .help("see `alloy-host doctor` and `journalctl -u alloy`")
    }));
    found.extend(health.open_listeners().map(|message| {
        Diagnostic::error(code::NOT_LOOPBACK, message)
            .help("look for it in the config, a drop-in or a Fleet pipeline")
    }));
    Status {
        installed: true,
        service: Some(service.state.clone()),
        pid: service.pid,
        healthy,
        listeners: health.listeners.clone(),
        components: health.components.clone(),
        ..Status::default()
    }
}

impl Status {
    fn report(self, diagnostics: Vec<Diagnostic>) -> Report {
        let mut report = Report::findings(diagnostics).text(self.table());
        if let Ok(serde_json::Value::Object(fields)) = serde_json::to_value(self) {
            report.details = fields;
        }
        report
    }

    fn table(&self) -> String {
        if !self.installed {
            return "alloy-host has installed nothing on this host.\n".into();
        }
        let listeners: Vec<_> =
            self.listeners.iter().map(|listener| listener.address.to_string()).collect();
        let well =
            self.components.iter().filter(|component| component.health.state == "healthy").count();
        let pid = self.pid.map(|pid| format!(", pid {pid}")).unwrap_or_default();
        format!(
            "version     {}\nservice     {}{pid}\ncomponents  {well} of {} healthy\nlisteners   {}\n",
            self.version.as_deref().unwrap_or("not known (manual)"),
            self.service.as_deref().unwrap_or_default(),
            self.components.len(),
            if listeners.is_empty() { "none".into() } else { listeners.join(", ") },
        )
    }
}
