//! `doctor` on an Alloy that we installed, with each link broken in turn.

use jiff::SignedDuration;
use serde_json::json;

use crate::mock::{Answer, Identity, Mock, refusal, reply};
use crate::scene::*;
use crate::support::{Report, TOKEN, TestHost, eventually};

const CONFIG: &str = "/etc/alloy/config.alloy";
const DROP_IN: &str = "/etc/systemd/system/alloy.service.d/test.conf";

#[track_caller]
fn assert_broken(host: &TestHost, first: &[&str], code: &str, words: &str) -> Report {
    let report = doctor(host, &[]);
    // Alloy's own sending may have failed on the same link.
    let codes: Vec<_> = report.codes().into_iter().filter(|it| *it != "delivery-failing").collect();
    assert_eq!((report.exit, codes), (1, vec![code]), "{report:?}");
    assert!(errors(&report).contains(words), "no `{words}` in {}", errors(&report));
    assert_eq!(first_broken(&report), first);
    report
}

fn restart(host: &TestHost) {
    host.run("systemctl daemon-reload; systemctl restart alloy");
    host.wait_until("curl -f 127.0.0.1:12345/-/ready");
}

fn text(host: &TestHost) -> String {
    let output = host.exec(&["alloy-host", "doctor"]).output();
    assert_discreet(&format!("{output:?}"));
    output.stdout
}

fn send_otlp(host: &TestHost, signal: &str, body: &serde_json::Value) {
    let url = format!("127.0.0.1:4318/v1/{signal}");
    let post = host.exec(&["curl", "-fsS", "--json", "@-", &url]).stdin(body.to_string()).output();
    assert_eq!(post.exit, 0, "{post:?}");
}

fn send_span(host: &TestHost) {
    let span = json!({"traceId": "ab".repeat(16), "spanId": "cd".repeat(8), "name": "work"});
    send_otlp(host, "traces", &json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}));
}

/// Waits until one of Alloy's own counters is above zero.
fn wait_for_counter(host: &TestHost, name: &str) {
    host.wait_until(&format!("curl -s 127.0.0.1:12345/metrics | grep -E '^{name}.*}} [1-9]'"));
}

const EXPORTER: &str = "otelcol.exporter.otlphttp.cloud";
/// So that each signal moves within seconds.
const BUSY: &str = "scrape_interval = '1s'\nhost_scrape_interval = '2s'\nself_metrics_enabled = false\n\
    trace_sampling_ratio = 1.0\nbatch_timeout = '100ms'";

