//! The rules of `render alerts`, under promtool and on series that a real host has sent.

use std::collections::BTreeMap;
use std::fs;

use assert_cmd::Command;
use serde_json::Value;

use crate::scene::{NODE, Scene, assert_has, log_as};
use crate::support::eventually;

fn render(assignments: &[&str]) -> std::process::Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_alloy-host"));
    command.args(["render", "alerts", "-f", "fixtures/specs/node.toml"]);
    command.args(assignments.iter().map(|it| format!("--set={it}"))).output().unwrap()
}

/// Each rule's expression, by its name.
fn expressions(file: &[u8]) -> BTreeMap<String, String> {
    let file: Value = serde_yaml::from_slice(file).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let rules = file["groups"][0]["rules"].as_array().unwrap();
    rules.iter().map(|rule| (text(&rule["alert"]), text(&rule["expr"]))).collect()
}

#[test]
fn a_rule_is_there_only_if_the_spec_sends_its_series() {
    let names = |assignments| Vec::from_iter(expressions(&render(assignments).stdout).into_keys());
    let of_alloy =
        ["AlloyComponentUnhealthy", "AlloyConfigNotLoaded", "AlloyDroppedData", "AlloyHostSilent"];
    assert_eq!(names(&["buffer=memory"]), of_alloy);
    let neither = ["spool_metrics_enabled=false", "self_metrics_enabled=false"];
    assert_eq!(names(&neither), ["AlloyHostSilent"]);
    let warnings = String::from_utf8(render(&neither).stderr).unwrap();
    assert!(warnings.contains("set `spool_metrics_enabled = true`"), "{warnings}");

    let refused = render(&["metrics_enabled=false"]);
    assert_eq!((refused.status.code(), refused.stdout.len()), (Some(1), 0));
}

#[test]
#[ignore = "needs promtool: run scripts/test"]
fn each_rule_passes_its_cases() {
    let directory = tempfile::tempdir().unwrap();
    let rules = render(&["fleet_url=https://fleet.test", "fleet_username=1"]).stdout;
    let cases = include_str!("../../fixtures/alerts/tests.yml");
    for name in expressions(&rules).keys() {
        assert!(cases.contains(name), "{name} has no case");
    }
    fs::write(directory.path().join("alerts.yml"), rules).unwrap();
    fs::write(directory.path().join("tests.yml"), cases).unwrap();
    for arguments in [["check", "rules", "alerts.yml"], ["test", "rules", "tests.yml"]] {
        Command::new("promtool").args(arguments).current_dir(&directory).assert().success();
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_rule_matches_the_series_of_a_real_fault() {
    let scene = Scene::installed("host_metrics_enabled = false\nself_metrics_set = 'minimal'");
    let Scene { host, backend } = &scene;
    let rules = expressions(host.run("alloy-host render alerts").as_bytes());
    let wait_for = |expression: &str| {
        let found = eventually(expression, || backend.query(expression).into_iter().next());
        assert_has(&found, &[("instance", "edge-1")]);
        found
    };
    backend.wait_for_series("alloy_host_spool_given_up_items_total");
    backend.wait_for_series("alloy_config_last_load_successful");
    for (name, expression) in &rules {
        assert_eq!(backend.query(expression), [], "{name} fires on a sound host");
    }
    // Filling a spool would take long, so these two show only that their series are there.
    wait_for(&rules["AlloySpoolFilling"].replace("> 0.8", ">= 0"));
    wait_for(&rules["AlloyDroppedData"].replace("> 0", ">= 0"));

    backend.set_refusing_logs(true);
    log_as(host, NODE, &["refused"]);
    let lost = wait_for(&rules["AlloySpoolGaveUpData"]);
    assert_has(&lost, &[("endpoint", "loki"), ("reason", "refused")]);
    backend.set_refusing_logs(false);

    // The series of a rejection wait too, so they are looked for once they have arrived.
    backend.set_revoked(true);
    host.wait_for_spool("/prom/last_attempt/status", 400);
    let scrapes = backend.scrapes_served();
    eventually("a scrape of the spool", || (backend.scrapes_served() > scrapes + 4).then_some(()));
    backend.set_revoked(false);
    let earlier = |expression: &str| format!("last_over_time(({expression})[5m:1s])");
    wait_for(&earlier(&rules["AlloyEndpointRejects"]));
    wait_for(&earlier(&rules["AlloyBacklogOld"].replace("> 900", "> 0")));

    let reload = "systemctl reload alloy";
    host.run(&format!("sed -i 's/\"12h\"/\"soon\"/' /etc/alloy/config.alloy; {reload}"));
    wait_for(&rules["AlloyComponentUnhealthy"]);
    host.run(&format!("echo '{{' >>/etc/alloy/config.alloy; {reload}"));
    wait_for(&rules["AlloyConfigNotLoaded"]);

    // No sample lies in the future, so a quarter of an hour from now the host has been silent.
    wait_for(&format!("last_over_time(({})[1m:10s] offset -15m)", rules["AlloyHostSilent"]));
}
