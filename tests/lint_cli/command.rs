use crate::support::{CLEAN, DEAD_END, Project};

const SOURCE: &str = "loki.source.journal \"host\" {\n\tforward_to = [loki.echo.out.receiver]\n}\n";
const SINK: &str = "loki.echo \"out\" { }\n";

#[test]
fn the_files_of_each_directory_are_one_config() {
    let project =
        Project::with(&[("a/in.alloy", SOURCE), ("a/out.alloy", SINK), ("a/b/all.alloy", CLEAN)]);

    project.expect("", 0, &[]);
    assert_eq!(project.run("lint a").stdout, "no problems in 3 files\n");
    let singly = ["a/in.alloy:2 error unknown-reference", "a/out.alloy:1 warning never-fed"];
    project.expect("--each-file a", 1, &singly);
    // The error is enough to show that the two files belong together.
    project.expect("a/in.alloy a/out.alloy", 1, &singly[..1]);
    project.expect("--each-file --partial a", 0, &[]);
}

#[test]
fn a_walk_honours_gitignore_but_a_named_file_needs_nothing() {
    let files =
        [(".gitignore", "out/\n"), ("out/a.alloy", "{"), ("a.alloy", CLEAN), ("source", DEAD_END)];
    let project = Project::with(&files);

    project.expect(".", 0, &[]);
    project.expect("source", 0, &["source:2 warning dead-end"]);
    project.expect("out/a.alloy", 1, &["out/a.alloy:1 error syntax"]);
}

#[test]
fn warnings_fail_only_when_denied() {
    let project = Project::with(&[("a.alloy", DEAD_END)]);

    project.expect("", 0, &["a.alloy:2 warning dead-end"]);
    project.expect("--deny warnings", 1, &["a.alloy:2 warning dead-end"]);
    project.expect("--deny warnings --ignore dead-end", 0, &[]);
}

#[test]
fn what_cannot_be_read_exits_2_and_the_rest_is_linted() {
    let project = Project::with(&[("a.alloy", DEAD_END), ("empty/README", "")]);

    project.expect(
        "gone a.alloy",
        2,
        &["gone:null error unreadable", "a.alloy:2 warning dead-end"],
    );
    project.expect("empty", 0, &["empty:null warning not-linted"]);
}

#[test]
fn standard_input_can_be_named() {
    let project = Project::with(&[("d/alloy-host.toml", "lint.rules.dead-end = 'error'")]);

    assert_eq!(
        project.pipe("lint - --format json", DEAD_END).found(),
        ["<stdin>:2 warning dead-end"]
    );
    let named = project.pipe("lint - --format json --stdin-filename d/a.alloy", DEAD_END);
    assert_eq!((named.exit, named.found()), (1, vec!["d/a.alloy:2 error dead-end".to_owned()]));
}

#[test]
fn alloys_own_spellings_of_its_flags_work() {
    let project = Project::with(&[("a.alloy", "otelcol.storage.file \"disk\" { }\n")]);

    assert_eq!(project.run("lint").exit, 1);
    project.expect("--stability-level public-preview", 0, &[]);
    project.expect(
        "--stability.level=experimental --feature.community-components.enabled=false .",
        0,
        &[],
    );
    project.expect("--community-components a.alloy --stability-level experimental", 0, &[]);
}

#[test]
fn the_nearest_settings_hold_and_flags_win() {
    let open = "prometheus.exporter.statsd \"s\" { listen_tcp = \"\" }\n";
    let project = Project::with(&[
        (
            "alloy-host.toml",
            "\u{feff}version = 1\r\n[lint]\r\npolicy = 'loopback'\r\npartial = true\r\n",
        ),
        ("a/b/c.alloy", open),
        ("d/alloy-host.toml", "[lint.rules]\nopen-listener = 'off'\n"),
        ("d/e.alloy", open),
    ]);

    project.expect("", 1, &["a/b/c.alloy:1 error open-listener", "d/e.alloy:1 warning dead-end"]);
    project.expect("a --no-config --partial", 0, &["a/b/c.alloy:1 note open-listener"]);
    project.expect("a --config d/alloy-host.toml --partial", 0, &[]);
}

