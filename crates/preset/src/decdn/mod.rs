//! What is particular to a deCDN node.

use std::collections::BTreeMap;

use alloy_host_desired::{DaemonScrape, Setting};

use crate::spec::Spec;
use crate::spec::value::NODE_ENDPOINT;

const NODE_UNIT: &str = "decdn-node.service";
pub const TABLE: &str = "observability";
pub const KEY: &str = "otlp_endpoint";

/// Has the node send its traces to our receiver.
pub fn endpoint_setting(file: &str) -> Setting {
    let [file, table, key, value, unit] =
        [file, TABLE, KEY, NODE_ENDPOINT, NODE_UNIT].map(str::to_owned);
    Setting { file, table, key, value, unit }
}

/// The scrapes of the node and of its daemons, by their ids.
pub fn daemon_scrapes(spec: &Spec) -> BTreeMap<String, DaemonScrape> {
    let mut scrapes = BTreeMap::new();
    let mut add = |label: &str, unit, port_key| {
        scrapes.insert(format!("prometheus.scrape.{label}"), DaemonScrape { unit, port_key });
    };
    if spec.node_enabled {
        add("decdn_node", NODE_UNIT.to_owned(), "metrics_port");
    }
    for daemon in &spec.daemons {
        if let Some(scrape) = &daemon.scrape {
            add(daemon.id, format!("{}.service", daemon.name), scrape.port_key);
        }
    }
    scrapes
}
