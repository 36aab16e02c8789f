//! Data arrives under its host's name, and what was distinct stays so.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::scene::{self, FLEET, Scene, assert_has, labels, span};
use crate::support::eventually;

const HOST: &[(&str, &str)] = &[
    ("instance", "edge-1"),
    ("region", "eu-west"),
    ("deployment_environment", "production"),
    ("service_namespace", "decdn"),
];

const RESOURCE: &[(&str, &str)] = &[
    ("service.instance.id", "edge-1"),
    ("region", "eu-west"),
    ("deployment.environment", "production"),
    ("service.namespace", "decdn"),
];

const CLASHING: &str = r#"# TYPE bytes_total counter
bytes_total{region="us"} 1
bytes_total{region="ap"} 2
owned{instance="peer-7",job="sync",service_name="store"} 3
twice{region="us",exported_region="old"} 4
plain{kind="a"} 5
"#;

const URL: &str = "https://rpc.example.com/v1/KEY";

const EXTRA: &str = r#"extra_config = '''
prometheus.scrape "nginx" {
	targets         = [{"__address__" = "127.0.0.1:19102"}]
	scrape_interval = "1s"
	scrape_timeout  = "1s"
	forward_to      = [prometheus.remote_write.cloud.receiver]
}

loki.source.file "nginx" {
	targets    = [{"__path__" = "/var/log/redacted.log", "job" = "nginx"}]
	forward_to = [loki.process.redact_urls.receiver]
}

loki.source.file "direct" {
	targets    = [{"__path__" = "/var/log/direct.log", "job" = "direct", "region" = "us"}]
	forward_to = [loki.write.cloud.receiver]
}

