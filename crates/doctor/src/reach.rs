//! The links between a sink and its endpoint, from one probe.

use alloy_host_backend::fault::{self, Fault, Stage};
use alloy_host_backend::probe::{self, CLOCK_TOLERANCE, Outcome};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::CLOCK_SKEW;
use alloy_host_host::threads::side_by_side;

use crate::link::{Link, State, level};
use alloy_host_delivery::client::Client;
use alloy_host_delivery::settings::Unknown;
use alloy_host_delivery::survey::Sink;

/// Mimir and Loki refuse data from further in the future than this many seconds.
const CLOCK_LIMIT: i64 = 600;

/// For each of its endpoints, the links up to the first that is broken.
pub fn examine(sink: &Sink) -> Vec<Link> {
    let numbered: Vec<_> = (1..).zip(&sink.clients).collect();
    let each = |(number, client): &(u32, &Result<Client, Unknown>)| {
        let subject = match sink.clients.len() {
            1 => sink.id.clone(),
            _ => format!("{}, endpoint {number}", sink.id),
        };
        match client {
            Ok(client) => {
                links(sink, &subject, client, probe::probe(&client.endpoint, probe::TIMEOUT))
            }
            Err(why) => vec![Link::new("endpoint", &subject, State::Unchecked, *why)],
        }
    };
    side_by_side(&numbered, each).concat()
}

fn name(stage: Stage) -> &'static str {
    match stage {
        Stage::Url | Stage::Path => "endpoint",
        Stage::Backend => "backend",
        Stage::Dns => "dns",
        Stage::Connection => "connection",
        Stage::Proxy => "proxy",
        Stage::Tls => "tls",
        Stage::Clock => "clock",
        Stage::Credentials => "credentials",
    }
}

fn links(
    sink: &Sink,
    subject: &str,
    client: &Client,
    Outcome { fault, skew, .. }: Outcome,
) -> Vec<Link> {
    let endpoint = &client.endpoint;
    let link = |stage, state, detail: &str| Link::new(name(stage), subject, state, detail);
    let ok = |stage, detail| (stage, link(stage, State::Ok, detail));
    let mut passed = match endpoint.proxy {
        Some(_) => vec![ok(Stage::Proxy, "lets the request through")],
        None => vec![
            ok(Stage::Dns, "the name resolves"),
            ok(Stage::Connection, "connects, with no proxy"),
        ],
    };
    // An out-of-date certificate is checked no further.
    if endpoint.url.expose().starts_with("https") && !matches!(fault, Some(Fault::Clock(_))) {
        passed.push(if endpoint.tls.skip_verify {
            (Stage::Tls, link(Stage::Tls, State::Unchecked, "`insecure_skip_verify` is set"))
        } else {
            ok(Stage::Tls, "the certificate is trusted")
        });
    }
    let clock = match skew {
        None => link(Stage::Clock, State::Unchecked, "the endpoint gave no date"),
        Some(skew) if skew.abs() < CLOCK_TOLERANCE => {
            link(Stage::Clock, State::Ok, "agrees with the endpoint's")
        }
        Some(skew) => {
            let message = fault::skew(skew, endpoint.protocol);
            let finding = Diagnostic::new(level(skew.abs() >= CLOCK_LIMIT), CLOCK_SKEW, message);
            Link::found(name(Stage::Clock), subject, finding.help(fault::SET_CLOCK))
        }
    };
    passed.push((Stage::Clock, clock));

    let end = fault.map_or(Stage::Credentials, Fault::stage);
    let last = match (fault, client.unknown_credentials) {
        // Without them, any answer may be for their lack.
        (_, Some(why)) if end > Stage::Clock => link(Stage::Credentials, State::Unchecked, why),
        (None, _) => link(end, State::Ok, "accepted"),
        (Some(fault), _) => {
            let is_doubt = matches!(fault, Fault::Unclear(_)) || fault.is_fleet_busy(endpoint);
            let level = level(!is_doubt);
            Link::found(name(end), subject, sink.place.mark(fault.diagnostic(endpoint, level)))
        }
    };
    let before = passed.into_iter().filter(|(stage, _)| *stage < end);
    before.map(|(_, link)| link).chain([last]).collect()
}
