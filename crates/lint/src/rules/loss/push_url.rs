use alloy_host_model::components::Api;
use alloy_host_model::flow::address::Address;
use alloy_host_model::flow::{Graph, Node, Role, Signals, UNKNOWN};
use alloy_host_model::{Block, Config};

use super::backend::Backend;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "push-url",
    why: "Loki and Prometheus clients post to their URL as it is written, while OTLP over HTTP \
          and Pyroscope add a path of their own. With the wrong path, port, protocol or backend every push \
          fails, and the component stays healthy.",
    bad: r#"loki.write "central" {
	endpoint {
		url = "https://logs.example.com"
	}
}
"#,
    good: r#"loki.write "central" {
	endpoint {
		url = "https://logs.example.com/loki/api/v1/push"
	}
}
"#,
    check,
};

/// The cause and the fix.
type Fault = (String, &'static str);

fn check(config: &Config, report: &mut Report) {
    for sink in Graph::of(config).with_role(|role| matches!(role, Role::Sink(_))) {
        let mut judge = |block: Block,
                         name,
                         signals,
                         by_form: &dyn Fn(Address) -> Option<Fault>| {
            let Some(value) = block.value(name) else { return };
            let text = sink.sketch(value);
            let is_placeholder = text.contains('$') || text.is_empty() || text.starts_with('<');
            if is_placeholder {
                return;
            }
            let mut faults = Vec::new();
            if text.trim() == text {
                let url = Address::parse(&text);
                faults.extend(wrong_backend(url, signals));
                // Correcting the path is of no use if the backend takes none of the signals.
                if faults.is_empty() || Backend::of(url).is_some_and(|it| signals.has(it.takes())) {
                    faults.extend(by_form(url));
                }
            } else {
                faults.extend(fault("has a blank at its edge", "remove the blank"));
            }
            for (cause, help) in faults {
                let message = format!("the `{name}` of `{}` {cause}", sink.full_path());
                report.warning(value.at, message).help(help);
            }
        };
        for block in sink.children() {
            match (sink.facts().api(), block.name()) {
                (Some(Api::Loki), "endpoint") => {
                    judge(block, "url", Signals::LOGS, &|url| http(url).or_else(|| loki(url)));
                }
                (Some(Api::RemoteWrite), "endpoint") => {
                    let by_form = |url: Address| http(url).or_else(|| remote_write(url));
                    judge(block, "url", Signals::METRICS, &by_form);
                }
                (Some(Api::Pyroscope), "endpoint") => {
                    let by_form = |url: Address| http(url).or_else(|| pyroscope(url));
                    judge(block, "url", Signals::PROFILES, &by_form);
                }
                (Some(Api::OtlpGrpc), "client") => {
                    judge(block, "endpoint", sink.arrives(), &|url| grpc(sink, block, url));
                }
                (Some(Api::OtlpHttp), "client") => {
                    let own = with_own_endpoint(sink);
                    let signals = sink.arrives().without(own);
                    if own.is_empty() || !signals.is_empty() {
                        let by_form = |url: Address| http(url).or_else(|| otlp_http(url));
                        judge(block, "endpoint", signals, &by_form);
                    }
                }
                _ => {}
            }
        }
        for (name, signal, path) in OWN_ENDPOINTS {
            judge(**sink, name, signal, &|url| http(url).or_else(|| one_signal(url, path)));
        }
    }
}

fn wrong_backend(url: Address, signals: Signals) -> Option<Fault> {
    let backend = Backend::of(url)?;
    let refused = signals.without(backend.takes());
    if refused.is_empty() {
        return None;
    }
    let (name, takes) = (backend.name(), backend.takes());
    let cause = format!("is {name}, which takes only {takes} and refuses the {refused} sent to it");
    Some((cause, "send each signal to its own backend, through an exporter of its own"))
}

const OWN_ENDPOINTS: [(&str, Signals, &str); 3] = [
    ("metrics_endpoint", Signals::METRICS, "/v1/metrics"),
    ("logs_endpoint", Signals::LOGS, "/v1/logs"),
    ("traces_endpoint", Signals::TRACES, "/v1/traces"),
];

/// The signals that do not go to the client's `endpoint`.
fn with_own_endpoint(sink: Node) -> Signals {
    let own = OWN_ENDPOINTS.iter().filter(|(name, ..)| sink.value(name).is_some());
    own.fold(Signals::NONE, |all, (_, signal, _)| all | *signal)
}

/// The API that a path belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PathKind {
    Root,
    Loki,
    RemoteWrite,
    Otlp,
    /// For reading, or a prefix without its end.
    Other,
    /// A proxy's own, or known only at run time.
    Unknown,
}

