//! No secret gets into a test file, and none of `--env` is printed.

use crate::support::{APP, Project, TRY_APP, assert_has};

const ENV: &str = "--env GC_API_TOKEN=glc_planted0token --env DB_PASSWORD=planted0word";

/// Its pipeline makes a label of a secret variable.
fn project(sample: &str) -> Project {
    let stage = "stage.static_labels {\nvalues = {db = sys.env(\"DB_PASSWORD\")}\n}\nstage.drop {";
    Project::with(&[("app.alloy", &APP.replace("stage.drop {", stage)), ("app.log", sample)])
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_saved_case_has_no_secret_and_passes() {
    let project = project("level=info password=planted0in0log again planted0word\n");
    let others = "--label dsn=pg://ops:planted0label@db --env ZONE=eu";
    let save = format!("{TRY_APP} --input app.log {ENV} {others} --save app.test.yaml");

    let report = project.json(0, &save).to_string();

    let saved = project.read("app.test.yaml");
    assert!(!saved.contains("planted") && !report.contains("planted"), "{saved}{report}");
    assert_has(&saved, &["ZONE: eu", "db: redacted1", "password=redacted4 again redacted1"]);
    assert_has(&report, &["in the place of 4 secrets"]);
    project.json(0, "alloy-host test");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn a_secret_variable_is_not_printed() {
    let project = project("level=info\n");
    for format in ["text", "json"] {
        let run =
            project.run(&format!("{TRY_APP} --input app.log {ENV} --stages --format {format}"));
        let printed = run.stdout + &run.stderr;
        assert!(!printed.contains("planted") && printed.contains("<redacted>"), "{printed}");
    }
    let misused = project.run(&format!("{TRY_APP} --input app.log --env glc_planted0token"));
    assert!(misused.exit == 2 && !format!("{misused:?}").contains("planted"), "{misused:?}");
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn an_update_or_a_failure_takes_no_secret_from_an_input_file() {
    let project = project("level=info password=planted0in0log\n");
    let cases = "cases:\n  - name: a\n    input_file: app.log\n    outputs: [{line: other}]\n";
    project.write("app.test.yaml", &format!("version: 1\nat: loki.source.file.app\n{cases}"));

    let failed = project.json(1, "alloy-host test");
    let updated = project.json(0, "alloy-host test --update");

    let saved = project.read("app.test.yaml");
    assert!(!format!("{failed}{updated}{saved}").contains("planted"), "{failed}{saved}");
    assert_has(&saved, &["^level=info password=(?s:.+)$"]);
    project.json(0, "alloy-host test");
}
