//! Alloy's HTTP server: probes, the components API and the delivery counters.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::load::{self, Component};
use crate::run::{Agent, lock};

/// By the start of a component's name: a prefix, then the series that it has, all at zero.
const COUNTERS: [(&str, &str, &str); 6] = [
    (
        "prometheus.remote_write",
        "prometheus_remote_storage_samples",
        "total failed_total retried_total dropped_total pending",
    ),
    ("prometheus.remote_write", "prometheus_remote_write_wal_storage", "active_series"),
    ("loki.write", "loki_write", "sent_entries_total dropped_entries_total batch_retries_total"),
    ("loki.source.journal", "loki_source_journal", "target_lines_total"),
    ("otelcol.receiver.", "otelcol_receiver", "accepted_spans_total refused_spans_total"),
    (
        "otelcol.exporter.",
        "otelcol_exporter",
        "sent_spans_total send_failed_spans_total queue_size",
    ),
];

/// What every exporter has to show: three series.
const EXPORTED: &str = "# TYPE stand_in_sample gauge\nstand_in_sample{n=\"1\"} 1\n\
    stand_in_sample{n=\"2\"} 1\nstand_in_sample{n=\"3\"} 1\n";

pub fn serve(listener: &TcpListener, agent: &Mutex<Agent>) {
    std::thread::scope(|scope| {
        for stream in listener.incoming().flatten() {
            scope.spawn(move || answer(&stream, agent));
        }
    });
}

fn answer(mut stream: &TcpStream, agent: &Mutex<Agent>) -> io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
    let (status, body) = route(path, agent).unwrap_or((404, "404 page not found\n".into()));
    let head =
        format!("HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())
}

fn route(path: &str, agent: &Mutex<Agent>) -> Option<(u16, String)> {
    let mut agent = lock(agent);
    let flag = |name, default| agent.flags.get(name, default) == "true";
    match path {
        "/-/ready" => Some((200, "Alloy is ready.\n".into())),
        "/-/healthy" => Some(health(&agent.components)),
        "/-/reload" => Some(match agent.reload() {
            Ok(()) => (200, "config reloaded\n".into()),
            Err(error) => (400, error + "\n"),
        }),
        "/metrics" => Some((200, metrics(&agent))),
        "/debug/pprof/" if flag("server.http.enable-pprof", "true") => Some((200, String::new())),
        "/-/support" if flag("server.http.disable-support-bundle", "false") => {
            Some((403, "support bundle generation is disabled\n".into()))
        }
        "/-/support" => Some((200, String::new())),
        _ if path.starts_with("/api/v0/component/prometheus.exporter.") => {
            let serves = |c: &Component| path == format!("/api/v0/component/{}/metrics", c.id());
            agent.components.iter().any(serves).then(|| (200, EXPORTED.into()))
        }
        _ => {
            let prefix = agent.flags.get("server.http.ui-path-prefix", "/").trim_end_matches('/');
            let path = path.strip_prefix(prefix)?.strip_prefix("/api/v0/web/")?;
            let components = agent.components.clone();
            drop(agent); // A scrape may be of this very server.
            Some((200, api(&path.replace("%2F", "/"), &components)?.to_string()))
        }
    }
}

/// Counts only `unhealthy`, and only in the root module.
fn health(components: &[Component]) -> (u16, String) {
    let unhealthy = components.iter().filter(|c| c.module.is_empty() && c.state == "unhealthy");
    match unhealthy.map(|component| component.name.as_str()).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => (200, "All Alloy components are healthy.\n".into()),
        names => (500, format!("unhealthy components: {names}\n")),
    }
}

fn api(path: &str, components: &[Component]) -> Option<Value> {
    if let Some(id) = path.strip_prefix("components/") {
        let component = components.iter().find(|component| component.id() == id)?;
        let mut details = summary(component);
        details["arguments"] = json!([]);
        details["exports"] = json!([]);
        details["debugInfo"] = component.scrapes.iter().map(|address| target(address)).collect();
        return Some(details);
    }
    let module = match path {
        "components" => "",
        "remotecfg/components" => "remotecfg",
        _ => path.strip_prefix("modules/")?.strip_suffix("/components")?,
    };
    Some(components.iter().filter(|component| component.module == module).map(summary).collect())
}

fn summary(component: &Component) -> Value {
    let mut summary = json!({
        "name": component.name, "type": "block", "label": component.label,
        "localID": component.local_id(), "moduleID": component.module,
        "referencesTo": [], "referencedBy": [], "dataFlowEdgesTo": [],
        "health": {
            "state": component.state, "message": component.message,
            "updatedTime": "1970-01-01T00:00:00Z",
        },
    });
    if component.creates_module {
        summary["createdModuleIDs"] = json!([component.id()]);
    }
    summary
}

fn target(address: &str) -> Value {
    let attribute = |name: &str, text: &str| json!({"name": name, "type": "attr", "value": {"type": "string", "value": text}});
    let error = load::request(address, "GET", "/metrics").err();
    let mut body = vec![
        attribute("url", &format!("http://{address}/metrics")),
        attribute("health", if error.is_some() { "down" } else { "up" }),
    ];
    body.extend(error.map(|error| attribute("last_error", &error)));
    json!({"name": "target", "type": "block", "body": body})
}

/// A series in the test's own file replaces every series of that name.
fn metrics(agent: &Agent) -> String {
    let mut lines = vec![
        format!("alloy_build_info{{version=\"v{}\"}} 1", agent.build.version),
        format!("alloy_config_last_load_successful {}", u8::from(agent.last_config_parsed)),
    ];
    for component in &agent.components {
        let (id, path) = (component.local_id(), &component.module);
        let labels = format!("component_id=\"{id}\",component_path=\"/{path}\"");
        for (_, prefix, names) in COUNTERS.iter().filter(|(kind, ..)| id.starts_with(kind)) {
            lines.extend(names.split(' ').map(|name| format!("{prefix}_{name}{{{labels}}} 0")));
        }
    }
    let given = std::fs::read_to_string(format!("{}/metrics", crate::CONTROLS)).unwrap_or_default();
    let name = |line: &str| line.split(['{', ' ']).next().map(str::to_owned);
    lines.retain(|line| !given.lines().any(|other| name(other) == name(line)));
    lines.join("\n") + "\n" + &given
}
