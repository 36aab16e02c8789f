//! The warnings and errors in Alloy's log. They alone have the time and the status of a failure.

use alloy_host_diagnostic::secret::Secret;
use alloy_host_model::Signal;

/// A pattern for the lines that `Complaint::parse` may take. An exporter logs its retries as `info`.
pub const COMPLAINTS: &str = r#"level(=|":")(warn|error)|Exporting failed"#;

#[derive(Clone, Debug)]
pub struct Complaint {
    /// In seconds since 1970.
    pub at: i64,
    /// The full id.
    pub component: String,
    pub is_error: bool,
    /// The URL or the host of a sink's endpoint.
    pub endpoint: Option<Secret>,
    /// An OTLP exporter's line tells this by its URL.
    pub signal: Option<Signal>,
    pub status: Option<u16>,
}

/// What gRPC says in place of HTTP's statuses.
const GRPC_CODES: [(&str, u16); 5] = [
    ("code = Unauthenticated", 401),
    ("code = PermissionDenied", 403),
    ("code = InvalidArgument", 400),
    ("code = Unimplemented", 404),
    ("code = ResourceExhausted", 429),
];

impl Complaint {
    /// It takes a line in logfmt or in JSON. `None` for one that is no component's.
    pub fn parse(at: i64, line: &str) -> Option<Self> {
        let path = field(line, "component_path").unwrap_or_default();
        let component = format!("{path}/{}", field(line, "component_id")?);
        let is_for = |signal: &Signal| line.contains(&format!("/v1/{} ", signal.name()));
        Some(Self {
            at,
            component: component.trim_start_matches('/').to_owned(),
            is_error: field(line, "level") == Some("error"),
            endpoint: field(line, "url").or_else(|| field(line, "host")).map(Secret::new),
            signal: Signal::ALL.into_iter().find(is_for),
            status: status(line),
        })
    }
}

/// The value of a field that has no blank and no quote in it.
fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let starts = [format!(" {name}="), format!("\"{name}\":\"")];
    let (_, rest) = starts.iter().find_map(|start| line.split_once(start))?;
    rest.trim_start_matches('"').split([' ', '"']).next()
}

fn status(line: &str) -> Option<u16> {
    let number_after = |words| line.split_once(words)?.1.get(..3)?.parse().ok();
    let of_http = ["HTTP status ", "HTTP Status Code "].into_iter().find_map(number_after);
    of_http.or_else(|| GRPC_CODES.iter().find(|(words, _)| line.contains(words)).map(|it| it.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sink_tells_its_endpoint_and_the_status() {
        for (line, component, endpoint, signal, status) in [
            (
                r#"ts=1 level=error component_path=/ component_id=prometheus.remote_write.a url=http://a/b err="server returned HTTP status 400 Bad Request: ""#,
                "prometheus.remote_write.a",
                Some("http://a/b"),
                None,
                Some(400),
            ),
            (
                r#"{"level":"warn","component_path":"/m.n","component_id":"loki.write.a","host":"a:1","error":"server returned HTTP status 429 Too Many"}"#,
                "m.n/loki.write.a",
                Some("a:1"),
                None,
                Some(429),
            ),
            (
                r#"ts=1 level=error component_path=/ component_id=otelcol.exporter.otlphttp.a error="request to http://a/v1/logs responded with HTTP Status Code 401, ""#,
                "otelcol.exporter.otlphttp.a",
                None,
                Some(Signal::Logs),
                Some(401),
            ),
            (
                r#"ts=1 level=error component_path=/ component_id=otelcol.exporter.otlp.a error="rpc error: code = PermissionDenied""#,
                "otelcol.exporter.otlp.a",
                None,
                None,
                Some(403),
            ),
        ] {
            let found = Complaint::parse(1, line).unwrap();
            let url = found.endpoint.as_ref().map(Secret::expose);
            assert_eq!(
                (&*found.component, url, found.signal, found.status),
                (component, endpoint, signal, status)
            );
        }
        assert!(Complaint::parse(1, "ts=1 level=error msg=other").is_none());
    }
}