#[test]
fn a_slip_in_the_settings_is_refused_with_its_line() {
    let project = Project::with(&[("a.alloy", CLEAN)]);
    let slips = [
        ("[lint.rules]\ndead-edn = 'off'", "did you mean `dead-end`"),
        ("[lint]\npolcy = 'loopback'", "unknown field `polcy`"),
        ("[lint]\nstability_level = 'beta'", "public-preview"),
    ];
    for (settings, cause) in slips {
        project.write("alloy-host.toml", settings);
        let output = project.run("lint");
        assert_eq!(output.exit, 2);
        assert!(
            output.stdout.contains(cause) && output.stdout.contains("alloy-host.toml:2"),
            "{}",
            output.stdout
        );
    }
}

#[test]
fn required_labels_come_from_the_settings_and_the_flag() {
    let config = "loki.source.journal \"j\" {\n\tlabels = {team = \"a\"}\n\tforward_to = \
           [loki.write.w.receiver]\n}\n\
                  loki.write \"w\" { endpoint { url = sys.env(\"URL\") } }\n";
    let project = Project::with(&[
        ("a.alloy", config),
        ("alloy-host.toml", "lint.required_labels = ['team']"),
    ]);

    project.expect("", 0, &[]);
    project.expect("--require-label environment", 1, &["a.alloy:3 error required-label"]);
}

#[test]
fn a_file_that_is_imported_and_walked_is_reported_once() {
    let main = "import.file \"m\" { filename = file.path_join(module_path, \"lib/m.alloy\") \
           }\nm.logs \"l\" { }\n";
    let library = format!("declare \"logs\" {{\n{DEAD_END}}}\n");
    let project = Project::with(&[("main.alloy", main), ("lib/m.alloy", &library)]);

    assert_eq!(project.run("lint --format json").found().len(), 1);
}

#[test]
fn no_format_shows_a_secret() {
    let lines = [
        "remotecfg { bearer_token = \"hunter2-plum\" }",
        "remotecfg { bearer_tokn = \"hunter2-plum\" }",
        "remotecfg { bearer_token = 'hunter2-plum' }",
        "remotecfg { bearer_token = hunter2plum }",
        "remotecfg { bearer_token = hunter2-plum }",
        "remotecfg { bearer_token = \"hunter2\\d\" }",
        "remotecfg { url = \"http://me:hunter2-plum@fleet.example\" }",
        "remotecfg { poll_frequency = \"https://me:hunter2-plum@fleet.example\" }",
        "remotecfg { bearer_token = \"hunter2-${PLUM}\" }",
        "remotecfg { bearer_token = \"plum-$HUNTER2\" }",
        "import.string \"m\" { content = \"remotecfg { bearer_token = \\\"hunter2\\\" \" }",
        "prometheus.scrape \"s\" { targets = [{__address__ = \"https://a/b?token=hunter2\"}] }",
        "[Service]\nEnvironment=\"API_TOKEN=hunter2 plum\"",
        "export API_TOKEN=hunter2",
    ];
    let project = Project::with(&[]);
    for (line, format) in
        lines.iter().flat_map(|line| ["text", "json"].map(|format| (line, format)))
    {
        let output = project.pipe(&format!("lint - --deny warnings --format {format}"), line);
        assert_eq!(output.exit, 1, "{line}");
        assert!(
            !(output.stdout.clone() + &output.stderr).to_lowercase().contains("hunter2"),
            "{}",
            output.stdout
        );
    }
}

#[test]
fn sarif_and_github_give_places_in_characters() {
    let project = Project::with(&[("a b,c.alloy", "/* é */ loki.echo \"out\" { }\n")]);

    let sarif = project.run("lint --format sarif").json();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], "never-fed");
    assert_eq!((&result["ruleId"], &result["level"]), (&"never-fed".into(), &"warning".into()));
    assert_eq!(place["artifactLocation"]["uri"], "a%20b%2Cc.alloy");
    assert_eq!(place["region"], serde_json::json!({"startLine": 1, "startColumn": 9}));

    assert_eq!(
        project.run("lint --format github").stdout,
        "::warning file=a b%2Cc.alloy,line=1,col=9,title=never-fed::nothing sends to \
         `loki.echo.out`\
         %0Ahelp: send data to `loki.echo.out.receiver`, or remove it\n"
    );
}
