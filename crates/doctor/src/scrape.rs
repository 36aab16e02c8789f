//! A scrape's targets: whether they answer, and how many series they give.

use std::collections::BTreeMap;

use alloy_host_backend::{probe, proxy, transport};
use alloy_host_delivery::targets::{IN_MEMORY, shown_target};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::TARGET_DOWN;
use alloy_host_diagnostic::secret::Secret;
use alloy_host_diagnostic::text::count;
use alloy_host_host::threads::side_by_side;
use alloy_host_runtime::metrics::count_series;

use crate::link::{Link, State, level, see_log};
use alloy_host_delivery::running::Running;
use alloy_host_delivery::subject::Subject;
use alloy_host_delivery::survey::Source;

/// Counting is one more scrape of each target, so that of a large discovery is left out.
const MAX_COUNTED: usize = 64;

struct Target {
    url: Secret,
    /// Alloy's last error, `""` if it is up, or `None` before its first scrape. Never to be shown.
    error: Option<String>,
}

enum Fetched {
    Series(u64),
    /// The text is the error as Go would word it.
    Failed(String),
    /// We ask only this host's own servers, and without the scrape's credentials.
    NotAsked,
}

/// Its link, and its series if all of them could be counted.
pub fn examine(
    source: &Source,
    subject: &Subject,
    running: Option<&Running>,
) -> (Link, Option<u64>) {
    let link = |state, detail: String| Link::new("source", &source.id, state, detail);
    let listed = running.and_then(|running| listed_targets(running, &source.id));
    let is_listed = listed.is_some();
    let targets =
        listed.filter(|listed| !listed.is_empty()).unwrap_or_else(|| written_targets(source));
    if targets.is_empty() {
        let finding = Diagnostic::warning(TARGET_DOWN, format!("{} has no targets", source.id))
            .help("check the discovery that feeds it; just after a start, ask again");
        return if is_listed {
            (Link::found("source", &source.id, source.place.mark(finding)), Some(0))
        } else {
            (link(State::Unchecked, "only a running Alloy knows its targets".into()), None)
        };
    }
    let fetched = side_by_side(&targets, |target| match targets.len() {
        ..=MAX_COUNTED => fetch(&target.url, running),
        _ => Fetched::NotAsked,
    });
    let (mut series, mut up, mut down) = (Some(0), 0, Vec::new());
    for (target, fetched) in targets.iter().zip(&fetched) {
        // Alloy's word is the best, for it scrapes from its sandbox, with its limits.
        match (target.error.as_deref(), fetched) {
            (Some(""), _) | (None, Fetched::Series(_)) => up += 1,
            (Some(error), _) => down.push((target, error, matches!(fetched, Fetched::Series(_)))),
            (None, Fetched::Failed(error)) => down.push((target, error, false)),
            (None, Fetched::NotAsked) => {}
        }
        series = match (target.error.as_deref(), fetched) {
            (None | Some(""), Fetched::Series(more)) => series.map(|sum| sum + more),
            (Some(""), _) | (None, Fetched::NotAsked) => None,
            _ => series,
        };
    }
    let link = match down.first() {
        None if up == 0 => link(State::Unchecked, "Alloy has not scraped it yet".into()),
        None => link(State::Ok, format!("{up} of {} up", count(targets.len(), "target"))),
        Some((target, error, answers_now)) => {
            let (cause, help) = cause(error, *answers_now, &source.id);
            let mut message = format!(
                "{} {cause}",
                shown_target(&target.url, subject.variables.as_ref().unwrap_or(&BTreeMap::new()))
            );
            if targets.len() > 1 {
                message += &format!(" ({} of {} targets are down)", down.len(), targets.len());
            }
            // Among discovered targets, some are always down.
            let is_broken = up == 0 || !source.targets.is_empty();
            let finding = Diagnostic::new(level(is_broken), TARGET_DOWN, message).help(help);
            Link::found("source", &source.id, source.place.mark(finding))
        }
    };
    (link, series)
}

