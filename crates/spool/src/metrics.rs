//! The statistics in Prometheus's text format, for Alloy to scrape.

use jiff::Timestamp;

use crate::report::Report;
use crate::stats::{Reason, Stats};

/// A name after `alloy_host_spool_`, what it says, and its value for one endpoint.
type Metric = (&'static str, &'static str, fn(&Stats) -> u64);

const OF_ENDPOINTS: [Metric; 9] = [
    ("delivered_items_total", "Items that the backend has taken.", |it| it.delivered.items),
    ("waiting_items", "Items that wait on disk.", |it| it.waiting.items),
    ("waiting_bytes", "Their size, compressed.", |it| it.waiting.bytes),
    ("waiting_since_timestamp_seconds", "When the oldest was stored, or 0.", |it| {
        seconds(it.waiting_since)
    }),
    ("damaged_files_total", "Files that were set aside.", |it| it.damaged_files),
    ("full", "1 while Alloy is told to keep its data.", |it| it.is_full().into()),
    ("last_status", "The HTTP status of the last attempt, or 0 if it got none.", |it| {
        it.last_attempt.as_ref().and_then(|it| it.status).unwrap_or(0).into()
    }),
    ("last_attempt_timestamp_seconds", "When that attempt ended.", |it| {
        seconds(it.last_attempt.as_ref().map(|it| it.at))
    }),
    ("last_delivery_timestamp_seconds", "When the backend last took something.", |it| {
        seconds(it.last_delivery)
    }),
];

fn seconds(time: Option<Timestamp>) -> u64 {
    time.and_then(|time| time.as_second().try_into().ok()).unwrap_or(0)
}

pub fn text(report: &Report) -> String {
    let mut text = String::new();
    let mut add = |name: &str, help: &str, series: Vec<(String, u64)>| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let name = format!("alloy_host_spool_{name}");
        text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
        text.extend(series.iter().map(|(labels, value)| format!("{name}{labels} {value}\n")));
    };
    let endpoints = || report.endpoints.iter().map(|(to, stats)| (to.name(), stats));
    for (name, help, value) in OF_ENDPOINTS {
        let series =
            endpoints().map(|(to, stats)| (format!("{{endpoint=\"{to}\"}}"), value(stats)));
        add(name, help, series.collect());
    }
    // Each is there from the start, so that the first loss shows as a rise.
    let given_up = endpoints().flat_map(|(to, stats)| {
        Reason::ALL.map(|reason| {
            let labels = format!("{{endpoint=\"{to}\",reason=\"{}\"}}", reason.name());
            (labels, stats.given_up.get(&reason).map_or(0, |amount| amount.items))
        })
    });
    add("given_up_items_total", "Items that will never arrive.", given_up.collect());
    let alone = |value: Option<u64>| vec![(String::new(), value.unwrap_or(0))];
    add("size_bytes", "The size of the spool's files.", alone(report.size));
    add("limit_bytes", "The most that they may take.", alone(report.limit));
    text
}
