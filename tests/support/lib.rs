//! Throwaway hosts with real systemd, and the real Alloy. See `docs/testing.md`.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod alloy;
mod backend;
mod command;
mod host;
mod output;
mod package;
mod snapshot;
mod system;
mod tier;

pub use alloy::{alloy_binary, without_network};
pub use backend::{Backend, Labels, Record};
pub use command::{Background, HostCommand, Running};
pub use host::{RELEASE_BASE, SECRET_FILE, TOKEN, TestHost};
pub use output::{Output, Report, assert_has};
pub use package::{Download, Fault, Package, Rpm};
pub use snapshot::Snapshot;
pub use system::System;
pub use tier::{assert_higher_tier, corpus_test, run_corpus_tests, shared};

const MILLISECOND: std::time::Duration = std::time::Duration::from_millis(1);

/// Polls until `check` gives something, for a minute or two.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = std::time::Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(started.elapsed().as_secs() < 120, "waited in vain for {what}");
        std::thread::sleep((started.elapsed() / 4).clamp(MILLISECOND * 30, MILLISECOND * 500));
    }
}

/// Runs a script of this repository, which must succeed, and returns the JSON that it printed.
fn script(path: &str, arguments: &[&str]) -> serde_json::Value {
    assert_higher_tier();
    let program = format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"));
    let output =
        Output::from(std::process::Command::new(program).args(arguments).output().unwrap());
    assert_eq!(output.exit, 0, "{path} {arguments:?} failed: {output:?}");
    serde_json::from_str(&output.stdout).unwrap_or_default()
}

fn testhost(arguments: &[&str]) -> serde_json::Value {
    script("tests/hosts/testhost", arguments)
}
