use crate::support::Project;

const OLD: &str = "logging {\n\tlevel = env(\"LEVEL\")\n}\n";

#[test]
fn the_version_comes_from_the_flag_or_the_settings() {
    let new = OLD.replace("env", "sys.env");
    let settings = "[lint]\nalloy_version = \"1.3\"\n";
    let project = Project::with(&[("old", OLD), ("new", &new), ("alloy-host.toml", settings)]);
    let found = |arguments| project.run(&format!("lint --format json {arguments}")).found();

    assert_eq!(found("old new"), ["new:2 error not-in-version"]);
    assert_eq!(found("new --alloy-version v1.4.0-rc.1"), [""; 0]);
    assert_eq!(found("old --upgrade-to 1.19"), ["old:2 warning upgrade-deprecates"]);
    assert_eq!(found("new --upgrade-to 1.19 --no-config"), ["new:1 error upgrade-breaks"]);
}

#[test]
fn a_version_that_alloy_never_had_is_refused() {
    let project = Project::with(&[("a", OLD)]);
    for version in ["0.44", "1", "latest"] {
        let output = project.run(&format!("lint a --alloy-version {version}"));
        assert_eq!(output.exit, 2, "{version}");
    }
}
