//! `doctor` on an Alloy that we installed, with each link broken in turn.

use std::sync::atomic::{AtomicBool, Ordering};

use jiff::SignedDuration;
use serde_json::json;

use crate::mock::{Identity, Mock, refusal, reply};
use crate::scene::*;
use crate::support::{Report, TOKEN, TestHost};

const CONFIG: &str = "/etc/alloy/config.alloy";
const DROP_IN: &str = "/etc/systemd/system/alloy.service.d/test.conf";

#[track_caller]
fn assert_broken(host: &TestHost, first: &[&str], code: &str, words: &str) -> Report {
    let report = doctor(host, &[]);
    assert_error(&report, code, words);
    assert_eq!(first_broken(&report), first);
    report
}

fn restart(host: &TestHost) {
    host.run("systemctl daemon-reload; systemctl restart alloy");
    host.wait_until("grep -q ':3039 00000000:0000 0A' /proc/net/tcp");
}

fn text(host: &TestHost) -> String {
    let output = host.exec(&["alloy-host", "doctor"]).output();
    assert_discreet(&format!("{output:?}"));
    output.stdout
}

/// Each is a component, the name of a counter, and its value.
fn set_counters(host: &TestHost, counters: &[(&str, &str, u32)]) {
    let line = |(id, name, value): &(&str, &str, u32)| {
        let (name, more) = name.split_once(' ').unwrap_or((name, ""));
        format!("{name}{{component_id=\"{id}\",component_path=\"/\",{more}}} {value}\n")
    };
    host.write("/run/alloy-stand-in/next", counters.iter().map(line).collect::<String>(), 0o644);
    host.run("mv /run/alloy-stand-in/next /run/alloy-stand-in/metrics");
}

const WRITE: &str = "prometheus.remote_write.cloud";
const LOKI: &str = "loki.write.cloud";
const EXPORTER: &str = "otelcol.exporter.otlphttp.cloud";
const RECEIVER: &str = "otelcol.receiver.otlp.local";

#[test]
fn a_sound_host_has_no_broken_link_and_is_left_as_it_was() {
    let (Scene { host, otlp, .. }, _node) = &Scene::installed("");
    let before = host.snapshot();

    let report = doctor(host, &[]).ok();

    assert_eq!(report.json["diagnostics"], json!([]));
    assert!(!report.printed.contains("unchecked"), "{report:?}");
    let largest = json!({"component": "prometheus.scrape.decdn_node", "series": 4});
    assert_eq!(report.json["series"]["sources"][0], largest);
    assert_eq!(report.json["series"]["sources"][1]["series"], 3);
    assert_eq!(otlp.requests().len(), 1, "the token need not have the scopes of unused signals");
    host.snapshot().assert_same(&before);
    assert_eq!(host.files_holding(TOKEN), ["/etc/grafana-alloy.env"]);

    set_counters(host, &[(RECEIVER, "otelcol_receiver_accepted_log_records_total", 1)]);
    doctor(host, &[]).ok();
    assert!(otlp.requests().iter().any(|request| request.line == "POST /otlp/v1/logs"));
}

#[test]
fn the_manual_shows_what_is_printed() {
    let (Scene { host, loki, .. }, _node) = &Scene::installed("self_metrics_enabled = false");
    loki.answer(refusal("invalid authentication credentials"));
    set_counters(
        host,
        &[
            (WRITE, "prometheus_remote_storage_samples_total", 840),
            (WRITE, "prometheus_remote_write_wal_storage_active_series", 17),
            ("loki.source.journal.host", "loki_source_journal_target_lines_total", 212),
            (LOKI, "loki_write_dropped_entries_total", 212),
            (RECEIVER, "otelcol_receiver_accepted_spans_total", 96),
            (EXPORTER, "otelcol_exporter_sent_spans_total", 24),
        ],
    );

    let printed = text(host);

    // The line and the number of components are those of today's templates.
    let steady = |text: &str| {
        let figures = regex::Regex::new(r"config.alloy:\d+\n *|\d+ components").unwrap();
        figures.replace_all(text, "").into_owned()
    };
    let manual = include_str!("../../docs/doctor.md");
    assert!(steady(manual).contains(&steady(&printed)), "docs/doctor.md should show:\n{printed}");
}

