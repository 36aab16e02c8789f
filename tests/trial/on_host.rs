//! `plan --data`, and `try` without `--input`, on a real host.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use test_support::{Backend, Labels, Package, Report, TOKEN, TestHost, eventually};

use crate::support::{Project, assert_has, each};

/// The operator's config. It sends to the preset's sinks.
const OWN: &str = r#"
local.file "unwanted" {
	filename = "/etc/alloy/unwanted.txt"
}

prometheus.scrape "app" {
	targets         = [{__address__ = "127.0.0.1:19101", job = "app", tier = "web"}]
	forward_to      = [prometheus.relabel.app.receiver]
	scrape_interval = "2s"
	scrape_timeout  = "2s"
}

prometheus.relabel "app" {
	forward_to = [prometheus.relabel.preset.receiver]

	rule {
		source_labels = ["__name__"]
		regex         = local.file.unwanted.content
		action        = "drop"
	}
}
"#;

const EXPOSED: &str = "orders{shop=\"a\"} 1\norders{shop=\"b\"} 1\nthreads 4\nqueue 2\n";

fn with_data(host: &TestHost, command: &str, spec: &str) -> Report {
    host.write("/run/spec.toml", format!("{spec}\n{}", Package::pinned().spec()), 0o644);
    let flags: &[&str] = if command == "plan" { &["--data"] } else { &[] };
    host.alloy_host(&[&[command, "-f", "/run/spec.toml"], flags].concat()).report()
}

