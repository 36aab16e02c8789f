use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;
use crate::spec::{Checked, Spec, example};

fn spec(toml: &str) -> Spec {
    let checked = example(toml);
    assert_eq!(checked.diagnostics, []);
    checked.spec
}

fn installed(spec: &Spec) -> (String, Vec<Diagnostic>) {
    let whole = WholeConfig::new(spec, None).unwrap();
    (String::from_utf8(whole.planned.files[&whole.path].clone()).unwrap(), whole.findings)
}

fn rendered(toml: &str) -> String {
    installed(&spec(toml)).0
}

fn findings_of(toml: &str) -> Vec<(&'static str, bool)> {
    installed(&spec(toml)).1.iter().map(|found| (found.code, found.is_error())).collect()
}

#[test]
fn the_spec_of_each_released_receipt_is_still_valid() {
    for name in ["adopted", "killed"] {
        let path =
            format!("{}/../../fixtures/receipts/format-1-{name}.json", env!("CARGO_MANIFEST_DIR"));
        let receipt: serde_json::Value = std::fs::read_to_string(path).unwrap().parse().unwrap();
        let stored = serde_json::from_value(receipt["spec"].clone()).unwrap();
        assert_eq!(crate::spec::Request::default().check(Some(&stored)).unwrap().diagnostics, []);
    }
}

#[test]
fn the_defaults_render_as_before() {
    insta::assert_snapshot!("config", rendered(""));
    let spool = spool::spool(&spec("")).unwrap().unwrap();
    insta::assert_snapshot!("spool", [spool.settings_text, spool.socket, spool.service].join("\n"));
    insta::assert_snapshot!(
        "unit",
        Rendered::new(&example(""), None, &JOURNAL_GROUPS).unwrap().unit
    );
}

#[test]
fn our_patterns_look_like_no_secret() {
    let entrances =
        "extra_config = 'loki.relabel \"a\" { forward_to = [loki.write.cloud.receiver] }'";
    for redact in ["urls", "secrets"] {
        let config = rendered(&format!("redact = '{redact}'\n{entrances}"));
        assert!(alloy_host_diagnostic::secret::mask::masked(&config) == config);
        assert!(!["glc_", "hvs.", "eyJ"].iter().any(|start| config.contains(start)));
    }
}

#[test]
fn the_preset_decides_only_what_is_left_to_it() {
    let chosen = |toml: &str| {
        let spec = spec(toml);
        (spec.redact().as_str(), spec.trace_sampling_ratio().percentage())
    };
    let as_the_role_does = "redact = 'preset'\ntrace_sampling_ratio = 'preset'";
    assert_eq!(chosen(as_the_role_does), ("urls", "25".into()));
    assert_eq!(chosen(&format!("preset = 'host'\n{as_the_role_does}")), ("secrets", "100".into()));
    let decdns = "preset = 'host'\nredact = 'urls'\ntrace_sampling_ratio = 0.25";
    assert_eq!(chosen(decdns), ("urls", "25".into()));
}

#[test]
fn a_short_interval_lowers_the_time_out() {
    assert!(rendered("scrape_interval = '9s'").contains("scrape_timeout  = \"9s\""));
    assert!(rendered("host_scrape_interval = '500ms'").contains("scrape_timeout  = \"500ms\""));
    assert!(!rendered("scrape_interval = '10s'").contains("scrape_timeout"));
}

#[test]
fn targets_follow_their_daemons() {
    let config = rendered(
        "decdn_metrics_bind = '::'\nmetrics_port = '9191'\niroh_relay_enabled = true\n\
         iroh_relay_metrics_bind = '0.0.0.0'\nsponsord_onramp_enabled = 'yes'",
    );
    assert!(config.contains("\"[::1]:9191\"") && config.contains("\"127.0.0.1:9092\""));
    assert!(config.contains("prometheus.relabel \"iroh_relay_identity\""));
    assert!(
        config.contains("(decdn-node|sponsord-onramp|iroh-relay)")
            && !config.contains("scrape \"sponsord")
    );
    assert!(!rendered("node_enabled = false").contains("decdn_node"));
}

#[test]
fn the_ratio_becomes_an_exact_percentage() {
    for (ratio, percentage) in [("0.07", "7"), ("1", "100"), ("0", "0"), ("'0.001'", "0.1")] {
        let config = rendered(&format!("trace_sampling_ratio = {ratio}"));
        assert!(config.contains(&format!("sampling_percentage = {percentage}\n")), "{ratio}");
    }
}

#[test]
fn a_vetoed_or_empty_list_never_falls_back_on_all_collectors() {
    assert!(rendered("host_collectors = []").contains("set_collectors           = [\"systemd\"]"));
    assert!(!rendered("host_disable_collectors = ['systemd']").contains("systemd {"));
}

#[test]
fn the_proxy_is_on_all_that_sends_and_on_no_scrape() {
    let config = rendered(
        "buffer = 'memory'\nproxy_url = 'http://proxy.test:3128'\nfleet_url = 'https://fleet.test'\nfleet_username = 1",
    );
    assert_eq!(config.matches("\"http://proxy.test:3128\"").count(), 4);
}