fn api(url: Address) -> PathKind {
    let ends = |ends: &[&str]| ends.iter().any(|end| url.path.trim_end_matches('/').ends_with(end));
    match url.path {
        "" | "/" if url.is_open_ended() => PathKind::Unknown,
        "" | "/" => PathKind::Root,
        _ if ends(&["/loki/api/v1/push"]) => PathKind::Loki,
        _ if ends(&[
            "/api/v1/write",
            "/api/v1/push",
            "/api/prom/push",
            "/api/v1/receive",
            "/metrics/write",
        ]) =>
        {
            PathKind::RemoteWrite
        }
        _ if ends(&["/otlp", "/v1/logs", "/v1/metrics", "/v1/traces"]) => PathKind::Otlp,
        "/metrics" | "/prometheus" | "/loki" | "/graph" | "/api" | "/ready" => PathKind::Other,
        _ if ends(&["/api/v1", "/api/prom", "/query", "/query_range", "/api/v1/read"]) => {
            PathKind::Other
        }
        path if path.contains("/loki/") && !path.ends_with("/raw") && !path.ends_with(UNKNOWN) => {
            PathKind::Other
        }
        _ => PathKind::Unknown,
    }
}

/// The service of Grafana Cloud that a host is, by how its name starts.
fn cloud<'a>(url: Address<'a>) -> &'a str {
    url.host
        .strip_suffix(".grafana.net")
        .and_then(|name| name.split(['-', '.']).next())
        .unwrap_or("")
}

fn fault(cause: &str, help: &'static str) -> Option<Fault> {
    Some((cause.to_owned(), help))
}

fn http(url: Address) -> Option<Fault> {
    match (url.scheme.to_ascii_lowercase().as_str(), url.port) {
        ("", _) if url.host.starts_with(UNKNOWN) => None,
        ("", _) => fault("has no scheme", "start it with https:// or http://"),
        ("http", Some(443)) => fault("speaks plain HTTP to the port of HTTPS", "use https://"),
        ("https", Some(80)) => {
            fault("speaks HTTPS to the port of plain HTTP", "use port 443, or http://")
        }
        ("http" | "https", _) => None,
        (scheme, _) if scheme.contains(UNKNOWN) => None,
        _ => fault("has a scheme that is not HTTP", "start it with https:// or http://"),
    }
}

fn wrong_path(found: PathKind, help: &'static str) -> Option<Fault> {
    let cause = match found {
        PathKind::Root => "has no path, and none is added to it",
        PathKind::Loki => "is the path of Loki's own push API",
        PathKind::RemoteWrite => "is a path for Prometheus remote write",
        PathKind::Otlp => "is a path for OTLP, which this component does not speak",
        PathKind::Other => "is not a path that takes pushes",
        PathKind::Unknown => return None,
    };
    fault(cause, help)
}

fn trailing_slash(url: Address) -> Option<Fault> {
    url.path
        .ends_with('/')
        .then(|| ("ends in a slash, which makes it another path".into(), "remove the slash"))
}

fn loki(url: Address) -> Option<Fault> {
    match (api(url), url.port) {
        (_, Some(4317 | 4318)) => {
            fault("is a port for OTLP", "use Loki's port, or an `otelcol` exporter")
        }
        _ if matches!(cloud(url), "prometheus" | "tempo" | "otlp") => {
            fault("is not a Loki host", "use the stack's logs-….grafana.net")
        }
        (PathKind::Loki, _) => trailing_slash(url),
        // Loki's first push path, which it still serves.
        _ if url.path.ends_with("/api/prom/push") => None,
        (found, _) => wrong_path(found, "end it with /loki/api/v1/push"),
    }
}

fn remote_write(url: Address) -> Option<Fault> {
    let help = "end it with /api/v1/write for Prometheus, /api/v1/push for Mimir, or \
                /api/prom/push for Grafana Cloud";
    match (api(url), url.port) {
        (_, Some(4317 | 4318)) => {
            fault("is a port for OTLP", "use the remote write port, or an `otelcol` exporter")
        }
        _ if matches!(cloud(url), "logs" | "tempo" | "otlp") => {
            fault("is not a Prometheus host", "use the stack's prometheus-….grafana.net")
        }
        // This service takes remote write at its root.
        (PathKind::Root, _) if url.host.ends_with(".logz.io") => None,
        (PathKind::RemoteWrite, Some(9090))
            if url.path == "/api/v1/push" && !url.host.contains("mimir") =>
        {
            fault("is Mimir's path on the port of Prometheus", help)
        }
        (PathKind::RemoteWrite, port)
            if url.path == "/api/v1/write"
                && (port == Some(9009)
                    || cloud(url) == "prometheus"
                    || url.host.starts_with("mimir")) =>
        {
            fault("is the path of Prometheus, which Mimir does not serve", help)
        }
        (PathKind::RemoteWrite, _) => trailing_slash(url),
        (found, _) => wrong_path(found, help),
    }
}

