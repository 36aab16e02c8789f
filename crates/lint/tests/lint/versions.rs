//! Configs held to older releases, and reports of upgrades. The versions are those of Alloy's changelog.

use alloy_host_lint::rules;
use alloy_host_model::catalogue::Stability;
use alloy_host_model::{Options, history};

use crate::support::diagnostics;

/// "code: message" of what the rules of loading and of versions find.
fn found(text: &str, version: &str, to: &str, stability: Stability) -> Vec<String> {
    let (alloy_version, upgrade_to) = (version.parse().ok(), to.parse().ok());
    let options = Options { alloy_version, upgrade_to, stability, ..Options::default() };
    let mut all = diagnostics("a.alloy", text, &options);
    all.retain(|it| rules::loss::RULES.iter().all(|rule| rule.code != it.code));
    all.iter().map(|it| format!("{}: {}", it.code, it.message)).collect()
}

fn at(version: &str, text: &str) -> Vec<String> {
    found(text, version, "", Stability::default())
}

fn upgrade(from: &str, to: &str, text: &str) -> Vec<String> {
    found(text, from, to, Stability::Experimental)
}

const NOTHING: [&str; 0] = [];

#[test]
fn a_name_is_an_error_until_the_release_that_brought_it() {
    let stage = |stage| format!("loki.process \"a\" {{\nforward_to = []\n{stage}\n}}");
    let groups = stage("stage.regex {\nexpression = `(?P<a>.)`\nlabels_from_groups = true\n}");
    let cases = [
        (r#"prometheus.echo "a" { }"#, "`prometheus.echo`", "1.12.2", "1.13.0"),
        (r#"logging { level = sys.env("A") }"#, "`sys.env`", "1.3", "1.4.0"),
        (&groups, "`labels_from_groups` of `stage.regex`", "1.8", "1.9.0"),
        (
            &stage("stage.pattern { pattern = `<a> <_>` }"),
            "`stage.pattern` of `loki.process`",
            "1.10",
            "1.11.0",
        ),
    ];
    for (text, name, before, release) in cases {
        let message =
            format!("not-in-version: Alloy {before} lacks {name}, which came in {release}");
        assert_eq!(at(before, text), [message]);
        for later in [release, "1.19.0", "v1.19.2", "1.20", ""] {
            assert_eq!(at(later, text), NOTHING, "{name} in {later}");
        }
    }
}

#[test]
fn a_removed_name_is_checked_as_its_releases_had_it() {
    let text = r#"otelcol.exporter.logging "a" { verbosity = "basic" }"#;
    assert_eq!(at("1.4", text), NOTHING);
    let gone =
        "unknown-component: no component is named `otelcol.exporter.logging` since Alloy 1.5.0";
    assert_eq!(at("1.5", text), [gone]);
    assert_eq!(at("", text), [gone]);
    assert_eq!(
        at("1.4", &text.replace("verbosity", "level")),
        ["not-in-version: Alloy 1.4 lacks `level` of `otelcol.exporter.logging`"]
    );
    let argument = r#"remotecfg { metadata = {"a" = "b"} }"#;
    assert_eq!(found(argument, "1.2", "", Stability::PublicPreview), NOTHING);
    assert_eq!(
        at("", argument),
        ["unknown-argument: `remotecfg` has no argument `metadata` since Alloy 1.3.0"]
    );
}

#[test]
fn stability_and_deprecation_are_those_of_the_release() {
    let debugging = "livedebugging { enabled = true }";
    assert_eq!(
        at("1.5", debugging),
        ["stability: `livedebugging` needs the stability level experimental"]
    );
    assert_eq!(at("1.6", debugging), NOTHING);
    let old = r#"logging { level = env("A") }"#;
    assert_eq!(at("1.3", old), NOTHING);
    assert_eq!(at("1.4", old), ["deprecated: `env` is deprecated"]);
}

#[test]
fn an_upgrade_reports_what_this_config_relies_on() {
    let text = r#"
        otelcol.exporter.logging "a" { }
        logging { level = env("A") }
        otelcol.processor.batch "a" {
            send_batch_max_size = 9000
            output { }
        }"#;
    let report = upgrade("1.3", "1.19", text);
    let expected = [
        "upgrade-breaks: `otelcol.exporter.logging` is removed in Alloy 1.5.0",
        "upgrade-deprecates: `env` is deprecated in Alloy 1.4.0",
        "upgrade-changes-behaviour: Alloy 1.11.0 names `otelcol.processor.batch` among its breaking changes",
        "upgrade-changes-default: the default of `send_batch_size` of `otelcol.processor.batch` changes from 8192 to 2000 in Alloy 1.11.0",
    ];
    assert_eq!(report, expected);
    assert_eq!(upgrade("1.3", "1.3", text), NOTHING);
    assert_eq!(upgrade("1.3", "1.4", text), [expected[1]]);
}

#[test]
fn a_downgrade_reports_what_does_not_exist_yet() {
    assert_eq!(
        upgrade("1.19", "1.12", r#"prometheus.echo "a" { }"#),
        ["upgrade-breaks: `prometheus.echo` does not exist yet in Alloy 1.12"]
    );
}

#[test]
fn an_upgrade_says_what_it_can_not_know() {
    assert_eq!(
        upgrade("1.19", "1.25", "logging { }"),
        ["upgrade-breaks: what changes after Alloy 1.19.2 is not known"]
    );
    assert_eq!(
        upgrade("", "1.19", "logging { }"),
        ["upgrade-breaks: the version to upgrade to 1.19 from is not stated"]
    );
}

#[test]
fn a_history_lists_each_change_in_order() {
    let changes: Vec<_> =
        history::changes("livedebugging").iter().map(ToString::to_string).collect();
    assert_eq!(changes, ["1.2.0   added as experimental", "1.6.0   now generally-available"]);
    assert_eq!(history::changes("sys.env").len(), 1);
}
