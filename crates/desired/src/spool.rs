//! The spool that a host should have, and the settings that it reads.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::Credential;

pub const SETTINGS_FILE: &str = "/etc/alloy-host-spool.toml";
pub const SETTINGS_FORMAT: u32 = 1;
/// systemd keeps the queues where only root and the service can look, and gives the service a link.
pub const STATE_DIRECTORY: &str = "/var/lib/private/alloy-host-spool";
pub const STATE_LINK: &str = "/var/lib/alloy-host-spool";

/// Through this file, Alloy is told to stop reading the journal before it is told to stop.
pub const PAUSE_FILE: &str = "/run/alloy/journal-pause";

/// How long samples may wait in Alloy, where a kill loses them. Fleet's pipelines find it in the variable.
pub const SEND_DEADLINE: &str = "250ms";
pub const SEND_DEADLINE_VARIABLE: &str = "ALLOY_HOST_SEND_DEADLINE";

/// Besides those that its routes name, the spool reads these.
const NETWORK_VARIABLES: [&str; 8] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

pub const SERVICE: &str = "alloy-host-spool.service";

#[derive(Clone)]
pub struct Spool {
    pub settings: Settings,
    /// The texts of its settings file, and of its two units.
    pub settings_text: String,
    pub service: String,
    pub socket: String,
    pub credentials: Vec<Credential>,
}

/// They name each secret, and hold none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub format: u32,
    /// Where systemd listens for it.
    pub address: SocketAddr,
    /// The only account that may send through it.
    pub sender: String,
    pub size_mb: u32,
    pub routes: BTreeMap<Sink, Route>,
}

impl Settings {
    /// All that the spool reads of its environment.
    pub fn variables(&self) -> BTreeSet<&str> {
        let named = self.routes.values().flat_map(Route::values).filter_map(|value| match value {
            Value::Variable { variable } => Some(variable.as_str()),
            Value::Inline { .. } | Value::File { .. } => None,
        });
        named.chain(NETWORK_VARIABLES).collect()
    }
}

/// A preset's three ways out of a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sink {
    Prom,
    Loki,
    Otlp,
}

impl Sink {
    pub const ALL: [Self; 3] = [Self::Prom, Self::Loki, Self::Otlp];

    /// How its keys start.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Prom => "prom",
            Self::Loki => "loki",
            Self::Otlp => "otlp",
        }
    }

    pub fn key(self, name: &str) -> String {
        format!("{}_{name}", self.prefix())
    }

    pub fn url_key(self) -> &'static str {
        match self {
            Self::Prom => "prom_url",
            Self::Loki => "loki_url",
            Self::Otlp => "otlp_endpoint",
        }
    }

    /// What Alloy is given in place of the backend's URL.
    pub fn url_at(self, spool: SocketAddr) -> String {
        format!("http://{spool}{}", self.path())
    }

    /// Each ends as a real backend's does, so that the linter takes it for one.
    pub fn path(self) -> &'static str {
        match self {
            Self::Prom => "/api/v1/write",
            Self::Loki => "/loki/api/v1/push",
            Self::Otlp => "/otlp",
        }
    }

    /// The variable in which Fleet's pipelines find [`Self::url_at`].
    pub fn spool_variable(self) -> &'static str {
        match self {
            Self::Prom => "ALLOY_HOST_SPOOL_PROM",
            Self::Loki => "ALLOY_HOST_SPOOL_LOKI",
            Self::Otlp => "ALLOY_HOST_SPOOL_OTLP",
        }
    }
}

/// How one sink meets its backend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub url: Value,
    pub tenant: Option<String>,
    pub proxy_url: Option<String>,
    /// Without `proxy_url`, it follows `HTTPS_PROXY` and its like.
    pub proxy_from_environment: bool,
    pub login: Login,
    pub ca_file: Option<Value>,
    pub cert_file: Option<Value>,
    pub key_file: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "auth", rename_all = "lowercase")]
pub enum Login {
    None,
    /// The user is the first of `users` that is set.
    Basic {
        users: Vec<Value>,
        password: Value,
    },
    Bearer {
        token: Value,
    },
}

/// Where a setting comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// A key of the spec.
    Inline {
        key: String,
        text: String,
    },
    Variable {
        variable: String,
    },
    /// A file that systemd hands over under this name.
    File {
        credential: String,
        path: String,
    },
}

impl Route {
    /// With no login, proxy or files.
    pub fn to(url: Value) -> Self {
        Self {
            url,
            tenant: None,
            proxy_url: None,
            proxy_from_environment: false,
            login: Login::None,
            ca_file: None,
            cert_file: None,
            key_file: None,
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let users = match &self.login {
            Login::Basic { users, .. } => &users[..],
            Login::None | Login::Bearer { .. } => &[],
        };
        let files = [&self.ca_file, &self.cert_file, &self.key_file].into_iter().flatten();
        [&self.url].into_iter().chain(users).chain(self.secret()).chain(files)
    }

    pub fn secret(&self) -> Option<&Value> {
        match &self.login {
            Login::None => None,
            Login::Basic { password: secret, .. } | Login::Bearer { token: secret } => Some(secret),
        }
    }
}
