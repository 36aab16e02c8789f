//! The platform file and the requests, as `cloud render` checks them.

use std::process::Command;

use crate::platform::{PAYMENTS, PLATFORM, Platform, REGION};
use crate::support::Report;

/// Also shows that no server was asked.
#[track_caller]
fn render_with(file: &str, from: &str, to: &str) -> (Platform, Report) {
    let platform = Platform::new();
    platform.edit(file, from, to);
    let report = platform.run(&["render"]);
    assert_eq!(platform.cloud.requests(), [""; 0]);
    (platform, report)
}

/// The one error has this code, and points at the line that holds `place`.
#[track_caller]
fn assert_error(file: &str, from: &str, to: &str, code: &str, place: &str) {
    let (platform, report) = render_with(file, from, to);
    assert_eq!((report.exit, report.codes()), (1, vec![code]), "{to}: {report:?}");
    let found =
        report.json["diagnostics"].as_array().unwrap().iter().find(|d| d["code"] == code).unwrap();
    let text = platform.read(file);
    let line =
        found["line"].as_u64().map_or("", |line| text.lines().nth(line as usize - 1).unwrap());
    assert!(found["file"] == file && line.contains(place), "{to}: {line}: {report:?}");
}

#[test]
fn the_example_renders_offline_without_a_finding() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_alloy-host"));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).env_clear();
    command.args([
        "cloud",
        "render",
        "--platform",
        "fixtures/cloud/platform.toml",
        "fixtures/cloud/requests",
    ]);
    let output = Platform::output(&mut command);
    assert_eq!((output.exit, output.stderr.as_str()), (0, ""));
    insta::assert_snapshot!(output.stdout);
}

#[test]
fn a_request_that_carries_pipeline_text_is_refused() {
    let block = "'prometheus.scrape \"x\" { targets = [] }'";
    for (from, to) in [
        ("[values]", format!("contents = {block}\n[values]")),
        ("[values]", format!("anything = {block}\n[values]")),
        ("[values]", "[pipelines.mine]\nenabled = true\n[values]".to_owned()),
        ("[values]", "matchers = ['a=b']\n[values]".to_owned()),
        ("\"127.0.0.1:9102\"", block.to_owned()),
    ] {
        assert_error(PAYMENTS, from, &to, "request-has-pipeline", "");
    }
}

#[test]
fn each_mistake_in_a_request_has_its_code_and_its_line() {
    for (from, to, code, place) in [
        ("team = \"payments\"", "", "missing-key", ""),
        ("cost_centre = \"cc-1001\"", "", "missing-key", ""),
        ("environment = \"production\"", "", "missing-key", ""),
        ("cost_centre", "cost_center", "unknown-key", "cost_center"),
        ("\"production\"", "\"\"", "invalid-value", "environment"),
        ("\"cc-1001\"", "'a\")$1'", "invalid-value", "cost_centre"),
        ("\"cc-1001\"", "10.50", "invalid-value", "cost_centre"),
        ("\"retain\"", "\"Delete\"", "invalid-value", "external_resources"),
        ("\"retain\"", "\"delete\"", "deletion-not-authorised", "external_resources"),
        ("\"standard\"", "\"standrad\"", "unknown-profile", "profile"),
        ("\"examplepayments\"", "\"../x\"", "invalid-value", "stack"),
        ("app_address", "app_adress", "unknown-key", "app_adress"),
        ("127.0.0.1:9102", "10.0.0.1:9102", "invalid-value", "app_address"),
        ("127.0.0.1:9102", "glc_pasted0by0someone", "token-in-file", "app_address"),
    ] {
        assert_error(PAYMENTS, from, to, code, place);
    }
}

#[test]
fn each_mistake_in_the_platform_file_has_its_code_and_its_line() {
    for (from, to, code, place) in [
        ("http://127.0.0.1", "ftp://127.0.0.1", "invalid-value", "api_url"),
        ("\"secrets\"", "\".\"", "invalid-value", "directory"),
        ("sample_limit = 20000", "sample_limit = 0", "invalid-value", "sample_limit"),
        ("lines_per_second", "lines_per_sec", "unknown-key", "lines_per_sec"),
        ("\"go_gc_.*\"", "\"go_(?!gc)\"", "invalid-value", "drop"),
        ("target_label = \"path\"", "target_label = \"team\"", "invalid-value", ""),
        (
            "\"go_.*\", \"process_.*\"]",
            "\"a\"]\nrelabel = [{ action = 'labelmap', regex = 'a', replacement = '-' }]",
            "invalid-relabel",
            "minimal",
        ),
        ("'role!=\"edge\"'", "'role!==edge'", "invalid-value", "matchers"),
        ("['collector.os=~\".+\"', 'role=\"app\"']", "[]", "invalid-value", "matchers = []"),
        ("\"127.0.0.1:8080\"", "\"elsewhere\"", "invalid-value", "elsewhere"),
        ("[baseline.logs]", "[baseline.log]", "unknown-key", "baseline.log]"),
        ("values.app_logs", "values.logs", "unknown-key", "values.logs"),
        ("[baseline.metrics]", "[baseline.metrics],", "syntax", "baseline.metrics"),
    ] {
        assert_error(PLATFORM, from, to, code, place);
    }
}

#[test]
fn a_pipeline_may_not_have_a_name_that_alloy_uses() {
    for name in
        ["loki", "prometheus", "otelcol", "local", "discovery", "logging", "declare", "null"]
    {
        let header = format!("pipelines.{name}]");
        assert_error(PLATFORM, "pipelines.app_logs]", &header, "invalid-value", &header);
    }
    render_with(PLATFORM, "pipelines.app_logs]", "pipelines.loki_pipeline]").1.ok();
}

