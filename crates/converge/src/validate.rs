//! Asks the installed binary about itself and the new config, before that replaces the live one.

use std::os::unix::process::CommandExt;

use anyhow::Result;

use super::failure::Failure;
use crate::code;
use crate::host::accounts;
use crate::host::command::{Finished, MINUTE, command, finish, last_lines};
use crate::host::files::{Ownership, Place};
use crate::spec::Spec;
use crate::spec::value::{InstallMethod, Stability};

pub const CANDIDATE: &str = "/run/alloy-host-candidate.alloy";

pub fn validate(spec: &Spec, config: &str) -> Result<()> {
    // It needs no privilege, so it gets none.
    let (uid, gid) = (accounts::uid(&spec.user)?, accounts::gid(&spec.group)?);
    let alloy = |args: &[&str]| {
        finish(command(spec.binary(), args.iter().copied()).uid(uid).gid(gid), MINUTE * 2)
    };

    if spec.install_method != InstallMethod::Manual {
        let Finished { stdout, stderr, .. } = alloy(&["--version"])?;
        let printed = stdout + &stderr;
        if version_in(&printed) != Some(&spec.version) {
            let first = printed.lines().next().unwrap_or_default();
            let message =
                format!("{} says `{first}`, but `version` is {}", spec.binary(), spec.version);
            let help = "pin a package whose binary has that version";
            return Err(Failure::new(code::VERSION_MISMATCH, &message, help).into());
        }
    }

    let candidate = Place::open(CANDIDATE)?;
    candidate.write(&mut config.as_bytes(), Ownership { uid: 0, gid, mode: 0o640 })?;
    let stability = format!("--stability.level={}", spec.stability_level.as_str());
    let finished = match spec.stability_level {
        Stability::GenerallyAvailable => alloy(&["validate", CANDIDATE]),
        _ => alloy(&["validate", &stability, CANDIDATE]),
    };
    candidate.remove()?;
    let Finished { succeeded, stdout, stderr } = finished?;
    let printed = (stdout + &stderr).replace(CANDIDATE, &spec.config_file);
    if succeeded || has_only_warnings(&printed) {
        return Ok(());
    }
    let message = format!("`alloy validate` rejects the new config:\n{}", last_lines(&printed, 30));
    Err(Failure::new(code::VALIDATE_FAILED, &message, "`alloy-host render config` prints it")
        .into())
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
