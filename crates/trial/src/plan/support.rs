//! The components that no sample passes through, but whose exports the pipeline or its source reads.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use alloy_host_model::flow::{Node, Role};

use crate::item::Labels;
use crate::render::component;

/// These only read, from this host or from the service that they watch. Any other exporter opens a
/// port, or calls a cloud's API, which may be billed.
const HARMLESS_EXPORTERS: [&str; 21] = [
    "apache",
    "blackbox",
    "cadvisor",
    "consul",
    "dnsmasq",
    "elasticsearch",
    "kafka",
    "memcached",
    "mongodb",
    "mssql",
    "mysql",
    "oracledb",
    "postgres",
    "process",
    "redis",
    "self",
    "snmp",
    "squid",
    "static",
    "unix",
    "windows",
];
const HARMLESS_DISCOVERIES: [&str; 5] = ["dns", "docker", "file", "http", "process"];

#[derive(Clone, Debug)]
pub struct Support {
    pub name: &'static str,
    /// Two have the same label if they are the same component with the same settings.
    pub label: String,
    /// Its path in the config that it is from.
    pub path: String,
    body: String,
}

/// A number that is equal for equal text, and for equal values of the variables that the text names.
/// It differs from run to run, so it tells nothing about a secret among them.
pub fn fingerprint(text: &str, more: impl Hash, env: &Labels) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let named: Vec<_> = env.iter().filter(|(name, _)| text.contains(*name)).collect();
    HASHER.hash_one((text, more, named))
}

impl Support {
    pub(super) fn new(node: Node, body: String, env: &Labels) -> Self {
        let (name, path) = (node.builtin(), node.full_path());
        Self { name, label: format!("read_{:016x}", fingerprint(&body, &path, env)), path, body }
    }

    /// Whether it finds targets, and its targets can be had without side effects: by running it, or
    /// from the Alloy that already does.
    pub(super) fn can_give_targets(node: Node) -> bool {
        let exporter = node.builtin().strip_prefix("prometheus.exporter.");
        node.role() == Role::Targets && exporter.is_none_or(|it| HARMLESS_EXPORTERS.contains(&it))
    }

    pub fn id(&self) -> String {
        format!("{}.{}", self.name, self.label)
    }

    pub fn text(&self) -> String {
        component(self.name, &self.label, &self.body)
    }

    pub fn is_exporter(&self) -> bool {
        self.name.starts_with("prometheus.exporter.")
    }

    /// Such a component exports its first targets only after 5 s.
    pub fn is_discovery(&self) -> bool {
        self.name.starts_with("discovery.") && self.name != "discovery.relabel"
    }

    pub fn may_run(&self) -> bool {
        !self.is_discovery() || HARMLESS_DISCOVERIES.contains(&&self.name["discovery.".len()..])
    }
}