fn written_targets(source: &Source) -> Vec<Target> {
    let in_memory = |id| Secret::new(format!("http://alloy.internal{IN_MEMORY}{id}/metrics"));
    let urls = source.targets.iter().cloned().chain(source.exporters.iter().map(in_memory));
    urls.map(|url| Target { url, error: None }).collect()
}

fn listed_targets(running: &Running, id: &str) -> Option<Vec<Target>> {
    let target = |block: BTreeMap<String, String>| {
        let error = match block.get("health")?.as_str() {
            "up" => Some(""),
            "down" => {
                Some(block.get("last_error").filter(|it| !it.is_empty()).map_or("?", |it| it))
            }
            _ => None,
        };
        Some(Target { url: Secret::new(block.get("url")?), error: error.map(str::to_owned) })
    };
    Some(running.debug_info(id)?.into_iter().filter_map(target).collect())
}

fn fetch(url: &Secret, running: Option<&Running>) -> Fetched {
    let Some(uri) = transport::parse_url(url) else { return Fetched::NotAsked };
    if uri.path().starts_with(IN_MEMORY) {
        let path = uri.path_and_query().map_or("", |path| path.as_str());
        return match running.map(|running| running.admin.get(path)) {
            Some(Ok((200, body))) => Fetched::Series(count_series(&body)),
            _ => Fetched::NotAsked,
        };
    }
    if uri.scheme_str() != Some("http") || !uri.host().is_some_and(proxy::is_loopback) {
        return Fetched::NotAsked;
    }
    let read = |mut reply: ureq::http::Response<ureq::Body>| {
        let body = reply.body_mut().with_config().limit(64 << 20).lossy_utf8(true);
        body.read_to_string().map(|body| (reply.status().as_u16(), body))
    };
    match alloy_host_host::http::loopback(probe::TIMEOUT).get(uri).call().and_then(read) {
        Ok((200, body)) if body.trim_start().starts_with('<') => Fetched::Failed("parsing".into()),
        Ok((200, body)) => Fetched::Series(count_series(&body)),
        Ok((300..=399 | 401 | 403, _)) => Fetched::NotAsked,
        Ok((status, _)) => Fetched::Failed(format!("HTTP status {status}")),
        Err(error) => Fetched::Failed(error.to_string()),
    }
}

fn cause(error: &str, answers_now: bool, id: &str) -> (String, String) {
    let error = error.to_lowercase();
    let says = |all: &[&str]| all.iter().any(|words| error.contains(words));
    let status =
        error.split_once("http status ").and_then(|(_, rest)| rest.get(..3)?.parse::<u16>().ok());
    let (cause, help) = match status {
        Some(status) => {
            let help = "check the scrape's `metrics_path` and credentials, and the daemon's log";
            return (format!("answers HTTP {status}"), help.into());
        }
        None if says(&["limit"]) => {
            ("is over one of the scrape's limits", "raise the limit, or have it give less")
        }
        None if says(&["deadline", "timeout", "timed out"]) => {
            ("does not answer in time", "look at the daemon's load, or raise `scrape_timeout`")
        }
        None if says(&["parsing", "content-type", "expected "]) => {
            ("does not answer with metrics", "check the port, and the scrape's `metrics_path`")
        }
        None if answers_now => (
            "failed Alloy's last scrape, but answers us",
            "ask again after the next scrape; if it stays, look for `IPAddressDeny` or \
             `PrivateNetwork` in `systemctl cat alloy`",
        ),
        None if says(&["refused"]) => (
            "refuses the connection",
            "start the daemon, or give Alloy the port that it listens on (`ss -ltnp`)",
        ),
        None if says(&["no such host"]) => ("does not resolve", "check the target's name"),
        None if says(&["x509", "tls"]) => ("fails the TLS handshake", "check the `tls_config`"),
        None => return ("can't be scraped".into(), see_log(id)),
    };
    (cause.into(), help.into())
}
