//! Runs the examples of `docs/linting.md` and `docs/templates.md`.
//!
//! A fence with `title="NAME"` is a file, and a `console` fence holds commands with their output.

use crate::support::Project;

#[test]
fn the_manual_shows_what_the_commands_print() {
    run_examples(include_str!("../../docs/linting.md"));
    run_examples(include_str!("../../docs/templates.md"));
}

fn run_examples(page: &str) {
    let project = Project::with(&[]);
    let mut commands = 0;
    for fence in page.split("\n```").skip(1).step_by(2) {
        let (info, body) = fence.split_once('\n').unwrap();
        if let Some((_, name)) = info.split_once(" title=") {
            project.write(name.trim_matches('"'), format!("{body}\n"));
        }
        if info != "console" {
            continue;
        }
        for session in body.split("$ alloy-host ").skip(1) {
            let (arguments, expected) = session.split_once('\n').unwrap();
            assert_eq!(
                project.run(arguments).stdout.trim_end(),
                expected.trim_end(),
                "{arguments}"
            );
            commands += 1;
        }
    }
    assert!(commands > 0);
}

#[test]
fn the_pre_commit_hooks_run() {
    let hooks: Vec<serde_json::Value> =
        serde_yaml::from_str(include_str!("../../.pre-commit-hooks.yaml")).unwrap();
    let project = Project::with(&[("a.alloy", "logging { levle = \"info\" }")]);
    for hook in hooks.iter().filter(|hook| hook["id"] != "alloy-test") {
        let arguments = hook["entry"].as_str().unwrap().strip_prefix("alloy-host ").unwrap();
        let files = if hook["pass_filenames"] == false { "" } else { "a.alloy" };
        let output = project.run(&format!("{arguments} {files}"));
        assert_eq!(output.exit, i32::from(arguments == "lint"), "{}", output.stdout);
    }
    assert_eq!(project.read("a.alloy"), "logging {\n\tlevle = \"info\"\n}\n");
}
