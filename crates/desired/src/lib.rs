//! What a host should have, as plain data. A preset makes it from a spec, and the engine brings the
//! host to it, so that neither knows the other.

mod assignment;
mod known_secrets;
mod listener;
pub mod names;
pub mod spool;
pub mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::Secret;
use alloy_host_model::needs::{FileUse, Need, Needs};
pub use assignment::with_more;
pub use known_secrets::KnownSecrets;
pub use listener::{Listener, is_allowed};
use serde::{Deserialize, Serialize};
use variables::Variables;

/// The first lines of our files: the old role's, byte for byte, so each knows the other's hosts.
pub const UNIT_MARKER: &str = "# MANAGED BY the grafana_alloy role — do not edit by hand.";
pub const CONFIG_MARKER: &str =
    "// MANAGED BY the grafana_alloy Ansible role — do not edit by hand.";
/// A unit's second line, which the old role's lacks.
pub const SIGNATURE: &str = "# Written by alloy-host. `alloy-host status` shows what has drifted.";

pub const JOURNAL_GROUPS: [&str; 2] = ["systemd-journal", "adm"];
/// Where systemd puts the service's credentials.
pub const CREDENTIALS: &str = "/run/credentials/alloy.service";
/// How the path of the copy of this program ends. It starts as that of Alloy's binary does.
pub const OWN_BINARY: &str = "/libexec/alloy-host/alloy-host";
pub const PACKAGE_BINARY: &str = "/usr/bin/alloy";

/// Unless it is `enabled`, nothing is wanted, and its names only say where to look for markers.
#[derive(Clone, Default)]
pub struct Desired {
    pub enabled: bool,
    /// Take over what is not ours, in this run.
    pub adopt: bool,
    /// The units of older agents, which are stopped and disabled while our Alloy runs.
    pub replaces: Vec<String>,
    /// Their positions files and storage directories.
    pub positions_from: Vec<String>,
    /// The ports of the PostgreSQL servers in which Alloy's account gets a role that can only monitor.
    pub postgres_ports: Vec<u16>,
    /// A stopped Alloy is not started, so systemd need not run.
    pub stays_stopped: bool,
    pub program: Program,
    pub user: String,
    pub group: String,
    pub extra_groups: Vec<String>,
    pub state_dir: String,
    pub config: Config,
    /// What the whole config needs of the host: ours and the operator's alike.
    pub needs: Needs,
    pub sandbox: Sandbox,
    pub unit: String,
    /// The service that runs `credentials pull`, and its timer.
    pub pull_units: Option<[String; 2]>,
    pub spool: Option<spool::Spool>,
    /// Where a copy of this program goes, if a unit runs it.
    pub own_binary: Option<String>,
    pub secret: Option<SecretFile>,
    /// Secrets that the units get from `variables::PRIVATE_FILE`, as every user can read a unit.
    pub private_variables: Variables,
    pub credentials: Vec<Credential>,
    pub settings: Vec<Setting>,
    /// Where to reach Alloy's admin server.
    pub admin: Option<SocketAddr>,
    /// All that Alloy must bind, the admin server too.
    pub listeners: Vec<Listener>,
    /// What may be bound off loopback.
    pub allowed_listeners: Vec<SocketAddr>,
    /// How long the backend has to acknowledge data, if a run waits for that.
    pub delivery_timeout: Option<Duration>,
    /// The operator expects this run to stop data that was arriving.
    pub allows_data_stop: bool,
    /// The preset's scrapes of other services on this host, by their ids.
    pub daemon_scrapes: BTreeMap<String, DaemonScrape>,
    pub timeouts: Timeouts,
    pub stored: Stored,
}

impl Desired {
    pub fn data_dir(&self) -> String {
        format!("{}/data", self.state_dir)
    }
}

#[derive(Clone, Default)]
pub struct Program {
    pub source: Source,
    /// Where it is, once it is installed.
    pub binary: String,
    /// Of a package.
    pub version: String,
    /// Of a package by the end of its name, as in `amd64.deb`. Of a binary, if any, by `amd64`.
    pub sha256: BTreeMap<String, String>,
}

#[derive(Clone)]
pub enum Source {
    /// The URL that the releases are under.
    Release(String),
    /// The path of a package on the host, the key that names it, and `deb` or `rpm`.
    Package { path: String, key: &'static str, format: &'static str },
    /// The path of a binary on the host.
    Binary(String),
}

