//! Asks the installed binary about itself and the new config, before that replaces the live one.

use std::fs::{self, DirBuilder};
use std::io::Read;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;

use alloy_host_desired::{Config, Desired, Program};
use alloy_host_diagnostic::code;
use alloy_host_host::command::{Finished, MINUTE, command, finish, last_lines};
use alloy_host_host::files::Ownership;
use alloy_host_host::{accounts, tree};
use anyhow::Result;

use crate::failure::Failure;
use crate::gates::Case;

/// Holds a copy of the config's directory.
pub const CANDIDATE: &str = "/run/alloy-host-candidate";
const NO_CONFIG: &str = "/run/alloy-host-candidate/absent/config.alloy";

pub fn validate(case: Case) -> Result<()> {
    let desired = case.desired;
    let Desired { program, config, user, group, .. } = desired;
    let Program { binary, version, .. } = program;
    // It needs no privilege, so it gets none.
    let (uid, gid) = (accounts::uid(user)?, accounts::gid(group)?);
    let alloy = |args: Vec<&str>| {
        let Finished { status, stdout, stderr } =
            finish(command(binary, args).uid(uid).gid(gid), MINUTE * 2)?;
        anyhow::Ok((status.success(), stdout + &stderr))
    };
    if program.is_package() && case.has_new_program() {
        let (_, printed) = alloy(vec!["--version"])?;
        if version_in(&printed) != Some(version) {
            let first = printed.lines().next().unwrap_or_default();
            let message = format!("{binary} says `{first}`, but `key:version` is {version}");
            let help = "pin a package whose binary has that version";
            return Err(Failure::new(code::VERSION_MISMATCH, &message, help).into());
        }
    }
    // A script that wraps Alloy fails here, as Alloy does. A stub would keep the run waiting.
    if !desired.stays_stopped && is_script(binary) && alloy(vec!["validate", NO_CONFIG])?.0 {
        let message =
            format!("{binary} is a stub and not Alloy: it accepts a config that is absent");
        let help = "to test a playbook with a stub, set `key:start = false`";
        return Err(Failure::new(code::VALIDATE_FAILED, &message, help).into());
    }

    let path = config.path.replacen(&config.directory, CANDIDATE, 1);
    let args = ["validate"].into_iter().chain(config.flags.iter().map(String::as_str));
    let finished = lay_out(config, gid).and_then(|()| alloy(args.chain([&*path]).collect()));
    tree::remove(CANDIDATE, true)?;
    let (succeeded, printed) = finished?;
    if succeeded || has_only_warnings(&printed) {
        return Ok(());
    }
    let printed = printed.replace(CANDIDATE, &config.directory);
    let message = format!("`alloy validate` rejects the new config:\n{}", last_lines(&printed, 30));
    let help = "`alloy-host render config` prints it";
    Err(Failure::new(code::VALIDATE_FAILED, &message, help).into())
}

/// The caller's own tests.
pub fn test(case: Case) -> Result<()> {
    if !case.changes_config_or_program() {
        return Ok(());
    }
    let result = case.hooks.test_candidate();
    // Ctrl-C ends the Alloy of the tests too, which is no failure of theirs.
    alloy_host_host::signals::check()?;
    result.map_err(|error| Failure(error).into())
}

/// Only Alloy's group can enter it.
fn lay_out(config: &Config, gid: u32) -> Result<()> {
    let access = |mode| Ownership { uid: 0, gid, mode };
    DirBuilder::new().mode(0o700).create(CANDIDATE)?;
    for (path, file) in &config.files {
        let copy = path.replacen(&config.directory, CANDIDATE, 1);
        for (end, _) in copy.match_indices('/').filter(|(end, _)| *end >= CANDIDATE.len()) {
            tree::make_directory(&copy[..end], access(0o750), false)?;
        }
        fs::write(&copy, &file.bytes)?;
        access(0o640).give(&fs::File::open(&copy)?)?;
    }
    Ok(())
}

fn is_script(path: &str) -> bool {
    let mut start = [0; 2];
    fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}

fn version_in(printed: &str) -> Option<&str> {
    let mut words = printed.split_whitespace().skip_while(|word| *word != "version");
    words.nth(1).map(|version| version.trim_start_matches('v'))
}

/// `validate` exits 1 on warnings too, though `run` loads such a config.
fn has_only_warnings(printed: &str) -> bool {
    let is_error =
        |line: &str| line.starts_with("Error:") && line.trim() != "Error: validation failed";
    printed.lines().any(|line| line.starts_with("Warning:")) && !printed.lines().any(is_error)
}
