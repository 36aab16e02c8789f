//! What `try` shows. What comes out of each kind of pipeline is in `fixtures/trial/pipelines`.

use serde_json::json;

use crate::support::{APP, Project, TRY_APP, assert_has, each};

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_report_has_the_outputs_and_says_where_the_rest_went() {
    let project = Project::with(&[
        ("app.alloy", APP),
        ("a.log", "\u{feff}level=info a\r\nlevel=debug b\r\n"),
    ]);
    let report = project.json(0, &format!("{TRY_APP} --input a.log --label host=one --stages"));

    let mut output = report["outputs"][0].clone();
    output["timestamp"].take().as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let labels =
        json!({"filename": "/var/log/app.log", "host": "one", "job": "app", "level": "info"});
    let expected = json!({"sink": "loki.write.cloud", "signal": "logs", "line": "level=info a", "labels": labels, "metadata": {}, "timestamp": null});
    assert_eq!((output, report["outputs"].as_array().unwrap().len()), (expected, 1));
    let events = &report["inputs"][1]["events"];
    assert_eq!(each(events, "/event"), ["step", "step", "dropped"]);
    assert_eq!(
        events[1]["changes"],
        json!([{"field": "extracted.level", "from": null, "to": "debug"}])
    );
    assert_eq!(
        events[2]["at"],
        json!({"component": "loki.process.app", "step": "stage.drop", "file": "app.alloy", "line": 13})
    );
    assert_eq!(report["diagnostics"], json!([]));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_run_in_which_all_is_dropped_ends() {
    let project = Project::with(&[("app.alloy", APP)]);
    let report = project.json(0, &format!("echo level=debug | {TRY_APP} --input -"));
    assert_eq!((&report["outputs"], &report["cost"]["dropped"]), (&json!([]), &json!(1)));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_long_sample_keeps_its_order_and_its_blocks_across_parts() {
    let multiline =
        "stage.multiline {\nfirstline = \"^level\"\nmax_wait_time = \"1h\"\n}\nstage.logfmt {";
    let block = |n| format!("level={} n={n}\n a\n b", if n % 10 == 0 { "debug" } else { "info" });
    let sample: String = (0..900).map(|n| block(n) + "\n").collect();
    let project = Project::with(&[
        ("app.alloy", &APP.replace("stage.logfmt {", multiline)),
        ("a.log", &sample),
    ]);
    let report = project.json(0, &format!("{TRY_APP} --input a.log"));

    let kept: Vec<_> = (0..900).filter(|n| n % 10 != 0).map(block).collect();
    assert_eq!(each(&report["outputs"], "/line"), kept);
    assert_eq!(report["inputs"][1200]["events"][0]["at"]["step"], "stage.drop");
    assert_eq!(report["inputs"][1000]["events"][0]["into"], 1000);
    assert_eq!(report["cost"]["inputs"], 2700);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn series_that_a_rule_makes_equal_are_all_shown_and_pointed_out() {
    let sample = "requests{pod=\"a\"} 1\nrequests{pod=\"b\"} 2\ngo_threads 9\n";
    let project = Project::with(&[("m.txt", sample)]);
    let report = project.json(0, "alloy-host try $FIXTURES/pipelines/metrics.alloy --at prometheus.relabel.trim --input m.txt");

    let first = json!({"sink": "prometheus.remote_write.cloud", "signal": "metrics", "name": "requests", "labels": {"cluster": "prod"}, "value": 1});
    assert_eq!((&report["outputs"][0], &report["outputs"][1]["value"]), (&first, &json!(2)));
    assert_eq!(report["inputs"][2]["events"][0]["at"]["step"], "write_relabel_config 1");
    assert!(each(&report["diagnostics"], "/code").contains(&"duplicate-series"));
    assert_eq!(
        (&report["cost"]["in"]["metrics"]["series"], &report["cost"]["out"]["metrics"]["series"]),
        (&json!(3), &json!(1))
    );
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_comparison_has_only_what_differs() {
    let sample = "level=info\nlevel=debug\nlevel=trace\n";
    let project = Project::with(&[
        ("app.alloy", APP),
        ("old.alloy", &APP.replace("\"debug\"", "\"trace\"")),
        ("a.log", sample),
    ]);
    let report = project.json(0, &format!("{TRY_APP} --input a.log --against old.alloy"));

    let differences = &report["differences"];
    assert_eq!(each(differences, "/input/line"), ["level=debug", "level=trace"]);
    assert_eq!(
        [each(differences, "/before/0/event"), each(differences, "/after/0/event")],
        [["output", "dropped"], ["dropped", "output"]]
    );
    assert_eq!(report["cost_before"]["out"]["logs"]["items"], 2);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_spec_is_tried_without_root_or_a_secret() {
    let entry = r#"{"MESSAGE": "GET https://rpc.example/v2/KEY1234567890", "PRIORITY": "3", "_SYSTEMD_UNIT": "web.service"}"#;
    let project = Project::with(&[("spec.toml", "region = 'eu-west'"), ("j.json", entry)]);
    let open = "chmod 755 . && chmod 777 .tmp && cp -L .bin/alloy-host ours";
    // Only root can become another user, and anyone else is one already.
    let nobody = if nix::unistd::geteuid().is_root() {
        "setpriv --reuid 65534 --regid 65534 --clear-groups"
    } else {
        ""
    };
    let report = project.json(0, &format!("{open} && {nobody} ./ours try -f spec.toml --at loki.source.journal.host --input j.json"));
    assert_eq!(report["outputs"][0]["labels"]["unit"], "web.service");
    assert_eq!(report["outputs"][0]["labels"]["level"], "error");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_terminal_gets_colour_and_a_bar_and_no_control_from_the_sample() {
    let project = Project::with(&[("app.alloy", APP), ("a.log", "level=info \x1b]0;title\x07\n")]);
    let shown = project.run(&format!("TERM=xterm script -qec 'stty cols 80 rows 24; {TRY_APP} --input a.log --stages' /dev/null")).stdout;
    assert_has(
        &shown,
        &["\x1b[32m+ labels.level: info", "\\u{1b}]0;title\\u{7}", "trying", "B/22 B"],
    );
    assert!(!shown.contains('\x07'));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_closed_pipe_ends_an_endless_sample() {
    let project = Project::with(&[("app.alloy", APP)]);
    let output = project
        .run(&format!("yes level=info | {TRY_APP} --input - | head -1; exit ${{PIPESTATUS[1]}}"));
    assert_eq!(
        (output.exit, output.stdout.as_str(), output.stderr.as_str()),
        (0, "1: level=info\n", "")
    );
}
