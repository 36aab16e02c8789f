//! `init`, and taking over from an older agent, judged by what the backend received.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod alloy_hosts;
mod first_minutes;
mod gates;
mod hold;
mod services;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{SystemTime, UNIX_EPOCH};

use test_support::{Backend, Labels, Package, RELEASE_BASE, Report, TestHost, eventually};

const SPEC: &str = "/srv/alloy/alloy.toml";
const LOKI: &str = "http://127.0.0.1:9080/loki/api/v1/push";
const PROMETHEUS: &str = "http://127.0.0.1:9080/api/prom/push";

/// Runs `init /srv/alloy`, with the keys that the tests' own package needs.
fn init(host: &TestHost, more: &[&str]) -> Report {
    let digest = format!("sha256={}", Package::pinned().release().1);
    let mirror = format!("release_base={RELEASE_BASE}");
    let keys = ["--set", &digest, "--set", &mirror, "--set", "settle_time=1s"];
    host.alloy_host(&[&["init", "/srv/alloy"][..], &keys, more].concat()).report()
}

fn apply(host: &TestHost) -> Report {
    host.alloy_host(&["apply", "-f", SPEC]).report()
}

fn tear_down(host: &TestHost) {
    host.alloy_host(&["teardown"]).report().ok();
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

/// How often each line that starts so has arrived, and the label sets that it had.
fn arrived(backend: &Backend, prefix: &str) -> BTreeMap<String, Vec<Labels>> {
    let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for log in backend.logs().into_iter().filter(|log| log.text.starts_with(prefix)) {
        lines.entry(log.text.clone()).or_default().push(log.labels());
    }
    lines
}

/// The series of the scrapes that began after `since`.
fn scraped_since(backend: &Backend, selector: &str, since: f64) -> BTreeSet<Labels> {
    let ups = format!("up{selector}");
    let scrapes = |after: f64| {
        backend.samples(&ups).into_iter().filter(|(time, up)| *time > after && *up == 1.0).count()
    };
    eventually("a first scrape", || (scrapes(since) > 0).then_some(()));
    let middle = now();
    eventually("later scrapes", || (scrapes(middle) > 2).then_some(()));
    backend.series_since(selector, since)
}

#[track_caller]
fn assert_same_series(name: &str, before: &BTreeSet<Labels>, after: &BTreeSet<Labels>) {
    let (lost, new) = (Vec::from_iter(before - after), Vec::from_iter(after - before));
    assert!(lost.is_empty() && new.is_empty(), "{name}: lost {lost:#?}, and new {new:#?}");
}
