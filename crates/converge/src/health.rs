//! The one judgement of a running Alloy, which `apply`, `status` and `doctor` share.

use std::fmt;
use std::net::SocketAddr;

use alloy_host_desired::{Desired, Listener, is_allowed};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::admin::{Admin, Component};
use alloy_host_host::sockets;
use alloy_host_host::systemd::{ALLOY, Service};

use crate::layout::UnitText;

#[derive(Clone, Debug, Default)]
pub struct Expected {
    /// `None` for an Alloy that is not ours: it only has to stay up.
    pub admin: Option<SocketAddr>,
    pub listeners: Vec<Listener>,
    /// What may be bound off loopback. `None` allows anything.
    pub allowed: Option<Vec<SocketAddr>>,
    pub is_remote: bool,
}

impl Expected {
    pub fn of(desired: &Desired) -> Self {
        Self {
            admin: desired.admin,
            listeners: desired.listeners.clone(),
            allowed: Some(desired.allowed_listeners.clone()),
            is_remote: desired.config.is_remote,
        }
    }

    /// For an Alloy whose spec is not at hand.
    pub(crate) fn of_unit(unit: &UnitText) -> Self {
        Self { admin: unit.is_marked().then(|| unit.admin()), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub enum Problem {
    /// With systemd's word for its state.
    Down(String),
    /// Its admin server does not answer, for this reason.
    NotReady(String),
    /// A socket off loopback that is not allowed.
    Open(sockets::Listener),
    Unbound(Listener),
    NotStarted(String),
    Failed(Component),
}

/// Alloy's own words, which may hold a secret, are shown only by `{:#}`.
impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Down(state) => write!(out, "{ALLOY} is {state}"),
            Self::NotReady(cause) => out.write_str(cause),
            Self::Open(sockets::Listener { address, protocol, .. }) => {
                write!(out, "it listens off loopback, on {address} ({protocol})")
            }
            Self::Unbound(Listener { owner, protocol, address: Some(address) }) => {
                write!(out, "it does not listen on {address} ({protocol}), for `{owner}`")
            }
            Self::Unbound(Listener { owner, protocol, .. }) => {
                write!(out, "it has no {protocol} socket for `{owner}`")
            }
            Self::NotStarted(id) => write!(out, "{id} has not started"),
            Self::Failed(it) if out.alternate() => write!(out, "{self}: {}", it.health.message),
            Self::Failed(it) => write!(out, "{} is {}", it.full_id(), it.health.state),
        }
    }
}

impl Problem {
    /// It lies in what `remotecfg` brought, not in our own config.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Failed(component) if component.remote)
    }

    /// With `verbatim` it holds Alloy's own words, and must be redacted.
    pub fn diagnostic(&self, verbatim: bool) -> Diagnostic {
        let (code, help) = match self {
            Self::Open(_) => (
                code::NOT_LOOPBACK,
                "look for it in the config, a drop-in (`systemctl cat alloy`) or a remote pipeline",
            ),
            _ => (code::UNHEALTHY, "see `alloy-host doctor` and `journalctl -u alloy`"),
        };
        let cause = if verbatim { format!("{self:#}") } else { self.to_string() };
        Diagnostic::error(code, format!("Alloy is not healthy: {cause}")).help(help)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    pub sockets: Vec<sockets::Listener>,
    pub components: Vec<Component>,
    /// It is healthy if there are none.
    pub problems: Vec<Problem>,
}

/// `all` are the host's listening sockets.
pub fn look(expected: &Expected, service: &Service, all: &[sockets::Listener]) -> Health {
    if !service.is_active() {
        return Health {
            problems: vec![Problem::Down(service.state.clone())],
            ..Health::default()
        };
    }
    let Some(address) = expected.admin else { return Health::default() };
    let sockets = sockets::of_service(all, service);
    let admin = Admin::new(address);
    // Until the socket is Alloy's, whoever answers there is not.
    let components = match sockets.iter().any(|socket| socket.blocks("tcp", address)) {
        true => admin.check_ready().and_then(|()| admin.components(expected.is_remote)),
        false => Err(anyhow::anyhow!("it does not listen on {address}")),
    };
    judge(expected, sockets, components.map_err(|error| format!("{error:#}")))
}

pub fn judge(
    expected: &Expected,
    sockets: Vec<sockets::Listener>,
    components: Result<Vec<Component>, String>,
) -> Health {
    let is_open = |socket: &&sockets::Listener| {
        expected.allowed.as_ref().is_some_and(|allowed| !is_allowed(socket.address, allowed))
    };
    let mut problems: Vec<_> = sockets.iter().filter(is_open).copied().map(Problem::Open).collect();
    match &components {
        Err(cause) => problems.push(Problem::NotReady(cause.clone())),
        Ok(components) => {
            problems.extend(components.iter().filter_map(|it| match &*it.health.state {
                "healthy" => None,
                "unknown" => (!it.remote).then(|| Problem::NotStarted(it.full_id())),
                _ => Some(Problem::Failed(it.clone())),
            }));
            problems.extend(unbound(&expected.listeners, sockets.clone()).map(Problem::Unbound));
        }
    }
    Health { sockets, components: components.unwrap_or_default(), problems }
}

/// Each socket serves one listener. One whose port is not known takes any that is left.
fn unbound(
    declared: &[Listener],
    mut sockets: Vec<sockets::Listener>,
) -> impl Iterator<Item = Listener> {
    let known = |listener: &Listener| listener.address.filter(|address| address.port() != 0);
    let mut declared = declared.to_vec();
    declared.sort_by_key(|listener| known(listener).is_none());
    declared.into_iter().filter(move |listener| {
        let serves = |socket: &sockets::Listener| match known(listener) {
            Some(address) => socket.blocks(listener.protocol, address),
            None => socket.protocol == listener.protocol,
        };
        sockets.iter().position(serves).map(|index| sockets.remove(index)).is_none()
    })
}
