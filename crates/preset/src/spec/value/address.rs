//! Addresses and URLs.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use alloy_host_diagnostic::code;
use http::Uri;
use serde::Serialize;
use serde_json::Value as Json;

use super::{Invalid, Port, Value, text, text_type};

fn ip(text: &str) -> Option<IpAddr> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    bare.parse::<IpAddr>().ok().map(|ip| ip.to_canonical())
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct LoopbackIp(IpAddr);

impl LoopbackIp {
    pub fn get(self) -> IpAddr {
        self.0
    }

    pub fn with(self, port: Port) -> SocketAddr {
        SocketAddr::new(self.0, port.number())
    }
}

impl Value for LoopbackIp {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let text = text(json)?;
        let problem = match ip(text.trim()) {
            Some(ip) if ip.is_loopback() => return Ok(Self(ip)),
            Some(_) => "which is open to the network",
            None if text.is_empty() => "which means all interfaces",
            None => "which is not a loopback IP address",
        };
        Err(Invalid::new(problem, "use 127.0.0.1, or remove the key").code(code::NOT_LOOPBACK))
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct LoopbackAddr(SocketAddr);

impl LoopbackAddr {
    pub fn get(self) -> SocketAddr {
        self.0
    }
}

impl Value for LoopbackAddr {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let help = "write a loopback address and a port, such as 127.0.0.1:12345";
        let text = text(json)?;
        let text = text.trim();
        let (host, port) = match text.rsplit_once(':') {
            Some(parts) if ip(text).is_none() => parts,
            _ => (text, ""),
        };
        let host = LoopbackIp::parse(&host.into())
            .map_err(|invalid| Invalid { help: help.into(), ..invalid })?;
        let port = Port::parse(&port.into())
            .map_err(|_| Invalid::new("which has no port from 1 to 65535", help))?;
        Ok(Self(host.with(port)))
    }
}

/// Where a daemon that binds the given address is scraped.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ScrapeIp(pub LoopbackIp);

impl Value for ScrapeIp {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let text = text(json)?;
        let address: IpAddr = match ip(text.trim()) {
            Some(IpAddr::V6(Ipv6Addr::UNSPECIFIED)) => Ipv6Addr::LOCALHOST.into(),
            Some(IpAddr::V4(Ipv4Addr::UNSPECIFIED)) => Ipv4Addr::LOCALHOST.into(),
            None if text == "localhost" => Ipv4Addr::LOCALHOST.into(),
            Some(ip) if ip.is_loopback() => ip,
            _ => {
                let help = "bind the daemon to 127.0.0.1, or turn its scrape off";
                let invalid = Invalid::new("which can't be scraped on loopback", help);
                return Err(invalid.code(code::NOT_LOOPBACK));
            }
        };
        Ok(Self(LoopbackIp(address)))
    }
}

/// `schemes` lists what is allowed, the usual one first.
fn url(text: String, schemes: &[&str]) -> Result<String, Invalid> {
    let text = text.trim();
    let usual = schemes.first().unwrap_or(&"https");
    let malformed = || Invalid::expected("a URL", &format!("{usual}://host/path"));
    if text.contains('@') {
        let help = "take the user and password out of the URL; the secret file holds credentials";
        return Err(Invalid::new("which holds credentials", help));
    }
    let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    if !scheme.is_some_and(|scheme| schemes.contains(&scheme.as_str())) {
        return Err(match schemes {
            ["https"] => Invalid::new("which is not https", "start it with https://")
                .code(code::URL_NOT_HTTPS),
            _ => malformed(),
        });
    }
    let uri: Uri = text.parse().map_err(|_| malformed())?;
    let host = uri.host().filter(|host| !host.is_empty()).ok_or_else(malformed)?;
    let has_port = uri.authority().is_some_and(|authority| authority.as_str() != host);
    if has_port && uri.port_u16().is_none_or(|port| port == 0) {
        return Err(malformed());
    }
    Ok(text.to_owned())
}

text_type!(HttpsUrl, |text| url(text, &["https"]));
text_type!(
    /// It is plain http only where another key allows that.
    HttpUrl,
    |text| {
        let scheme = if is_plain(text.trim()) { "http" } else { "https" };
        url(text, &[scheme])
    }
);

fn is_plain(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("http"))
}

impl HttpUrl {
    pub fn is_plain(&self) -> bool {
        is_plain(self)
    }
}

text_type!(ProxyUrl, |text| url(text, &["http", "https"]));
text_type!(
    /// Any scheme will do, as the digest is pinned.
    ReleaseBase,
    |text| {
        let base = if text.starts_with("file:///") { text } else { url(text, &["https", "http"])? };
        Ok(base.trim_end_matches('/').to_owned())
    }
);

/// Where the node sends its traces. It has this address built in.
pub const OTLP_GRPC: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 4317);
pub const NODE_ENDPOINT: &str = "http://127.0.0.1:4317";

pub fn is_our_receiver(endpoint: &str) -> bool {
    let endpoint = endpoint.trim().trim_end_matches('/').to_ascii_lowercase();
    endpoint == NODE_ENDPOINT || endpoint == "http://localhost:4317"
}
