//! One text gets the same gates and the same unit as `extra_config`, `config_files` or `config_source`.

use serde_json::{Value, json};

use crate::alloy_host;

const ECHO: &str = "loki.echo \"out\" { }\n";

/// The findings without their files, and the unit without the path that `alloy run` is given.
fn outcome(keys: &Value, way: &str, value: Value) -> (Vec<Value>, String) {
    let mut spec = json!({
        "enabled": true, "preset": "host", "instance_id": "a", "stability_level": "public-preview",
        "journal_enabled": false, "host_metrics_enabled": false, way: value,
    });
    spec.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    let mut command = alloy_host(&["render", "unit", "--format", "json", "-f", "-"]);
    let output = command.write_stdin(spec.to_string()).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut findings = report["diagnostics"].as_array().unwrap().clone();
    findings.iter_mut().for_each(|finding| finding["file"] = Value::Null);
    let unit = report["content"].as_str().unwrap_or_default();
    (findings, unit.replace("    /etc/alloy/config.alloy\n", "    /etc/alloy\n"))
}

#[test]
fn the_same_text_gets_the_same_gates_and_the_same_unit() {
    let source = |kind: &str, body: &str| {
        format!("{ECHO}{kind} \"a\" {{\nforward_to = [loki.echo.out.receiver]\n{body}\n}}\n")
    };
    let journal = source("loki.source.journal", "");
    let file = source("loki.source.file", r#"targets = [{__path__ = "/home/a/logs/a.log"}]"#);
    let syslog = source("loki.source.syslog", r#"listener { address = "0.0.0.0:514" }"#);
    let by_name =
        source("loki.source.file", r#"targets = [{__path__ = "/" + sys.env("HOSTNAME")}]"#);
    let processes = "discovery.process \"a\" { }\n".to_owned();
    let typo = source("loki.source.journal", "max_aeg = \"1h\"");
    for (text, keys, expected) in [
        (&journal, json!({}), Ok("SupplementaryGroups=systemd-journal adm")),
        (&file, json!({}), Err("sandbox-denies")),
        (&file, json!({"read_paths": ["/home/a/logs"]}), Ok("/home/a/logs")),
        (&syslog, json!({}), Err("not-loopback")),
        (&syslog, json!({"allow_listeners": [":514"]}), Ok("=CAP_NET_BIND_SERVICE")),
        (&by_name, json!({}), Ok("HOSTNAME=%H")),
        (&processes, json!({}), Err("sandbox-denies")),
        (&processes, json!({"sandbox_allow": ["processes"]}), Ok("=CAP_SYS_PTRACE")),
        (&typo, json!({}), Err("unknown-argument")),
    ] {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("own.alloy"), text).unwrap();

        let (findings, unit) = outcome(&keys, "extra_config", json!(text));

        match expected {
            Ok(line) => assert!(unit.contains(line), "{text}{findings:?}{unit}"),
            Err(code) => {
                assert!(unit.is_empty() && findings.iter().any(|it| it["code"] == code), "{text}")
            }
        }
        let first = (findings, unit);
        assert_eq!(outcome(&keys, "config_files", json!({"own.alloy": text})), first, "{text}");
        assert_eq!(outcome(&keys, "config_source", json!(directory.path())), first, "{text}");
    }
}

#[test]
fn the_installer_judges_for_a_linux_host_whatever_lies_around_the_config() {
    let directory = tempfile::tempdir().unwrap();
    let compose =
        "services:\n  loki: {}\n  alloy: {image: grafana/alloy, volumes: ['.:/etc/alloy']}\n";
    let config = r#"loki.source.windowsevent "a" {
        eventlog_name = "System"
        forward_to    = [loki.write.a.receiver]
    }
    loki.write "a" {
        endpoint {
            url          = "http://loki:3100/loki/api/v1/push"
            bearer_token = sys.env("HOSTNAME")
        }
    }"#;
    std::fs::write(directory.path().join("compose.yaml"), compose).unwrap();
    std::fs::write(directory.path().join("own.alloy"), config).unwrap();

    let (findings, _) = outcome(&json!({}), "config_source", json!(directory.path()));

    let has = |code: &str| findings.iter().any(|it| it["code"] == code && it["level"] == "warning");
    assert!(has("wrong-system") && has("credentials-over-http"), "{findings:?}");
}

#[test]
fn the_installer_advises_no_flag_of_lint() {
    let config =
        "mine \"a\" { }\nloki.source.journal \"a\" { forward_to = [loki.write.x.receiver] }\n";

    let (findings, _) = outcome(&json!({}), "extra_config", json!(config));

    let helps: Vec<_> = findings.iter().filter_map(|it| it["help"].as_str()).collect();
    assert!(helps.len() >= 2 && helps.iter().all(|help| !help.contains("--")), "{helps:?}");
}
