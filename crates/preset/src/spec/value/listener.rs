//! Addresses that may be off loopback, if `allow_listeners` names them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde::Serialize;
use serde_json::Value as Json;

use super::{Invalid, LoopbackAddr, LoopbackIp, Port, Value, text};

/// An entry of `allow_listeners`. Port 0 is one that the kernel picks.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct AllowedListener(pub SocketAddr);

impl Value for AllowedListener {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let form = "each as an IP address and a port, such as \"0.0.0.0:514\" or \"[fd00::1]:514\"";
        socket_address(json).map(Self).ok_or(Invalid::expected("a list of listeners", form))
    }
}

fn socket_address(json: &Json) -> Option<SocketAddr> {
    let text = text(json).ok()?;
    match text.trim().strip_prefix(':') {
        Some(port) => Some(SocketAddr::new(Ipv4Addr::UNSPECIFIED.into(), port.parse().ok()?)),
        None => text.trim().parse().ok(),
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct BindIp(IpAddr);

impl BindIp {
    pub fn with(self, port: Port) -> SocketAddr {
        SocketAddr::new(self.0, port.number())
    }
}

impl Value for BindIp {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        match LoopbackIp::parse(json) {
            Ok(ip) => Ok(Self(ip.get())),
            Err(invalid) => text(json)?.trim().parse().map(Self).map_err(|_| invalid),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct BindAddr(SocketAddr);

impl BindAddr {
    pub fn bound(self) -> SocketAddr {
        self.0
    }

    /// Where this host reaches it.
    pub fn get(self) -> SocketAddr {
        let ip = match self.0.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        SocketAddr::new(ip, self.0.port())
    }
}

impl Value for BindAddr {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let open = || socket_address(json).filter(|address| address.port() != 0);
        let address = LoopbackAddr::parse(json).map(LoopbackAddr::get);
        address.or_else(|invalid| open().ok_or(invalid)).map(Self)
    }
}