fn pyroscope(url: Address) -> Option<Fault> {
    let has_own = url.path.ends_with("/ingest") || url.path.contains("/push.v1.");
    (has_own || !matches!(api(url), PathKind::Root | PathKind::Unknown)).then(|| {
        ("has a path, and Alloy adds its own after it".into(), "give only the server's base URL")
    })
}

fn grpc_port(url: Address) -> Option<Fault> {
    (url.port == Some(4317)).then(|| {
        ("is 4317, the port of OTLP over gRPC".into(), "use port 4318, or `otelcol.exporter.otlp`")
    })
}

fn otlp_http(url: Address) -> Option<Fault> {
    let base = "give the base of the OTLP API: /otlp for Loki, Mimir and Grafana Cloud, \
                /api/v1/otlp for Prometheus";
    let path = url.path.trim_end_matches('/');
    let needs_base =
        matches!(url.port, Some(3100 | 9009 | 9090)) || matches!(cloud(url), "otlp" | "logs");
    grpc_port(url).or_else(|| match (api(url), url.port) {
        _ if OWN_ENDPOINTS.iter().any(|(.., end)| path.ends_with(end)) => fault(
            "ends in a signal's path, and Alloy adds that again",
            "cut it off, or move the URL to `metrics_endpoint`, `logs_endpoint` or \
             `traces_endpoint`",
        ),
        (found @ (PathKind::Loki | PathKind::RemoteWrite), _) => wrong_path(found, base),
        (PathKind::Root | PathKind::Otlp, Some(3200)) => {
            fault("is Tempo's port for queries", "use port 4318")
        }
        (PathKind::Otlp, Some(9090)) if path == "/otlp" && !url.host.contains("mimir") => {
            fault("is Mimir's path on the port of Prometheus", base)
        }
        (PathKind::Root, _) if needs_base => {
            fault("lacks the path under which this server takes OTLP", base)
        }
        _ => None,
    })
}

fn one_signal(url: Address, end: &str) -> Option<Fault> {
    let is_other =
        OWN_ENDPOINTS.iter().any(|(.., other)| *other != end && url.path.ends_with(other));
    let is_wrong = is_other
        || url.path.ends_with("/otlp")
        || matches!(api(url), PathKind::Root | PathKind::Loki | PathKind::RemoteWrite);
    grpc_port(url).or_else(|| {
        is_wrong
            .then(|| (format!("does not end in {end}"), "give the whole path: none is added here"))
    })
}

fn grpc(sink: Node, client: Block, url: Address) -> Option<Fault> {
    let use_http = "use port 4317, or `otelcol.exporter.otlphttp` with port 4318";
    let is_plain = client.block("tls").map_or(Some(false), |tls| tls.bool("insecure"));
    let other_signals = sink.arrives().without(Signals::TRACES);
    match url.port {
        // gRPC's own resolvers have other forms.
        _ if !matches!(url.scheme, "" | "http" | "https") || url.host == "unix" => None,
        Some(4318) => {
            fault("is 4318, the port of OTLP over HTTP, and this exporter speaks gRPC", use_http)
        }
        Some(3100 | 9009 | 9090) => fault(
            "is a port for HTTP, and this exporter speaks gRPC",
            "use `otelcol.exporter.otlphttp`, with the path /otlp for Loki and Mimir, or \
             /api/v1/otlp for Prometheus",
        ),
        Some(3200 | 9411 | 14268) => {
            fault("is a port for HTTP, and this exporter speaks gRPC", use_http)
        }
        _ if cloud(url) == "otlp" => {
            fault("takes OTLP over HTTP only", "use `otelcol.exporter.otlphttp`")
        }
        _ if url.path.len() > 1 => fault(
            "has a path, which gRPC has no use for",
            "give host:port, or use `otelcol.exporter.otlphttp`",
        ),
        None if url.scheme != "https"
            && !url.is_open_ended()
            && (!url.host.contains('.') || url.host.ends_with(".local")) =>
        {
            fault("has no port, so 443 is used", "give host:port, as in host:4317")
        }
        _ if url.scheme == "http" && is_plain == Some(false) => fault(
            "starts with http://, but the exporter still speaks TLS",
            "add `tls { insecure = true }`, or use https://",
        ),
        Some(443) if is_plain == Some(true) && url.scheme != "https" => {
            fault("is the port of TLS, and `insecure` turns TLS off", "remove `insecure`")
        }
        _ if cloud(url) == "tempo" && !other_signals.is_empty() => Some((
            format!("is Tempo, which refuses the {other_signals} sent to it"),
            "send it traces only",
        )),
        _ => None,
    }
}
