//! A change that stops data does not stand.

use crate::*;

/// The run must leave the host and Alloy's process as they were.
#[track_caller]
fn stopped(host: &TestHost, spec: &str, exit: i32, code: &str, words: &[&str]) {
    let before = (host.read("/etc/alloy/config.alloy"), host.service("MainPID"));
    let report = host.apply(spec);
    assert_red(&report, exit, code, words);
    assert!(!report.changed());
    assert_eq!((host.read("/etc/alloy/config.alloy"), host.service("MainPID")), before);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_typo_in_the_spec_changes_nothing_or_is_undone() {
    let (backend, host) = with_backend();
    let fresh = host.snapshot();
    let first = host.apply(&node("prom_username = '111112'"));
    assert_red(&first, 1, "credentials-rejected", &["HTTP 401", "prom_username"]);
    host.snapshot().assert_same(&fresh);
    host.apply(&node("")).ok();
    backend.wait_for_series("exposed");

    let user = node("otlp_username = '7'");
    stopped(&host, &user, 1, "credentials-rejected", &["OTLP", "HTTP 401", "otlp_username"]);
    let url = node("loki_url = 'https://loki.test:9/loki/api/v1/push'");
    stopped(&host, &url, 1, "connection-failed", &["loki_url", "that it replaces accepts"]);
    let port = node("metrics_port = 19109");
    stopped(&host, &port, 3, "data-stopped", &["127.0.0.1:19109", "metrics_port"]);
    assert_flows(&backend, "exposed");
    status(&host).ok();

    // Another port that answers, an outage that we did not cause, and a source that is removed.
    host.apply(&node("metrics_port = 19102")).ok();
    backend.set_down(true);
    host.apply(&node("metrics_port = 19102\nloki_username = '333333'")).ok();
    backend.set_down(false);
    host.apply(&node("metrics_port = 19109\nallow_data_stop = true")).ok();
    assert!(!host.read("/var/lib/alloy-host/receipt.json").contains("allow_data_stop"));
    host.apply(&node("node_enabled = false")).ok();
}

/// It answers as much of Redis's protocol as the exporter needs to call it up.
const REDIS: &str = r##"
import socketserver
class Client(socketserver.StreamRequestHandler):
    def handle(self):
        while count := self.rfile.readline():
            words = [(self.rfile.readline(), self.rfile.readline().strip())[1] for _ in range(int(count[1:]))]
            info = b"# Server\r\nredis_version:7.0.0\r\n"
            replies = {b"AUTH": b"+OK" if words[-1] == b"right" else b"-WRONGPASS", b"INFO": b"$%d\r\n%s" % (len(info), info)}
            self.wfile.write(replies.get(words[0].upper(), b"-ERR") + b"\r\n")
socketserver.ThreadingTCPServer(("127.0.0.1", 6379), Client).serve_forever()
"##;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_endpoint_and_each_source_of_an_own_config_is_kept_flowing() {
    let (backend, host) = with_backend();
    host.write("/opt/redis.py", REDIS, 0o644);
    host.run("systemd-run -q python3 /opt/redis.py");
    host.wait_until("ss -Htln sport = :6379 | grep -q .");
    host.write("/var/log/app.log", "one line\n", 0o644);
    let config = |endpoints: &str, password: &str, source: &str| {
        let exporter = format!(
            "prometheus.exporter.redis \"db\" {{\nredis_addr = \"127.0.0.1:6379\"\n\
             redis_password = \"{password}\"\n}}\n"
        );
        let scrape = scrape("db", "prometheus.exporter.redis.db.targets");
        let parts = [&loki_write(endpoints), &remote_write(), &exporter, &scrape, source];
        put(&host, "next.alloy", &parts.concat());
        put(&host, "config.alloy", "// It stays as it is.\n");
    };
    let app = tail("app", r#"__path__ = "/var/log/app.log", job = "app""#);
    config("", "right", &app);
    host.apply(&own("")).ok();
    backend.wait_for_log("one line");
    backend.wait_for_series("redis_up");

    let second = "endpoint {\nurl = \"https://loki.test:9445/loki/api/v1/push\"\n}";
    config(second, "right", &app);
    stopped(
        &host,
        &own(""),
        1,
        "credentials-rejected",
        &["loki.write.out", "HTTP 401", "next.alloy"],
    );
    config("", "wrong", &app);
    stopped(&host, &own(""), 3, "data-stopped", &["prometheus.exporter.redis.db", "redis_up 0"]);
    config("", "right", &app.replace("app.log", "ap.log"));
    stopped(&host, &own(""), 3, "data-stopped", &["loki.source.file.app", "match no file"]);
    assert_flows(&backend, "redis_up");
    assert_eq!(backend.samples("redis_up").last().unwrap().1, 1.0);

    let times_received = || backend.logs().iter().filter(|it| it.text == "one line").count();
    for (source, cause) in [
        (app.replace("job = \"app\"", "job = \"web\""), "new labels"),
        (app.replace("file \"app\"", "file \"b\""), "new name"),
    ] {
        config("", "right", &source);
        assert_has(&host.plan(&own("")).ok().printed, &["sent-again", cause, "app.log", "9 bytes"]);
    }
    let before = times_received();
    host.apply(&own("")).ok();
    eventually("the line again", || (times_received() > before).then_some(()));

    config("", "wrong", "");
    host.apply(&own("allow_data_stop = true")).ok();
    assert_red(&doctor(&host), 1, "service-down", &["redis_up 0"]);
    assert!(status(&host).ok().codes_at("warning").contains(&"service-down"));
    assert_red(&host.apply(&own("require_delivery = true")), 1, "not-delivered", &["redis_up 0"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_revoked_password_takes_effect_and_a_ping_gets_through_the_sandbox() {
    let (backend, host) = with_backend();
    let receiver = r#"otelcol.auth.basic "in" {
	htpasswd { file = "htpasswd" }
}
otelcol.receiver.otlp "in" {
	http {
		endpoint = "127.0.0.1:4318"
		auth     = otelcol.auth.basic.in.handler
	}
	output { logs = [otelcol.exporter.loki.in.input] }
}
otelcol.exporter.loki "in" { forward_to = [loki.write.out.receiver] }
prometheus.exporter.blackbox "ping" {
	config_file = "blackbox.yml"
	target {
		name    = "self"
		address = "127.0.0.1"
		module  = "ping"
	}
}
"#;
    let scrape = scrape("ping", "prometheus.exporter.blackbox.ping.targets");
    put(&host, "config.alloy", &[receiver, &scrape, &loki_write(""), &remote_write()].concat());
    let modules = "modules:\n  ping:\n    prober: icmp\n    timeout: 400ms\n    icmp: {preferred_ip_protocol: ip4}\n";
    put(&host, "blackbox.yml", modules);
    put(&host, "htpasswd", "a:one\nb:two\n");
    host.apply(&own("")).ok();
    let post =
        "curl -so /dev/null -w '%{http_code}' -u b:two --json '{}' http://127.0.0.1:4318/v1/logs";
    assert_eq!(host.run(post).trim(), "200");

    put(&host, "htpasswd", "a:one\n");
    host.apply(&own("")).ok();

    assert_eq!(host.run(post).trim(), "401");
    eventually("a ping", || {
        backend.samples("probe_success").iter().find(|it| it.1 == 1.0).copied()
    });
    status(&host).ok();
    host.run(&format!("rm {SOURCE}/htpasswd"));
    stopped(&host, &own(""), 1, "file-missing", &["htpasswd"]);
}
