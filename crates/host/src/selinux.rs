//! SELinux labels.

use anyhow::Result;

use crate::command::{self, HOUR, command, run};

/// Gives a path, and with `recursive` all below it, the label that the policy has for it. A file
/// that is written under another name, or moved, has the wrong one.
pub fn restore_label(path: &str, recursive: bool) -> Result<()> {
    // Where SELinux is off, it does nothing.
    if command::exists("restorecon") {
        let options = if recursive { "-iR" } else { "-i" };
        run(&mut command("restorecon", [options, "--", path]), HOUR)?;
    }
    Ok(())
}
