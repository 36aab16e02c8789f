//! Green means delivered: on the real Alloy, judged by what the backend has received.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod changes;
mod standing;
mod startup;
mod versions;

use test_support::{Backend, Package, Report, TestHost, assert_has, eventually};

const SOURCE: &str = "/srv/alloy";
const LOKI: &str = "http://127.0.0.1:9080/loki/api/v1/push";
const PROMETHEUS: &str = "http://127.0.0.1:9080/api/prom/push";

fn with_backend() -> (Backend, TestHost) {
    let host = TestHost::with_alloy_release();
    let backend = Backend::start(&host);
    backend.expose("exposed 1\n");
    (backend, host)
}

fn enabled(keys: &str) -> String {
    format!("enabled = true\nsettle_time = '0s'\n{}{keys}\n", Package::pinned().spec())
}

/// The preset of a deCDN node, whose metrics the backend serves.
fn node(keys: &str) -> String {
    let port = if keys.contains("metrics_port") { "" } else { "metrics_port = 19101" };
    enabled(&format!(
        "region = 'US'\ninstance_id = 'node-1'\nscrape_interval = '1s'\n\
         host_metrics_enabled = false\nself_metrics_enabled = false\n{port}\n{keys}"
    ))
}

fn own(keys: &str) -> String {
    enabled(&format!("preset = 'none'\nconfig_source = '{SOURCE}'\nstop_timeout_sec = 2\n{keys}"))
}

fn put(host: &TestHost, name: &str, text: &str) {
    host.write(&format!("{SOURCE}/{name}"), text, 0o644);
}

fn loki_write(endpoints: &str) -> String {
    format!(
        "loki.write \"out\" {{\nendpoint {{\nurl = \"{LOKI}\"\nbatch_wait = \"100ms\"\n}}\n{endpoints}\n}}\n"
    )
}

fn remote_write() -> String {
    format!(
        "prometheus.remote_write \"out\" {{\nendpoint {{\nurl = \"{PROMETHEUS}\"\n\
         queue_config {{ batch_send_deadline = \"200ms\" }}\n}}\n}}\n"
    )
}

fn scrape(label: &str, targets: &str) -> String {
    format!(
        "prometheus.scrape \"{label}\" {{\ntargets = {targets}\nscrape_interval = \"1s\"\n\
         scrape_timeout = \"1s\"\nforward_to = [prometheus.remote_write.out.receiver]\n}}\n"
    )
}

fn tail(label: &str, target: &str) -> String {
    format!(
        "loki.source.file \"{label}\" {{\ntargets = [{{{target}}}]\n\
         forward_to = [loki.write.out.receiver]\n}}\n"
    )
}

fn status(host: &TestHost) -> Report {
    host.alloy_host(&["status"]).report()
}

fn doctor(host: &TestHost) -> Report {
    host.alloy_host(&["doctor", "--window", "1s"]).report()
}

#[track_caller]
fn assert_red(report: &Report, exit: i32, code: &str, words: &[&str]) {
    assert!(report.exit == exit && report.codes().contains(&code), "{report:?}");
    assert_has(&report.printed, words);
}

#[track_caller]
fn red_status(host: &TestHost, code: &str) -> Report {
    eventually(code, || Some(status(host)).filter(|report| report.codes().contains(&code)))
}

/// Waits for a sample that is newer than all that the backend has now.
#[track_caller]
fn assert_flows(backend: &Backend, selector: &str) {
    let newest = || backend.samples(selector).last().map(|(time, _)| *time);
    let before = newest();
    eventually(selector, || (newest() > before).then_some(()));
}
