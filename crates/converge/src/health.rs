//! Whether Alloy is healthy and on loopback: at one moment, and for a settling time.

use std::net::SocketAddr;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::failure::Failure;
use super::layout::UnitText;
use crate::code;
use crate::host::admin::{Admin, Component};
use crate::host::sockets::{self, Listener};
use crate::host::systemd::{self, ALLOY, Service};
use crate::host::{process, signals};
use crate::spec::Spec;

/// A component may stumble as it starts. One that is down for this long has failed.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Expectation {
    /// `None` for an Alloy that is not ours: it only has to stay up.
    pub admin: Option<SocketAddr>,
    pub listeners: Vec<SocketAddr>,
    pub binary: Option<String>,
    pub with_remote: bool,
}

impl Expectation {
    pub fn of(spec: &Spec) -> Self {
        Self {
            admin: Some(spec.server_http_addr.get()),
            listeners: spec.listeners().map(|(_, address)| address).to_vec(),
            binary: Some(spec.binary().to_owned()),
            with_remote: spec.fleet_url.is_some(),
        }
    }

    /// For the Alloy that an undo or a teardown brings back.
    pub fn of_unit(unit: &UnitText) -> Self {
        let admin = unit.is_marked().then(|| unit.admin());
        Self { admin, listeners: admin.into_iter().collect(), binary: None, with_remote: false }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    pub listeners: Vec<Listener>,
    pub components: Vec<Component>,
    /// Why it is not ready, which may pass.
    pub waiting: Option<String>,
}

impl Health {
    pub fn open_listeners(&self) -> Option<String> {
        let open = self.listeners.iter().filter(|listener| !listener.is_loopback());
        let open: Vec<_> =
            open.map(|listener| format!("{} ({})", listener.address, listener.protocol)).collect();
        (!open.is_empty()).then(|| format!("Alloy listens off loopback, on {}", open.join(", ")))
    }

    /// The failed components of our own config, or with `remote` of Fleet's. Not redacted.
    pub fn failed(&self, remote: bool) -> Option<String> {
        let is_down = |component: &&Component| {
            !matches!(component.health.state.as_str(), "healthy" | "unknown")
        };
        let describe = |component: &Component| {
            let id = [&*component.module, &component.id].join("/");
            format!(
                "{} is {}: {}",
                id.trim_start_matches('/'),
                component.health.state,
                component.health.message
            )
        };
        let down =
            self.components.iter().filter(|component| component.remote == remote).filter(is_down);
        Some(down.map(describe).collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
    }

    /// Not redacted.
    pub fn trouble(&self) -> Option<String> {
        self.failed(false).or_else(|| self.waiting.clone())
    }
}

pub fn look(expected: &Expectation, service: &Service, all: &[Listener]) -> Health {
    let mut health = Health::default();
    let Some(address) = expected.admin else { return health };
    health.listeners = sockets::of_service(all, service);
    let is_bound =
        |wanted: &SocketAddr| health.listeners.iter().any(|listener| listener.blocks(*wanted));
    let unbound = expected.listeners.iter().find(|wanted| !is_bound(wanted));
    health.waiting = unbound.map(|address| format!("it does not listen on {address}"));
    // Until the socket is Alloy's, whoever answers there is not.
    if is_bound(&address) {
        let admin = Admin::new(address);
        match admin.check_ready().and_then(|()| admin.components(expected.with_remote)) {
            Ok(components) => health.components = components,
            Err(error) => health.waiting = Some(format!("{error:#}")),
        }
    }
    let unknown = health
        .components
        .iter()
        .find(|component| !component.remote && component.health.state == "unknown");
    health.waiting = health
        .waiting
        .take()
        .or(unknown.map(|component| format!("{} has not started", component.id)));
    health
}

/// Waits until Alloy is healthy, and has stayed so in one process for `spec.settle_time`.
pub fn settle(expected: &Expectation, spec: &Spec, since: SystemTime) -> Result<Health> {
    let unhealthy = |cause: &str| {
        let log = systemd::log_since(ALLOY, since);
        let help = "mend the cause, then run again; `journalctl -u alloy` has the whole log";
        Failure::new(code::UNHEALTHY, format!("{cause}\n{log}").trim_end(), help).into()
    };
    let started = Instant::now();
    let (mut first_pid, mut healthy_since, mut failing_since) = (None, None, None);
    loop {
        let service = systemd::show(ALLOY)?;
        let Some(pid) =
            service.pid.filter(|pid| service.is_active() && *first_pid.get_or_insert(*pid) == *pid)
        else {
            return Err(unhealthy(&format!(
                "Alloy exited within {:.1?} of its start",
                since.elapsed().unwrap_or_default()
            )));
        };
        let health = look(expected, &service, &sockets::listeners()?);
        if let Some(message) = health.open_listeners() {
            let help = "look for it in `extra_config`, a drop-in (`systemctl cat alloy`) or a Fleet pipeline";
            return Err(Failure::new(code::NOT_LOOPBACK, &message, help).into());
        }
        match health.trouble() {
            None if healthy_since.get_or_insert_with(Instant::now).elapsed()
                < spec.settle_time.length =>
            {
                failing_since = None
            }
            None => return runs_our_binary(expected, pid).map(|()| health),
            Some(trouble) => {
                healthy_since = None;
                let has_failed = health.failed(false).is_some()
                    && failing_since.get_or_insert_with(Instant::now).elapsed() > GRACE;
                if has_failed || started.elapsed() > spec.start_timeout.length {
                    return Err(unhealthy(&format!("Alloy is not healthy: {trouble}")));
                }
            }
        }
        signals::pause(
            (started.elapsed() / 4).clamp(Duration::from_millis(10), Duration::from_millis(250)),
        )?;
    }
}

fn runs_our_binary(expected: &Expectation, pid: i32) -> Result<()> {
    match expected.binary.as_ref().filter(|binary| process::runs(pid, binary) == Some(false)) {
        Some(binary) => {
            let message = format!("the service runs another program than {binary}");
            Err(Failure::new(
                code::VERSION_MISMATCH,
                &message,
                "remove the drop-in that `systemctl cat alloy` shows",
            )
            .into())
        }
        None => Ok(()),
    }
}
