//! For each kind of source, `try` gives what the unchanged config delivers, and says what it assumed.

use serde_json::json;
use test_support::{Output, alloy_binary, without_network};

use crate::support::{APP, Project, TRY_APP, assert_has, each};

/// `deliver.py` runs a config of `fixtures/trial/sources` as it is, and compares what arrives.
fn assert_same_as_delivered(config: &str, arguments: &str) {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut command = without_network("unshare");
    command.args(["--mount", "--pid", "--kill-child", "--mount-proc", "python3", "-B"]);
    command.arg(format!("{root}/tests/trial_corpus/deliver.py"));
    command.arg(env!("CARGO_BIN_EXE_alloy-host")).arg(alloy_binary());
    command.arg(format!("{root}/fixtures/trial/sources/{config}.alloy"));
    let output = Output::from(command.args(arguments.split(' ')).output().unwrap());
    assert_eq!(output.exit, 0, "{}{}", output.stdout, output.stderr);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_a_file() {
    assert_same_as_delivered("file", "loki.source.file.in /var/log/app.log odd-lines");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_a_file_in_utf16() {
    assert_same_as_delivered("file", "loki.source.file.in /var/log/app.log utf16");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_a_file_with_an_encoding() {
    assert_same_as_delivered("file-latin1", "loki.source.file.in /var/log/app.log latin1");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_a_compressed_file() {
    assert_same_as_delivered("file-gzip", "loki.source.file.in /var/log/app.log gzip");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_the_journal() {
    assert_same_as_delivered("journal", "loki.source.journal.in journal");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_lokis_api() {
    assert_same_as_delivered("api", "loki.source.api.in 1514");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_syslog_over_tcp() {
    assert_same_as_delivered("syslog-tcp", "loki.source.syslog.in tcp:1514 syslog");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_bsd_syslog_over_udp() {
    assert_same_as_delivered("syslog-udp", "loki.source.syslog.in udp:1514 syslog");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_gelf() {
    assert_same_as_delivered("gelf", "loki.source.gelf.in udp:1514 gelf");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_docker() {
    assert_same_as_delivered("docker", "loki.source.docker.in docker");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_a_scrape() {
    assert_same_as_delivered("scrape", "prometheus.scrape.in 9001");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_remote_write() {
    assert_same_as_delivered("receive-http", "prometheus.receive_http.in 1514");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_otlp() {
    assert_same_as_delivered("otlp", "otelcol.receiver.otlp.in 4318");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_the_collectors_filelog() {
    assert_same_as_delivered("otel-filelog", "otelcol.receiver.filelog.in /var/log/app.log");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_the_collectors_tcplog() {
    assert_same_as_delivered("otel-tcplog", "otelcol.receiver.tcplog.in tcp:1514");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn same_as_delivered_for_the_collectors_syslog() {
    assert_same_as_delivered("otel-syslog", "otelcol.receiver.syslog.in udp:1514 syslog");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_message_that_syslog_drops_or_keeps_against_a_rule_is_explained() {
    let sample =
        "<30>Dec 31 10:15:02 sw2 portd: up\nplain\n<39>1 - sw3 sshd - - - a debug message\n";
    let project = Project::with(&[("a.log", sample)]);
    let report = project.json(0, "alloy-host try $FIXTURES/sources/syslog-tcp.alloy --input a.log");

    let first_events = |field: &str| each(&report["inputs"], &format!("/events/0/{field}"));
    assert_eq!(first_events("event"), ["dropped", "dropped", "complaint"]);
    assert_has(first_events("reason")[0], &["expecting a version", "rfc5424"]);
    assert_has(first_events("message")[2], &["loki.source.syslog.in passes it on"]);
    assert!(each(&report["diagnostics"], "/code").contains(&"source-drops"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn cases_for_a_real_source_keep_their_own_labels() {
    let case = |stream: &str| {
        let labels = format!("{{__meta_docker_container_log_stream: {stream}}}");
        format!(
            "  - {{name: {stream}, labels: {labels}, input: a, contains: [labels: {{stream: {stream}}}]}}\n"
        )
    };
    let cases = format!(
        "version: 1\nat: loki.source.docker.in\ncases:\n{}{}",
        case("stdout"),
        case("stderr")
    );
    let project = Project::with(&[("docker.test.yaml", &cases)]);
    let report = project.json(0, "cp $FIXTURES/sources/docker.alloy . && alloy-host test");
    assert_eq!(report["coverage"]["unreached"], json!([]));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_a_source_would_not_read_is_not_shown_as_delivered() {
    let series = "small 1\nlarge{a=\"1\",b=\"1\",c=\"1\",d=\"1\"} 1\n";
    let pattern = APP.replace("app.log", "*.log");
    let project = Project::with(&[("m.txt", series), ("app.alloy", &pattern)]);
    for (config, cause) in
        [("$FIXTURES/sources/scrape.alloy", "`label_limit` is 7"), ("app.alloy", "`file_match`")]
    {
        let report = project.json(0, &format!("alloy-host try {config} --input m.txt"));
        assert_eq!(report["outputs"], json!([]));
        assert_has(&report["diagnostics"].to_string(), &["source-drops", cause]);
    }
    let report = project.json(2, "alloy-host try $FIXTURES/sources/file-gzip.alloy --input m.txt");
    assert_has(each(&report["diagnostics"], "/message")[0], &["gzip: invalid header"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_source_that_is_not_run_says_so_and_its_rules_are_not_blamed() {
    let config = include_str!("../../fixtures/trial/sources/api.alloy")
        .replace("source.api", "source.heroku")
        .replace("[\"app\"]", "[\"__heroku_drain_app\"]");
    let project = Project::with(&[("app.alloy", &config)]);
    let report = project.json(0, "echo a | alloy-host try app.alloy --input -");
    assert_eq!(each(&report["diagnostics"], "/code"), ["assumed"]);
    assert_has(each(&report["diagnostics"], "/message")[0], &["loki.source.heroku.in is not run"]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_complaint_stands_beside_the_input_that_caused_it() {
    let stages = "stage.json {\nexpressions = {x = \"\", y = \"\"}\n}\n\
                  stage.structured_metadata {\nvalues = {x = \"\", y = \"\"}\n}\nstage.logfmt {";
    let sample = "level=a\n{\"x\": 1}\n{\"x\": 1, \"y\": 1}\n{}\n";
    let config = APP
        .replace("stage.logfmt {", stages)
        .replace("mapping = {level = \"\"}", "source = \"job\"\nmapping = {app = \"\"}");
    let project = Project::with(&[("app.alloy", &config), ("a.log", sample)]);
    let report = project.json(0, &format!("{TRY_APP} --input a.log"));

    let complaints = report["inputs"].as_array().unwrap().iter().map(|input| {
        each(&input["events"], "/at/step")
            .into_iter()
            .filter(|step| !step.is_empty())
            .collect::<Vec<_>>()
    });
    let metadata = "stage.structured_metadata";
    assert_eq!(
        Vec::from_iter(complaints),
        [vec!["stage.json"], vec![metadata], vec![], vec![metadata; 2]]
    );
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_summary_says_when_a_stage_misses_half_of_the_lines() {
    let regex = "stage.regex {\nexpression = \"^level=(?P<level>[a-z]+)\"";
    let config = APP.replace("stage.logfmt {\n\t\tmapping = {level = \"\"}", regex);
    let project = Project::with(&[("app.alloy", &config)]);
    for (half, message) in [(5, "missed 5 of 10 lines"), (800, "missed 200 of 400 lines")] {
        project.write("a.log", &("level=info\n".repeat(half) + &"INFO\n".repeat(half)));
        let report = project.json(0, &format!("{TRY_APP} --input a.log --summary"));
        assert_has(&report["diagnostics"][0].to_string(), &["warning", "missed-lines", message]);
        let streams = &report["cost"]["streams"];
        assert_eq!(
            (&streams[0]["bytes"], &streams[1]["bytes"]),
            (&json!(half * 10), &json!(half * 4))
        );
    }
}
