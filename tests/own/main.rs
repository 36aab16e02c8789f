//! The operator's own config and own backend, on the real Alloy.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod backend;
mod directory;
mod gates;
mod image;
mod secrets;
mod spec;
mod takeover;

use test_support::{Package, Report, TestHost, assert_has};

const SOURCE: &str = "/srv/alloy";
const UNIT: &str = "/etc/systemd/system/alloy.service";

/// It has no secret file, and nothing is installed.
fn fresh() -> TestHost {
    let host = TestHost::boot();
    host.serve(Package::pinned());
    host
}

fn enabled(more: &str) -> String {
    format!("enabled = true\nsettle_time = '0s'\n{}{more}\n", Package::pinned().spec())
}

fn own(more: &str) -> String {
    enabled(&format!("preset = 'none'\nconfig_source = '{SOURCE}'\n{more}"))
}

fn put(host: &TestHost, name: &str, text: &str) {
    host.write(&format!("{SOURCE}/{name}"), text, 0o644);
}

/// A config that sends a file's lines to the tests' backend. `endpoint` adds to its sink.
fn tailing(path: &str, endpoint: &str) -> String {
    format!(
        r#"loki.source.file "app" {{
	targets    = [{{__path__ = "{path}", job = "app"}}]
	forward_to = [loki.write.backend.receiver]
}}

loki.write "backend" {{
	endpoint {{
		url = "http://127.0.0.1:9080/loki/api/v1/push"
		{endpoint}
	}}
}}
"#
    )
}

fn status(host: &TestHost) -> Report {
    host.alloy_host(&["status"]).report()
}

/// The first diagnostic with this code, as `FILE:LINE: MESSAGE; HELP`.
#[track_caller]
fn said(report: &Report, code: &str) -> String {
    let mut all = report.json["diagnostics"].as_array().unwrap().iter();
    let Some(found) = all.find(|found| found["code"] == code) else { panic!("{code}: {report:?}") };
    let text = |key: &str| found[key].as_str().unwrap_or_default();
    format!("{}:{}: {}; {}", text("file"), found["line"], text("message"), text("help"))
}

/// `apply` must refuse with just this code, and leave the host and the process alone.
#[track_caller]
fn refusal(host: &TestHost, spec: &str, code: &str) -> String {
    let before = (host.snapshot(), host.service("MainPID"));
    let report = host.apply(spec);
    let mut codes = report.codes();
    codes.dedup();
    assert_eq!((report.exit, codes), (1, vec![code]), "{report:?}");
    host.snapshot().assert_same(&before.0);
    assert_eq!(host.service("MainPID"), before.1);
    said(&report, code)
}