#[test]
fn the_service_its_config_and_its_components() {
    let (Scene { host, .. }, _node) = &Scene::installed("");
    let everywhere = ["alloy: service", "metrics: service", "logs: service", "traces: service"];

    host.run("systemctl stop alloy");
    let report = assert_broken(host, &everywhere, "alloy-down", "systemctl start alloy");
    assert_eq!(link(&report, "logs", "credentials")["state"], "ok", "the unit's files still tell");

    let squatter = Mock::http(host, 4317, reply(200, ""));
    restart(host);
    assert_broken(host, &["alloy: component", "traces: source"], "unhealthy", "port is taken");
    drop(squatter);
    restart(host);

    let loaded = |hash: &str| {
        host.write(
            "/run/alloy-stand-in/metrics",
            format!("alloy_config_hash{{sha256=\"{hash}\"}} 1\n"),
            0o644,
        );
        doctor(host, &[]).ok()
    };
    assert_eq!(loaded("00").codes_at("warning"), ["config-broken"]);
    assert!(loaded(&host.run(&format!("sha256sum {CONFIG}"))[..64]).codes_at("warning").is_empty());
    host.run("rm /run/alloy-stand-in/metrics");

    let config = host.read(CONFIG);
    host.write(CONFIG, config.replace("[loki.write.cloud.receiver]", "[]"), 0o644);
    assert_broken(host, &["logs: route"], "no-route", "stops at loki.relabel.journal_identity");
    host.write(CONFIG, config.replace("\"30s\"", "\"30 s\""), 0o644);
    assert!(doctor(host, &[]).printed.contains("the first `invalid-duration`"));
    host.write(CONFIG, format!("{config}\npassword = {TOKEN} \""), 0o644);
    assert_broken(host, &["alloy: config"], "config-broken", "alloy-host lint");
    host.try_run("systemctl restart alloy");
    host.wait_until("systemctl show alloy | grep -q SubState=auto-restart");
    let report = doctor(host, &[]);
    assert_eq!(report.codes(), ["alloy-down", "config-broken"]);
    assert!(errors(&report).contains("keeps exiting"));
}

#[test]
fn the_node_the_daemons_and_the_wiring() {
    let (Scene { host, .. }, node) = &Scene::installed("iroh_relay_enabled = true");
    assert_broken(host, &["metrics: source"], "target-down", "127.0.0.1:9092 refuses");
    let _relay = Mock::http(host, 9092, reply(200, "a 1\n"));
    doctor(host, &[]).ok();

    node.answer(reply(500, TOKEN));
    assert_broken(host, &["metrics: source"], "target-down", "127.0.0.1:9090");
    node.answer(reply(200, NODE_METRICS));

    host.write(NODE_CONFIG, NODE_TOML.replace("9090", "9091"), 0o600);
    assert_broken(host, &["metrics: wiring"], "node-wiring", "9091");
    host.write(NODE_CONFIG, "[observability]\n", 0o600);
    assert_broken(host, &["traces: wiring"], "node-wiring", "otlp_endpoint");
}

#[test]
fn the_journal_is_tried_as_alloy_sees_it() {
    let (Scene { host, .. }, _node) = &Scene::installed("");

    host.write(
        DROP_IN,
        "[Service]\nInaccessiblePaths=-/var/log/journal -/run/log/journal\n",
        0o644,
    );
    restart(host);
    assert_broken(host, &["logs: journal"], "journal-unreadable", "sandbox");

    host.write(DROP_IN, "[Service]\nSupplementaryGroups=\n", 0o644);
    host.run("usermod -G '' alloy");
    restart(host);
    assert_broken(host, &["logs: journal"], "journal-unreadable", "alloy may not read");
}

#[test]
fn the_way_to_each_endpoint() {
    let (Scene { host, prometheus, otlp, loki }, _node) = Scene::installed("");
    let host = &host;

    otlp.answer(refusal("invalid scope requested"));
    assert_broken(host, &["traces: credentials"], "scope-missing", "traces:write");
    assert!(text(host).ends_with(&format!("traces    broken at credentials: {EXPORTER}\n")));
    otlp.answer(reply(200, "{}"));

    prometheus.present(Some(Identity::self_signed("prometheus.test", 2000..2999)));
    assert_broken(host, &["metrics: tls"], "tls-failed", "does not trust");
    prometheus.present(Some(Identity::trusted(host)));

    loki.set_clock_ahead(SignedDuration::from_mins(3));
    assert_eq!(doctor(host, &[]).ok().codes_at("warning"), ["clock-skew"]);
    loki.set_clock_ahead(SignedDuration::from_mins(-20));
    assert_broken(host, &["logs: clock"], "clock-skew", "20 min ahead");

    drop(loki);
    assert_broken(host, &["logs: connection"], "connection-failed", "GC_LOKI_URL");
    host.run("sed 's/loki.test//' /etc/hosts >/tmp/hosts; cat /tmp/hosts >/etc/hosts");
    assert_broken(host, &["logs: dns"], "dns-failed", "GC_LOKI_URL");
}

#[test]
fn the_token_that_is_probed_is_the_one_that_alloy_runs_with() {
    let (Scene { host, loki, .. }, _node) = &Scene::installed("");
    set_secret(host, "GC_API_TOKEN", "glc_planted0second");
    let sent = || loki.requests().pop().unwrap().header("authorization").unwrap().to_owned();

    assert_eq!(doctor(host, &[]).ok().codes_at("warning"), ["secret-changed"]);
    assert_eq!(sent(), basic("222222", TOKEN));

    doctor(host, &["--env-file", "/etc/grafana-alloy.env"]).ok();
    assert_eq!(sent(), basic("222222", "glc_planted0second"));

    host.write("/tmp/new.env", "\u{feff}GC_API_TOKEN=glc_planted0third\n", 0o600);
    let report = doctor(host, &["--env-file", "/tmp/new.env"]);
    assert_eq!(report.codes_at("warning"), ["secret-syntax"]);
}

