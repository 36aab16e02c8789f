//! Tests that hold a config back before it ships.

use test_support::{Package, TestHost};

use crate::support::{Project, assert_has, each};

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_presets_do_what_their_cases_say() {
    let output = Project::with(&[]).run("alloy-host test $FIXTURES/presets");
    assert_eq!(output.exit, 0, "{}", output.stdout);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn apply_keeps_a_config_that_fails_its_tests_from_going_live() {
    let (host, package) = (TestHost::with_sink(), Package::pinned());
    host.serve(package);
    let keys =
        "enabled = true\nregion = 'US'\nsettle_time = '0s'\nconfig_tests = ['/root/a.test.yaml']";
    let apply = |more| host.apply(&format!("{keys}\n{more}\n{}", package.spec()));
    let missing = apply("");
    assert_eq!((missing.exit, missing.codes()), (1, vec!["unreadable"]), "{missing:?}");

    let case = "{name: audit lines arrive, input: {MESSAGE: a, _SYSTEMD_UNIT: audit.service}, outputs: [{line: a}]}";
    host.write(
        "/root/a.test.yaml",
        format!("{{version: 1, at: loki.source.journal.host, cases: [{case}]}}"),
        0o600,
    );
    apply("").ok();
    let before = host.snapshot();

    let failed = apply("logs_drop_unit_regex = 'audit.*'");
    assert_eq!(
        (failed.exit, failed.codes(), failed.changed()),
        (1, vec!["test-failed"], false),
        "{failed:?}"
    );
    assert_has(&failed.printed, &["audit lines arrive", "was dropped by rule"]);
    host.snapshot().assert_same(&before);

    host.run("rm /root/a.test.yaml");
    assert!(!apply("").ok().changed());
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_fleets_pipeline_that_fails_its_tests_is_refused_before_any_server_is_asked() {
    let platform = include_str!("../../fixtures/cloud/platform.toml")
        .replace("app_logs]\n", "app_logs]\ntests = ['logs.yaml']\n");
    let cases = "version: 1\nat: loki.source.file.app\ncases:\n  - {name: probes go, input: [GET /healthz, GET /cart], outputs: [{line: GET /cart}]}";
    let project = Project::with(&[("fleet/platform.toml", &platform), ("fleet/logs.yaml", cases)]);
    let cloud = |command| {
        format!(
            "alloy-host cloud {command} --platform fleet/platform.toml $FIXTURES/../cloud/requests --only payments"
        )
    };
    project.json(0, &cloud("render"));

    project.write("fleet/platform.toml", &platform.replace("healthz", "livez"));
    for command in ["plan", "apply"] {
        let report = project.json(1, &cloud(command));
        assert_eq!(each(&report["diagnostics"], "/code"), ["test-failed"]);
        assert_has(
            each(&report["diagnostics"], "/message")[0],
            &["pipeline app_logs of payments: probes go", "GET /healthz"],
        );
    }
}
