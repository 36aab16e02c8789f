//! Runs the examples of `docs/trying.md`.
//!
//! A fence with `title="NAME"` is a file, and a `console` fence holds commands with their output.

use crate::support::Project;

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn the_manual_shows_what_the_commands_print() {
    let project = Project::with(&[]);
    let mut commands = 0;
    for fence in include_str!("../../docs/trying.md").split("\n```").skip(1).step_by(2) {
        let (info, body) = fence.split_once('\n').unwrap();
        if let Some((_, name)) = info.split_once(" title=") {
            project.write(name.trim_matches('"'), &format!("{body}\n"));
        }
        if info != "console" {
            continue;
        }
        for session in format!("\n{body}").split("\n$ ").skip(1) {
            let (script, expected) = session.split_once('\n').unwrap_or((session, ""));
            let printed = project.run(script).stdout;
            assert!(printed.trim_end() == expected.trim_end(), "$ {script}\n{printed}");
            commands += 1;
        }
    }
    assert!(commands > 0);
}
