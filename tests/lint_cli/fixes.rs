use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{CLEAN, Project};

/// The second mistake shows only once the first is fixed.
const BROKEN: &str = "remotecfg {\n\tattributes = {\n\t\t\"a\" = \"b\"\n\t}\n\tbearer_token = \
       \"hunter2\"\n\tpoll_frequency = \"1d\"\n}\n";

fn fixed() -> String {
    BROKEN.replace("\"b\"", "\"b\",").replace("1d", "24h")
}

#[test]
fn fixes_settle_in_one_run_and_keep_the_mode() {
    let project = Project::with(&[("a.alloy", BROKEN)]);
    fs::set_permissions(project.path("a.alloy"), Permissions::from_mode(0o640)).unwrap();
    assert!(project.run("lint").stdout.ends_with("`--fix` fixes 1\n"));

    let first = project.run("lint --fix --format json");

    assert_eq!(project.read("a.alloy"), fixed());
    assert_eq!(fs::metadata(project.path("a.alloy")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!((first.exit, &first.json()["changed"]), (0, &true.into()));
    assert!(first.stdout.contains("24h") && !first.stdout.contains("hunter2"));
    assert_eq!(project.run("lint --fix --format json").json()["changed"], false);
}

#[test]
fn a_file_that_would_still_not_parse_is_left_alone() {
    let text = format!("{BROKEN}= =\n");
    let project = Project::with(&[("a.alloy", &text)]);

    assert_eq!(project.run("lint --fix").exit, 1);
    assert_eq!(project.read("a.alloy"), text);
}

#[test]
fn standard_input_comes_out_fixed() {
    let output = Project::with(&[]).pipe("lint --fix -", BROKEN);

    assert_eq!(output.stdout, fixed());
    assert!(output.stderr.contains("secret-in-file"));
}

#[test]
fn an_unused_silencer_is_removed_with_its_line() {
    let clean = CLEAN.replace('\n', "\r\n");
    let text = format!(
        "  // alloy-host: ignore dead-end\r\n{}",
        clean.replace("{ }", "{ } // alloy-host: ignore never-fed")
    );
    let project = Project::with(&[("a.alloy", &text)]);

    project.expect("--fix", 0, &[]);
    assert_eq!(project.read("a.alloy"), clean);
}

#[test]
fn a_config_in_yaml_is_fixed_in_its_place() {
    let wrap = |config: &str| {
        format!("kind: ConfigMap\ndata:\n  a.alloy: |\n    {}", config.replace('\n', "\n    "))
    };
    let project = Project::with(&[("a.yaml", &wrap(BROKEN))]);

    assert_eq!(project.run("lint --fix").exit, 0);
    assert_eq!(project.read("a.yaml"), wrap(&fixed()));
}

#[test]
fn a_file_that_cannot_be_replaced_exits_3_and_none_of_its_config_changes() {
    let other = "// alloy-host: ignore dead-end\nlogging { }\n";
    let project = Project::with(&[("a.alloy", other), ("b.alloy", BROKEN)]);
    fs::hard_link(project.path("b.alloy"), project.path("link")).unwrap();

    assert_eq!(project.run("lint --fix").exit, 3);
    assert_eq!((project.read("a.alloy"), project.read("b.alloy")), (other.into(), BROKEN.into()));
}
