//! `alloy-host test`.

use serde_json::json;

use crate::support::{APP, Project, TRY_APP, assert_has, each};

const START: &str = "version: 1\nat: loki.source.file.app\ncases:\n";

fn app_with(cases: &str) -> Project {
    Project::with(&[("app.alloy", APP), ("app.test.yaml", &format!("{START}{cases}"))])
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_kind_of_pipeline_gives_what_its_cases_say() {
    let output = Project::with(&[]).run("alloy-host test $FIXTURES/pipelines");
    assert_eq!(output.exit, 0, "{}", output.stdout);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn each_kind_of_expectation_holds_or_fails() {
    let expectations = [
        (true, "outputs: [{line: level=info a}]"),
        (false, "outputs: []"),
        (false, "outputs: [{}, {}]"),
        (false, "outputs: [{line: level=info}]"),
        (false, "outputs: [{labels: {level: info}}]"),
        (
            true,
            "outputs: [{labels: {level: info, job: app, filename: {regex: 'log$'}, pod: null}}]",
        ),
        (
            true,
            "contains: [{labels: {level: info, pod: null}, line: {contains: nfo}, timestamp: null}]",
        ),
        (false, "contains: [{labels: {level: null}}]"),
        (false, "contains: [{labels: {pod: ''}}]"),
        (false, "contains: [{line: {regex: '^a'}}]"),
        (false, "contains: [{signal: metrics}]"),
        (false, "contains: [{sink: loki.write.other}]"),
        (true, "excludes: [{anywhere: debug}, {labels: {level: debug}}]"),
        (false, "excludes: [{anywhere: var/log}]"),
        (false, "excludes: [{sink: loki.write.cloud}]"),
        (false, "excludes: [{}]"),
    ];
    let case = |(n, (_, rest)): (usize, &(bool, &str))| {
        format!("  - {{name: n{n}, input: [level=info a, level=debug b], {rest}}}\n")
    };
    let project = app_with(&expectations.iter().enumerate().map(case).collect::<String>());
    let report = project.json(1, "alloy-host test");
    for ((holds, text), verdict) in expectations.iter().zip(report["cases"].as_array().unwrap()) {
        assert_eq!(verdict["ok"], *holds, "{text}");
    }
    assert_eq!(each(&report["diagnostics"], "/code"), ["test-failed"; 12]);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_case_that_could_not_fail_is_an_error() {
    let project = app_with(
        "  - {name: a, input: x}\n  - {name: b, input: x, contains: []}\n  - {name: c, input: [], outputs: []}\n  \
         - {name: d, input: x, excludes: [{sink: loki.write.clod}]}\n",
    );
    let report = project.json(2, "alloy-host test");
    assert_eq!(
        each(&report["diagnostics"], "/code"),
        ["bad-test", "bad-test", "bad-sample", "bad-test"]
    );
    assert_eq!(
        (&report["diagnostics"][1]["line"], &report["diagnostics"][3]["help"]),
        (&json!(5), &json!("did you mean `loki.write.cloud`?"))
    );
    project.json(2, "alloy-host test --only nothing");
    project.json(2, "mkdir empty && alloy-host test empty");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn junit_and_github_have_the_failure_and_its_line() {
    let project = app_with(
        "  - {name: 'a <b> & \"c\"', input: debug, outputs: [{line: \"\\e\"}]}\n  - {name: d, input: debug, outputs: []}\n",
    );
    let read = "import sys, xml.etree.ElementTree as E\nr = E.parse(sys.stdin)\nprint(r.getroot().attrib)\n\
                for c in r.iter(\"testcase\"): print(c.get(\"name\"), c.get(\"line\"), [f.tag for f in c])";
    let junit = project.run(&format!("alloy-host test --format junit | python3 -c '{read}'"));
    assert_eq!(
        junit.stdout,
        "{'tests': '2', 'failures': '1', 'errors': '0'}\na <b> & \"c\" 4 ['failure']\nd 5 []\n"
    );
    let github = project.run("alloy-host test --format github");
    let notice =
        "::notice file=app.alloy,line=17,col=1,title=unreached::no case reaches stage.labels";
    assert_has(
        &github.stdout,
        &[
            "::error file=app.test.yaml,line=4,col=1,title=test-failed::",
            "dropped by stage.drop",
            notice,
        ],
    );
    assert_eq!((junit.exit, github.exit), (1, 1));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_update_rewrites_only_the_expectations_that_are_wrong() {
    let before = "- name: wrong  # kept\n  outputs:\n  - line: {contains: level}\n    labels: {job: old}\n  # about the input\n  input: level=warn\n\n\
                  # about the next\n- name: new\n  input: |\n    debug\n    # debug\n\n- name: right\n  input: a\n  outputs: [ {line: 'a'} ]\n";
    let after = before
        .replace("  - line: {contains: level}\n    labels: {job: old}", "    - line: {contains: level}\n      labels: {filename: /var/log/app.log, job: app, level: warn}")
        .replace("# debug\n", "# debug\n  outputs: []\n");
    let project = app_with("");
    project.write("app.test.yaml", &format!("{START}{before}").replace('\n', "\r\n"));
    assert_eq!(project.json(0, "alloy-host test --update")["changed"], true);
    assert_eq!(project.read("app.test.yaml"), format!("{START}{after}").replace('\n', "\r\n"));
    assert_eq!(project.json(0, "alloy-host test --update")["changed"], false);

    let flow = format!("{START}  - {{name: a, input: b, outputs: []}}\n");
    project.write("app.test.yaml", &flow);
    project.json(2, "alloy-host test --update");
    assert_eq!(project.read("app.test.yaml"), flow);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_saved_case_passes_until_the_config_changes() {
    let project = Project::with(&[
        ("app.alloy", APP),
        ("a.log", "level=info msg=\"it's: #1\"\t\x1b\n\nnull\n"),
        ("tests/.keep", ""),
    ]);
    project.json(0, &format!("{TRY_APP} --input a.log --label a=1 --save tests/a.test.yaml"));
    project.json(
        0,
        &format!("echo debug | {TRY_APP} --input - --save tests/a.test.yaml --name 'drops: debug'"),
    );
    assert_eq!(
        each(&project.json(0, "alloy-host test")["cases"], "/name"),
        ["case 1", "drops: debug"]
    );

    project.write("app.alloy", &APP.replace("values = {level", "values = {lvl = \"level\", level"));
    assert_eq!(
        each(&project.json(1, "cd tests && alloy-host test")["diagnostics"], "/code"),
        ["test-failed"]
    );
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_action_and_the_hook_run_the_cases() {
    let project = app_with("  - {name: a, input: b, outputs: []}\n");
    let inputs = "RUNNER_TEMP=. INPUT_BINARY=alloy-host INPUT_ARGS= INPUT_FMT=false INPUT_PATHS=.";
    let action =
        |test| project.run(&format!("{inputs} INPUT_TEST={test} $FIXTURES/../../packaging/action"));
    let (with, without) = (action("true"), action("false"));
    assert_eq!((with.exit, without.exit), (1, 0), "{with:?}");
    assert_has(&with.stdout, &["title=test-failed"]);

    let hooks: Vec<serde_json::Value> =
        serde_yaml::from_str(include_str!("../../.pre-commit-hooks.yaml")).unwrap();
    let hook = hooks.iter().find(|hook| hook["id"] == "alloy-test").unwrap();
    assert_eq!(project.run(hook["entry"].as_str().unwrap()).exit, 1);
}
