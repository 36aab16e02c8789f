//! No file or secret of the operator's is destroyed, shown, or made readable to more users.
//!
//! What is at stake is on the host's disk, so the stand-in plays Alloy.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod environment;
mod files;
mod property;
mod secret_file;

use std::sync::OnceLock;

use test_support::{Fault, Package, Report, TestHost};

const OFF: &str = "enabled = false";
const CONFIG: &str = "/etc/alloy/config.alloy";
const UNIT: &str = "/etc/systemd/system/alloy.service";
const SAVED: &str = "/var/lib/alloy-host-saved";

fn package() -> &'static Package {
    static PACKAGE: OnceLock<Package> = OnceLock::new();
    PACKAGE.get_or_init(|| Package::new("1.19.2", Fault::None))
}

/// It has no secret file, and nothing is installed.
fn fresh() -> TestHost {
    let host = TestHost::boot();
    host.serve(package());
    host
}

fn enabled(more: &str) -> String {
    format!("enabled = true\nsettle_time = '0s'\n{}{more}\n", package().spec())
}

/// With a config of the operator's, which needs no secret.
fn own(more: &str) -> String {
    enabled(&format!("preset = 'none'\nconfig_files.'config.alloy' = 'logging {{ }}'\n{more}"))
}

/// `apply`, on top of the stored spec.
fn set(host: &TestHost, assignments: &[&str]) -> Report {
    let sets = assignments.iter().flat_map(|assignment| ["--set", assignment]);
    host.alloy_host(&Vec::from_iter(["apply"].into_iter().chain(sets))).report()
}

fn status(host: &TestHost) -> Report {
    host.alloy_host(&["status"]).report()
}

/// One field of each warning with this code.
fn warned<'a>(report: &'a Report, code: &str, field: &str) -> Vec<&'a str> {
    let all = report.json["diagnostics"].as_array().unwrap().iter();
    let found = all.filter(|found| found["code"] == code && found["level"] == "warning");
    found.map(|found| found[field].as_str().unwrap()).collect()
}

/// The paths of the copies that a report names.
fn copies(report: &Report) -> Vec<&str> {
    warned(report, "copy-saved", "file")
}

fn variable_of(host: &TestHost, unit: &str, name: &str) -> Option<String> {
    let all = host.run(&format!("cat /proc/$(systemctl show -P MainPID {unit})/environ"));
    all.split('\0').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

fn can_read(host: &TestHost, user: &str, path: &str) -> bool {
    host.exec(&["runuser", "-u", user, "--", "test", "-r", path]).output().exit == 0
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}