/// The series that arrive once these jobs all do, and `outdated` no longer does.
fn arriving(backend: &Backend, outdated: impl Fn(&Labels) -> bool) -> BTreeSet<Labels> {
    eventually("the series of every job", || {
        let series = BTreeSet::from_iter(backend.recent_series(10));
        // `up` is the last series of a scrape.
        let jobs = series.iter().filter(|it| it["__name__"] == "up").count();
        if jobs == 3 && !series.iter().any(&outdated) { Some(series) } else { None }
    })
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_counts_are_what_then_changes_at_prometheus() {
    let host = TestHost::with_alloy_release();
    let backend = Backend::start(&host);
    backend.expose(EXPOSED);
    host.run("mkdir -p /run/udev/data /srv/alloy");
    host.write("/srv/alloy/app.alloy", OWN, 0o644);
    host.write("/srv/alloy/unwanted.txt", "queue", 0o644);
    // Alloy's own series depend on its components, which no sample can foresee. And the series
    // of the `processes` collector come and go by themselves.
    let spec = "enabled = true\npreset = 'host'\nconfig_source = '/srv/alloy'\nsettle_time = '0s'\n\
                host_scrape_interval = '3s'\nself_metrics_enabled = false\nhost_disable_collectors = ['processes']\n";
    with_data(&host, "apply", spec).ok();
    let before = arriving(&backend, |_| false);

    let same = with_data(&host, "plan", spec).ok();
    let nothing = json!({"added": 0, "removed": 0});
    assert_eq!(same.json["data"], json!({"series": nothing, "streams": nothing}), "{same:?}");
    assert_eq!(same.json["differences"], json!([]));
    assert_eq!(same.json["data_details"]["before"]["series"], before.len());

    host.write("/srv/alloy/app.alloy", OWN.replace("\"web\"", "\"front\""), 0o644);
    host.write("/srv/alloy/unwanted.txt", "threads", 0o644);
    let spec = format!(
        "{}host_metrics_drop = 'node_memory_S.*'",
        spec.replace("['processes']", "['processes', 'loadavg']")
    );
    let planned = with_data(&host, "plan", &spec).ok();
    with_data(&host, "apply", &spec).ok();
    // A scrape during the reload may have had one of the changes and not yet the others.
    let is_outdated = |it: &Labels| {
        ["node_load1", "node_memory_Slab_bytes", "threads"].contains(&&*it["__name__"])
            || it.get("tier").is_some_and(|it| it == "web")
    };
    let after = arriving(&backend, is_outdated);

    let (added, removed) = ((&after - &before).len(), (&before - &after).len());
    assert!(added == 8 && removed > 13, "{added} added, {removed} removed");
    assert_eq!(
        planned.json["data"]["series"],
        json!({"added": added, "removed": removed}),
        "{:#}",
        planned.json["data_details"]
    );

    let listed = host.alloy_host(&["try"]).report();
    assert_eq!((listed.exit, listed.codes()), (2, vec!["no-such-component"]));
    assert_has(&listed.printed, &["loki.source.journal.host", "prometheus.scrape.app"]);
    let tried =
        host.alloy_host(&["try", "--at", "prometheus.scrape.app", "--summary"]).report().ok();
    assert_eq!(tried.json["cost"]["metrics"][0], json!({"name": "orders", "count": 2}));
}

/// A config of the stock package, whose sink is the backend's.
const STOCK: &str = r#"
local.file_match "app" {
	path_targets = [{__path__ = "/var/log/app/*.log", job = sys.env("JOB")}]
}

loki.source.file "app" {
	targets    = local.file_match.app.targets
	forward_to = [loki.process.app.receiver]
}

loki.source.journal "app" {
	matches    = "SYSLOG_IDENTIFIER=app"
	forward_to = [loki.process.app.receiver]
}

loki.process "app" {
	forward_to = [loki.write.out.receiver]

	stage.replace {
		expression = "card (\\d+)"
		replace    = "hidden"
	}
	// More.
}

loki.write "out" {
	endpoint {
		url = "https://loki.test:9445/loki/api/v1/push"
	}
}
"#;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_host_that_is_not_ours_is_read_with_alloys_rights_and_left_as_it_is() {
    let host = TestHost::with_alloy_release();
    let backend = Backend::start(&host);
    host.install_by_hand(Package::pinned());
    host.run("mkdir -p /var/log/app /srv/alloy; echo 'debug of the journal' | systemd-cat -t app");
    let lines = format!("debug token={TOKEN}\ndebug card 41111111\ninfo card 42222222 paid\n");
    host.write("/var/log/app/a.log", lines, 0o644);
    host.write("/var/log/app/private.log", "debug for root alone\n", 0o600);
    host.write("/etc/alloy/config.alloy", STOCK, 0o644);
    let variables =
        "CONFIG_FILE=/etc/alloy/config.alloy\nCUSTOM_ARGS=--disable-reporting\nJOB=shop\n";
    host.write("/etc/default/alloy", variables, 0o600);
    host.run("systemctl stop alloy; journalctl --sync");
    let new = STOCK
        .replace("// More.", "stage.drop {\nexpression = \"debug\"\n}")
        .replace("card (", "iban (");
    host.write("/srv/alloy/config.alloy", new, 0o644);
    let spec = "enabled = true\npreset = 'none'\nconfig_source = '/srv/alloy'\nadopt = true\nenvironment = {JOB = 'cart'}";
    let (snapshot, requests) = (host.snapshot(), backend.requests());

    let report = with_data(&host, "plan", spec);
    assert_eq!(report.json["data"]["streams"], json!({"added": 1, "removed": 2}), "{report:?}");
    let details = &report.json["data_details"];
    assert_eq!(
        (&details["lines_newly_dropped"], &details["lines_rewritten"]),
        (&json!(3), &json!(1))
    );
    assert_eq!(
        details["relabelled"][0]["changes"],
        json!([{"field": "labels.job", "from": "shop", "to": "cart"}])
    );
    let text = host.try_run("alloy-host plan --data -f /run/spec.toml").stdout;
    assert_has(
        &text,
        &[
            "debug card hidden   [by stage.drop of loki.process.app",
            "gets nothing from /var/log/app/private.log",
        ],
    );
    let tried = host.alloy_host(&["try", "--at", "loki.source.file.app"]).report().ok();
    assert_eq!(each(&tried.json["outputs"], "/labels/job"), ["shop"; 3]);
    for secret in [TOKEN, "root alone", "41111111", "42222222"] {
        assert!(!report.printed.contains(secret) && !text.contains(secret), "{secret}");
    }
    assert!(!tried.printed.contains(TOKEN) && !tried.printed.contains("root alone"));
    host.snapshot().assert_same(&snapshot);
    assert_eq!(backend.requests(), requests);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_scrape_is_sampled_with_its_login_parameters_and_discovered_targets() {
    let config = r#"
discovery.file "all" {
	files = ["targets.json"]
}

prometheus.scrape "app" {
	targets    = discovery.file.all.targets
	params     = {module = ["a b"]}
	forward_to = [prometheus.echo.out.receiver]

	basic_auth {
		username = "ops"
		password = sys.env("PASSWORD")
	}
}

prometheus.echo "out" { }
"#;
    let server = r#"import http.server, subprocess, sys, threading
class Metrics(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["Authorization"] == "Basic b3BzOmh1bnRlcjI=" else 401)
        self.end_headers()
        self.wfile.write(b'asked{path="%s"} 1\n' % self.path.encode())
server = http.server.HTTPServer(("127.0.0.1", 9100), Metrics)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[1:]))
"#;
    let targets = r#"[{"targets": ["127.0.0.1:9100", "127.0.0.1:9"]}]"#;
    let project =
        Project::with(&[("app.alloy", config), ("serve.py", server), ("targets.json", targets)]);
    let report =
        project.json(0, "python3 serve.py alloy-host try app.alloy --env PASSWORD=hunter2");

    let named = |name: &str| -> Value {
        report["outputs"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["name"] == name)
            .cloned()
            .collect()
    };
    assert_eq!(each(&named("asked"), "/labels/path"), ["/metrics?module=a%20b"]);
    assert_eq!((&named("up")[0]["value"], &named("up")[1]["value"]), (&json!(0), &json!(1)));
    assert_has(&report["diagnostics"].to_string(), &["127.0.0.1:9: connection refused"]);
}
