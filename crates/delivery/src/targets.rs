//! The targets of scrapes: what Alloy says of them, and what they answer us.

use std::collections::BTreeMap;
use std::time::Duration;

use alloy_host_backend::fault::{Fault, Stage};
use alloy_host_backend::proxy;
use alloy_host_backend::transport::{Client, parse_url};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::{SERVICE_DOWN, TARGET_DOWN};
use alloy_host_diagnostic::secret::{Secret, has_token};
use alloy_host_diagnostic::text::count;
use alloy_host_host::threads::side_by_side;
use alloy_host_model::components::Quality;
use alloy_host_model::exposition::sample;
use alloy_host_runtime::delivery::facts_of;
use alloy_host_runtime::metrics::count_series;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::http::Request;

use crate::client::ScrapeAccess;
use crate::judge::{Cause, Delivery, Evidence};
use crate::running::Running;
use crate::subject::Variables;

pub const SCRAPE: &str = "prometheus.scrape";
/// Alloy serves its own exporters under this path, in memory and on its admin address alike.
pub const IN_MEMORY: &str = "/api/v0/component/";
const TIMEOUT: Duration = Duration::from_secs(3);

/// All that decides whether a scrape of one target works.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub url: Secret,
    /// `None` if its credentials or its TLS settings are not known.
    access: Option<ScrapeAccess>,
    sample_limit: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Up,
    /// The text says what it does instead, such as "answers HTTP 404".
    Down(String),
    /// It is an exporter that answers, but has this series at 0.
    ServiceDown(&'static str),
    Unknown,
}

/// A scrape's targets as Alloy has evaluated them. After a reload, its list of scraped targets is
/// some seconds behind these.
pub fn of_scrape(
    running: &Running,
    id: &str,
    access: Option<&ScrapeAccess>,
) -> Option<Vec<Target>> {
    let details = running.details(id)?;
    let argument = |name: &str| {
        let found = details["arguments"].as_array()?.iter().find(|it| it["name"] == name)?;
        Some(&found["value"]["value"])
    };
    let text = |name, default| argument(name).and_then(Value::as_str).unwrap_or(default);
    let mut parameters = BTreeMap::new();
    for (name, values) in members(argument("params")) {
        parameters.insert(name, Vec::from_iter(items(Some(values)).filter_map(Value::as_str)));
    }
    let target = |labels: &Value| {
        let labels = BTreeMap::from_iter(members(Some(labels)));
        let label = |name| labels.get(name).and_then(|value| value.as_str());
        let mut parameters = parameters.clone();
        for (name, value) in &labels {
            if let Some((name, value)) = name.strip_prefix("__param_").zip(value.as_str()) {
                parameters.insert(name, vec![value]);
            }
        }
        let url = format!(
            "{}://{}{}{}",
            label("__scheme__").unwrap_or(text("scheme", "http")),
            label("__address__")?,
            label("__metrics_path__").unwrap_or(text("metrics_path", "/metrics")),
            query(&parameters)
        );
        let sample_limit = argument("sample_limit").and_then(Value::as_u64).unwrap_or(0);
        Some(Target { url: Secret::new(url), access: access.cloned(), sample_limit })
    };
    Some(items(argument("targets")).filter_map(target).collect())
}

/// The admin server wraps each value in an object with its type.
fn items(list: Option<&Value>) -> impl Iterator<Item = &Value> {
    list.and_then(Value::as_array).into_iter().flatten().map(|item| &item["value"])
}

fn members(object: Option<&Value>) -> impl Iterator<Item = (&str, &Value)> {
    let pairs = object.and_then(Value::as_array).into_iter().flatten();
    pairs.filter_map(|pair| Some((pair["key"].as_str()?, &pair["value"]["value"])))
}

fn query(parameters: &BTreeMap<&str, Vec<&str>>) -> String {
    let mut query = String::new();
    for (name, values) in parameters {
        for value in values {
            let [name, value] = [name, value].map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC));
            query += &format!("{}{name}={value}", if query.is_empty() { '?' } else { '&' });
        }
    }
    query
}

impl Target {
    /// The id of the exporter, if it is one of Alloy's own.
    pub fn exporter(&self) -> Option<String> {
        let uri = parse_url(&self.url)?;
        Some(uri.path().strip_prefix(IN_MEMORY)?.strip_suffix("/metrics")?.to_owned())
    }

    /// Whether it can answer while the service that it measures is out of reach.
    pub fn has_service(&self) -> bool {
        self.exporter().is_some_and(|id| up_series(&id).is_some())
    }

