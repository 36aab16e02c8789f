//! A place that Alloy sends to, with all that it takes to ask it as Alloy would.

use std::time::Duration;

use alloy_host_desired::spool::Sink;
use alloy_host_diagnostic::secret::Secret;
pub use alloy_host_model::Signal;
use ureq::http::{Method, Request, request};

use crate::fault::Fault;
use crate::transport::{Client, parse_url};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    RemoteWrite,
    Loki,
    /// OTLP over HTTP, for one signal.
    Otlp(Signal),
    Fleet,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::RemoteWrite => "the Prometheus endpoint",
            Self::Loki => "the Loki endpoint",
            Self::Otlp(_) => "the OTLP endpoint",
            Self::Fleet => "Fleet Management",
        }
    }

    pub fn sink(self) -> Option<Sink> {
        match self {
            Self::RemoteWrite => Some(Sink::Prom),
            Self::Loki => Some(Sink::Loki),
            Self::Otlp(_) => Some(Sink::Otlp),
            Self::Fleet => None,
        }
    }

    pub fn scope(self) -> String {
        match self {
            Self::RemoteWrite => "metrics:write".into(),
            Self::Loki => "logs:write".into(),
            Self::Otlp(signal) => format!("{}:write", signal.name()),
            Self::Fleet => "fleet-management:read".into(),
        }
    }

    /// The URL that Alloy makes of the configured one.
    pub fn url(self, configured: &str) -> Secret {
        let base = configured.trim_end_matches('/');
        Secret::new(match self {
            Self::RemoteWrite | Self::Loki => configured.to_owned(),
            Self::Otlp(signal) => format!("{base}/v1/{}", signal.name()),
            Self::Fleet => format!("{base}/collector.v1.CollectorService/GetConfig"),
        })
    }
}

/// Any of its values may come from the secret file, so messages use `names` instead.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub protocol: Protocol,
    pub url: Secret,
    pub headers: Vec<(String, Secret)>,
    pub proxy: Option<Secret>,
    pub tls: Tls,
    pub names: Names,
}

impl Endpoint {
    pub fn client(&self, timeout: Duration) -> Result<Client, Fault> {
        let uri = parse_url(&self.url).ok_or(Fault::BadUrl)?;
        Client::new(uri, self.proxy.as_ref(), &self.tls, timeout)
    }

    /// Whether both send the same request the same way.
    pub fn is_same(&self, other: &Self) -> bool {
        let has = |(name, value): &(String, Secret)| {
            other
                .headers
                .iter()
                .any(|other| other.0.eq_ignore_ascii_case(name) && other.1 == *value)
        };
        (&self.url, &self.proxy, &self.tls) == (&other.url, &other.proxy, &other.tls)
            && self.headers.len() == other.headers.len()
            && self.headers.iter().all(has)
    }

    /// A POST with its credentials.
    pub fn request(&self) -> request::Builder {
        let post = Request::builder().method(Method::POST);
        self.headers.iter().fold(post, |post, (name, value)| post.header(name, value.expose()))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tls {
    /// PEM certificates that replace the system's.
    pub roots: Option<Secret>,
    /// A client certificate and its key, in PEM.
    pub identity: Option<(Secret, Secret)>,
    pub skip_verify: bool,
}

impl Tls {
    /// The variable that gives Go's programs more roots.
    pub const ROOTS_VARIABLE: &str = "SSL_CERT_FILE";

    pub fn beside_the_systems(roots: &str) -> Secret {
        let systems = std::fs::read_to_string("/etc/ssl/certs/ca-certificates.crt");
        Secret::new(format!("{}\n{roots}", systems.unwrap_or_default()))
    }
}

/// Where the operator changes each setting: a variable, a key or a line.
#[derive(Clone, Debug)]
pub struct Names {
    pub url: String,
    pub user: String,
    pub token: String,
    pub proxy: String,
}

pub fn basic_auth(user: &str, password: &str) -> (String, Secret) {
    ("Authorization".into(), alloy_host_diagnostic::secret::basic_auth(user, password))
}
