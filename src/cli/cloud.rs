//! `alloy-host cloud`.

use super::Format;
use crate::diagnostic::Diagnostic;
use crate::report::Report;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: &Args, _format: Format) -> Report {
    Report::usage(Diagnostic::error("usage", "this command is not built yet"))
}
