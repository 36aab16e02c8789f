//! What is decided without a host.

use assert_cmd::Command;
use test_support::Output;

use crate::{assert_has, said};

fn render(what: &str, spec: &str) -> test_support::Report {
    let mut render = Command::new(env!("CARGO_BIN_EXE_alloy-host"));
    render.args(["render", what, "--format", "json", "-f", "-"]).write_stdin(spec);
    Output::from(render.output().unwrap()).report()
}

#[test]
fn the_manuals_specs_are_valid() {
    let page = std::fs::read_to_string("docs/own-config.md").unwrap();
    let specs: Vec<_> =
        page.split("```").filter_map(|block| block.strip_prefix("toml\n")).collect();
    assert!(specs.len() >= 2);
    for spec in specs {
        let report = render("unit", &spec.replace("/srv/alloy", "fixtures/own/config")).ok();
        assert_eq!(report.codes_at("warning"), [""; 0], "{report:?}");
    }
}

#[test]
fn every_choice_of_signals_renders_without_a_finding() {
    for bits in 1..16 {
        let [metrics, logs, otlp, disk] = [1, 2, 4, 8].map(|bit| bits & bit != 0);
        let buffer = if disk { "disk" } else { "memory" };
        let spec = format!(
            "preset = 'host'\nmetrics_enabled = {metrics}\nlogs_enabled = {logs}\n\
             otlp_enabled = {otlp}\nbuffer = '{buffer}'"
        );
        let report = render("config", &spec);
        if bits == 8 {
            assert_has(&said(&report, "invalid-value"), &["nothing"]);
            continue;
        }
        assert_eq!(report.json["diagnostics"], serde_json::json!([]), "{spec}");
        let has = |part| report.json["content"].as_str().unwrap().contains(part);
        let sources = ["exporter.unix", "source.journal", "receiver.otlp", "decdn"].map(has);
        assert_eq!(sources, [metrics, logs, otlp, false], "{spec}");
    }
}

#[test]
fn a_bad_key_is_refused_with_its_fix() {
    for (keys, fix) in [
        ("preset = 'none'", "config_source"),
        ("allow_listeners = ['514']", "0.0.0.0:514"),
        ("server_http_addr = '0.0.0.0:12345'", "allow_listeners"),
        ("extra_args = ['--storage.path=/a']", "state_dir"),
        ("extra_args = ['--cluster.name', 'a']", "--name=value"),
        ("extra_args = ['--cluster.enable']", "cluster.enabled"),
        ("extra_args = ['--server.http.ui-path-prefix=/a']", "proxy"),
        (
            "config_files.'a.alloy' = '''http {\ntls {\ncert_file = \"/a\"\nkey_file = \"/b\"\n}\n}'''",
            "proxy",
        ),
        ("config_files.'../a.alloy' = ''", "`..`"),
        ("config_files = {a = '', 'a/b.alloy' = ''}", "rename one"),
        ("config_files.'a.alloy' = ''\nconfig_source = 'fixtures/own/config'", "one of them"),
        ("environment.A = 'glc_abc'", "secret file"),
        ("secret_env.1A = 'hunter2'", "no digit first"),
        ("loki_cert_file = '/etc/a.pem'", "loki_key_file"),
        (
            "loki_ca_file = '/etc/a.pem'\nloki_allow_http = true\nloki_url = 'http://a/loki/api/v1/push'",
            "https",
        ),
        ("sandbox_allow = ['docker']", "processes"),
    ] {
        let report = render("config", &format!("region = 'US'\n{keys}"));
        assert_eq!((report.exit, report.codes().len()), (1, 1), "{keys}: {report:?}");
        assert_has(&said(&report, report.codes()[0]), &[fix]);
        assert!(!report.printed.contains("hunter2"));
    }
}
