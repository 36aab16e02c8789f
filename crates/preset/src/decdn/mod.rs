//! What is particular to a deCDN node.

use alloy_host_desired::Setting;

use crate::spec::value::NODE_ENDPOINT;

pub const TABLE: &str = "observability";
pub const KEY: &str = "otlp_endpoint";

/// Has the node send its traces to our receiver.
pub fn endpoint_setting(file: &str) -> Setting {
    let [file, table, key, value, unit] =
        [file, TABLE, KEY, NODE_ENDPOINT, "decdn-node.service"].map(str::to_owned);
    Setting { file, table, key, value, unit }
}
