//! `try` on mistakes from public reports and on Alloy's own configs. They stay outside the project.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

use serde_json::{Value, json};
use test_support::{Output, alloy_binary, corpus_test, run_corpus_tests, shared, without_network};

const BINARY: &str = env!("CARGO_BIN_EXE_alloy-host");

fn tried(pair: &str, side: &str) -> Value {
    let mut command = without_network(BINARY);
    command.current_dir(shared("cases/with-data")).args(["try", &format!("{pair}.{side}.alloy")]);
    command.args([
        "--at",
        "loki.source.file.app",
        "--input",
        &format!("{pair}.log"),
        "--format=json",
    ]);
    let output = Output::from(command.arg("--alloy").arg(alloy_binary()).output().unwrap());
    assert_eq!(output.exit, 0, "{output:?}");
    serde_json::from_str(&output.stdout).unwrap()
}

fn a_dotted_key_needs_quotes() {
    let [bad, good] = ["bad", "good"].map(|side| tried("json-dotted-key", side));
    assert_eq!(bad["outputs"][0]["metadata"], json!({}));
    assert_eq!(
        bad["diagnostics"][0]["message"],
        "stage.json of loki.process.app matched nothing for `error.kind` in 1 line"
    );
    assert_eq!(
        (&good["outputs"][0]["metadata"], &good["diagnostics"]),
        (&json!({"error_kind": "Timeout"}), &json!([]))
    );
}

fn a_firstline_that_never_matches_joins_nothing() {
    let [bad, good] = ["bad", "good"].map(|side| tried("multiline-firstline-mismatch", side));
    let lengths = |report: &Value| -> Vec<_> {
        report["outputs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["line"].as_str().unwrap().lines().count())
            .collect()
    };
    assert_eq!((lengths(&bad), lengths(&good)), (vec![1; 4], vec![3, 1]));
    assert_eq!(
        bad["diagnostics"][0]["message"],
        "stage.multiline of loki.process.app matched nothing in 4 lines"
    );
    assert_eq!(good["diagnostics"], json!([]));
}

/// `deliver.py` runs a config as it is, and compares what arrives with what `try` gives.
fn try_gives_what_is_delivered(config: &str, arguments: &[&str]) {
    let mut command = without_network("unshare");
    command.args(["--mount", "--pid", "--kill-child", "--mount-proc", "python3", "-B"]);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/trial_corpus/deliver.py"));
    command.arg(BINARY).arg(alloy_binary()).arg(shared(&format!("corpus/valid/{config}.alloy")));
    let output = Output::from(command.args(arguments).output().unwrap());
    assert_eq!(output.exit, 0, "{}{}", output.stdout, output.stderr);
}

fn main() {
    let mut tests = vec![
        corpus_test("a_dotted_key_needs_quotes", a_dotted_key_needs_quotes),
        corpus_test(
            "a_firstline_that_never_matches_joins_nothing",
            a_firstline_that_never_matches_joins_nothing,
        ),
    ];
    for row in include_str!("pipelines.txt").lines().filter(|row| !row.starts_with('#')) {
        let words: Vec<_> = row.split_whitespace().collect();
        tests.push(corpus_test(words[0], move || {
            try_gives_what_is_delivered(words[0], &words[1..])
        }));
    }
    run_corpus_tests(tests);
}