otelcol.receiver.zipkin "app" {
	endpoint = "127.0.0.1:9411"

	output {
		traces = [otelcol.processor.batch.decdn.input]
	}
}
'''
"#;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn in_memory_each_source_keeps_its_labels_and_gains_the_hosts() {
    each_source_keeps_its_labels_and_gains_the_hosts("memory");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn on_disk_each_source_keeps_its_labels_and_gains_the_hosts() {
    each_source_keeps_its_labels_and_gains_the_hosts("disk");
}

fn each_source_keeps_its_labels_and_gains_the_hosts(buffer: &str) {
    let scene = Scene::new();
    scene.backend.expose(CLASHING);
    for name in ["redacted", "direct"] {
        scene.host.write(&format!("/var/log/{name}.log"), format!("{name} {URL}\n"), 0o644);
    }
    scene.apply(&format!("buffer = '{buffer}'\n{EXTRA}")).ok();
    send_zipkin(&scene);
    let own = json!({"service.name": "indexer", "region": "us"});
    assert!(scene.send_otlp("traces", &scene::traces(own, vec![span("own", json!({}))])));
    for sender in ["indexer", "pruner"] {
        let gauge = scene::gauge(json!({"service.name": sender}), "queued", json!({}));
        assert!(scene.send_otlp("metrics", &gauge));
    }

    let node =
        [("job", "decdn-node"), ("service_name", "decdn-node"), ("service_instance_id", "edge-1")];
    let owned = [
        ("exported_instance", "peer-7"),
        ("exported_job", "sync"),
        ("exported_service_name", "store"),
    ];
    let expected = [
        ("bytes_total", &[("exported_region", "us")][..]),
        ("bytes_total", &[("exported_region", "ap")]),
        ("owned", &owned),
        ("twice", &[("exported_exported_region", "us"), ("exported_region", "old")]),
        ("plain", &[("kind", "a")]),
    ];
    let expected =
        expected.map(|(name, own)| labels(&[&[("__name__", name)], own, &node, HOST].concat()));
    let selector = r#"{job="decdn-node",__name__!~"up|scrape_.+|queued"}"#;
    assert_eq!(BTreeSet::from_iter(wait_for_count(&scene, selector, 5)), BTreeSet::from(expected));

    for series in wait_for_count(&scene, r#"bytes_total{job="prometheus.scrape.nginx"}"#, 2) {
        assert_has(&series, HOST);
        assert_has(&series, &[("exported_instance", "127.0.0.1:19102")]);
    }
    wait_for_count(&scene, "queued", 2);
    for (name, own) in [("redacted", ("job", "nginx")), ("direct", ("exported_region", "us"))] {
        let log = scene.backend.wait_for_log(&format!("{name} https://rpc.example.com/<redacted>"));
        assert_has(&log.labels(), &[HOST, &[own]].concat());
    }
    let zipkin = scene.backend.wait_for_span("zipkin");
    assert_has(&zipkin.resource, &[RESOURCE, &[("service.name", "app")]].concat());
    let kept = [("exported_region", "us"), ("exported_service.name", "indexer")];
    assert_has(&scene.backend.wait_for_span("own").resource, &[RESOURCE, &kept].concat());
    assert!(!scene.backend.received().contains("KEY"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_fleets_pipelines_send_has_the_hosts_labels_and_no_key() {
    let scene = Scene::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cloud");
    let mut render = assert_cmd::cargo::cargo_bin_cmd!("alloy-host");
    render.args(["cloud", "render", "--format=json", "--platform=platform.toml", "requests"]);
    let rendered = render.current_dir(fixtures).unwrap().stdout;
    let rendered: Value = serde_json::from_slice(&rendered).unwrap();
    let stacks = rendered["stacks"].as_array().unwrap().iter();
    let pipelines = stacks.flat_map(|stack| stack["pipelines"].as_array().unwrap());
    let as_fleet_does = |pipeline: &Value| {
        let [name, contents] = ["name", "contents"].map(|key| pipeline[key].as_str().unwrap());
        format!("declare \"{name}\" {{\n{contents}\n}}\n{name} \"default\" {{ }}\n")
    };
    let config: String = pipelines.map(as_fleet_does).collect();
    let quick = "prometheus.scrape \"app\" {\nscrape_interval = \"1s\"\nscrape_timeout = \"1s\"";
    let config = config.replace(":9102", ":19102").replace("prometheus.scrape \"app\" {", quick);
    scene.backend.serve_from_fleet(&config);
    scene.backend.expose(CLASHING);
    scene.host.write("/var/log/app/app.log", format!("fetched {URL}\n"), 0o644);
    scene.host.run("echo GC_OTLP_USERNAME=333333 >>/etc/grafana-alloy.env");

    scene.apply(FLEET).ok();
    send_zipkin(&scene);

    let cost = [("team", "payments"), ("cost_centre", "cc-1001"), ("environment", "production")];
    for series in wait_for_count(&scene, r#"bytes_total{team="payments"}"#, 2) {
        assert_has(&series, &[HOST, &cost].concat());
    }
    let log = scene.backend.wait_for_log("fetched https://rpc.example.com/<redacted>");
    assert_has(&log.labels(), &[HOST, &cost, &[("job", "app")]].concat());
    let zipkin = scene.backend.wait_for_span("zipkin");
    assert_has(&zipkin.resource, &[RESOURCE, &cost, &[("service.name", "app")]].concat());
    assert!(!scene.backend.received().contains("KEY"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn only_the_metric_names_that_are_asked_for_arrive() {
    let scene = Scene::new();
    scene.backend.expose("peers_open 1\npeers_total 2\nblobs 3\n");
    let keys = "node_metrics_keep = 'peers_.*'\nnode_metrics_drop = '.*_total'
        sponsord_enabled = true\nsponsord_port = 19102\nsponsord_metrics_drop = 'peers_.*|scrape_.*'
        host_metrics_keep = 'node_load1'
        self_metrics_set = 'minimal'\nself_metrics_keep = 'go_goroutines'";
    scene.apply(keys).ok();

    let names = |job: &str, awaited: &str| -> BTreeSet<_> {
        scene.backend.wait_for_series(&format!("{awaited}{{job='{job}'}}"));
        scene.backend.wait_for_series(&format!("up{{job='{job}'}}"));
        let series = scene.backend.series(&format!("{{job='{job}'}}"));
        series.into_iter().map(|series| series["__name__"].clone()).collect()
    };
    let set = |names: [&str; 2]| BTreeSet::from(names.map(String::from));
    assert_eq!(names("decdn-node", "peers_open"), set(["peers_open", "up"]));
    assert_eq!(names("sponsord", "blobs"), set(["blobs", "up"]));
    assert_eq!(names("integrations/node_exporter", "node_load1"), set(["node_load1", "up"]));
    let own = names("integrations/alloy", "loki_write_sent_entries_total");
    for name in [
        "alloy_build_info",
        "alloy_component_controller_running_components",
        "alloy_config_last_load_successful",
        "alloy_resources_process_resident_memory_bytes",
        "go_goroutines",
        "loki_write_dropped_entries_total",
        "prometheus_remote_storage_samples_failed_total",
        "prometheus_remote_storage_queue_highest_sent_timestamp_seconds",
    ] {
        assert!(own.contains(name), "{name} is not in {own:?}");
    }
    let count = scene.backend.series("{job='integrations/alloy'}").len();
    assert!(count < 60, "{count} series of {own:?}");
}

fn send_zipkin(scene: &Scene) {
    let spans = json!([{
        "traceId": "5b8efff798038103d269b633813fc60c", "id": "eee19b7ec3c1b174", "name": "zipkin",
        "localEndpoint": {"serviceName": "app"}, "tags": {"http.url": URL},
    }]);
    scene.host.write("/run/zipkin.json", spans.to_string(), 0o644);
    let post = "curl -sf -H 'Content-Type: application/json' -d @/run/zipkin.json";
    scene.host.wait_until(&format!("{post} http://127.0.0.1:9411/api/v2/spans"));
}

#[track_caller]
fn wait_for_count(scene: &Scene, selector: &str, count: usize) -> Vec<crate::support::Labels> {
    let found = eventually(selector, || {
        Some(scene.backend.series(selector)).filter(|all| all.len() >= count)
    });
    assert_eq!(found.len(), count, "{found:#?}");
    found
}
