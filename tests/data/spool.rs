//! The spool's life on a host: who holds the token, what goes through it, and how it comes and goes.

use crate::outage::{assert_all_arrive, numbered};
use crate::scene::{FLEET, NODE, Scene, assert_has, log_as};
use crate::support::{Package, Report, SECRET_FILE, TOKEN, TestHost, eventually};

const QUIET: &str = "host_metrics_enabled = false\nself_metrics_enabled = false\n";
const COPY: &str = "/usr/libexec/alloy-host/alloy-host";

fn status(host: &TestHost) -> Report {
    host.alloy_host(&["status"]).report()
}

fn targets(report: &Report, action: &str) -> Vec<String> {
    let changes = report.json["changes"].as_array().unwrap().iter();
    let changes = changes.filter(|change| change["action"] == action);
    changes.map(|change| change["target"].as_str().unwrap().to_owned()).collect()
}

fn message(report: &Report, code: &str) -> String {
    let mut found = report.json["diagnostics"].as_array().unwrap().iter();
    let found =
        found.find(|it| it["code"] == code).unwrap_or_else(|| panic!("no {code}: {report:?}"));
    found["message"].to_string()
}

/// With the backend down, and so many numbered lines in the spool.
fn with_backlog(scene: &Scene, lines: usize) {
    scene.backend.set_down(true);
    log_as(&scene.host, NODE, &numbered(lines));
    scene.host.wait_for_spool("/loki/waiting/items", lines as u64 - 1);
    scene.host.wait_for_spool("/prom/waiting/items", 0);
}