fn in_memory() -> String {
    format!("{BUSY}\nbuffer = 'memory'")
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_healthy_host_has_no_broken_link_and_is_left_as_it_was() {
    let (Scene { host, otlp, .. }, _node) = &Scene::installed("");
    let before = host.snapshot();

    let report = doctor(host, &[]).ok();

    assert_eq!(report.json["diagnostics"], json!([]));
    assert!(!report.printed.contains("unchecked"), "{report:?}");
    let sources = report.json["series"]["sources"].as_array().unwrap();
    assert!(sources.contains(&json!({"component": "prometheus.scrape.decdn_node", "series": 4})));
    assert!(sources.iter().map(|it| it["series"].as_u64()).is_sorted_by(|a, b| a >= b));
    assert!(sources.len() == 4 && sources[1]["series"].as_u64() > Some(50), "{sources:?}");
    assert_eq!(otlp.requests().len(), 1, "the token need not have the scopes of unused signals");
    host.snapshot().assert_same(&before);
    assert_eq!(host.files_holding(TOKEN), ["/etc/grafana-alloy.env"]);

    let record = json!({"body": {"stringValue": "a line"}});
    send_otlp(host, "logs", &json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}));
    // Loki's answer to a request without a line.
    otlp.answer(reply(422, "error at least one valid stream is required for ingestion"));
    let report = doctor(host, &[]).ok();
    assert_eq!(report.codes_at("warning").len(), 1, "only the probe of traces is in doubt");
    assert!(otlp.requests().iter().any(|request| request.line == "POST /otlp/v1/logs"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_manual_shows_what_is_printed() {
    let Scene { host, loki, .. } = &Scene::new();
    host.write(NODE_CONFIG, NODE_TOML, 0o600);
    let _node = Mock::http(host, 9090, reply(200, NODE_METRICS));
    loki.answer_alloy(refusal("invalid authentication credentials"));
    // The install stands. It is red if the first lines are rejected before it ends.
    assert!(host.apply(&spec(BUSY)).changed());
    loki.answer(refusal("invalid authentication credentials"));
    (0..2).for_each(|_| send_span(host));
    host.wait_for_spool("/otlp_traces/delivered/items", 1);
    host.wait_for_spool("/loki/last_attempt/status", 0);
    host.wait_for_spool("/prom/delivered/items", 1);

    let printed = text(host);

    let steady = |text: &str| {
        regex::Regex::new(r" *\b\d[\d.:TZ-]*( (s|min)\b)?")
            .unwrap()
            .replace_all(text, " N")
            .into_owned()
    };
    let manual = include_str!("../../docs/doctor.md");
    assert!(steady(manual).contains(&steady(&printed)), "docs/doctor.md should show:\n{printed}");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_service_its_config_and_its_components() {
    let (Scene { host, .. }, _node) = &Scene::installed("");
    let everywhere = ["alloy: service", "metrics: service", "logs: service", "traces: service"];

    host.run("systemctl stop alloy");
    let report = assert_broken(host, &everywhere, "alloy-down", "systemctl start alloy");
    assert_eq!(link(&report, "logs", "credentials")["state"], "ok", "the unit's files still tell");

    let squatter = Mock::http(host, 4317, reply(200, ""));
    restart(host);
    host.wait_until("curl -s 127.0.0.1:12345/api/v0/web/components | grep -q 'already in use'");
    assert_broken(host, &["alloy: component", "traces: source"], "unhealthy", "port is taken");
    drop(squatter);
    restart(host);

    assert!(doctor(host, &[]).ok().codes_at("warning").is_empty());
    host.run(&format!("echo '// not loaded yet' >>{CONFIG}"));
    assert_eq!(doctor(host, &[]).ok().codes_at("warning"), ["config-broken"]);

    let config = host.read(CONFIG);
    host.write(CONFIG, config.replace("[loki.write.cloud.receiver]", "[]"), 0o644);
    assert_broken(host, &["logs: route"], "no-route", "stops at loki.relabel.journal_identity");
    host.write(CONFIG, config.replace("\"1000h\"", "\"1000 h\""), 0o644);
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
#[ignore = "needs root and Alloy: run scripts/test"]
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
#[ignore = "needs root and Alloy: run scripts/test"]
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
#[ignore = "needs root and Alloy: run scripts/test"]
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
#[ignore = "needs root and Alloy: run scripts/test"]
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
    assert_eq!(report.codes_at("warning"), ["secret-syntax", "secret-changed"]);
}

/// Fleet's reply to a collector: a protobuf message whose first field is the config.
fn fleet_config(config: &str) -> Answer {
    let length = u8::try_from(config.len()).ok().filter(u8::is_ascii).unwrap();
    let message = format!("\n{}{config}", char::from(length));
    Answer::Reply(200, "Content-Type: application/proto\r\n".into(), message)
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn fleet_is_probed_with_its_own_token() {
    let Scene { host, .. } = &Scene::new();
    let fleet = Mock::https(host, 9446, reply(200, "{}"));
    fleet.answer_alloy(fleet_config(""));
    set_secret(host, "GC_FLEET_TOKEN", "glc_planted0fleet");
    set_secret(host, "GC_OTLP_USERNAME", "333333");
    let keys = "node_enabled = false\nfleet_url = 'https://fleet.test:9446'\nfleet_username = '5'";
    host.apply(&spec(keys)).ok();
    let variables = host.read(&format!("/proc/{}/environ", host.service("MainPID")));
    let id = host.run("cat /proc/sys/kernel/hostname");
    for pair in [format!("GCLOUD_RW_API_KEY={TOKEN}\0"), format!("GCLOUD_FM_COLLECTOR_ID={id}\0")] {
        assert!(variables.contains(&pair), "Fleet's own pipelines read {pair}");
    }
    assert_eq!(host.files_holding(TOKEN), ["/etc/grafana-alloy.env"]);
    assert_eq!(link(&doctor(host, &[]).ok(), "fleet", "credentials")["state"], "ok");
    let request = fleet.requests().pop().unwrap();
    assert_eq!(request.line, "POST /collector.v1.CollectorService/GetConfig");
    assert_eq!(request.header("authorization"), Some(&*basic("5", "glc_planted0fleet")));

    fleet.answer(reply(404, r#"{"code":"not_found","message":"no such collector"}"#));
    assert_eq!(link(&doctor(host, &[]).ok(), "fleet", "credentials")["state"], "ok");

    fleet.answer(reply(429, r#"{"code":"resource_exhausted"}"#));
    assert_eq!(link(&doctor(host, &[]).ok(), "fleet", "backend")["state"], "warning");
    assert!(host.apply(&spec(&format!("{keys}\nlogs_max_age = '7h'"))).ok().changed());

    fleet.answer(refusal("invalid token"));
    assert_broken(host, &["fleet: credentials"], "token-rejected", "GC_FLEET_TOKEN");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn status_catches_a_port_that_a_fleet_pipeline_opens() {
    let Scene { host, .. } = &Scene::new();
    let fleet = Mock::https(host, 9446, reply(200, "{}"));
    fleet.answer_alloy(fleet_config(""));
    set_secret(host, "GC_FLEET_TOKEN", "glc_planted0fleet");
    set_secret(host, "GC_OTLP_USERNAME", "333333");
    host.apply(&spec("fleet_url = 'https://fleet.test:9446'\nfleet_username = '5'")).ok();
    let status_with_listener = |address: &str| {
        let listener = format!("listener {{\naddress = \"{address}\"\n}}");
        let pipeline = format!("loki.source.syslog \"sent\" {{\n{listener}\nforward_to = []\n}}\n");
        fleet.answer_alloy(fleet_config(&pipeline));
        restart(host);
        let port = address.rsplit(':').next().unwrap();
        host.wait_until(&format!("ss -Htln sport = :{port} | grep -q ."));
        eventually("every component to start", || {
            Some(host.alloy_host(&["status"]).report())
                .filter(|it| !it.codes().contains(&"unhealthy"))
        })
    };

    let report = status_with_listener("127.0.0.1:5514").ok();
    let components = report.json["components"].as_array().unwrap();
    let remote: Vec<_> = components.iter().filter(|it| it["remote"] == true).collect();
    assert_eq!((remote.len(), &remote[0]["id"]), (1, &json!("loki.source.syslog.sent")));

    assert_error(&status_with_listener("0.0.0.0:5515"), "not-loopback", ":5515");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn in_memory_old_failures_are_not_current_ones() {
    let (Scene { host, prometheus, .. }, _node) = &Scene::installed(&in_memory());
    let watch = || doctor(host, &["--window", "15s"]);
    prometheus.wait_for_alloy();

    prometheus.answer_alloy(reply(400, ""));
    wait_for_counter(host, "prometheus_remote_storage_samples_failed");
    let failing = watch();
    assert_error(&failing, "delivery-failing", "in the last");
    assert_eq!(first_broken(&failing), ["metrics: delivery"]);

    prometheus.answer_alloy(reply(204, ""));
    prometheus.wait_for_alloy();
    assert_eq!(link(&watch().ok(), "metrics", "delivery")["state"], "ok");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn in_memory_lines_and_spans_that_the_backend_refuses_are_a_broken_delivery() {
    let (Scene { host, otlp, loki, .. }, _node) = &Scene::installed(&in_memory());
    otlp.answer_alloy(reply(400, ""));
    loki.answer_alloy(reply(429, ""));

    host.run("systemd-run -q sh -c 'while sleep 0.2; do echo a line; done'");
    send_span(host);
    wait_for_counter(host, "otelcol_exporter_send_failed_spans");
    wait_for_counter(host, "loki_write_batch_retries");

    let report = eventually("both to be broken", || {
        Some(doctor(host, &["--window", "5s"])).filter(|report| first_broken(report).len() > 1)
    });
    assert_eq!(first_broken(&report), ["logs: delivery", "traces: delivery"]);
    assert_eq!(report.codes(), ["delivery-failing"; 2]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_the_backend_refuses_the_spool_is_a_broken_delivery_while_that_lasts() {
    let (Scene { host, otlp, loki, .. }, _node) = &Scene::installed(BUSY);
    let status = || host.alloy_host(&["status"]).report();
    otlp.answer_alloy(reply(400, &format!("no span of {TOKEN}, as it is too old")));
    loki.answer_alloy(reply(429, ""));
    host.run("echo a line | systemd-cat");
    send_span(host);
    host.wait_for_spool("/otlp_traces/given_up/refused/items", 0);
    host.wait_for_spool("/loki/last_attempt/status", 400);

    let report = doctor(host, &["--window", "5s"]);
    assert_eq!(first_broken(&report), ["logs: delivery", "traces: delivery"]);
    assert_eq!(report.codes(), ["delivery-failing"; 2]);
    assert_error(&status(), "data-dropped", "1 span");
    assert_eq!(status().codes_at("warning"), ["backlog"]);
    let log = host.run("journalctl -u alloy-host-spool");
    assert!(log.contains("no span of <redacted>, as it is too old"), "{log}");

    otlp.answer_alloy(reply(200, ""));
    loki.answer_alloy(reply(204, ""));
    send_span(host);
    eventually("both to pass", || Some(doctor(host, &[])).filter(|report| report.exit == 0));
    assert_eq!(status().ok().codes_at("warning"), ["data-dropped"]);

    host.run("systemctl stop alloy-host-spool.socket");
    assert_error(&status(), "spool-down", "is inactive");
    assert_eq!(first_broken(&doctor(host, &["--window", "1s"]))[0], "alloy: service");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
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
