//! `alloy-host unit-hook`: what Alloy's unit runs as root, to keep Alloy's view of the host right.

use std::path::PathBuf;

use alloy_host_diagnostic::report::Report;

#[derive(Debug, clap::Subcommand)]
pub enum Hook {
    /// Before Alloy starts: put the last whole config back, if a run was cut off as it wrote a new one
    RestoreConfig { directory: String },
    /// After Alloy has started: let it see each of these paths that appears or is replaced
    WatchMounts {
        /// Alloy's process
        #[arg(long, env = "MAINPID")]
        pid: i32,
        /// Do not go into the background
        #[arg(long)]
        wait: bool,
        /// A path that is mounted for reading
        #[arg(long, value_name = "PATH")]
        read: Vec<PathBuf>,
        /// A path that is mounted for writing
        #[arg(long, value_name = "PATH")]
        write: Vec<PathBuf>,
    },
}

#[cfg(not(target_os = "linux"))]
pub fn run(_hook: &Hook) -> Report {
    Report::findings(vec![crate::install::needs_linux()])
}

#[cfg(target_os = "linux")]
pub fn run(hook: &Hook) -> Report {
    use alloy_host_diagnostic::{Diagnostic, code};

    match act(hook) {
        Ok(text) => Report::default().text(text),
        Err(error) => {
            let error = Diagnostic::error(code::STEP_FAILED, format!("{error:#}"));
            Report::usage(error.help("run `alloy-host apply`"))
        }
    }
}

/// Gives what to say in the journal.
#[cfg(target_os = "linux")]
fn act(hook: &Hook) -> anyhow::Result<String> {
    use alloy_host_host::{mounts, systemd};

    match hook {
        Hook::RestoreConfig { directory } => {
            if alloy_host_converge::restore_config(directory)? == 0 {
                return Ok(String::new());
            }
            Ok("A run was cut off, so the config is the earlier one. Run `alloy-host apply`.\n"
                .into())
        }
        // The child stays in the unit's control group, so systemd ends it with Alloy.
        Hook::WatchMounts { wait: false, pid, .. } => {
            let mut child = std::process::Command::new(std::env::current_exe()?);
            child.args(std::env::args_os().skip(1)).arg("--wait");
            child.env_clear().env("MAINPID", pid.to_string()).spawn()?;
            Ok(String::new())
        }
        Hook::WatchMounts { pid, read, write, .. } => {
            let Some(path) = mounts::keep_current(*pid, read, write) else {
                return Ok(String::new());
            };
            // The restart ends this process, so the reason is logged first.
            eprintln!("{} is new, so Alloy is restarted to see it.", path.display());
            systemd::queue_restart(systemd::ALLOY)?;
            Ok(String::new())
        }
    }
}
