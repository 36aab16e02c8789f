use crate::support::Project;

#[test]
fn a_nested_block_is_found_by_its_short_name() {
    let project = Project::with(&[]);
    for name in ["stage.regex", "loki.process.stage.regex", "stage.match.stage.regex"] {
        let block = &project.run(&format!("explain {name} --format json")).json()["component"];

        assert_eq!((&block["name"], &block["kind"]), (&"stage.regex".into(), &"block".into()));
        assert_eq!(block["arguments"][0]["name"], "expression");
    }
}

#[test]
fn a_name_that_several_blocks_have_lists_them_by_names_that_work() {
    let project = Project::with(&[]);

    assert!(project.run("explain endpoint").stdout.contains("\n  loki.write.endpoint\n"));
    assert!(project.run("explain loki.write.endpoint").stdout.contains("tenant_id"));
}

#[test]
fn only_a_near_name_is_suggested() {
    let project = Project::with(&[]);
    let help = |name: &str| {
        let output = project.run(&format!("explain {name} --format json"));
        assert_eq!(output.exit, 2);
        output.json()["diagnostics"][0]["help"].clone()
    };

    assert_eq!(help("stage.regx"), "did you mean `stage.regex`?");
    assert_eq!(help("prometheus.exporter.nginx"), "`alloy-host explain` lists them");
}