fn count_of_numbered(scene: &Scene) -> usize {
    scene.backend.received().matches("\"numbered ").count()
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn only_the_spool_has_the_token_and_a_rotation_restarts_only_the_spool() {
    let scene = Scene::new();
    let Scene { host, backend } = &scene;
    host.run(&format!(
        "sed -i s/{TOKEN}/glc_revoked/ {SECRET_FILE}; echo OTHER=kept >>{SECRET_FILE}"
    ));
    assert!(scene.apply(QUIET).codes_at("error").contains(&"credentials-rejected"));
    // Only while the backend is out can a revoked token be installed.
    backend.set_down(true);
    scene.apply(QUIET).ok();
    backend.set_down(false);
    let (alloy, spool) = (host.service("MainPID"), host.spool("MainPID"));
    let variables = host.read(&format!("/proc/{alloy}/environ"));
    assert!(variables.contains("OTHER=kept") && !variables.contains("GC_"), "{variables}");
    for path in
        [format!("/proc/{spool}/environ"), "/var/lib/alloy-host-spool/loki/ledger.json".into()]
    {
        assert!(host.exec(&["cat", &path]).user("alloy").output().exit != 0 && host.exists(&path));
    }
    let post =
        ["curl", "-s", "-o/dev/null", "-w%{http_code}", "-d", "", "127.0.0.1:12399/api/v1/write"];
    assert_eq!(host.exec(&post).user("ops").output().stdout, "403");

    log_as(host, NODE, &numbered(10));
    eventually("a rejection", || status(host).codes().contains(&"spool-rejected").then_some(()));
    host.run(&format!("sed -i s/glc_revoked/{TOKEN}/ {SECRET_FILE}"));
    assert!(status(host).codes().contains(&"secret-changed"));
    let report = scene.apply(QUIET).ok();

    assert_eq!(targets(&report, "restart"), ["alloy-host-spool.service"]);
    assert_eq!(host.service("MainPID"), alloy);
    assert_all_arrive(&scene, 10);
    let selector = "alloy_host_spool_delivered_items_total{endpoint='loki'}";
    assert_has(
        &backend.wait_for_series(selector)[0],
        &[("instance", "edge-1"), ("region", "eu-west")],
    );
    eventually("the count", || {
        backend.samples(selector).last().filter(|it| it.1 >= 10.0).map(drop)
    });
    assert!(
        status(host).ok().json["spool"]["endpoints"]["loki"]["delivered"]["items"].as_u64()
            >= Some(10)
    );
    assert_eq!(host.files_holding(TOKEN), [SECRET_FILE]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn it_runs_a_copy_of_its_own_which_an_upgrade_replaces_and_an_undo_puts_back() {
    let scene = Scene::installed(QUIET);
    let host = &scene.host;
    with_backlog(&scene, 20);
    let (alloy, first) = (host.service("MainPID"), host.run(&format!("sha256sum <{COPY}")));
    host.run("cp /opt/test/bin/alloy-host /root/newer; echo newer >>/root/newer");
    let newer = || host.exec(&["/root/newer", "apply", "--format", "json"]);

    // The fourth point comes after the restart of the spool.
    assert_eq!(newer().env("ALLOY_HOST_FAULT", "fail:4").report().exit, 3);
    assert_eq!(host.run(&format!("sha256sum </proc/{}/exe", host.spool("MainPID"))), first);

    let report = newer().report().ok();
    assert_eq!(targets(&report, "write"), [COPY]);
    assert!(!newer().report().ok().changed());
    assert_eq!(host.run(&format!("tail -c 6 /proc/{}/exe", host.spool("MainPID"))), "newer");
    assert_eq!(host.service("MainPID"), alloy);

    host.run("rm /root/newer; systemctl restart alloy-host-spool alloy");
    scene.backend.set_down(false);
    assert_all_arrive(&scene, 20);
    assert_eq!(count_of_numbered(&scene), 20);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_waits_is_delivered_before_the_spool_goes_and_the_rest_is_named() {
    let scene = Scene::new();
    let Scene { host, backend } = &scene;
    let before = host.snapshot();
    scene.apply(QUIET).ok();
    with_backlog(&scene, 20);
    let plan = host.alloy_host(&["plan", "--set", "buffer=memory"]).report().ok();
    assert!(message(&plan, "backlog").contains(" lines; `apply` tries"), "{plan:?}");

    backend.set_down(false);
    let report = scene.apply(&format!("{QUIET}buffer = 'memory'")).ok();

    assert_eq!(report.codes_at("warning"), [""; 0]);
    assert!(!host.exists(COPY) && !host.exists("/var/lib/private/alloy-host-spool"));
    assert_all_arrive(&scene, 20);
    let last = backend.samples("node_peers").len();
    eventually("a scrape through the WAL on disk", || {
        (backend.samples("node_peers").len() > last).then_some(())
    });
    assert!(!backend.requests().iter().any(|request| request.contains(" 400 ")));

    scene.apply(&format!("{QUIET}spool_port = 12398")).ok();
    scene.apply(QUIET).ok();
    assert_eq!(count_of_numbered(&scene), 20);
    with_backlog(&scene, 30);
    let report = host.alloy_host(&["teardown"]).report().ok();

    assert!(message(&report, "data-dropped").contains(" samples and "), "{report:?}");
    host.snapshot().assert_same(&before);
    assert_eq!(host.run("systemctl list-units --all --no-legend 'alloy*'"), "");
}

/// The first block of this language after the heading, in docs/spool.md.
fn from_manual(heading: &str, language: &str) -> &'static str {
    let (_, section) = include_str!("../../docs/spool.md").split_once(heading).unwrap();
    section.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_manuals_own_config_and_fleets_pipelines_go_through_it() {
    let scene = Scene::new();
    let Scene { host, backend } = &scene;
    host.write("/srv/alloy/app.alloy", from_manual("## With a config of your own", "alloy"), 0o644);
    host.write("/var/log/app/app.log", "", 0o644);
    host.run(&format!("echo GC_OTLP_USERNAME=333333 >>{SECRET_FILE}"));
    backend.serve_from_fleet(&fleets_pipelines());
    backend.set_down(true);
    let keys = from_manual("## With a config of your own", "toml");
    scene.apply(&format!("{keys}{FLEET}")).ok();

    host.run("echo 'an own line' >>/var/log/app/app.log; echo 'not read' | systemd-cat");
    let span = r#"[{"traceId":"5b8efff798038103d269b633813fc60c","id":"eee19b7ec3c1b174","name":"from fleet"}]"#;
    host.wait_until(&format!("curl -sf --json '{span}' 127.0.0.1:9411/api/v2/spans"));
    for endpoint in ["loki", "otlp_traces"] {
        host.wait_for_spool(&format!("/{endpoint}/waiting/items"), 0);
    }
    host.run("systemctl kill -s KILL alloy; systemctl stop alloy");
    backend.set_down(false);

    assert_has(&backend.wait_for_log("an own line").labels(), &[("instance", "edge-1")]);
    assert_has(&backend.wait_for_span("from fleet").labels(), &[("team", "payments")]);
    assert!(!backend.received().contains("not read"));
}

/// Those of the example platform's first request, as Fleet joins them for a collector.
fn fleets_pipelines() -> String {
    let mut render = std::process::Command::new(env!("CARGO_BIN_EXE_alloy-host"));
    render.current_dir(env!("CARGO_MANIFEST_DIR")).args(["cloud", "render", "--format", "json"]);
    render.args(["--platform", "fixtures/cloud/platform.toml", "fixtures/cloud/requests"]);
    let json: serde_json::Value = serde_json::from_slice(&render.output().unwrap().stdout).unwrap();
    let pipelines = json["stacks"][0]["pipelines"].as_array().unwrap().iter();
    let module = |pipeline: &serde_json::Value| {
        let (name, contents) =
            (pipeline["name"].as_str().unwrap(), pipeline["contents"].as_str().unwrap());
        format!("declare \"{name}\" {{\n{contents}}}\n{name} \"default\" {{ }}\n")
    };
    pipelines.map(module).collect()
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_host_with_the_otlp_queue_moves_over_once_that_is_delivered() {
    let scene = Scene::new();
    let Scene { host, backend } = &scene;
    let spec = |buffer: &str| {
        let keys = "preset = 'host'\ninstance_id = 'edge-1'\nmetrics_enabled = false\notlp_enabled = false";
        format!(
            "enabled = true\nsettle_time = '0s'\n{keys}\nbuffer = '{buffer}'\n{}",
            Package::pinned().spec()
        )
    };
    host.apply(&spec("memory")).ok();
    host.run("systemctl stop alloy");
    host.write(
        "/etc/alloy/config.alloy",
        include_str!("../../fixtures/otlp-queue/config.alloy"),
        0o644,
    );
    let unit = include_str!("../../fixtures/otlp-queue/alloy.service");
    host.write("/etc/systemd/system/alloy.service", unit, 0o644);
    backend.set_down(true);
    log_as(host, NODE, &numbered(300));
    host.run("systemctl daemon-reload; systemctl start alloy");
    host.wait_until("curl -s 127.0.0.1:12345/metrics | grep -E '^loki_source_journal_target_lines_total.* [3-9]..$'");
    let plan = host.plan(&spec("disk")).ok();
    assert!(plan.printed.contains("OTLP queue holds"), "{plan:?}");

    host.run("systemctl stop alloy");
    let before = host.snapshot();
    let refused = host.apply(&spec("disk"));
    assert_eq!((refused.exit, refused.codes()), (1, vec!["old-queue"]));
    host.snapshot().assert_same(&before);

    // Its own unit would step back in the journal, and so hide a loss from the queue.
    host.run("sed -i 's/--lines 501/--lines 1/' /etc/systemd/system/alloy.service");
    host.run("systemctl daemon-reload; systemctl start alloy");
    backend.set_down(false);
    host.apply(&spec("disk")).ok();
    host.run("echo 'after the move' | systemd-cat");

    backend.wait_for_log("after the move");
    assert_eq!(count_of_numbered(&scene), 300);
    assert!(!host.exists("/var/lib/alloy/data/otelcol.storage.file.buffer"));
    assert_eq!(status(host).ok().json["spool"]["endpoints"]["loki"]["last_attempt"]["status"], 204);
}
