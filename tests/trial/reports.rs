//! Mistakes that people reported, in configs that are right but not for their data.
//!
//! Each config in `fixtures/trial/reports` has the mistake, and names its report. Its case says what
//! its author wanted.

use crate::support::{Project, assert_has};

/// `try` must make the mistake plain, and the case must fail until the fix is made.
fn check(name: &str, at: &str, plain: &[&str], (wrong, right): (&str, &str)) {
    let project = Project::with(&[]);
    let tried = project.run(&format!("cp $FIXTURES/reports/{name}.* . && alloy-host try {name}.alloy --at {at} --input {name}.txt"));
    assert_has(&tried.stdout, plain);
    assert_eq!(project.run("alloy-host test").exit, 1);
    let config = format!("{name}.alloy");
    project.write(&config, &project.read(&config).replace(wrong, right));
    let fixed = project.run("alloy-host test");
    assert_eq!(fixed.exit, 0, "{}", fixed.stdout);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_twelve_hour_layout_freezes_the_time_at_one() {
    let plain = ["! stage.timestamp", "13:00:02", "timestamp 2026-03-02T12:59:58.000000001Z"];
    check("twelve-hour-clock", "loki.process.shop", &plain, ("03:04:05", "15:04:05"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_layout_without_a_colon_in_its_zone_fits_only_some_lines() {
    let plain = ["! stage.timestamp", "value=\"2026-03-02 09:00:05+01:00\""];
    check(
        "zone-with-colon",
        "loki.process.jobs",
        &plain,
        ("[\"RFC3339\"]", "[\"2006-01-02 15:04:05Z07:00\"]"),
    );
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_replacement_is_made_for_each_group_and_spoils_the_time() {
    let plain = ["! stage.timestamp", "value=\".,.\""];
    check("replace-each-group", "loki.process.api", &plain, (r"`(\S+ \S+),(\d{3})`", "`(,)`"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_rule_must_match_the_whole_value() {
    let plain = ["rule 1 of discovery.relabel.swarm matched nothing"];
    check("anchored-regex", "discovery.relabel.swarm", &plain, ("\"([^_]+)$\"", "\".*_([^_]+)\""));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_containers_name_starts_with_a_slash() {
    let plain = ["rule 1 of discovery.relabel.containers matched nothing", "\"/proxy-1\""];
    check("leading-slash", "discovery.relabel.containers", &plain, ("\"proxy.*\"", "\"/proxy.*\""));
}
