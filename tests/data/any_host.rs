//! With `preset = "host"`, ordinary data arrives as it was, and what was distinct stays so.

use std::collections::BTreeSet;

use serde_json::json;

use crate::scene::{self, Scene, assert_has, log_as, span};
use crate::support::{Labels, eventually};

const KEYS: [&str; 2] = ["9aa3d95b3bc440fa88ea12eaa4456161", "1bb4e06c4cd551ab99fb23fbb5567272"];
const BIG: i64 = 9_007_199_254_740_993;

/// The second exporter has the collectors that Grafana's Linux integration runs.
const SPEC: &str = r#"preset = 'host'
host_textfile_directory = '/var/lib/textfiles'
extra_config = '''
prometheus.exporter.unix "theirs" {
	disable_collectors = ["ipvs", "btrfs", "infiniband", "xfs", "zfs"]

	netdev {
		device_exclude = "^lo$"
	}

	netclass {
		ignored_devices = "^lo$"
	}
}

prometheus.scrape "theirs" {
	targets         = prometheus.exporter.unix.theirs.targets
	scrape_interval = "3s"
	scrape_timeout  = "3s"
	forward_to      = [prometheus.remote_write.cloud.receiver]
}

loki.source.api "pushed" {
	forward_to = [loki.write.cloud.receiver]

	http {
		listen_address = "127.0.0.1"
		listen_port    = 9203
	}

	grpc {
		listen_address = "127.0.0.1"
		listen_port    = 9204
	}
}
'''
"#;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn nothing_is_leaked_altered_or_merged() {
    let scene = Scene::new();
    let urls = KEYS.map(|key| format!("https://mainnet.infura.io/v3/{key}"));
    let text = urls.iter().map(|url| {
        format!("rpc_up{{url=\"{url}\"}} 1\nrpc_lag{{some_new_name=\"{url}\",code=\"200\"}} 1\n")
    });
    scene.host.run("mkdir -m 755 /var/lib/textfiles");
    scene.host.write("/var/lib/textfiles/rpc.prom", String::from_iter(text), 0o644);
    scene.apply(SPEC).ok();

    log_as(&scene.host, "cron", &["backup failed with password=hunter2"]);
    push_line(&scene, &urls[0]);
    for (worker, url) in ["worker-1", "worker-2"].into_iter().zip(&urls) {
        let own = json!({"service.name": "shop", "service.instance.id": worker});
        assert!(scene.send_otlp("metrics", &scene::gauge(own, "queued", json!({}))));
        assert!(scene.send_otlp("metrics", &scene::gauge(json!({}), "calls", json!({"to": url}))));
    }
    let attributes =
        json!({"id": BIG, "sizes": [BIG], "tried": urls, "request": {"id": BIG, "to": urls[0]}});
    let body = json!({"event": "ordered", "id": BIG, "tried": urls});
    assert!(scene.send_otlp("traces", &scene::traces(json!({}), vec![span("big", attributes)])));
    assert!(scene.send_otlp("logs", &scene::logs(&[body])));

    let hidden = "https://mainnet.infura.io/v3/<redacted>";
    scene.backend.wait_for_log("backup failed with password=<redacted>");
    assert_has(
        &scene.backend.wait_for_log("a line from afar").labels(),
        &[("origin_of_it", hidden), ("url", hidden)],
    );
    for (name, kept) in
        [("rpc_up", ("url", hidden)), ("rpc_lag", ("code", "200")), ("calls", ("to", hidden))]
    {
        two_of(&scene, name)
            .iter()
            .for_each(|series| assert_has(series, &[kept, ("instance", "edge-1")]));
    }
    let workers = two_of(&scene, "queued");
    let instances = BTreeSet::from_iter(workers.iter().map(|series| &*series["instance"]));
    assert_eq!(instances, BTreeSet::from(["worker-1", "worker-2"]));
    workers.iter().for_each(|series| assert_has(series, &[("host_instance", "edge-1")]));

    let (whole, span) =
        (json!({"intValue": BIG.to_string()}).to_string(), scene.backend.wait_for_span("big"));
    assert_eq!(span.attributes["id"], whole);
    assert!(span.attributes["sizes"].contains(&whole), "{span:?}");
    assert!(span.attributes["request"].contains(&BIG.to_string()), "{span:?}");
    assert!(scene.backend.wait_for_log("ordered").text.contains(&whole));

    the_linux_integrations_names_arrive(&scene);
    let received = scene.backend.received();
    assert!(!KEYS.iter().chain(&["hunter2"]).any(|secret| received.contains(secret)));
    let unit = scene.host.read(&format!("/proc/{}/environ", scene.host.service("MainPID")));
    assert!(
        unit.contains(&format!("ALLOY_HOST_SALT={}", scene.host.read("/etc/machine-id").trim()))
    );

    no_command_prints_a_key_in_a_url(&scene);
}

