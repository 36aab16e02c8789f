//! `alloy-host fleet-hook`: what Alloy's unit runs around an Alloy that Fleet Management configures.

use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use alloy_host_desired::variables::assignment;
use alloy_host_diagnostic::report::Report;
use alloy_host_diagnostic::secret::Secret;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_runtime::fleet_hold;

#[derive(Debug, clap::Subcommand)]
pub enum Hook {
    /// Write the token to an env file, under the name that Fleet's own pipelines read
    CopyToken { file: PathBuf },
    /// Before Alloy starts: create the hold file
    BeforeStart(Hold),
    /// After Alloy has started: if Fleet is held back, run `release` in the background
    AfterStart(Release),
    /// Have Alloy try to register, again and again
    Release(Release),
    /// After Alloy has stopped: hold Fleet back if Alloy gave up
    AfterStop {
        #[command(flatten)]
        hold: Hold,
        /// Fleet Management's URL
        url: String,
    },
}

#[derive(Debug, clap::Args)]
pub struct Hold {
    #[arg(long = "hold-file", env = fleet_hold::VARIABLE)]
    file: PathBuf,
}

#[derive(Debug, clap::Args)]
pub struct Release {
    #[command(flatten)]
    hold: Hold,
    /// Alloy's admin address
    admin: SocketAddr,
    /// The seconds between two tries
    seconds: u64,
}

pub fn run(hook: &Hook) -> Report {
    let done = match hook {
        Hook::CopyToken { file } => copy_token(file),
        Hook::BeforeStart(hold) => fleet_hold::create(&hold.file),
        Hook::AfterStart(release) => release_if_held(release),
        Hook::Release(Release { hold, admin, seconds }) => {
            fleet_hold::release(&hold.file, *admin, Duration::from_secs(*seconds))
        }
        Hook::AfterStop { hold, url } => {
            fleet_hold::note_exit(&hold.file, env::var("EXIT_STATUS").ok().as_deref(), url)
        }
    };
    match done {
        Ok(()) => Report::default(),
        Err(error) => {
            let message = format!("can't prepare Alloy for Fleet Management: {error}");
            let help = "check that /run has free space; only alloy.service runs this command";
            Report::usage(Diagnostic::error(code::FLEET_UNAVAILABLE, message).help(help))
        }
    }
}

fn copy_token(path: &Path) -> io::Result<()> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.create(true).write(true).truncate(true).open(path)?;
    if let Ok(token) = env::var("GC_API_TOKEN") {
        writeln!(file, "{}", assignment("GCLOUD_RW_API_KEY", &Secret::new(token)))?;
    }
    Ok(())
}

/// The child stays in the unit's control group, so systemd ends it with Alloy.
fn release_if_held(Release { hold, admin, seconds }: &Release) -> io::Result<()> {
    if fleet_hold::is_held(&hold.file)? {
        Command::new(env::current_exe()?)
            .args(["fleet-hook", "release", &admin.to_string(), &seconds.to_string()])
            .env(fleet_hold::VARIABLE, &hold.file)
            .spawn()?;
    }
    Ok(())
}
