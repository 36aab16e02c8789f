//! Inputs that are huge or endless get a refusal that states the limit.

use crate::support::{CLEAN, DEAD_END, Project};

#[test]
fn an_endless_or_huge_ignore_file_is_refused_unless_its_directory_is_passed_over() {
    for name in ["top/.gitignore", "top/sub/.ignore", ".gitignore"] {
        let project = Project::with(&[("top/sub/a.alloy", CLEAN), ("top/.hidden/a", "")]);
        let endless = |name| std::os::unix::fs::symlink("/dev/zero", project.path(name)).unwrap();
        endless("top/.hidden/.gitignore");
        project.expect("top", 0, &[]);

        let is_refused = |cause: &str| {
            ["lint top", "fmt top"].map(|command| project.run(command)).iter().all(|output| {
                output.exit == 2 && [name, cause].iter().all(|it| output.stdout.contains(it))
            })
        };
        endless(name);
        assert!(is_refused("not a regular file"), "{name}");
        std::fs::remove_file(project.path(name)).unwrap();
        project.write(name, "#".repeat(2 << 20));
        assert!(is_refused("over 1 MB"), "{name}");
        project.write(name, "a\n".repeat(10_001));
        assert!(is_refused("over 10000 lines"), "{name}");
    }
}

#[test]
fn the_nearest_pattern_wins_and_those_above_the_start_count() {
    let project = Project::with(&[
        (".gitignore", "\u{feff}/top/a/\r\n*.gen.alloy\r\n[\r\n"),
        ("top/a/x.alloy", DEAD_END),
        ("top/b/x.gen.alloy", DEAD_END),
        ("top/c/.gitignore", "!*.gen.alloy\n"),
        ("top/c/x.gen.alloy", DEAD_END),
    ]);

    project.expect("top", 0, &["top/c/x.gen.alloy:2 warning dead-end"]);
}

#[test]
fn each_kind_of_file_has_a_limit() {
    for (name, megabytes, arguments) in [
        ("a.env", 1, "a.env"),
        ("a.service", 1, "a.service"),
        ("b.service.d/a.conf", 1, "b.service"),
        ("a.yaml", 8, "a.yaml"),
        ("alloy-host.toml", 1, "b.service"),
    ] {
        let project = Project::with(&[("b.service", "[Service]\n")]);
        project.write(name, "#".repeat((megabytes << 20) + 1));

        let output = project.run(&format!("lint {arguments}"));
        assert_eq!(output.exit, 2, "{name}");
        assert!(output.stdout.contains(&format!("over {megabytes} MB")), "{}", output.stdout);
    }
}
