use serde_json::json;

use crate::support::Project;

const CONFIG: &str = r#"
declare "tidy" {
	argument "to" { }
	loki.process "p" { forward_to = argument.to.value }
	export "in" { value = loki.process.p.receiver }
}
tidy "a" { to = [loki.echo.out.receiver] }
loki.source.journal "j" { forward_to = [tidy.a.in, loki.relabel.lost.receiver] }
loki.relabel "lost" { forward_to = [] }
"#;

fn project() -> Project {
    Project::with(&[("a.alloy", CONFIG), ("b.alloy", "loki.echo \"out\" { }\nlogging { }\n")])
}

#[test]
fn the_tree_goes_through_custom_components_and_marks_dead_ends() {
    let expected = "\
loki.source.journal.j
├─ logs → loki.relabel.lost  ✗ dead end: no output for logs
└─ logs → tidy.a/loki.process.p
   └─ logs → loki.echo.out
";
    assert_eq!(project().run("graph .").stdout, expected);
}

#[test]
fn the_other_formats_hold_the_same_graph() {
    let project = project();

    let mermaid = project.run("graph --format mermaid").stdout;
    assert!(mermaid.starts_with("flowchart LR\n") && mermaid.contains("    n3 -->|logs| n2\n"));
    assert!(mermaid.contains("n1[\"loki.relabel.lost<br>dead end: no output for logs\"]:::lost"));
    let dot = project.run("graph --format dot").stdout;
    assert!(dot.contains("n3 -> n2 [label=\"logs\"];") && dot.matches("color=red").count() == 1);
    let graph = &project.run("graph --format json").json()["graph"];
    assert_eq!(graph["edges"][2], json!({"from": 3, "to": 2, "signals": ["logs"]}));
    assert_eq!(graph["nodes"][1]["dead_end"], "no output for logs");
}

#[test]
fn a_config_that_does_not_parse_draws_nothing() {
    let output = project().pipe("graph -", "a {");

    assert_eq!((output.exit, output.stdout.as_str()), (1, ""));
    assert!(output.stderr.contains("error[syntax]"));
    assert_eq!(project().run("graph gone").exit, 2);
}
