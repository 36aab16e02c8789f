//! `status`: what is installed, what has drifted, and whether it is healthy.

use alloy_host_backend::fault::span;
use alloy_host_delivery::judge::Flow;
use alloy_host_desired::Desired;
use alloy_host_diagnostic::report::{ChangeLine, Report};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::package::{self, Package};
use alloy_host_host::sockets::{self, Listener};
use alloy_host_host::systemd::{self, ALLOY, Service};
use alloy_host_runtime::admin::Component;
use alloy_host_spool::report::Report as SpoolReport;
use jiff::Timestamp;
use serde::Serialize;

use crate::assess::Assessment;
use crate::change::Resource;
use crate::failure::unreadable;
use crate::health::{self, Expected, Health};
use crate::hooks::Hooks;
use crate::layout::{self, SPOOL, UnitText};
use crate::receipt::{self, Loaded};
use crate::{delivery, gates, probes, spool};

#[derive(Default, Serialize)]
struct Status {
    /// That of this program.
    alloy_host_version: &'static str,
    installed: bool,
    /// The package's. A manual binary has none that we know.
    version: Option<String>,
    /// systemd's word: `active`, `failed` and so on.
    service: Option<String>,
    pid: Option<i32>,
    healthy: bool,
    listeners: Vec<Listener>,
    components: Vec<Component>,
    secret_changed: bool,
    /// Its statistics, where there is one.
    spool: Option<SpoolReport>,
    /// One for each endpoint and signal.
    delivery: Vec<Flow>,
}

pub fn status(desired: &Desired, hooks: &dyn Hooks, loaded: &Loaded) -> Result<Report, Diagnostic> {
    let assessment = Assessment::new(desired, hooks, loaded)?;
    let (case, host) = (assessment.case(), &assessment.host);
    let mut found = assessment.diagnostics.clone();
    if host.receipt.run.is_some() || !desired.enabled {
        let error = Diagnostic::error(
            code::INTERRUPTED,
            "a run is at work, or was killed before it finished",
        );
        found.push(error.help("if none is at work, run `alloy-host apply` to finish it"));
    }
    // What the service needs is said below, with its cause.
    let secret = desired.secret.as_ref().map_or("", |secret| &secret.path);
    let is_drift = |line: &ChangeLine| {
        ![ALLOY, SPOOL].contains(&&*line.target) && line.target != format!("{secret}.sha256")
    };
    let drift: Vec<_> = assessment.change_lines().into_iter().filter(is_drift).collect();
    for ChangeLine { action, target, .. } in &drift {
        let error =
            Diagnostic::error(code::DRIFT, format!("{target} differs from what the spec asks for"));
        let error = if target.starts_with('/') { error.file(target) } else { error };
        found.push(error.help(format!("run `alloy-host apply`, which will {action} it")));
    }
    found.extend(delivery::explained_problems(case));
    if desired.enabled {
        found.extend(gates::secret_file(case));
        found.extend(gates::credentials(case));
        found.extend(gates::drop_ins(case, Level::Error));
        found.extend(hooks.surroundings(Level::Error, host.secrets.environment.as_ref()));
    }
    let readers =
        [(ALLOY, "Alloy", host.is_secret_stale), (SPOOL, "the spool", host.spool.is_secret_stale)];
    if let Some((unit, name, _)) = readers.into_iter().find(|(.., is_stale)| *is_stale) {
        let path = host.secrets.credentials.stale(unit).unwrap_or(secret);
        let message = format!("{path} has changed since {name} started");
        let help = format!("run `alloy-host apply`, which probes it and restarts {name}");
        found.push(Diagnostic::error(code::SECRET_CHANGED, message).file(path).help(help));
    }
    if desired.spool.is_some() {
        found.extend(host.spool.outage());
    }
    found.extend(delivery::standing(case));
    if host.receipt.owes_probes && host.service.is_active() {
        found.extend(probes::make_up(case).findings);
    }
    if host.spool.is_binary_stale && !case.writes_own_binary() {
        let message = "the running spool is not the installed copy of alloy-host";
        let help = "run `alloy-host apply`, which restarts it";
        found.push(Diagnostic::error(code::DRIFT, message).help(help));
    }
    if host.is_binary_stale && !case.steps.iter().any(|it| it.changed() == Some(&Resource::Package))
    {
        let message = format!("the running Alloy is not the installed {}", desired.program.binary);
        let help = "run `alloy-host apply`, which restarts it";
        found.push(Diagnostic::error(code::DRIFT, message).help(help));
    }
    let package = if desired.program.is_package() { host.package.as_ref() } else { None };
    let mut status = Status::of(&host.service, host.health.clone(), package);
    status.secret_changed = host.is_secret_stale || host.spool.is_secret_stale;
    status.add_spool(&host.spool);
    status.delivery.extend(host.delivery.flows.iter().cloned());
    status.healthy &= desired.enabled;
    Ok(Report { changes: drift, ..status.report(found) })
}

