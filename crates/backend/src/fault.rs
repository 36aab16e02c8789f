//! The faults that a probe can find. Their messages hold no setting's value and no text from a server.

use alloy_host_diagnostic::{Diagnostic, Level, doctor_code as code};

use crate::endpoint::{Endpoint, Names, Protocol};

/// The stages of a request, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Url,
    Dns,
    Connection,
    Proxy,
    Tls,
    Clock,
    Path,
    Backend,
    Credentials,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    BadUrl,
    BadHeader,
    Dns(&'static str),
    Connection(&'static str),
    Proxy(&'static str),
    ProxyRefuses(u16),
    Untrusted,
    WrongName,
    Expired,
    Handshake(&'static str),
    /// The certificate is out of date by our clock: so many seconds ahead, if that is known.
    Clock(Option<i64>),
    Silent,
    Unavailable(u16),
    Unclear(u16),
    Redirect(u16),
    Path(u16),
    Token,
    Scope,
    Instance,
    OtherHost,
    Credentials(u16),
}

impl Fault {
    pub fn stage(self) -> Stage {
        match self {
            Self::BadUrl | Self::BadHeader => Stage::Url,
            Self::Dns(_) => Stage::Dns,
            Self::Connection(_) => Stage::Connection,
            Self::Proxy(_) | Self::ProxyRefuses(_) => Stage::Proxy,
            Self::Untrusted | Self::WrongName | Self::Expired | Self::Handshake(_) => Stage::Tls,
            Self::Clock(_) => Stage::Clock,
            Self::Redirect(_) | Self::Path(_) => Stage::Path,
            Self::Silent | Self::Unavailable(_) | Self::Unclear(_) => Stage::Backend,
            _ => Stage::Credentials,
        }
    }

    /// The settings are wrong, whatever the network does later.
    pub fn is_rejection(self) -> bool {
        matches!(self.stage(), Stage::Url | Stage::Path | Stage::Credentials)
    }

    /// Many hosts at once can reach Fleet's rate limit, which says nothing against any of them.
    pub fn is_fleet_busy(self, endpoint: &Endpoint) -> bool {
        self == Self::Unavailable(429) && endpoint.protocol == Protocol::Fleet
    }

    pub fn diagnostic(self, endpoint: &Endpoint, level: Level) -> Diagnostic {
        let message = self.message(endpoint.protocol);
        Diagnostic::new(level, self.code(), message).help(self.help(endpoint))
    }

    fn code(self) -> &'static str {
        match self {
            Self::BadUrl | Self::Redirect(_) | Self::Path(_) => code::WRONG_URL,
            Self::Dns(_) => code::DNS_FAILED,
            Self::Connection(_) => code::CONNECTION_FAILED,
            Self::Proxy(_) | Self::ProxyRefuses(_) => code::PROXY_FAILED,
            Self::Untrusted | Self::WrongName | Self::Expired | Self::Handshake(_) => {
                code::TLS_FAILED
            }
            Self::Clock(_) => code::CLOCK_SKEW,
            Self::Silent | Self::Unavailable(_) | Self::Unclear(_) => code::ENDPOINT_UNAVAILABLE,
            Self::Token => code::TOKEN_REJECTED,
            Self::Scope => code::SCOPE_MISSING,
            Self::Instance | Self::OtherHost => code::INSTANCE_REJECTED,
            Self::BadHeader | Self::Credentials(_) => code::CREDENTIALS_REJECTED,
        }
    }

    fn message(self, protocol: Protocol) -> String {
        let it = protocol.name();
        match self {
            Self::BadUrl => format!("the URL of {it} is empty, or not an http or https URL"),
            Self::BadHeader => format!("a header for {it} holds a character that HTTP forbids"),
            Self::Dns(how) => format!("the name of {it} {how}"),
            Self::Connection(how) => format!("the connection to {it} {how}"),
            Self::Proxy(how) => format!("the proxy for {it} {how}"),
            Self::ProxyRefuses(407) => format!("the proxy for {it} wants a password (HTTP 407)"),
            Self::ProxyRefuses(status) => {
                format!("the proxy opens no tunnel to {it} (HTTP {status})")
            }
            Self::Untrusted => format!("this host does not trust the certificate of {it}"),
            Self::WrongName => format!("the certificate of {it} is for another name"),
            Self::Expired => format!("the certificate of {it} is out of date"),
            Self::Handshake(how) => format!("the TLS handshake with {it} {how}"),
            Self::Clock(Some(seconds)) => skew(seconds, protocol),
            Self::Clock(None) => {
                format!("by this host's clock, the certificate of {it} is out of date")
            }
            Self::Silent => format!("{it} takes the connection, but gives no HTTP reply"),
            Self::Unavailable(429) => format!("{it} is limiting requests (HTTP 429)"),
            Self::Unavailable(status) => format!("{it} is failing (HTTP {status})"),
            Self::Unclear(status) => {
                format!("{it} answers HTTP {status}, which says nothing of the credentials")
            }
            Self::Redirect(status) => {
                format!("{it} redirects (HTTP {status}), and credentials never follow a redirect")
            }
            Self::Path(200) => format!("the URL of {it} leads to a web page"),
            Self::Path(400) => format!("{it} wants https, and its URL says http"),
            Self::Path(status) => format!("the path of {it} is wrong (HTTP {status})"),
            Self::Token => format!("{it} rejects the token: it is wrong, expired or revoked"),
            Self::Scope => format!("{it} knows the token, but it lacks `{}`", protocol.scope()),
            Self::Instance => format!("{it} rejects the instance id for this token"),
            Self::OtherHost => format!("{it} does not host this instance id"),
            Self::Credentials(status) => {
                format!("{it} rejects the user or the token (HTTP {status})")
            }
        }
    }

    fn help(self, endpoint: &Endpoint) -> String {
        let Names { url, user, token, proxy } = &endpoint.names;
        let (id, shape) = match endpoint.protocol {
            Protocol::RemoteWrite => ("the Prometheus instance's id", "ends in /api/prom/push"),
            Protocol::Loki => ("the Loki instance's id", "ends in /loki/api/v1/push"),
            Protocol::Otlp(_) => ("the stack's id, not Tempo's", "ends in /otlp"),
            Protocol::Fleet => ("Fleet Management's instance id", "has no path"),
        };
        match self {
            Self::BadUrl | Self::Redirect(_) | Self::Path(_) | Self::Unclear(_) => {
                format!("check {url}: Grafana Cloud's starts with https:// and {shape}")
            }
            Self::BadHeader => format!("take the line break or control character out of {token}"),
            Self::Dns(_) => format!("check the host in {url}, and /etc/resolv.conf"),
            Self::Connection(_) => format!(
                "check the host and port in {url}, and the firewall; if this host needs a proxy, \
                 set {proxy}"
            ),
            Self::Proxy(_) => format!("check {proxy}, and that the proxy runs"),
            Self::ProxyRefuses(407) => format!("let this host through the proxy, or check {proxy}"),
            Self::ProxyRefuses(_) => format!("let the proxy reach the host and port in {url}"),
            Self::Untrusted => "install `ca-certificates`; for a private CA, or a proxy that \
                                opens TLS, add its certificate with `update-ca-certificates`"
                .into(),
            Self::WrongName | Self::Handshake(_) => {
                format!("check the scheme, host and port in {url}")
            }
            Self::Expired => "this host's clock agrees with the endpoint's: have the certificate \
                              renewed"
                .into(),
            Self::Clock(_) => SET_CLOCK.into(),
            _ if self.is_fleet_busy(endpoint) => "Alloy asks again at its next poll".into(),
            Self::Unavailable(429) => "look at the stack's limits and usage, or send less".into(),
            Self::Silent | Self::Unavailable(_) => {
                "try again later; for Grafana Cloud, see https://status.grafana.com".into()
            }
            Self::Token => format!("put a current token of this stack's region in {token}"),
            Self::Scope => {
                format!("add the scope to the access policy of the token in {token}")
            }
            Self::Instance => {
                format!("set {user} to {id}; if it is, {token} is for another stack")
            }
            Self::OtherHost => format!("take {url} and {user} from the same stack"),
            Self::Credentials(_) => format!("check {token} and {user}"),
        }
    }
}

pub const SET_CLOCK: &str = "check `date -u`, and set the clock: `timedatectl set-ntp true`";

pub fn skew(seconds: i64, protocol: Protocol) -> String {
    let side = if seconds > 0 { "ahead of" } else { "behind" };
    format!("this host's clock is {} {side} that of {}", span(seconds), protocol.name())
}

/// "45 s", "12 min", "3 h" or "400 days".
pub fn span(seconds: i64) -> String {
    let rounded = |unit: u64| seconds.unsigned_abs().saturating_add(unit / 2) / unit;
    match seconds.unsigned_abs() {
        0..120 => format!("{} s", rounded(1)),
        120..7200 => format!("{} min", rounded(60)),
        7200..172_800 => format!("{} h", rounded(3600)),
        _ => format!("{} days", rounded(86_400)),
    }
}
