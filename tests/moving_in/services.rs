//! Debian's own nginx, PostgreSQL, Redis and node_exporter.

use test_support::{Backend, Package, System, TestHost, eventually};

use crate::*;

fn host_with(setup: &str) -> (TestHost, Backend) {
    System::Services.select();
    let host = TestHost::boot();
    host.serve(Package::pinned());
    host.run(setup);
    let backend = Backend::start(&host);
    (host, backend)
}

fn init_with_backend(host: &TestHost, more: &[&str]) {
    let urls = [format!("--set=prom_url={PROMETHEUS}"), format!("--set=loki_url={LOKI}")];
    let keys = [
        "--set=prom_allow_http=true",
        "--set=loki_allow_http=true",
        "--set=host_scrape_interval=4s",
    ];
    init(host, &[&[&*urls[0], &*urls[1]][..], &keys, more].concat()).ok();
}

#[test]
#[ignore = "needs real services: run scripts/test --part moving-in"]
fn a_bare_host_delivers_its_services_metrics_and_logs_after_two_commands() {
    let (host, backend) = host_with(
        "echo 'requirepass plum-orchard' >>/etc/redis/redis.conf
         systemctl start nginx postgresql@15-main redis-server",
    );
    let roles = || {
        host.run("cd /; sudo -u postgres psql -Atc \"SELECT rolsuper FROM pg_roles WHERE rolname = 'alloy'\"")
    };

    init_with_backend(&host, &[]);
    assert_eq!(roles(), "");
    let applied = apply(&host).ok();

    assert_eq!((applied.codes_at("warning"), roles()), (vec![], "f".to_owned()), "{applied:?}");
    assert_eq!(host.run("ls /srv/alloy/config | xargs"), "nginx.alloy postgres.alloy redis.alloy");
    assert_eq!(
        host.try_run(
            "grep -r plum-orchard /srv/alloy/config; grep all-files /srv/alloy/alloy.toml"
        )
        .stdout,
        ""
    );
    host.run("curl -s localhost/absent-page localhost/absent-page");
    for (line, job) in [
        ("/absent-page", "integrations/nginx"),
        ("database system is ready", "integrations/postgres"),
        ("Ready to accept connections", "integrations/redis"),
    ] {
        let labels = backend.wait_for_log(line).labels();
        assert_eq!((&*labels["job"], labels.contains_key("instance")), (job, true));
    }
    for (selector, value) in
        [("nginx_http_requests_total{status='404'}", 2.0), ("pg_up", 1.0), ("redis_up", 1.0)]
    {
        eventually(selector, || {
            backend.samples(selector).last().filter(|it| it.1 == value).map(drop)
        });
        assert_eq!(backend.series(selector).len(), 1, "{selector}");
    }
    backend.wait_for_series("pg_stat_database_xact_commit");
    backend.wait_for_series("node_load1");
    for job in ["nginx", "postgres", "redis"] {
        println!(
            "{job}: {} series",
            backend.series(&format!("{{job='integrations/{job}'}}")).len()
        );
    }
    assert!(!apply(&host).ok().changed());

    tear_down(&host);
    assert_eq!(roles(), "");
}

#[test]
#[ignore = "needs real services: run scripts/test --part moving-in"]
fn alloy_sends_the_series_of_debians_node_exporter() {
    let (host, backend) = host_with(
        r#"echo 'ARGS="--no-collector.hwmon --collector.processes --collector.systemd.unit-include=ssh.*"' >/etc/default/prometheus-node-exporter
           echo 'backup_age_seconds{disk="a"} 7' >/var/lib/prometheus/node-exporter/backup.prom
           systemctl -q enable --now prometheus-node-exporter"#,
    );
    let state = || {
        host.run(
            "systemctl show --value -p ActiveState,UnitFileState prometheus-node-exporter | xargs",
        )
    };
    host.wait_until("curl -sf localhost:9100/metrics >/opt/test/share/served");
    // The others describe the exporter itself, or come and go with what processes are doing.
    let is_the_hosts = |series: &Labels| {
        let name = &series["__name__"];
        (name.starts_with("node_") || name.starts_with("backup_"))
            && !["node_exporter_build_info", "node_processes_state"].contains(&&**name)
    };
    let served = host.read("/opt/test/share/served");
    let before = BTreeSet::from_iter(served.lines().filter_map(series_of).filter(is_the_hosts));

    init_with_backend(&host, &["--set=host_job=node"]);
    apply(&host).ok();

    assert_eq!(state(), "inactive disabled");
    let without_target = |mut series: Labels| {
        series.retain(|name, _| !["job", "instance", "deployment_environment"].contains(&&**name));
        series
    };
    let after = scraped_since(&backend, "{job='node'}", now()).into_iter().filter(is_the_hosts);
    let after = BTreeSet::from_iter(after.map(without_target));
    let (lost, new) = (&before - &after, &after - &before);
    println!(
        "node_exporter: {} series before, {} lost and {} new: {new:?}",
        before.len(),
        lost.len(),
        new.len()
    );
    assert!(before.iter().any(|series| series["__name__"] == "backup_age_seconds"));
    // Alloy holds a newer node_exporter, which has added the label `adminstate`.
    assert_eq!(Vec::from_iter(lost.iter().map(|it| &*it["__name__"])), ["node_network_info"]);
    assert!(new.iter().any(|series| series.contains_key("adminstate")));

    tear_down(&host);
    assert_eq!(state(), "active enabled");
}

/// The name and the labels in one line of Prometheus's text format.
fn series_of(line: &str) -> Option<Labels> {
    let (series, _) = line.rsplit_once(' ').filter(|it| !it.0.starts_with('#'))?;
    let (name, labels) = series.split_once('{').unwrap_or((series, ""));
    let pairs =
        labels.trim_end_matches("\"}").split("\",").filter_map(|pair| pair.split_once("=\""));
    let pairs = pairs.filter(|(_, value)| !value.is_empty()).chain([("__name__", name)]);
    Some(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}
