//! The deCDN daemons besides the node. One row here gives a daemon its keys and its pipelines.

use std::net::SocketAddr;

use serde::Serialize;
use serde_json::json;

use super::keys::Key;
use super::reader::KeyReader;
use super::value::{Label, Pattern, Port, ScrapeIp};

struct Row {
    id: &'static str,
    /// The variables of its own role that hold its address and port, and the usual port.
    metrics: Option<(&'static str, &'static str, u16)>,
}

const DAEMONS: &[Row] = &[
    Row { id: "sponsord", metrics: Some(("sponsord_bind_address", "sponsord_port", 8090)) },
    Row { id: "sponsord_onramp", metrics: None },
    Row {
        id: "iroh_relay",
        metrics: Some(("iroh_relay_metrics_bind", "iroh_relay_metrics_port", 9092)),
    },
    Row {
        id: "iroh_dns_server",
        metrics: Some(("iroh_dns_server_metrics_bind", "iroh_dns_server_metrics_port", 9117)),
    },
    Row {
        id: "decdn_gateway",
        metrics: Some(("decdn_gateway_metrics_address", "decdn_gateway_metrics_port", 9094)),
    },
];

#[derive(Clone, Debug, Serialize)]
pub struct Daemon {
    pub id: &'static str,
    /// Its unit, less `.service`.
    pub name: String,
    pub service_name: Option<Label>,
    pub scrape: Option<Scrape>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Scrape {
    pub address: SocketAddr,
    pub port_key: &'static str,
    pub job: Label,
    pub keep: Pattern,
    pub drop: Pattern,
}

pub fn keys() -> Vec<Key> {
    let mut keys = Vec::new();
    for Row { id, metrics } in DAEMONS {
        let name = id.replace('_', "-");
        let does = if metrics.is_some() { "Scrape it, and label" } else { "Label" };
        let about = format!("This host runs {name}. {does} its journal.");
        keys.push(Key::new::<bool>(&format!("{id}_enabled"), json!(false), &about));
        let about = format!("The `service_name` label of {name}. Empty leaves it out.");
        keys.push(Key::new::<Label>(&format!("{id}_service_name"), json!(name), &about));
        if let Some((bind, port, usual)) = metrics {
            let about = format!("The `job` label of {name}.");
            keys.push(Key::new::<Label>(&format!("{id}_job"), json!(name), &about));
            let about = format!(
                "If set, only {name}'s metrics whose whole name matches are sent, and `up`."
            );
            keys.push(Key::new::<Pattern>(&format!("{id}_metrics_keep"), json!(""), &about));
            let about = "Those whose whole name matches are not sent, whatever keeps them.";
            keys.push(Key::new::<Pattern>(&format!("{id}_metrics_drop"), json!(""), about));
            let about = format!("The address that the metrics of {name} are bound to.");
            keys.push(Key::new::<ScrapeIp>(bind, json!("127.0.0.1"), &about).variable(bind));
            let about = format!("The port of the metrics of {name}.");
            keys.push(Key::new::<Port>(port, json!(usual), &about).variable(port));
        }
    }
    keys
}

/// The keys of a daemon that is off are never read, so they are not checked.
pub fn read(reader: &mut KeyReader) -> Option<Vec<Daemon>> {
    let mut daemons = Vec::new();
    for &Row { id, metrics } in DAEMONS {
        if !reader.get::<bool>(&format!("{id}_enabled"))? {
            continue;
        }
        let scrape = match metrics {
            Some((bind, port_key, _)) => Some(Scrape {
                address: reader.get::<ScrapeIp>(bind)?.0.with(reader.get(port_key)?),
                port_key,
                job: reader.get(&format!("{id}_job"))?,
                keep: reader.get(&format!("{id}_metrics_keep"))?,
                drop: reader.get(&format!("{id}_metrics_drop"))?,
            }),
            None => None,
        };
        let service_name = reader.get(&format!("{id}_service_name"))?;
        daemons.push(Daemon { id, name: id.replace('_', "-"), service_name, scrape });
    }
    Some(daemons)
}
