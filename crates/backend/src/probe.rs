//! Asks an endpoint whether it takes our credentials, with a request that holds no data.

use std::time::Duration;

use alloy_host_diagnostic::{Diagnostic, Level};
use ureq::http::Request;

use crate::endpoint::{Endpoint, Protocol, Signal, Tls};
use crate::fault::Fault;
use crate::reply::Reply;
use crate::transport::{self, Client};

pub const TIMEOUT: Duration = Duration::from_secs(10);

/// Clocks that differ by fewer seconds are taken to agree.
pub const CLOCK_TOLERANCE: i64 = 60;

#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    pub fault: Option<Fault>,
    /// How many seconds our clock is ahead of the endpoint's.
    pub skew: Option<i64>,
    /// `None` if there was no reply.
    pub status: Option<u16>,
}

impl Outcome {
    /// `None` if the endpoint has accepted the probe.
    pub fn diagnostic(self, endpoint: &Endpoint, level: Level) -> Option<Diagnostic> {
        let fault = self.fault?;
        let mut found = fault.diagnostic(endpoint, level);
        // The words for the other faults have their status in them.
        if let Some(status) = self.status
            && matches!(fault, Fault::Token | Fault::Scope | Fault::Instance | Fault::OtherHost)
        {
            found.message += &format!(" (HTTP {status})");
        }
        Some(found)
    }
}

/// Why Alloy could not register with Fleet Management, and whether that is a rejection.
pub fn fleet(endpoint: &Endpoint) -> Option<(bool, Diagnostic)> {
    let fault = probe(endpoint, TIMEOUT).fault.filter(|fault| !fault.is_fleet_busy(endpoint))?;
    Some((fault.is_rejection(), fault.diagnostic(endpoint, Level::Error)))
}

pub fn probe(endpoint: &Endpoint, timeout: Duration) -> Outcome {
    let failed = |fault| Outcome { fault: Some(fault), ..Outcome::default() };
    let reply = endpoint
        .client(timeout)
        .and_then(|mut client| client.send(empty_request(endpoint).ok_or(Fault::BadHeader)?));
    match reply {
        Ok(reply) => Outcome {
            fault: judge(endpoint.protocol, &reply),
            skew: reply.skew,
            status: Some(reply.status),
        },
        Err(Fault::Clock(_)) => failed(match unverified_skew(endpoint, timeout) {
            Some(skew) if skew.abs() < CLOCK_TOLERANCE => Fault::Expired,
            skew => Fault::Clock(skew),
        }),
        Err(fault) => failed(fault),
    }
}

fn empty_request(endpoint: &Endpoint) -> Option<Request<&'static [u8]>> {
    let request = endpoint.request();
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

fn judge(protocol: Protocol, reply: &Reply) -> Option<Fault> {
    let is_loki = matches!(protocol, Protocol::Loki | Protocol::Otlp(Signal::Logs));
    match reply.status {
        // Loki checks the credentials before it complains that there are no streams.
        422 if is_loki => None,
        400 if is_loki && reply.says("at least one valid stream") => None,
        _ => reply.fault(protocol),
    }
}

/// Tells a wrong clock from an old certificate. As the server is not verified, it is sent no
/// credentials and no part of the URL but its own name.
fn unverified_skew(endpoint: &Endpoint, timeout: Duration) -> Option<i64> {
    let uri = transport::parse_url(&endpoint.url)?;
    let root = format!("https://{}:{}/", uri.host()?, uri.port_u16().unwrap_or(443));
    let tls = Tls { skip_verify: true, ..Tls::default() };
    let mut client =
        Client::new(root.parse().ok()?, endpoint.proxy.as_ref(), &tls, timeout).ok()?;
    client.send(Request::new(&[])).ok()?.skew
}
