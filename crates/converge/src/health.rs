//! The one judgement of a running Alloy, which `apply`, `status` and `doctor` share.

use std::fmt;
use std::net::SocketAddr;

use alloy_host_desired::{Desired, Listener, is_allowed};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::sockets;
use alloy_host_host::systemd::{ALLOY, Service};
use alloy_host_model::components::Quality;
use alloy_host_runtime::admin::{Admin, Component};
use alloy_host_runtime::delivery::facts_of;

use crate::layout::UnitText;
use crate::remote::{self, Remote};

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
            is_remote: desired.needs.is_remote,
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
    /// It runs, and has not opened its admin port yet.
    Starting,
    NotStarted(String),
    Failed(Component),
    /// It has no config from its remote server.
    NotJoined,
    /// It could not load the remote server's config, for this reason.
    Rejected(String),
}

/// Without Alloy's own words, which may hold a secret.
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
            Self::Starting => out.write_str("it is still starting"),
            Self::NotJoined => out.write_str(
                "it has had no config from its remote server, and runs only the local one",
            ),
            Self::Rejected(_) => out.write_str("it has rejected the config from its remote server"),
            Self::NotStarted(id) => write!(out, "{id} has not started"),
            Self::Failed(it) => write!(out, "{} is {}", it.full_id(), it.health.state),
        }
    }
}

impl Problem {
    /// Its admin server does not answer.
    pub(crate) fn is_unresponsive(&self) -> bool {
        matches!(self, Self::Down(_) | Self::NotReady(_) | Self::Starting)
    }

    /// It lies in what `remotecfg` brought, not in our own config.
    pub fn is_remote(&self) -> bool {
        matches!(
            self,
            Self::NotJoined | Self::Rejected(_) | Self::Failed(Component { remote: true, .. })
        )
    }

    /// Whatever Alloy says of each.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Failed(one), Self::Failed(other)) => one.full_id() == other.full_id(),
            (Self::NotStarted(one), Self::NotStarted(other)) => one == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// The component, if it runs on a value that a new process could not get.
    pub(crate) fn blocks_start(&self) -> Option<&Component> {
        let Self::Failed(it @ Component { remote: false, .. }) = self else { return None };
        let is_input = facts_of(&it.id).has(Quality::FetchesAtLoad);
        // Only its message tells a failed evaluation from a failure as it runs.
        (is_input || it.health.message.starts_with("component evaluation failed")).then_some(it)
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
        let cause = match self {
            Self::Failed(it) if verbatim => format!("{self}: {}", it.health.message),
            Self::Rejected(reason) if verbatim => format!("{self}: {reason}"),
            _ => self.to_string(),
        };
        Diagnostic::error(code, format!("Alloy is not healthy: {cause}")).help(help)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    pub sockets: Vec<sockets::Listener>,
    pub components: Vec<Component>,
    /// It is healthy if there are none.
    pub problems: Vec<Problem>,
    pub(crate) remote: Remote,
}

impl Health {
    pub(crate) fn runs(&self, id: &str) -> bool {
        self.components.iter().any(|component| component.full_id() == id)
    }

    pub(crate) fn has(&self, is_it: impl Fn(&Problem) -> bool) -> bool {
        self.problems.iter().any(is_it)
    }

    /// The process would not come back from a restart.
    pub(crate) fn is_fragile(&self) -> bool {
        self.has(|problem| problem.blocks_start().is_some())
    }

    /// It runs a remote config, or does not know better.
    pub(crate) fn is_joined(&self) -> bool {
        !self.components.is_empty() && self.remote != Remote::NotJoined
    }

    /// Whether a run that found this health is not to blame for a later problem, so that undoing it
    /// would not help.
    pub(crate) fn excuses(&self, problem: &Problem) -> bool {
        match problem {
            Problem::NotJoined => true,
            _ if problem.is_remote() => !self.is_joined() || self.has(Problem::is_remote),
            Problem::Failed(_) => self.has(|old| old.is_same(problem)),
            _ => false,
        }
    }

    /// With `verbatim` they hold Alloy's own words, and must be redacted.
    pub fn diagnostics(&self, verbatim: bool) -> Vec<Diagnostic> {
        self.problems
            .iter()
            .map(|problem| problem.diagnostic(verbatim))
            .chain(self.doubt())
            .collect()
    }

    pub fn doubt(&self) -> Option<Diagnostic> {
        let message = "Alloy may have rejected its last remote config; the journal no longer tells";
        (self.remote == Remote::Unknown).then(|| Diagnostic::warning(code::NOT_CHECKED, message))
    }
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
    // Until the socket is Alloy's, whoever answers there is not.
    let mut health = if sockets.iter().any(|socket| socket.blocks("tcp", address)) {
        ask(address, expected.is_remote, service.pid)
    } else {
        Health { problems: vec![Problem::Starting], ..Health::default() }
    };
    let is_open = |socket: &&sockets::Listener| {
        expected.allowed.as_ref().is_some_and(|allowed| !is_allowed(socket.address, allowed))
    };
    if !health.has(|problem| matches!(problem, Problem::Starting | Problem::NotReady(_))) {
        health.problems.extend(unbound(&expected.listeners, sockets.clone()).map(Problem::Unbound));
    }
    health.problems.splice(..0, sockets.iter().filter(is_open).copied().map(Problem::Open));
    Health { sockets, ..health }
}

/// The part that the admin server tells, for an Alloy whose sockets can't be seen.
pub fn ask(address: SocketAddr, is_remote: bool, pid: Option<i32>) -> Health {
    let admin = Admin::new(address);
    let components = match admin.check_ready().and_then(|()| admin.components(is_remote)) {
        Ok(components) => components,
        Err(error) => {
            return Health {
                problems: vec![Problem::NotReady(format!("{error:#}"))],
                ..Health::default()
            };
        }
    };
    let problems = components.iter().filter_map(|it| match &*it.health.state {
        "healthy" => None,
        "unknown" => (!it.remote).then(|| Problem::NotStarted(it.full_id())),
        _ => Some(Problem::Failed(it.clone())),
    });
    let counters = is_remote.then(|| admin.counters()).flatten();
    let remote = counters.map(|counters| remote::look(&counters, pid)).unwrap_or_default();
    let problems = problems.chain(match &remote {
        Remote::NotJoined => Some(Problem::NotJoined),
        Remote::Rejected(reason) => Some(Problem::Rejected(reason.clone())),
        Remote::Loaded | Remote::Unknown => None,
    });
    Health { problems: problems.collect(), components, remote, sockets: Vec::new() }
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