fn no_command_prints_a_key_in_a_url(scene: &Scene) {
    let fetch = |name, url: &str| format!("remote.http \"{name}\" {{\nurl = \"{url}\"\n}}\n");
    let hook = fetch("hook", "https://hooks.slack.com/services/T0/B0/hunter2");
    let rpc = fetch("rpc", &format!("https://localhost:1/{}", KEYS[0]));
    scene.host.write("/run/hook.alloy", hook, 0o644);
    scene.host.run("cat /run/hook.alloy >>/etc/alloy/config.alloy");

    let extra = format!("preset = 'host'\nextra_config = '''{rpc}'''");
    let own = "preset = 'host'\nconfig_source = '/run/hook.alloy'";
    for (keys, start) in [(&*extra, "localhost:1/"), (own, "hooks.slack.com/services/")] {
        scene.host.write("/run/urls.toml", keys, 0o644);
        let run = |command| {
            let spec = if command == "status" { "" } else { "-f /run/base.toml -f /run/urls.toml" };
            let both =
                format!("for it in text json; do alloy-host {command} {spec} --format $it; done");
            let output = scene.host.exec(&["sh", "-c", &both]).output();
            output.stdout + &output.stderr
        };
        let [plan, render, status] = ["plan", "render config", "status"].map(run);
        assert!(plan.contains(start) && render.contains(start), "{plan}");
        for shown in [plan, render, status] {
            assert!(!shown.contains("hunter2") && !shown.contains(KEYS[0]), "{shown}");
        }
    }
}

fn push_line(scene: &Scene, url: &str) {
    let time = jiff::Timestamp::now().as_nanosecond().to_string();
    let stream = json!({"stream": {"job": "a", "origin_of_it": url}, "values": [[time, "a line from afar", {"url": url}]]});
    scene.host.write("/run/push.json", json!({"streams": [stream]}).to_string(), 0o644);
    let post = "curl -sf -H 'Content-Type: application/json' -d @/run/push.json";
    scene.host.wait_until(&format!("{post} http://127.0.0.1:9203/loki/api/v1/push"));
}

fn the_linux_integrations_names_arrive(scene: &Scene) {
    let names = |job: &str| -> BTreeSet<_> {
        scene.backend.wait_for_series(&format!("up{{job='{job}'}}"));
        let series = scene.backend.series(&format!("{{job='{job}',__name__=~'node_.+'}}"));
        series.into_iter().map(|series| series["__name__"].clone()).collect()
    };
    // Each `up` is the last of its scrape.
    let (ours, theirs) = (names("integrations/node_exporter"), names("integrations/unix"));
    assert_eq!(Vec::from_iter(theirs.difference(&ours)), [""; 0], "of {} names", theirs.len());
    // Both exporters are in our sandbox, so it could blind both.
    for name in
        ["netstat_Tcp_InSegs", "sockstat_TCP_inuse", "softnet_dropped_total", "timex_sync_status"]
    {
        assert!(ours.contains(&format!("node_{name}")), "{name} is not in {ours:?}");
    }
}

#[track_caller]
fn two_of(scene: &Scene, name: &str) -> Vec<Labels> {
    let found = eventually(name, || Some(scene.backend.series(name)).filter(|all| all.len() >= 2));
    assert_eq!(found.len(), 2, "{found:#?}");
    found
}
