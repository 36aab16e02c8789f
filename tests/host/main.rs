//! The installer, on throwaway hosts with real systemd and dpkg.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use test_support as support;

mod adoption;
mod downloads;
mod faults;
mod gates;
mod install;
mod node;
mod removal;
mod rollback;
mod rpm;
mod sandbox;
mod secret;
mod status;
mod systems;
mod upgrade;

use support::{Package, Report, Snapshot, TestHost};

const OFF: &str = "enabled = false";
const CONFIG: &str = "/etc/alloy/config.alloy";
const UNIT: &str = "/etc/systemd/system/alloy.service";
const RECEIPT: &str = "/var/lib/alloy-host/receipt.json";
/// Alloy writes it once, at random, so it shows that state was kept.
const SEED: &str = "/var/lib/alloy/data/alloy_seed.json";

fn spec_for(package: &Package, more: &str) -> String {
    let settle = if more.contains("settle_time") { "" } else { "settle_time = '0s'" };
    format!(
        "enabled = true\nregion = 'US'\ninstance_id = 'node-1'\n{settle}\n{}{more}",
        package.spec()
    )
}

/// The same spec, but claiming another version than its package has.
fn with_version(spec: &str, package: &Package, version: &str) -> String {
    spec.replace(&format!("'{}'", package.version), &format!("'{version}'"))
}

/// The stand-in, for a test that needs another version or hundreds of installs.
fn older() -> Package {
    Package::new("1.19.1", support::Fault::None)
}

fn spec(more: &str) -> String {
    spec_for(Package::pinned(), more)
}

/// With a secret file, a backend and a release server, and nothing installed.
fn fresh() -> TestHost {
    serving(Package::pinned())
}

fn serving(package: &Package) -> TestHost {
    let host = TestHost::with_sink();
    host.serve(package);
    host
}

fn installed() -> TestHost {
    let host = fresh();
    host.apply(&spec("")).ok();
    host
}

/// Less our own records, which differ between two ways to the same host.
fn outcome(host: &TestHost) -> Snapshot {
    host.snapshot().without("/var/lib/alloy-host/")
}

fn status(host: &TestHost) -> Report {
    host.alloy_host(&["status"]).report()
}

fn running_version(host: &TestHost) -> String {
    let printed = host.run(&format!("/proc/{}/exe --version", host.service("MainPID")));
    printed.split_whitespace().nth(2).unwrap().trim_start_matches('v').to_owned()
}

/// Both `preflight` and `apply` must refuse with just these codes, and leave the host alone.
#[track_caller]
fn assert_refused(host: &TestHost, spec: &str, codes: &[&str]) -> Report {
    let preflight = host.preflight(spec);
    assert_eq!((preflight.exit, preflight.codes()), (1, codes.to_vec()), "{preflight:?}");
    assert_apply_refused(host, spec, codes)
}

#[track_caller]
fn assert_apply_refused(host: &TestHost, spec: &str, codes: &[&str]) -> Report {
    let before = (host.snapshot(), host.service("MainPID"));
    let report = host.apply(spec);
    assert_eq!(
        (report.exit, report.codes(), report.changed()),
        (1, codes.to_vec(), false),
        "{report:?}"
    );
    host.snapshot().assert_same(&before.0);
    assert_eq!(host.service("MainPID"), before.1);
    assert!(!report.printed.contains(support::TOKEN));
    report
}

/// Holds a port inside the host until that ends.
fn listen(host: &TestHost, address: &str, port: u16) {
    host.run(&format!("systemd-run -q python3 -m http.server -b {address} {port}"));
    host.wait_until(&format!("ss -Htln sport = :{port} | grep -q ."));
}
