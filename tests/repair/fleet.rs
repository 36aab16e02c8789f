//! `apply`, `status` and `doctor` agree on Fleet's pipelines, and the local ones outlast Fleet.

use test_support::eventually;

use crate::*;

const FLEET: &str = "fleet_url = 'https://fleet.test:9446'\nfleet_username = 333333\nfleet_poll_frequency = '10s'\n";

/// It does not load without the variable.
fn pipeline(label: &str) -> String {
    format!(
        "otelcol.auth.basic \"{label}\" {{\nusername = sys.env(\"GC_OTLP_USERNAME\")\npassword = \"a\"\n}}\n"
    )
}

fn joined() -> (Backend, TestHost, String) {
    let (backend, host) = with_backend();
    backend.serve_from_fleet(&pipeline("first"));
    let keys = spec(&format!("{FLEET}otlp_username = 111111"));
    host.run("sed -i /GC_OTLP_USERNAME/d /etc/grafana-alloy.env");
    assert_red(&host.preflight(&spec(FLEET)), 1, "secret-key-missing", "GC_OTLP_USERNAME");
    host.apply(&keys).ok();
    assert!(status(&host).ok().printed.contains("otelcol.auth.basic.first"));
    (backend, host, keys)
}

fn wait_for(host: &TestHost, label: &str) {
    eventually(label, || {
        Some(status(host)).filter(|it| it.exit == 0 && it.printed.contains(label))
    });
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_rejected_config_is_seen_until_a_good_one_comes() {
    let (backend, host, keys) = joined();
    let pid = host.service("MainPID");
    backend.serve_from_fleet("no.such \"component\" { }\n");
    host.wait_until("! alloy-host status");

    for report in [status(&host), doctor(&host), host.apply(&keys)] {
        assert_red(&report, 1, "unhealthy", "has rejected the config");
    }
    assert!(status(&host).printed.contains("no.such"));

    backend.serve_from_fleet(&pipeline("second"));
    wait_for(&host, "otelcol.auth.basic.second");
    assert!(!host.apply(&keys).ok().changed());
    host.run("systemctl reload alloy");
    host.wait_until("journalctl -u alloy | grep -q 'config reloaded'");
    assert_eq!(host.service("MainPID"), pid);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn local_pipelines_boot_without_fleet_and_it_is_joined_when_it_is_back() {
    let (backend, host, keys) = joined();
    backend.set_fleet_down(true);
    assert_red(&host.apply(&format!("{keys}memory_max = '2G'")), 1, "fleet-unavailable", "503");
    let reload = host.apply(&format!("{keys}logs_max_age = '7h'")).ok();
    assert_eq!(reload.codes_at("warning"), ["fleet-unavailable"]);

    host.cut_power();
    log(&host, "while Fleet is down");
    backend.wait_for_log("while Fleet is down");
    assert_red(&status(&host), 1, "unhealthy", "runs only the local one");
    // Nor does the outage keep `apply` from starting a stopped Alloy.
    host.run("systemctl stop alloy");
    let start = host.alloy_host(&["apply"]).report();
    assert_red(&start, 3, "unhealthy", "runs only the local one");
    assert_eq!(
        (start.changes(), host.service("ActiveState")),
        (vec!["start alloy.service".into()], "active".into())
    );
    let pid = host.service("MainPID");
    eventually("Alloy to read that Fleet's URL is no longer held", || {
        let hold = "curl -sf http://127.0.0.1:12345/api/v0/web/components/local.file.fleet_hold";
        (!host.run(hold).contains("https://fleet.test")).then_some(())
    });
    let reload = host.apply(&keys);
    assert_eq!(reload.changes().last().unwrap(), "reload alloy.service", "{reload:?}");
    let source = "curl -s http://127.0.0.1:12345/api/v0/web/components/loki.source.journal.host";
    assert!(host.run(source).contains(r#""12h0m0s""#) && reload.exit == 3, "{}", host.run(source));
    let seen = backend.requests().len();

    backend.set_fleet_down(false);

    wait_for(&host, "otelcol.auth.basic.first");
    let registers =
        |request: &String| request.contains(" 200 ") && request.ends_with("RegisterCollector");
    eventually("registration", || backend.requests()[seen..].iter().any(registers).then_some(()));
    assert_eq!(host.service("MainPID"), pid);
}
