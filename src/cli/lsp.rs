//! `alloy-host lsp`.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::{Exit, Report};
use alloy_host_lsp as lsp;
use alloy_host_lsp::Ending;

use super::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Accepted because some editors pass it; there is no other transport
    #[arg(long)]
    stdio: bool,
}

pub fn run(_args: &Args, _format: Format) -> Report {
    // Standard output belongs to the protocol.
    let report = match lsp::serve(std::io::stdin(), std::io::stdout()) {
        Ok(Ending::Orderly) => Report::default(),
        Ok(Ending::Abrupt) => Report { exit: Exit::Findings, ..Report::default() },
        Err(error) => Report::usage(
            Diagnostic::error("usage", format!("can't talk to the editor: {error}"))
                .help("let an editor start this command; to check files, run `alloy-host lint`"),
        ),
    };
    report.raw()
}