#[test]
fn a_pipeline_is_linted_before_any_server_is_asked_and_a_fault_is_told_once() {
    let platform = Platform::new();
    platform.add_request("neighbour", REGION);
    let scrape = "  forward_to = [baseline.metrics]\n}\n";
    platform.edit(PLATFORM, scrape, &format!("{scrape}\nprometheus.scarpe \"b\" {{}}\n"));
    let report = platform.apply();
    assert_eq!(
        (report.exit, report.codes().len(), platform.cloud.requests().len()),
        (1, 1, 0),
        "{report:?}"
    );
    let line =
        platform.read(PLATFORM).lines().position(|line| line.contains("scarpe")).unwrap() + 1;
    assert_eq!(report.json["diagnostics"][0]["line"], line);
}

#[test]
fn a_value_stays_text() {
    let platform = Platform::new();
    platform.edit(PLATFORM, r"'/var/log/[a-z0-9_-]+/[a-z0-9_*-]+\.log'", "'.+'");
    platform.edit(PAYMENTS, "[values]", "[values]\napp_logs = '/a\" + sys.env(\"X\") + \"\\'");
    let pipeline = &platform.run(&["render"]).ok().json["stacks"][0]["pipelines"][0];
    assert!(
        pipeline["contents"].as_str().unwrap().contains(r#"= "/a\" + sys.env(\"X\") + \"\\","#)
    );
}

#[test]
fn two_requests_for_one_stack_are_refused() {
    let platform = Platform::new();
    platform.write("requests/copy.toml", &platform.read(PAYMENTS).replacen("payments", "copy", 1));
    assert_eq!(platform.run(&["render"]).codes(), ["duplicate-request"]);
}

#[test]
fn files_as_any_editor_saves_them_give_the_same_pipelines() {
    let platform = Platform::new();
    let clean = platform.run(&["render"]).ok().json;
    platform.edit(PLATFORM, "= 20000", "= \"20000\"");
    for file in [PLATFORM, PAYMENTS, "requests/.platform"] {
        platform.write(file, &format!("\u{feff}{}", platform.read(file).replace('\n', "\r\n")));
    }
    assert_eq!(platform.run(&["render"]).json, clean);
    for file in [PLATFORM, PAYMENTS, "requests/.platform"] {
        platform.write(file, &platform.read(file).replace("\r\n", "\r"));
    }
    assert_eq!(platform.run(&["render"]).json, clean, "with CR alone");
}

#[test]
fn a_path_around_the_mandatory_labels_is_refused() {
    let sink = "\n}\nprometheus.remote_write \"own\" {\n endpoint { url = sys.env(\"OWN_URL\") }";
    for around in
        ["prometheus.remote_write.own.receiver", "prometheus.remote_write.baseline.receiver"]
    {
        let both = format!("[baseline.metrics, {around}]{sink}");
        assert_error(PLATFORM, "[baseline.metrics]", &both, "required-label", "baseline.metrics");
    }
    let around = "[baseline.otlp, otelcol.exporter.otlphttp.baseline.input]";
    let (_, report) = render_with(PLATFORM, "[baseline.otlp]", around);
    assert_eq!(report.codes(), ["required-label"]);
}

#[test]
fn a_pipeline_may_open_no_port_and_hold_no_secret() {
    assert_error(PLATFORM, "127.0.0.1:9411", "0.0.0.0:9411", "open-listener", "9411");
    let login = "[baseline.metrics]\n  bearer_token = \"correct-horse-battery\"";
    assert_error(PLATFORM, "[baseline.metrics]", login, "secret-in-file", "bearer_token");
    let (platform, _) = render_with(PLATFORM, "[baseline.metrics]", login);
    let text = Platform::output(&mut platform.command(&["render"])).stdout;
    assert!(text.contains("bearer_token") && !text.contains("correct-horse"), "{text}");
}

#[test]
fn a_pipeline_may_read_what_fleet_injects_and_no_other_argument() {
    let attribute = "\"job\" = argument.attributes.value[\"role\"]";
    render_with(PLATFORM, "\"job\" = \"app\"", attribute).1.ok();
    let other = "\"job\" = argument.other.value";
    assert_error(PLATFORM, "\"job\" = \"app\"", other, "unknown-reference", "argument.other");
}

#[test]
fn curly_quotes_are_named_and_never_become_part_of_a_value() {
    for (file, from, to) in [
        (PLATFORM, "role!=\"edge\"", "role!=“edge”"),
        (PLATFORM, "role!=\"edge\"", "role!=“two words”"),
        (PLATFORM, "role!=\"edge\"", "role!=\"‘edge’\""),
        (PLATFORM, "role!=\"edge\"", "„role“!=\"edge\""),
        (PLATFORM, "\"go_gc_.*\"", "\"“go_gc_.*”\""),
        (PLATFORM, "\"go_gc_.*\"", "“go_gc_.*”"),
        (PLATFORM, "\"secrets\"", "'“secrets”'"),
        (PLATFORM, "\"job\" = \"app\"", "\"job\" = “app”"),
        (PAYMENTS, "\"cc-1001\"", "“cc-1001”"),
    ] {
        let (platform, report) = render_with(file, from, to);
        let found = &report.json["diagnostics"][0];
        let line = platform.read(file).lines().position(|line| line.contains(to)).unwrap() + 1;
        let is_named =
            found.to_string().contains("curly") || found.to_string().contains("straight");
        assert!(report.exit != 0 && found["line"] == line && is_named, "{to}: {report:?}");
    }
    render_with(PLATFORM, "GET /(healthz|readyz)", "said “hello” twice").1.ok();
}
