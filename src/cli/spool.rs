//! `alloy-host spool`: the service, and what Alloy's unit runs around Alloy.

use std::net::SocketAddr;
use std::path::PathBuf;

use alloy_host_diagnostic::report::Report;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    hook: Option<Hook>,
}

#[derive(Debug, clap::Subcommand)]
enum Hook {
    /// Before Alloy starts: step back in the journal if its last stop was unclean
    #[command(hide = true)]
    BeforeStart(Journal),
    /// Before Alloy stops: have it stop reading the journal, so that it drops no line
    #[command(hide = true)]
    BeforeStop {
        /// Alloy's admin address
        admin: SocketAddr,
    },
    /// After Alloy has stopped: note whether that was clean
    #[command(hide = true)]
    AfterStop(Journal),
}

#[derive(Debug, clap::Args)]
struct Journal {
    /// The spool's address
    spool: SocketAddr,
    /// The journal source's directory in Alloy's storage
    directory: PathBuf,
}

#[cfg(not(target_os = "linux"))]
pub fn run(_args: &Args) -> Report {
    Report::findings(vec![crate::install::needs_linux()])
}

#[cfg(target_os = "linux")]
pub fn run(Args { hook }: &Args) -> Report {
    use alloy_host_desired::spool::{SETTINGS_FILE, STATE_LINK};
    use alloy_host_diagnostic::Diagnostic;
    use alloy_host_spool::{journal, run_service};

    let done = match hook {
        None => run_service(SETTINGS_FILE, STATE_LINK.as_ref()).map(|()| None),
        Some(Hook::BeforeStart(it)) => journal::before_start(&it.directory, it.spool),
        Some(Hook::BeforeStop { admin }) => journal::before_stop(*admin).map(|()| None),
        Some(Hook::AfterStop(it)) => {
            let has_succeeded = std::env::var("SERVICE_RESULT").is_ok_and(|it| it == "success");
            journal::after_stop(&it.directory, it.spool, has_succeeded).map(|()| None)
        }
    };
    match done {
        Ok(None) => Report::default(),
        Ok(Some(time)) => Report::default()
            .text(format!("Alloy's last stop was unclean, so it reads the journal from {time}.\n")),
        Err(error) => {
            let error =
                Diagnostic::error(alloy_host_diagnostic::code::SPOOL_DOWN, format!("{error:#}"));
            Report::usage(error.help("`alloy-host apply` installs the spool, and starts it"))
        }
    }
}
