//! Promtail, and the configs of other agents.

use test_support::{Backend, Package, TOKEN, TestHost, assert_has, eventually};

use crate::*;

const UNIT: &str = "[Service]
User=promtail
SupplementaryGroups=systemd-journal
StateDirectory=promtail
StateDirectoryMode=0700
Environment=SITE=berlin
ExecStart=/usr/bin/promtail -config.file /etc/promtail/config.yml -config.expand-env=true

[Install]
WantedBy=multi-user.target
";

fn promtails_state(host: &TestHost) -> String {
    host.run("systemctl show --value -p ActiveState,UnitFileState promtail | xargs")
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn alloy_goes_on_where_promtail_stopped_and_promtail_is_back_after_an_undo_or_a_teardown() {
    let host = TestHost::boot();
    let backend = Backend::start(&host);
    host.serve(Package::pinned());
    host.write("/usr/bin/promtail", include_str!("promtail.py"), 0o755);
    host.write("/etc/promtail/config.yml", include_str!("../../fixtures/init/promtail.yml"), 0o644);
    host.write("/etc/systemd/system/promtail.service", UNIT, 0o644);
    host.run(
        "useradd --system promtail; install -m 640 -g promtail /dev/null /var/log/shop.log
         seq -f line-old-%g 50 >>/var/log/shop.log; systemctl -q enable --now promtail",
    );
    let log = |stage: &str| {
        host.run(&format!("echo line-{stage}-file >>/var/log/shop.log; echo line-{stage}-journal | systemd-cat -t app"));
        eventually(stage, || {
            (arrived(&backend, &format!("line-{stage}")).len() == 2).then_some(())
        });
    };
    log("before");
    let untouched = host.snapshot().without("/var/lib/promtail");

    // With no Alloy on the host, it downloads one to convert with.
    init(&host, &[]).ok();

    host.snapshot().without("/srv/").without("/var/lib/promtail").assert_same(&untouched);
    assert!(!host.read("/srv/alloy/config/promtail.alloy").contains(TOKEN));
    assert_eq!(host.run(&format!("stat -c %a {SPEC}")), "600");
    assert!(!host.read(SPEC).contains("all-files"));

    host.write("/var/lib/other.yaml", "positions: [", 0o600);
    let failed = host
        .alloy_host(&["apply", "-f", SPEC, "--set", "positions_from=/var/lib/other.yaml"])
        .report();
    assert_eq!((failed.exit, failed.codes()), (3, vec!["step-failed"]), "{failed:?}");
    assert_eq!(promtails_state(&host), "active enabled");
    host.run("rm /var/lib/other.yaml");
    log("undone");

    let first_request = backend.requests().len();
    apply(&host).ok();
    assert_eq!(promtails_state(&host), "inactive disabled");
    log("after");
    let lines = arrived(&backend, "line-");
    assert_eq!(lines.len(), 56);
    for (line, arrivals) in &lines {
        let way = if line.ends_with("journal") { "journal" } else { "file" };
        assert_eq!(arrivals[..], lines[&format!("line-before-{way}")][..1], "{line}");
    }
    assert!(backend.requests()[first_request..].iter().all(|request| request.contains(" shop /")));
    assert!(!apply(&host).ok().changed());

    tear_down(&host);
    assert_eq!(promtails_state(&host), "active enabled");
    log("back");
    host.snapshot().without("/srv/").without("/var/lib/promtail").assert_same(&untouched);
}

#[test]
#[ignore = "takes minutes: run scripts/test --part moving-in"]
fn the_configs_of_prometheus_the_collector_and_the_agent_deliver_side_by_side() {
    let host = TestHost::boot();
    let backend = Backend::start(&host);
    backend.expose("shop_orders_total 7\n");
    host.serve(Package::pinned());
    host.write("/root/prometheus.yml", include_str!("../../fixtures/init/prometheus.yml"), 0o644);
    host.write("/root/otelcol.yml", include_str!("../../fixtures/init/otelcol.yml"), 0o644);
    host.write("/root/agent.yml", include_str!("../../fixtures/init/agent.yml"), 0o644);
    host.write("/var/log/agent.log", "line-sent\nline-new\n", 0o644);
    host.write("/tmp/agent/main.yml", "positions:\n  /var/log/agent.log: \"10\"\n", 0o600);
    let from =
        ["--from=/root/prometheus.yml", "--from=/root/otelcol.yml", "--from=/root/agent.yml"];
    let from = [&from[..], &["--alloy", &Package::pinned().binary_on_host]].concat();

    let refused = init(&host, &from);
    assert_eq!((refused.exit, refused.codes()), (1, vec!["missing-key"]));
    assert_has(&refused.printed, &["--set prom_url="]);
    assert!(!host.exists("/srv/alloy"));
    let token = format!("--set=api_token={TOKEN}");
    let login = [
        "--set=prom_url=https://prometheus.test:9443/api/prom/push",
        "--set=prom_username=111111",
        &token,
    ];
    init(&host, &[&from[..], &login].concat()).ok();
    apply(&host).ok();

    backend.wait_for_series(
        "shop_orders_total{job='shop',instance='127.0.0.1:19101',team='web',case='converted'}",
    );
    host.run(
        r#"curl -sSf -H 'Content-Type: application/json' 127.0.0.1:4318/v1/traces -d '{"resourceSpans":[{"scopeSpans":[{"spans":
           [{"name":"checkout","traceId":"0123456789abcdef0123456789abcdef","spanId":"0123456789abcdef"}]}]}]}'"#,
    );
    backend.wait_for_span("checkout");
    backend.wait_for_log("line-new");
    assert_eq!(Vec::from_iter(arrived(&backend, "line-").into_keys()), ["line-new"]);
}
