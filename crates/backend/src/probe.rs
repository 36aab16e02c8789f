//! Asks an endpoint whether it takes our credentials, with a request that holds no data.

use std::time::Duration;

use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_host::threads::side_by_side;
use ureq::http::{Request, Uri};

use crate::endpoint::{Endpoint, Protocol, Signal, Tls};
use crate::fault::Fault;
use crate::transport::{self, Reply, Route};

pub const TIMEOUT: Duration = Duration::from_secs(10);

/// Clocks that differ by fewer seconds are taken to agree.
pub const CLOCK_TOLERANCE: i64 = 60;

#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    pub fault: Option<Fault>,
    /// How many seconds our clock is ahead of the endpoint's.
    pub skew: Option<i64>,
}

/// Probes the endpoints side by side. A rejection is an error, and no answer is `silence`.
pub fn credentials(endpoints: &[Endpoint], silence: Level) -> Vec<Diagnostic> {
    let findings = side_by_side(endpoints, |endpoint| {
        let fault = probe(endpoint, TIMEOUT).fault?;
        Some(fault.diagnostic(endpoint, if fault.is_rejection() { Level::Error } else { silence }))
    });
    findings.into_iter().flatten().collect()
}

/// Why Alloy could not register with Fleet Management, and whether that is a rejection.
pub fn fleet(endpoint: &Endpoint) -> Option<(bool, Diagnostic)> {
    let fault = probe(endpoint, TIMEOUT).fault.filter(|fault| !fault.is_fleet_busy(endpoint))?;
    Some((fault.is_rejection(), fault.diagnostic(endpoint, Level::Error)))
}

pub fn probe(endpoint: &Endpoint, timeout: Duration) -> Outcome {
    let failed = |fault| Outcome { fault: Some(fault), skew: None };
    let Some(uri) = transport::parse_url(&endpoint.url) else { return failed(Fault::BadUrl) };
    let Some(request) = empty_request(endpoint, &uri) else { return failed(Fault::BadHeader) };
    let route = Route { proxy: endpoint.proxy.as_ref(), tls: &endpoint.tls, timeout };
    match transport::send(request, &route) {
        Ok(reply) => Outcome { fault: judge(endpoint.protocol, &reply), skew: reply.skew },
        Err(Fault::Clock(_)) => failed(match unverified_skew(&uri, &route) {
            Some(skew) if skew.abs() < CLOCK_TOLERANCE => Fault::Expired,
            skew => Fault::Clock(skew),
        }),
        Err(fault) => failed(fault),
    }
}

fn empty_request(endpoint: &Endpoint, uri: &Uri) -> Option<Request<&'static [u8]>> {
    let mut request = Request::post(uri);
    for (name, value) in &endpoint.headers {
        request = request.header(name, value.expose());
    }
    let body = match endpoint.protocol {
        Protocol::RemoteWrite => {
            let request = request
                .header("Content-Type", "application/x-protobuf")
                .header("Content-Encoding", "snappy")
                .header("X-Prometheus-Remote-Write-Version", "0.1.0");
            // An empty `WriteRequest` is no bytes, which snappy writes as their number.
            return request.body(&[0][..]).ok();
        }
        Protocol::Loki => r#"{"streams":[]}"#,
        Protocol::Otlp(Signal::Metrics) => r#"{"resourceMetrics":[]}"#,
        Protocol::Otlp(Signal::Logs) => r#"{"resourceLogs":[]}"#,
        Protocol::Otlp(Signal::Traces) => r#"{"resourceSpans":[]}"#,
        // Collectors call this too, so its rate limit is theirs. Unlike registering, it stores nothing.
        Protocol::Fleet => r#"{"id":"alloy-host-probe"}"#,
    };
    request.header("Content-Type", "application/json").body(body.as_bytes()).ok()
}

/// Grafana Cloud's texts are no contract, so a refusal in other words is still a refusal.
fn judge(protocol: Protocol, Reply { status, body, .. }: &Reply) -> Option<Fault> {
    let says = |words| body.contains(words);
    let is_loki = matches!(protocol, Protocol::Loki | Protocol::Otlp(Signal::Logs));
    let code = serde_json::from_str::<serde_json::Value>(body).unwrap_or_default()["code"].clone();
    Some(match *status {
        200 if body.trim_start().starts_with('<') => Fault::Path(200),
        200..300 => return None,
        // Loki looks at the credentials first, and then misses the streams.
        422 if is_loki => return None,
        400 if is_loki && says("at least one valid stream") => return None,
        // Fleet itself, behind the gateway that checks credentials, knows no such collector.
        404 if protocol == Protocol::Fleet && code == "not_found" => return None,
        300..400 => Fault::Redirect(*status),
        400 if says("https server") || says("https port") => Fault::Path(400),
        401 | 403 if says("invalid token") => Fault::Token,
        401 | 403 if says("invalid scope") => Fault::Scope,
        401 | 403 if says("invalid authentication credentials") => Fault::Instance,
        401 | 403 if says("host is not found") => Fault::OtherHost,
        401 | 403 => Fault::Credentials(*status),
        404 | 405 | 410 | 415 => Fault::Path(*status),
        407 => Fault::ProxyRefuses(407),
        408 | 429 | 500.. => Fault::Unavailable(*status),
        _ => Fault::Unclear(*status),
    })
}

/// Tells a wrong clock from an old certificate. As the server is not verified, it is sent no
/// credentials and no part of the URL but its own name.
fn unverified_skew(uri: &Uri, route: &Route) -> Option<i64> {
    let root = format!("https://{}:{}/", uri.host()?, uri.port_u16().unwrap_or(443));
    let tls = Tls { skip_verify: true, ..Tls::default() };
    let request = Request::get(root).body(&[][..]).ok()?;
    transport::send(request, &Route { tls: &tls, ..*route }).ok()?.skew
}