impl Default for Source {
    fn default() -> Self {
        Self::Release(String::new())
    }
}

impl Program {
    pub fn is_package(&self) -> bool {
        !matches!(self.source, Source::Binary(_))
    }

    /// The binary, and the one that it is a copy of.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let source = if let Source::Binary(path) = &self.source { Some(&**path) } else { None };
        [&*self.binary].into_iter().chain(source)
    }
}

#[derive(Clone, Default)]
pub struct Config {
    pub directory: String,
    /// What `alloy run` is given: one of the files, or the directory.
    pub path: String,
    /// By their paths, which lie in the directory. A change to any of them is reloaded.
    pub files: BTreeMap<String, ConfigFile>,
    /// The operator's part of the file that we rendered.
    pub inline_text: String,
    /// Paths at or below which a change takes a restart instead.
    pub read_at_start: Vec<String>,
    /// Those of the unit's flags that `alloy validate` takes too.
    pub flags: Vec<String>,
    /// The files of `needs` that the host must provide, with absolute paths.
    pub host_files: Vec<Need<FileUse>>,
}

#[derive(Clone)]
pub struct DaemonScrape {
    /// It may be installed only after Alloy is.
    pub unit: String,
    /// The key of the spec that has its port.
    pub port_key: &'static str,
}

/// What the unit lets Alloy see of the host's files.
#[derive(Clone, Default)]
pub struct Sandbox {
    /// The value of `sandbox_allow`.
    pub allowed: Vec<&'static str>,
    /// Alloy may read a file whatever its mode.
    pub reads_any_file: bool,
    /// The paths that are mounted into directories which the sandbox hides.
    pub mounts: Vec<String>,
}

#[derive(Clone)]
pub struct ConfigFile {
    pub bytes: Vec<u8>,
    /// It belongs to root, and to Alloy's group.
    pub mode: u32,
}

/// The unit's `EnvironmentFile`.
#[derive(Clone, Default)]
pub struct SecretFile {
    pub path: String,
    pub source: SecretSource,
    /// Let the inventory replace a file that it did not write.
    pub overwrite: bool,
    pub keys: Vec<SecretKey>,
    /// Other ways out than adding a key, for the help of a refusal.
    pub alternatives: Vec<String>,
}

impl SecretFile {
    /// Whether Alloy can do without it.
    pub fn is_optional(&self) -> bool {
        !self.keys.iter().any(|key| key.is_required)
    }
}

/// A file that systemd reads at Alloy's start, and hands over.
#[derive(Clone)]
pub struct Credential {
    pub name: String,
    pub path: String,
    /// It is a secret, not a certificate.
    pub is_private: bool,
}

/// Who fills the secret file.
#[derive(Clone, Default)]
pub enum SecretSource {
    #[default]
    Host,
    /// With the file's whole text. A stored spec does not have that.
    Inventory(Option<Secret>),
    /// The spec changes these variables, and all else in the file stays.
    Amendment { set: Variables, removed: BTreeSet<String> },
    /// With the keys to set in the file, if this run has asked the store. They need no quotes.
    Store(Option<Vec<(&'static str, Secret)>>),
}

/// A variable that the config reads.
#[derive(Clone)]
pub struct SecretKey {
    pub name: String,
    pub is_required: bool,
    /// The key of the spec that can stand in for it.
    pub instead: Option<&'static str>,
    /// What is wrong with a value, given the name and the value. It must not quote the value.
    pub check: fn(&str, &str) -> Option<Diagnostic>,
}

/// A key that we set in another program's TOML file, unless its operator has set it.
///
/// The receipt stores it, so its fields are a format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Setting {
    pub file: String,
    pub table: String,
    pub key: String,
    pub value: String,
    /// The service that reads the file at its start.
    pub unit: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Timeouts {
    pub download: Duration,
    pub lock: Duration,
    pub start: Duration,
    /// How long a new binary must stay healthy.
    pub settle: Duration,
    /// The operator has set `settle_time`, so it holds for every change.
    pub always_settles: bool,
}

/// The spec, as the receipt keeps it for the next run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub keys: BTreeMap<String, serde_json::Value>,
    /// The spec wrote the secret file.
    pub api_token_set: bool,
    /// The digests of the operator's files, by their paths in the config's directory. Each is kept.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub own_files: BTreeMap<String, String>,
    /// The variables that `keys` lacks, as they are secrets. Their values are in their file alone.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub private_variables: BTreeSet<String>,
}