/// Without a receipt there is no spec to compare with, but health can still be seen.
pub fn status_by_markers(loaded: &Loaded) -> Result<Report, Diagnostic> {
    let unit = UnitText::read(layout::UNIT);
    let note = |message| Diagnostic::note(code::NOT_CHECKED, message);
    let mut found = vec![match loaded {
        Loaded::None if !unit.is_marked() => return Ok(Status::default().report(Vec::new())),
        Loaded::None if unit.is_old_roles() => {
            note("the old role installed this Alloy; drift shows once `apply` has adopted it")
        }
        Loaded::Denied => note("only root can check for drift and a changed secret"),
        _ => {
            let message = "the receipt is lost or damaged, so drift can't be told";
            let error = Diagnostic::error(code::RECEIPT_DAMAGED, message).file(receipt::PATH);
            error.help("run `alloy-host apply -f SPEC`")
        }
    }];
    let service = systemd::show(ALLOY).map_err(unreadable)?;
    let sockets = sockets::listeners().map_err(|error| unreadable(error.into()))?;
    let expected = Expected { allowed: Some(unit.allowed_listeners()), ..Expected::of_unit(&unit) };
    let health = health::look(&expected, &service, &sockets);
    // Without the secret file's values, Alloy's own words can't be redacted.
    found.extend(health.diagnostics(false));
    let package = package::manager().and_then(|manager| manager.installed().ok()?);
    let installed = spool::Installed::find().map_err(unreadable)?;
    found.extend(installed.outage());
    found.extend(installed.report.endpoints.iter().flat_map(|(to, it)| spool::findings(*to, it)));
    let delivery = delivery::observe_without_spec(&unit, service.pid, &health);
    found.extend(delivery.diagnostics());
    let mut status = Status::of(&service, health, package.as_ref());
    status.add_spool(&installed);
    status.delivery.extend(delivery.flows);
    Ok(status.report(found))
}

impl Status {
    fn of(service: &Service, health: Health, package: Option<&Package>) -> Self {
        Self {
            installed: true,
            version: package.map(|package| package::release(&package.version).to_owned()),
            service: Some(service.state.clone()),
            pid: service.pid,
            healthy: health.problems.is_empty(),
            listeners: health.sockets,
            components: health.components,
            ..Self::default()
        }
    }

    fn add_spool(&mut self, installed: &spool::Installed) {
        self.spool = installed.address.map(|_| installed.report.clone());
        self.healthy &= installed.outage().is_none();
        let endpoints = self.spool.iter().flat_map(|report| &report.endpoints);
        self.delivery.extend(endpoints.filter_map(|(to, stats)| spool::flow(*to, stats)));
    }

    fn report(mut self, diagnostics: Vec<Diagnostic>) -> Report {
        self.alloy_host_version = env!("CARGO_PKG_VERSION");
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
        let mut table = format!(
            "alloy-host  {}\nversion     {}\nservice     {}{pid}\ncomponents  {well} of {} healthy\nlisteners   {}\n",
            self.alloy_host_version,
            self.version.as_deref().unwrap_or("not known (manual)"),
            self.service.as_deref().unwrap_or_default(),
            self.components.len(),
            if listeners.is_empty() { "none".into() } else { listeners.join(", ") },
        );
        if let Some(SpoolReport { endpoints, size, limit }) = &self.spool {
            table += &match size.zip(*limit) {
                Some((size, limit)) => {
                    format!("spool       {} of {} MiB\n", size.div_ceil(1 << 20), limit >> 20)
                }
                None => "spool       does not answer\n".into(),
            };
            for (to, stats) in endpoints {
                table += &format!("  {:<13} {}\n", to.name(), spool::stats_in_words(*to, stats));
            }
        }
        for Flow { signal, endpoint, state, last_delivery, .. } in &self.delivery {
            let age = last_delivery.map(|at| span(Timestamp::now().duration_since(at).as_secs()));
            let last = age.map(|age| format!(", last {age} ago")).unwrap_or_default();
            table += &format!("{signal:<11} {}{last} ({endpoint})\n", state.name());
        }
        table
    }
}
