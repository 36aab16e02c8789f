//! The sockets that a config declares.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use alloy_host_model::flow;

/// Where Linux starts to pick ports, unless it is told otherwise.
const FIRST_EPHEMERAL: u16 = 32768;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listener {
    /// The key of the spec, or the component, that asks for it.
    pub owner: String,
    /// `tcp` or `udp`.
    pub protocol: &'static str,
    /// `None` is known only at run time. Port 0 is one that the kernel picks.
    pub address: Option<SocketAddr>,
}

impl Listener {
    /// Its owner, as a diagnostic names it. A component's id has a dot, and a key has none.
    pub fn marked_owner(&self) -> String {
        let mark = if self.owner.contains('.') { "" } else { "key:" };
        format!("`{mark}{}`", self.owner)
    }

    pub fn tcp(owner: &str, address: SocketAddr) -> Self {
        Self { owner: owner.to_owned(), protocol: "tcp", address: Some(address) }
    }
}

impl From<flow::Listener> for Listener {
    fn from(found: flow::Listener) -> Self {
        let ip = |host: &str| match host.parse::<IpAddr>() {
            Ok(ip) => Some(ip.to_canonical()),
            Err(_) if host.is_empty() => Some(Ipv4Addr::UNSPECIFIED.into()),
            Err(_) => (host == "localhost").then_some(Ipv4Addr::LOCALHOST.into()),
        };
        Self {
            protocol: if found.protocol == flow::Protocol::Tcp { "tcp" } else { "udp" },
            address: found.host.as_deref().and_then(ip).zip(found.port).map(SocketAddr::from),
            owner: found.component,
        }
    }
}

/// 0.0.0.0 and [::] are one thing, and port 0 allows any that the kernel picks.
pub fn is_allowed(address: SocketAddr, allowed: &[SocketAddr]) -> bool {
    let (ip, port) = (address.ip(), address.port());
    let allows = |allowed: &SocketAddr| {
        (allowed.ip() == ip || (allowed.ip().is_unspecified() && ip.is_unspecified()))
            && (allowed.port() == port || (allowed.port() == 0 && port >= FIRST_EPHEMERAL))
    };
    ip.is_loopback() || allowed.iter().any(allows)
}
