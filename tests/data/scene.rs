//! A host with the real Alloy and a real backend, and the ways in which data gets in.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::support::{Backend, Labels, Package, Report, TestHost};

pub const NODE: &str = "decdn-node";
pub const FLEET: &str = "fleet_url = 'https://fleet.test:9446'\nfleet_username = 333333\n";

/// What every test's spec is laid over.
const BASE: &str = "enabled = true
region = 'eu-west'
instance_id = 'edge-1'
settle_time = '0s'
stop_timeout_sec = 10
metrics_port = 19101
scrape_interval = '1s'
host_scrape_interval = '3s'
trace_sampling_ratio = 1
batch_timeout = '200ms'
";

pub struct Scene {
    pub backend: Backend,
    pub host: TestHost,
}

impl Scene {
    pub fn new() -> Self {
        let host = TestHost::with_alloy_release();
        host.write("/run/base.toml", BASE.to_owned() + &Package::pinned().spec(), 0o644);
        // A machine has it, and the `diskstats` collector complains in a container that has not.
        host.run("mkdir -p /run/udev/data");
        let backend = Backend::start(&host);
        backend.expose("node_peers 3\n");
        backend.serve_from_fleet("");
        Self { backend, host }
    }

    #[track_caller]
    pub fn installed(keys: &str) -> Self {
        let scene = Self::new();
        scene.apply(keys).ok();
        scene
    }

    #[track_caller]
    pub fn apply(&self, keys: &str) -> Report {
        self.host.write("/run/keys.toml", keys, 0o644);
        self.host.alloy_host(&["apply", "-f", "/run/base.toml", "-f", "/run/keys.toml"]).report()
    }

    /// `signal` is `traces`, `logs` or `metrics`. Returns whether Alloy accepted it.
    pub fn send_otlp(&self, signal: &str, request: &Value) -> bool {
        let url = format!("http://localhost:4318/v1/{signal}");
        let json = "Content-Type: application/json";
        let curl = self.host.exec(&["curl", "-sSf", "-m20", "-H", json, "-d", "@-", &url]);
        curl.stdin(request.to_string()).output().exit == 0
    }

    #[track_caller]
    pub fn send_span(&self, name: &str) {
        assert!(self.send_otlp("traces", &traces(json!({}), vec![span(name, json!({}))])));
    }
}

/// Has a unit of this name print the lines, as a daemon does.
#[track_caller]
pub fn log_as(host: &TestHost, unit: &str, lines: &[impl AsRef<str>]) {
    let text: String = lines.iter().flat_map(|line| [line.as_ref(), "\n"]).collect();
    host.write("/run/lines", text, 0o644);
    host.run(&format!("systemd-run --quiet --wait --collect --unit={unit} cat /run/lines"));
}

/// The sum of Alloy's own series that have all these parts. With no answer, it is 0.
pub fn alloy_metric(host: &TestHost, parts: &[&str]) -> f64 {
    let metrics = host.exec(&["curl", "-s", "-m20", "http://127.0.0.1:12345/metrics"]).output();
    let series = metrics.stdout.lines().filter(|line| parts.iter().all(|part| line.contains(part)));
    series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
}

pub fn labels(pairs: &[(&str, &str)]) -> Labels {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[track_caller]
pub fn assert_has(found: &Labels, wanted: &[(&str, &str)]) {
    for (name, value) in wanted {
        assert_eq!(found.get(*name).map_or("", String::as_str), *value, "{name} of {found:?}");
    }
}

/// Plain JSON as an OTLP value.
pub fn any_value(value: &Value) -> Value {
    match value {
        Value::Object(_) => json!({"kvlistValue": {"values": attributes(value)}}),
        Value::Array(items) => {
            json!({"arrayValue": {"values": Vec::from_iter(items.iter().map(any_value))}})
        }
        Value::Number(number) => json!({"intValue": number.to_string()}),
        _ => json!({"stringValue": value}),
    }
}

pub fn attributes(object: &Value) -> Value {
    let pairs = object.as_object().unwrap().iter();
    pairs.map(|(key, value)| json!({"key": key, "value": any_value(value)})).collect()
}

pub fn span(name: &str, its_attributes: Value) -> Value {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    let id = COUNT.fetch_add(1, Ordering::Relaxed);
    json!({
        "traceId": format!("{id:032x}"), "spanId": format!("{id:016x}"), "name": name, "kind": 3,
        "attributes": attributes(&its_attributes),
    })
}

pub fn traces(resource: Value, spans: Vec<Value>) -> Value {
    let resource = json!({"attributes": attributes(&resource)});
    json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]})
}

pub fn logs(bodies: &[Value]) -> Value {
    let records = Vec::from_iter(bodies.iter().map(|body| json!({"body": any_value(body)})));
    json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})
}

pub fn gauge(resource: Value, name: &str, its_attributes: Value) -> Value {
    let point = json!({
        "asInt": "1", "timeUnixNano": jiff::Timestamp::now().as_nanosecond().to_string(),
        "attributes": attributes(&its_attributes),
    });
    json!({"resourceMetrics": [{
        "resource": {"attributes": attributes(&resource)},
        "scopeMetrics": [{"metrics": [{"name": name, "gauge": {"dataPoints": [point]}}]}],
    }]})
}
