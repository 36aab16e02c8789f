//! The spec and the command line, through `render`, which needs no host.

#![allow(clippy::unwrap_used)]

mod fields;
mod scalars;
mod spelling;
#[cfg(target_os = "linux")]
mod stored;
mod three_ways;
#[cfg(unix)]
mod units;

use assert_cmd::Command;
use predicates::str::contains;
use serde_json::Value;

const TOKEN: &str = "glc_planted0token";

fn alloy_host(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_alloy-host"));
    command.args(args).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

struct Rendered {
    exit: i32,
    json: Value,
}

impl Rendered {
    fn codes(&self) -> Vec<&str> {
        self.json["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|found| found["code"].as_str().unwrap())
            .collect()
    }

    fn config(&self) -> &str {
        assert_eq!(self.exit, 0, "{}", self.json);
        self.json["content"].as_str().unwrap()
    }

    fn first(&self, field: &str) -> String {
        self.json["diagnostics"][0][field].to_string()
    }
}

fn render_with(spec: impl Into<Vec<u8>>, args: &[&str]) -> Rendered {
    let output = alloy_host(&["render", "config", "--format", "json"])
        .args(args)
        .write_stdin(spec)
        .output()
        .unwrap();
    assert!(!String::from_utf8_lossy(&output.stdout).contains(TOKEN) && output.stderr.is_empty());
    Rendered {
        exit: output.status.code().unwrap(),
        json: serde_json::from_slice(&output.stdout).unwrap(),
    }
}

/// On top of a valid spec.
fn render(spec: impl Into<Vec<u8>>) -> Rendered {
    render_with(spec, &["-f", "fixtures/specs/node.toml", "-f", "-"])
}

#[test]
fn the_three_formats_agree_however_they_are_saved() {
    let expected = render("");
    for format in ["toml", "yml", "json"] {
        let text = std::fs::read_to_string(format!(
            "{}/fixtures/specs/node.{format}",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        for saved in [
            text.clone(),
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "  \n"),
        ] {
            let rendered = render_with(saved, &["-f", "-"]);
            assert_eq!(
                (rendered.config(), rendered.codes()),
                (expected.config(), vec![]),
                "{format}"
            );
        }
    }
}

#[test]
fn each_bad_value_is_refused_by_its_key() {
    let refusals: [(&str, &[&str], &str); 24] = [
        (
            "otlp_http_port",
            &[
                "1.5", "'1foo'", "'4318x'", "4318.0", "0", "65536", "-1", "'04318'", "true", "''",
                "4317", "9191",
            ],
            "invalid-value",
        ),
        ("otlp_grpc_port", &["4319"], "invalid-value"),
        ("otlp_grpc_bind", &["'::1'", "'127.0.0.2'"], "invalid-value"),
        ("otlp_grpc_bind", &["'0.0.0.0'"], "not-loopback"),
        (
            "otlp_http_bind",
            &["'127.0.0.1.example.com'", "'0.0.0.0'", "'[::]'", "'localhost'", "''", "'10.0.0.1'"],
            "not-loopback",
        ),
        (
            "server_http_addr",
            &["':12345'", "'[::]:12345'", "'0.0.0.0:12345'", "'127.0.0.1.example.com:1'"],
            "not-loopback",
        ),
        (
            "server_http_addr",
            &["'127.0.0.1'", "'127.0.0.1:0'", "'127.0.0.1:4318'"],
            "invalid-value",
        ),
        ("decdn_metrics_bind", &["'10.0.0.1'", "'node.test'"], "not-loopback"),
        (
            "trace_sampling_ratio",
            &["25", "-0.1", "nan", "'25%'", "'0,25'", "true"],
            "invalid-value",
        ),
        (
            "scrape_interval",
            &["30", "'1d'", "'0s'", "'-5s'", "'1.5s'", "'30 s'", "'99999999999h'"],
            "invalid-value",
        ),
        ("logs_enabled", &["'maybe'", "2", "''"], "invalid-value"),
        (
            "region",
            &["''", "'eu west'", "'a\"b'", "false", "'{{ decdn_region }}'", "'glc_planted0token'"],
            "invalid-value",
        ),
        ("deployment_environment", &["''"], "invalid-value"),
        ("user", &["'root'", "0", "'-x'", "'a b'"], "invalid-value"),
        (
            "state_dir",
            &[
                "'/'",
                "'/etc'",
                "'/var/lib'",
                "'/var/lib/'",
                "'/var/lib/../a'",
                "'/var/lib/dpkg'",
                "'/var/lib/a b'",
                "'/var/lib/%h'",
                "'alloy'",
            ],
            "invalid-value",
        ),
        ("config_dir", &["'/'", "'/etc'", "'/var/lib'", "'/etc/systemd/system'"], "invalid-value"),
        ("secret_file", &["'/etc/alloy/a.env'", "'/etc/*.env'"], "invalid-value"),
        ("prom_url", &["'http://a.test'", "'a.test'", "'ftp://a.test'"], "url-not-https"),
        (
            "loki_url",
            &[
                "'https://'",
                "'https://a.test:x/'",
                "'https://1:glc_planted0token@a.test'",
                "'https://a.test/ b'",
            ],
            "invalid-value",
        ),
        ("logs_drop_unit_regex", &["'('", "'a)|(b'", "'(?=a)'"], "invalid-value"),
        ("host_collectors", &["['diskstat']", "7"], "invalid-value"),
        (
            "memory_max",
            &["512", "'1.5G'", "'512MB'", "'101%'", "\"1G\\nUser=root\""],
            "invalid-value",
        ),
        ("batch_max_size", &["1000", "0"], "invalid-value"),
        ("extra_config", &["'}'", "'/* open'", "'// glc_planted0token'"], "invalid-value"),
    ];
    for (key, values, code) in refusals {
        for value in values {
            let rendered = render(format!("{key} = {value}"));
            assert_eq!((rendered.exit, rendered.codes()), (1, vec![code]), "{key} = {value}");
            assert!(rendered.first("message").contains(key), "{}", rendered.json);
        }
    }
}

#[test]
fn a_refusal_shows_the_cause_the_place_and_the_fix() {
    let spec = "decdn_region: US\ngrafana_alloy_otlp_http_bind: 0.0.0.0\ngrafana_alloy_scrape_intervall: 5s\ngrafana_alloy_queue_size: 1.5\n";
    let output = alloy_host(&["render", "unit", "-f", "-"]).write_stdin(spec).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    insta::assert_snapshot!(String::from_utf8(output.stderr).unwrap());
}

#[test]
fn only_what_is_on_is_checked() {
    assert_eq!(
        render("sponsord_bind_address = '10.0.0.1'\nnode_enabled = false\nmetrics_port = 'x'").exit,
        0
    );
    assert_eq!(
        render("sponsord_bind_address = '10.0.0.1'\nsponsord_enabled = true").codes(),
        ["not-loopback"]
    );
    assert_eq!(render("enabled = false\nregion = ''\nprom_url = 'x'\nregoin = 1").exit, 0);
    assert_eq!(render("enabled = false\nstate_dir = '/'").codes(), ["invalid-value"]);
}

#[test]
fn the_nodes_endpoint_must_be_our_receiver() {
    assert_eq!(render("decdn_otlp_endpoint: http://localhost:4317/").exit, 0);
    assert_eq!(
        render("decdn_otlp_endpoint: http://localhost:4318").codes(),
        ["otlp-endpoint-conflict"]
    );
}

#[test]
fn in_an_inventory_other_variables_are_passed_over_and_jinja_is_refused_by_name() {
    let other =
        render("grafana_alloy_region: NO\nuser: deploy\nrpc_key: !vault |\n  $ANSIBLE_VAULT;1.1\n");
    assert!(other.config().contains("replacement  = \"NO\""));
    assert!(other.first("message").contains("`user` is passed over"));

    for line in
        ["grafana_alloy_region: '{{ a }}'", "grafana_alloy_region: !vault |\n  $ANSIBLE_VAULT;1.1"]
    {
        let rendered = render(line);
        assert_eq!(rendered.codes(), ["invalid-value"]);
        assert!(
            rendered.first("message").contains("`grafana_alloy_region` is a "),
            "{}",
            rendered.json
        );
    }
    assert_eq!(
        render_with("grafana_alloy_region: '{{ a }}'", &["-f", "-", "--set", "region=US"]).exit,
        0
    );
}

#[test]
fn set_wins_and_takes_lists_and_fields() {
    let set = [
        "region=a",
        "host_collectors=cpu,os",
        "host_extra_collectors=[time]",
        "buffer=memory",
        "prom_username=007",
        "fleet_attributes.x=1",
    ];
    let args: Vec<_> = set.iter().flat_map(|set| ["--set", set]).chain(["-f", "-"]).collect();

    let rendered =
        render_with("region = 'b'\nfleet_url = 'https://fleet.test'\nfleet_username = 1", &args);

    let config = rendered.config().split_whitespace().collect::<Vec<_>>().join(" ");
    for wanted in [
        "replacement = \"a\"",
        "[\"cpu\", \"os\"]",
        "[\"time\"]",
        "username = \"007\"",
        "\"x\" = \"1\"",
    ] {
        assert!(config.contains(wanted), "{wanted}");
    }
}

#[test]
fn a_token_is_never_quoted_back() {
    let plain = "hunter2hunter2";
    for spec in [
        format!("api_token = '{plain} x'"),
        format!("api_token = '{plain}"),
        format!("{{\"region\": \"a b\", \"api_token\": \"{plain}\"}}"),
        format!("api_token: [{plain}]"),
        plain.to_owned(),
        format!("{TOKEN} = 1"),
    ] {
        let output = alloy_host(&["render", "config", "-f", "-"])
            .write_stdin(spec.clone())
            .output()
            .unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(
            printed.starts_with("error[") && !printed.contains(plain) && !printed.contains(TOKEN),
            "{spec}: {printed}"
        );
    }
}

#[test]
fn a_file_that_cant_be_read_exits_2_with_its_cause() {
    for (spec, cause) in [
        (b"\xff\xfea\0".to_vec(), "UTF-16"),
        (b"region = '\xe9'".to_vec(), "not UTF-8"),
        ("region = “US”".into(), "curly quotes"),
        ("$ANSIBLE_VAULT;1.1;AES256\n".into(), "Ansible Vault"),
        ("- a\n- b".into(), "not a table"),
        ("region: {a: 1, a: 2}".into(), "repeats a key"),
        ("```toml\nregion = 'a'\n```".into(), "Markdown fence"),
        ("{\n// note\n\"region\": \"a\"}".into(), "remove the comment"),
        ("region = 'a'\nregion = 'b'".into(), "duplicate key"),
        (format!("a: {}", "[".repeat(100_000)).into(), "64 deep"),
        (vec![b'#'; 5 << 20], "4 MB"),
    ] {
        let rendered = render(spec);
        assert_eq!((rendered.exit, rendered.codes()), (2, vec!["spec-unreadable"]));
        assert!(rendered.json.to_string().contains(cause), "{}", rendered.json);
    }
    assert_eq!(render("region: a\nregion: b").codes(), ["invalid-value"]);
}

#[test]
fn curly_quotes_never_become_part_of_a_value() {
    for (spec, code) in [
        ("grafana_alloy_region: “eu-west”", "invalid-value"),
        ("grafana_alloy_extra_groups: [‘adm’]", "invalid-value"),
        ("“grafana_alloy_region”: eu-west", "unknown-key"),
        ("api_token: “glc_planted0token”", "invalid-value"),
    ] {
        let rendered = render(spec);
        assert_eq!(rendered.codes(), [code], "{spec}");
        assert!(rendered.first("message").contains("curly quotes"), "{}", rendered.json);
    }
    let plain = render("grafana_alloy_region: a\nansible_user: b\n");
    for spec in [
        "grafana_alloy_region: a\nansible_user: “b”\n",
        "# c\rgrafana_alloy_region: a\ransible_user: b\r",
    ] {
        assert_eq!(render(spec).config(), plain.config(), "{spec}");
    }
}

#[test]
fn wrong_usage_exits_2_and_is_json_on_request() {
    let rendered = render_with("", &["--frobnicate"]);
    assert_eq!(
        (rendered.exit, rendered.codes(), &rendered.json["ok"]),
        (2, vec!["usage"], &false.into())
    );
    alloy_host(&["schema", "--format", "sarif"]).assert().code(2);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_alloy-host"))
        .arg("explain")
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn the_program_explains_and_describes_itself() {
    alloy_host(&["explain"])
        .assert()
        .success()
        .stdout(contains("secret-mode"))
        .stdout(contains("loki.write"));
    alloy_host(&["explain", "secret-mode"]).assert().success().stdout(contains("0600"));
    alloy_host(&["explain", "scrape-timeout"]).assert().success().stdout(contains("Good:"));
    alloy_host(&["explain", "prometheus.scrape"])
        .assert()
        .success()
        .stdout(contains("scrape_interval"));
    alloy_host(&["explain", "secret-mod"])
        .assert()
        .code(2)
        .stdout(contains("did you mean `secret-mode`?"));
    alloy_host(&["completions", "bash"]).assert().success().stdout(contains("preflight"));
    alloy_host(&["man"]).assert().success().stdout(contains(".SS alloy-host cloud enroll"));
}
