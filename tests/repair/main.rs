//! No run leaves the real Alloy worse than it found it, and none calls it well when it is not.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod fleet;
mod listeners;
mod outage;
mod restarts;
mod teardown;

use test_support::{Backend, Package, Report, TestHost};

const CONFIG: &str = "/etc/alloy/config.alloy";

fn spec(keys: &str) -> String {
    let base = "enabled = true\nregion = 'US'\ninstance_id = 'node-1'\nsettle_time = '0s'\n\
                node_enabled = false\nhost_metrics_enabled = false\nself_metrics_set = 'minimal'\n";
    format!("{base}{}{keys}\n", Package::pinned().spec())
}

fn extra(config: &str) -> String {
    format!("extra_config = '''\n{config}\n'''\n")
}

/// With a server that accepts everything.
fn fresh() -> TestHost {
    let host = TestHost::with_sink();
    host.serve(Package::pinned());
    host
}

fn with_backend() -> (Backend, TestHost) {
    let host = TestHost::with_alloy_release();
    (Backend::start(&host), host)
}

fn status(host: &TestHost) -> Report {
    host.alloy_host(&["status"]).report()
}

fn doctor(host: &TestHost) -> Report {
    host.alloy_host(&["doctor", "--window", "1s"]).report()
}

fn log(host: &TestHost, line: &str) {
    host.run(&format!("systemd-run --quiet --wait --collect echo {line}"));
}

/// Its exit code, its errors' codes, and some words of it.
#[track_caller]
fn assert_red(report: &Report, exit: i32, code: &str, words: &str) {
    let is_so = report.exit == exit && report.codes().contains(&code);
    assert!(is_so && report.printed.contains(words), "{report:?}");
}