#[test]
fn fleet_is_probed_with_its_own_token() {
    let Scene { host, .. } = &Scene::new();
    let fleet = Mock::https(host, 9446, reply(200, "{}"));
    set_secret(host, "GC_FLEET_TOKEN", "glc_planted0fleet");
    let keys = "node_enabled = false\nfleet_url = 'https://fleet.test:9446'\nfleet_username = '5'";
    host.apply(&spec(keys)).ok();
    assert_eq!(link(&doctor(host, &[]).ok(), "fleet", "credentials")["state"], "ok");
    let request = fleet.requests().pop().unwrap();
    assert_eq!(request.line, "POST /collector.v1.CollectorService/ListCollectors");
    assert_eq!(request.header("authorization"), Some(&*basic("5", "glc_planted0fleet")));

    fleet.answer(refusal("invalid token"));
    assert_broken(host, &["fleet: credentials"], "token-rejected", "GC_FLEET_TOKEN");
}

#[test]
fn status_catches_a_port_that_a_fleet_pipeline_opens() {
    let Scene { host, .. } = &Scene::new();
    let _fleet = Mock::https(host, 9446, reply(200, "{}"));
    set_secret(host, "GC_FLEET_TOKEN", "glc_planted0fleet");
    host.apply(&spec("fleet_url = 'https://fleet.test:9446'\nfleet_username = '5'")).ok();
    let status_with_listener = |address: &str| {
        let listener = format!("listener {{\naddress = \"{address}\"\n}}");
        let pipeline = format!("loki.source.syslog \"sent\" {{\n{listener}\n}}\n");
        host.write("/run/alloy-stand-in/remote.alloy", pipeline, 0o644);
        host.run(&format!(
            "systemctl reload alloy; until ss -Htln | grep -qF {address}; do sleep .05; done"
        ));
        host.alloy_host(&["status"]).report()
    };

    let report = status_with_listener("127.0.0.1:5514").ok();
    let components = report.json["components"].as_array().unwrap();
    let remote: Vec<_> = components.iter().filter(|it| it["remote"] == true).collect();
    assert_eq!((remote.len(), &remote[0]["id"]), (1, &json!("loki.source.syslog.sent")));

    assert_error(&status_with_listener("0.0.0.0:5515"), "not-loopback", "0.0.0.0:5515");
}

/// Runs `doctor` while counters rise.
fn watch(
    host: &TestHost,
    window: &str,
    at: impl Fn(u32) -> Vec<(&'static str, &'static str, u32)> + Sync,
) -> Report {
    let is_done = AtomicBool::new(false);
    set_counters(host, &at(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let steps = (1..2000).take_while(|_| !is_done.load(Ordering::Relaxed));
            steps.for_each(|step| set_counters(host, &at(step)));
        });
        let report = host.alloy_host(&["doctor", "--window", window]).report();
        is_done.store(true, Ordering::Relaxed);
        report
    })
}

#[test]
fn old_failures_are_not_current_ones() {
    let (Scene { host, .. }, _node) = &Scene::installed("");
    let (tried, failed) = (
        "prometheus_remote_storage_samples_total",
        "prometheus_remote_storage_samples_failed_total",
    );
    let on_purpose = r#"prometheus_remote_storage_samples_dropped_total reason="dropped_series""#;

    let mended = watch(host, "3s", |n| {
        vec![(WRITE, tried, 600 + n), (WRITE, failed, 500), (WRITE, on_purpose, n)]
    });
    assert_eq!(link(&mended.ok(), "metrics", "delivery")["state"], "ok");

    // The total rises on a refusal too.
    let failing = watch(host, "1m", |n| vec![(WRITE, tried, 600 + n), (WRITE, failed, 500 + n)]);
    assert_error(&failing, "delivery-failing", "100 samples delivered");
    assert_eq!(first_broken(&failing), ["metrics: delivery"]);

    let limited = r#"loki_write_dropped_entries_total reason="rate_limited""#;
    let report = watch(host, "1m", |n| {
        vec![(LOKI, "loki_write_sent_entries_total", 9), (LOKI, limited, 1 + n)]
    });
    assert_error(&report, "delivery-failing", "rate limit");

    let report = watch(host, "1m", |n| {
        vec![
            (RECEIVER, "otelcol_receiver_refused_spans_total", 1 + n),
            (EXPORTER, "otelcol_exporter_send_failed_spans_total", 1 + n),
        ]
    });
    assert_eq!((first_broken(&report), report.codes().len()), (vec!["traces: source".into()], 2));
}

#[test]
fn without_root_it_says_what_it_could_not_check() {
    let (Scene { host, loki, .. }, node) = Scene::installed("");
    let as_user = || discreet(host.alloy_host(&["doctor"]).user("ops"));

    let report = as_user().ok();

    assert_eq!(report.codes_at("note"), ["not-checked"]);
    for name in ["journal", "endpoint"] {
        assert_eq!(link(&report, "logs", name)["state"], "unchecked", "{report:?}");
    }
    assert!(loki.requests().is_empty());
    drop(node);
    assert_error(&as_user(), "target-down", "127.0.0.1:9090");
}
