//! The unit holds no logic: its hooks are commands of the binary.

use std::os::unix::fs::PermissionsExt;

use alloy_host_runtime::env_file::EnvFile;

use crate::alloy_host;

#[test]
fn the_unit_runs_no_shell() {
    let fleet = ["--set=fleet_url=https://fleet.test", "--set=fleet_username=1"];
    let output =
        alloy_host(&["render", "unit", "-f", "fixtures/specs/node.toml"]).args(fleet).unwrap();
    let unit = String::from_utf8(output.stdout).unwrap();
    let commands = unit.lines().filter_map(|line| line.strip_prefix("Exec")?.split_once('='));
    let mut programs: Vec<_> =
        commands.filter_map(|(_, command)| command.split(' ').next()?.rsplit('/').next()).collect();
    programs.sort_unstable();
    programs.dedup();
    assert_eq!(programs, ["alloy", "alloy-host", "rm", "systemctl"]);
}

#[test]
fn the_token_is_copied_whole_into_a_file_of_one_user() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("fleet.env");
    let token = r#"a"b\c$d 'e' #f"#;

    alloy_host(&["fleet-hook", "copy-token"]).arg(&path).env("GC_API_TOKEN", token).unwrap();
    let file = EnvFile::parse(&std::fs::read(&path).unwrap());
    assert_eq!(file.get("GCLOUD_RW_API_KEY").unwrap().value.expose(), token);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    alloy_host(&["fleet-hook", "copy-token"]).arg(&path).env_remove("GC_API_TOKEN").unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"");
}
