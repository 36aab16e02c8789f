//! The manual's examples, followed in order.

use std::process::Command;

use crate::platform::{PAYMENTS, PLATFORM, Platform};

const FLEETS: &str = include_str!("../../docs/fleets.md");
const CREDENTIALS: &str = include_str!("../../docs/fleets-credentials.md");
const DELETION: &str = include_str!("../../docs/fleets-deletion.md");

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// Gives what the commands printed.
#[track_caller]
fn follow(platform: &Platform, scripts: &[&str]) -> String {
    let (model, script) = (platform.command(&[]), scripts.concat());
    let directory = std::path::Path::new(model.get_program()).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", &script]).current_dir(platform.path("")).env_clear();
    shell.envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output =
        Platform::output(shell.env("PATH", format!("{}:/usr/bin:/bin", directory.display())));
    println!("{script}{output:?}");
    assert_eq!(output.exit, 0);
    output.stdout
}

#[test]
fn from_the_first_apply_to_the_end_of_the_runbook() {
    let platform = Platform::new();
    let [platform_file, request] = blocks(FLEETS, "toml")[..] else { panic!("two files") };
    platform.remove("requests/.platform");
    platform
        .write(PLATFORM, &format!("api_url = \"{}/api\"\n{platform_file}", platform.cloud.url()));
    platform.write(PAYMENTS, request);
    follow(&platform, &blocks(FLEETS, "sh"));
    assert!(follow(&platform, &blocks(CREDENTIALS, "sh")).contains("fleet_username = \"301001\""));

    let [authorisation, arming] = blocks(DELETION, "toml")[..] else { panic!("two edits") };
    let [read_uid, arm, remove, verify] = blocks(DELETION, "sh")[..] else { panic!("four steps") };
    let table = follow(&platform, &[read_uid]);
    let uid = table.lines().nth(1).unwrap().split_whitespace().nth(1).unwrap();
    platform.edit(PLATFORM, "deletion_authorisations = []", &authorisation.replace("UID", uid));
    platform.write(PAYMENTS, &format!("{arming}{request}"));
    assert!(follow(&platform, &[arm]).contains("deletion_armed, deletion_ready"));
    assert!(follow(&platform, &[remove, verify]).contains("deleted, nothing is left"));
    platform.assert_nothing_is_left();
}

#[test]
fn the_vault_settings_are_accepted() {
    let platform = Platform::new();
    let settings = blocks(CREDENTIALS, "toml")[0].replace("# ", "");
    platform.edit(PLATFORM, "[store]\ndirectory = \"secrets\"", &settings);
    platform.run(&["render"]).ok();
}
