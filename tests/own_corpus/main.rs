//! Configs of Alloy's own integration tests install with just the keys that `preflight` asks for.
//! They stay outside this repository, so the test is ignored where they are absent.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;

use test_support::{Package, Report, TestHost, corpus_test, run_corpus_tests, shared};

const NAMES: [&str; 12] = [
    "blackbox",
    "graphql",
    "loki-api",
    "loki-enrich",
    "loki-file",
    "loki-file-compression",
    "loki-file-rotation",
    "loki-gelf",
    "loki-heroku",
    "loki-syslog",
    "otlp-metrics-default-engine",
    "unix",
];

/// The `key = value` lines that the errors' help quotes.
fn asked_for(report: &Report) -> BTreeSet<&str> {
    let all = report.json["diagnostics"].as_array().unwrap().iter();
    let helps = all.filter(|it| it["level"] == "error").filter_map(|it| it["help"].as_str());
    helps.filter_map(|help| help.split('`').nth(1)).collect()
}

fn each_turns_healthy() {
    let host = TestHost::boot();
    host.serve(Package::pinned());
    host.run("echo 127.0.0.1 mimir loki tempo >>/etc/hosts");
    let base = format!(
        "enabled = true\npreset = 'none'\nconfig_source = '/srv/config.alloy'\n\
         settle_time = '1s'\n{}",
        Package::pinned().spec()
    );
    for name in NAMES {
        let config =
            std::fs::read(shared(&format!("corpus/valid/it-docker-{name}.alloy"))).unwrap();
        host.write("/srv/config.alloy", &config, 0o644);

        let keys = Vec::from_iter(asked_for(&host.preflight(&base))).join("\n");
        println!("{name}: {keys}");
        host.apply(&format!("{base}{keys}")).ok();

        assert_eq!(host.alloy_host(&["status"]).report().ok().json["healthy"], true);
        assert_eq!(host.read("/etc/alloy/config.alloy").as_bytes(), config);
    }
}

fn main() {
    run_corpus_tests(vec![corpus_test("each_turns_healthy", each_turns_healthy)]);
}
