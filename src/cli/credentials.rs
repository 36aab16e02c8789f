//! `alloy-host credentials`.

use alloy_host_diagnostic::report::Report;

use super::Format;
use super::install::{SpecArgs, taken_as_enabled};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Read the store by `credentials_file`, and restart what reads a new value, going back if it fails
    Pull(SpecArgs),
}

pub fn run(Args { command: Command::Pull(spec) }: &Args, _format: Format) -> Report {
    spec.run(taken_as_enabled(), crate::install::pull_credentials)
}