    /// Scrapes it once, as Alloy would.
    pub fn ask(&self, running: &Running) -> Answer {
        let Some(uri) = parse_url(&self.url) else { return Answer::Down("is no URL".into()) };
        if let Some(id) = self.exporter() {
            return match running.admin.get(uri.path_and_query().map_or("", |path| path.as_str())) {
                Ok((200, body)) => self.judge_body(&body, up_series(&id)),
                // It may be about to start.
                Ok((503, _)) | Err(_) => Answer::Unknown,
                Ok((status, _)) => Answer::Down(format!("answers HTTP {status}")),
            };
        }
        let unknown = ScrapeAccess::default();
        let ScrapeAccess { headers, proxy, tls } = self.access.as_ref().unwrap_or(&unknown);
        let mut request = Request::get("/").header("Accept", "text/plain;version=0.0.4");
        for (name, value) in headers {
            request = request.header(name, value.expose());
        }
        let reply = Client::new(uri, proxy.as_ref(), tls, TIMEOUT).and_then(|mut client| {
            client.send(request.body(&[][..]).map_err(|_| Fault::BadHeader)?)
        });
        match reply {
            Ok(reply) if reply.status == 200 => {
                self.judge_body(&String::from_utf8_lossy(&reply.body), None)
            }
            Ok(reply) if (300..400).contains(&reply.status) => Answer::Unknown,
            Ok(reply) if matches!(reply.status, 401 | 403) && self.access.is_none() => {
                Answer::Unknown
            }
            Ok(reply) => Answer::Down(format!("answers HTTP {}", reply.status)),
            Err(Fault::Connection(how)) => {
                Answer::Down(format!("can't be reached: the connection {how}"))
            }
            Err(Fault::Dns(how)) => Answer::Down(format!("has a name that {how}")),
            Err(fault) if fault.stage() == Stage::Tls && self.access.is_some() => {
                Answer::Down("fails the TLS handshake".into())
            }
            // A slow exporter may take longer than we wait.
            Err(_) => Answer::Unknown,
        }
    }

    fn judge_body(&self, body: &str, up_series: Option<&'static str>) -> Answer {
        let series = count_series(body);
        let has_other_text =
            body.lines().any(|line| !line.trim().is_empty() && !line.starts_with('#'));
        if series == 0 && has_other_text {
            return Answer::Down("does not answer with metrics".into());
        }
        if self.sample_limit > 0 && series > self.sample_limit {
            return Answer::Down("gives more series than `sample_limit` allows".into());
        }
        match up_series {
            Some(name) if is_zero(body, name) => Answer::ServiceDown(name),
            _ => Answer::Up,
        }
    }
}

/// A prober's series tells of its target, which is the data that it is there to give.
fn up_series(exporter: &str) -> Option<&'static str> {
    let facts = facts_of(exporter);
    if facts.has(Quality::Prober) { None } else { facts.up_series }
}

fn is_zero(body: &str, name: &str) -> bool {
    let lines = body.lines().filter(|line| line.starts_with(name));
    lines.filter_map(sample).any(|sample| sample.name == name && sample.value == 0.0)
}

/// A URL's host and port, unless they come from Alloy's variables, which may all be secrets.
pub fn shown_address(url: &Secret, variables: &Variables) -> Option<String> {
    let uri = parse_url(url)?;
    let (host, port) = (uri.host()?, uri.port().map(|port| format!(":{port}")));
    let address = host.to_owned() + &port.unwrap_or_default();
    let telling = if proxy::is_loopback(host) { &address } else { host };
    let is_secret = has_token(host) || variables.values().any(|it| it.expose().contains(telling));
    (!is_secret).then_some(address)
}

pub fn shown_target(url: &Secret, variables: &Variables) -> String {
    shown_address(url, variables)
        .map_or("a target".into(), |address| format!("the target {address}"))
}

/// A service that is out loses us nothing, and the backend is told by `up 0`. So these are warnings.
pub(crate) fn judge(evidence: &Evidence, delivery: &mut Delivery) {
    let running = evidence.alloy.running;
    for id in running.components.keys().filter(|id| facts_of(id).name == SCRAPE) {
        let targets = running.debug_info(id).unwrap_or_default();
        let is_down = |it: &&BTreeMap<_, String>| it.get("health").is_some_and(|it| it == "down");
        let down: Vec<_> = targets.iter().filter(is_down).filter_map(|it| it.get("url")).collect();
        let Some(first) = down.first() else { continue };
        let target = shown_target(&Secret::new(*first), evidence.variables());
        let mut message = format!("{target} of {id} is down");
        if targets.len() > 1 {
            message += &format!(" ({} of {})", down.len(), count(targets.len(), "target"));
        }
        let warning =
            Diagnostic::warning(TARGET_DOWN, message).help("`alloy-host doctor` says why");
        delivery.add(id, Cause::TargetDown, warning);
    }
    let exporters = running.components.keys().filter_map(|id| Some((id, up_series(id)?)));
    let exporters: Vec<_> = exporters.collect();
    let are_down = side_by_side(&exporters, |(id, series)| {
        let reply = running.admin.get(&format!("{IN_MEMORY}{id}/metrics"));
        reply.is_ok_and(|(_, body)| is_zero(&body, series))
    });
    for ((id, series), _) in exporters.into_iter().zip(are_down).filter(|(_, is_down)| *is_down) {
        let message = format!("{id} can't reach its service, and gives `{series} 0`");
        delivery.add(
            id,
            Cause::ServiceDown,
            Diagnostic::warning(SERVICE_DOWN, message).help(SERVICE_HELP),
        );
    }
}

pub(crate) const SERVICE_HELP: &str =
    "check the exporter's address, user and password, and that the service runs";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_judged_by_what_alloy_would_make_of_it() {
        let target = Target { url: Secret::new(""), access: None, sample_limit: 2 };
        let down = |cause: &str| Answer::Down(cause.into());
        for (body, expected) in [
            ("# HELP a\na 1\n", Answer::Up),
            ("", Answer::Up),
            ("pg_up 1\npg_upper 0\n", Answer::Up),
            ("pg_up{server=\"a\"} 0\n", Answer::ServiceDown("pg_up")),
            ("<html>\n", down("does not answer with metrics")),
            ("a 1\nb 1\nc 1\n", down("gives more series than `sample_limit` allows")),
        ] {
            assert_eq!(target.judge_body(body, Some("pg_up")), expected, "{body}");
        }
    }
}