#[test]
fn alloy_keeps_a_secret_only_where_its_config_may_read_it() {
    let reads = |expression: &str| {
        format!("extra_config = 'local.file \"a\" {{ filename = {expression} }}'")
    };
    let in_file = "prom_secret = 'mimir'\nsecret_files.mimir = '/etc/mimir'\n";
    for (keys, has_token, has_file) in [
        (String::new(), false, false),
        (reads(r#"sys.env("OTHER")"#), false, false),
        (reads(r#"sys.env("GC_API_TOKEN")"#), true, false),
        (reads(r#""/run/credentials/alloy.service/mimir""#), false, true),
        (reads(r#"sys.env("GC_" + "API_TOKEN")"#), true, true),
        ("extra_config = '// GC_API_TOKEN'".into(), false, false),
        (r#"extra_config = 'import.http "a" { url = "https://a.test" }'"#.into(), true, true),
        ("fleet_url = 'https://fleet.test'\nfleet_username = 1".into(), true, true),
        ("buffer = 'memory'".into(), true, true),
    ] {
        let unit = Rendered::new(&example(&(in_file.to_owned() + &keys)), None, &[]).unwrap().unit;
        let unset = unit.lines().find(|line| line.starts_with("UnsetEnvironment="));
        assert_eq!(!unset.unwrap_or_default().contains("GC_API_TOKEN"), has_token, "{keys}");
        assert_eq!(unit.contains("LoadCredential=mimir:"), has_file, "{keys}");
    }
}

#[test]
fn extra_config_is_linted_with_ours() {
    let scrape = "prometheus.scrape \"a\" {\n targets = [{__address__ = \"127.0.0.1:1\"}]\n forward_to = [prometheus.remote_write.cloud.receiver]\n}";
    assert_eq!(findings_of(&format!("extra_config = '''{scrape}'''")), []);
    let around_the_labels =
        findings_of(&format!("team = 'a'\ncost_centre = 'b'\nextra_config = '''{scrape}'''"));
    assert!(matches!(around_the_labels[..], [(_, true)]), "{around_the_labels:?}");

    let open = "otelcol.receiver.zipkin \"a\" {\n output {\n traces = [otelcol.processor.batch.decdn.input]\n }\n}";
    let password = "otelcol.auth.basic \"a\" {\n username = \"a\"\n password = \"hunter2\"\n}";
    for refused in [open, password] {
        let found = findings_of(&format!("extra_config = '''{refused}'''"));
        assert!(found.iter().any(|(_, is_error)| *is_error), "{refused}: {found:?}");
    }
}

#[test]
fn what_extra_config_sends_to_us_takes_an_entrance() {
    let scrape = "prometheus.scrape \"a\" {\n targets = []\n forward_to = [prometheus.remote_write.cloud.receiver]\n}";
    for buffer in ["memory", "disk"] {
        let config = rendered(&format!("buffer = '{buffer}'\nextra_config = '''{scrape}'''"));
        let (_, theirs) = config.split_once("// From extra_config.").unwrap();
        assert!(theirs.contains("[prometheus.relabel.to_prometheus_remote_write_cloud.receiver]"));
    }
}

fn switches() -> impl Strategy<Value = serde_json::Value> {
    let names: Vec<_> = crate::spec::keys::all()
        .iter()
        .filter(|key| key.name.ends_with("_enabled"))
        .map(|key| key.name.clone())
        .collect();
    let all = prop::collection::vec(any::<bool>(), names.len()).prop_map(move |values| {
        names.iter().cloned().zip(values.into_iter().map(serde_json::Value::from)).collect()
    });
    all.prop_filter("a preset needs a signal", |on: &serde_json::Value| {
        let needs = [
            ["metrics_enabled", "metrics_enabled"],
            ["logs_enabled", "journal_enabled"],
            ["otlp_enabled", "otlp_receiver_enabled"],
        ];
        needs.iter().any(|keys| keys.iter().all(|key| on[key] == true))
    })
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_valid_spec_renders_a_config_that_lints_clean_and_is_formatted(
        switches in switches(),
        label in "[A-Za-z0-9._/-]{1,63}",
        optional in "[a-z]{0,2}",
        text in r#"[a-c"'`\\$%{}\n\t é😀*/]{1,12}"#,
        interval in "[1-9][0-9]{0,2}(ms|s|m)",
        ratio in 0.01..=1.0,
        in_fleet in any::<bool>(),
        buffer in "memory|disk",
    ) {
        let pattern = format!("x{}", regex::escape(&text));
        let mut layers = example("").layers;
        let values = json!({
            "region": label, "service_name": optional, "node_job": optional, "sponsord_service_name": optional,
            "scrape_interval": interval, "retry_initial_interval": interval, "retry_max_elapsed_time": "0s",
            "logs_drop_unit_regex": pattern, "host_fs_types_exclude": pattern,
            "logs_drop_priority_regex": if optional.is_empty() { "" } else { "debug" },
            "trace_sampling_ratio": ratio, "buffer": buffer, "node_metrics_drop": optional, "self_metrics_keep": optional,
        });
        let fleet = json!({
            "team": label, "cost_centre": label, "fleet_url": "https://fleet.test", "fleet_username": 1,
            "fleet_attributes": {"note": text}, "profile": {"metrics": {"drop": ["go_.*"], "sample_limit": 5}},
        });
        for table in [switches, values].iter().chain(in_fleet.then_some(&fleet)) {
            table.as_object().unwrap().iter().for_each(|(key, value)| layers.put(key, value.clone()));
        }
        let Checked { spec, diagnostics, .. } = Checked::new(layers).unwrap();
        prop_assert_eq!(diagnostics, []);

        let (config, findings) = installed(&spec);

        prop_assert_eq!(findings, []);
        prop_assert_eq!(&alloy_host_syntax::format(&config).unwrap(), &config);
        prop_assert_eq!(config.contains(&alloy_host_syntax::quote(&pattern)), spec.logs_enabled || spec.host_metrics_enabled);
    }
}
