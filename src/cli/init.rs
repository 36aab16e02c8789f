//! `alloy-host init`.

use std::path::PathBuf;

use super::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to write alloy.toml and the config, such as /srv/alloy
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// A config of Alloy, Promtail, Grafana Agent, Prometheus or the OpenTelemetry Collector to start from. Repeat it for several [default: those that run on this host]
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    /// The Alloy that converts another agent's config [default: the installed one, else a temporary download]
    #[arg(long, value_name = "BIN")]
    alloy: Option<PathBuf>,
    /// Write one key into the spec, such as `prom_url=https://...`
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<String>,
}

#[cfg(not(target_os = "linux"))]
pub fn run(_args: &Args, _format: Format) -> alloy_host_diagnostic::report::Report {
    alloy_host_diagnostic::report::Report::findings(vec![crate::install::needs_linux()])
}

#[cfg(target_os = "linux")]
pub use linux::run;

#[cfg(target_os = "linux")]
mod linux {
    use std::cell::OnceCell;
    use std::io::{IsTerminal, Write, stderr, stdin};
    use std::path::PathBuf;
    use std::process::Command;

    use alloy_host_converge::Loaded;
    use alloy_host_diagnostic::report::{Exit, Report};
    use alloy_host_diagnostic::{Diagnostic, code};
    use alloy_host_init::{Ask, Question};
    use alloy_host_preset::spec::Request;

    use super::{Args, Format};
    use crate::cli::install::{SpecArgs, taken_as_enabled};
    use crate::fetch_alloy;

    pub fn run(args: &Args, format: Format) -> Report {
        let spec = match SpecArgs::of_assignments(&args.assignments).request(taken_as_enabled()) {
            Ok(spec) => spec,
            Err(error) => return Report::usage(error),
        };
        let download = OnceCell::new();
        let is_interactive =
            format == Format::Text && stdin().is_terminal() && stderr().is_terminal();
        let ask: Ask = &ask;
        let request = alloy_host_init::Request {
            directory: &args.directory,
            from: &args.from,
            assignments: &spec.assignments,
            alloy: &|| converter(args, &spec, &download),
            ask: is_interactive.then_some(ask),
            is_managed: Loaded::read().is_ok_and(|loaded| loaded.stored().is_some()),
        };
        alloy_host_init::init(&request).unwrap_or_else(|error| {
            let is_usage = [code::USAGE, "unreadable"].contains(&error.code);
            let exit = if is_usage { Exit::Usage } else { Exit::Findings };
            Report { exit, ..Report::refused(vec![error]) }
        })
    }

    /// A host that runs Promtail has no Alloy yet, so one is downloaded for as long as this runs.
    fn converter(
        args: &Args,
        spec: &Request,
        download: &OnceCell<fetch_alloy::Temporary>,
    ) -> Result<PathBuf, Diagnostic> {
        let spec = spec.check(None)?.spec;
        let named = args.alloy.as_deref().or(spec.manual_bin_src.as_deref().map(AsRef::as_ref));
        let found = alloy_host_trial::find_alloy(named, &spec.version);
        if found.is_ok() || named.is_some() {
            return found;
        }
        if let Some(fetched) = download.get() {
            return Ok(fetched.binary());
        }
        let help = "`init` needs an Alloy to convert with: name one with `--alloy BIN`, or a mirror with `--set release_base=URL`";
        let fetched = fetch_alloy::temporary(&spec).map_err(|error| error.help(help))?;
        Ok(download.get_or_init(|| fetched).binary())
    }

    fn ask(Question { prompt, is_secret }: Question) -> String {
        let echo = |setting| {
            if is_secret {
                // Without stty the answer is shown, and is still read.
                let _ = Command::new("stty").arg(setting).status();
            }
        };
        echo("-echo");
        let _ = write!(stderr(), "{prompt}: ");
        let mut answer = String::new();
        let _ = stdin().read_line(&mut answer);
        echo("echo");
        if is_secret {
            let _ = writeln!(stderr());
        }
        answer.trim().to_owned()
    }
}
