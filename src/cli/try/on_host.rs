//! `try` with the config or the sample of this host.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::code::USAGE;
use alloy_host_diagnostic::report::Report;
use alloy_host_trial::review::Plans;
use alloy_host_trial::{Config, clean_up_on_signals, host};

use super::printer::Printer;
use super::{Args, finish, progress, unwritable, with_input};
use crate::cli::Format;
use crate::host_data::{PresentAlloy, given_side};

/// Without a `given` config, it is the one that this host's Alloy runs.
pub fn attempt(
    args: &Args,
    format: Format,
    given: Option<Config>,
    against: Option<&Config>,
) -> Result<Report, Diagnostic> {
    let (side, other);
    if let Some(config) = given {
        let (entrance, runner) = (args.entrance(&config)?, args.alloy.runner()?);
        side = given_side(&config, &entrance, &runner)?;
        other = against.map(|config| given_side(config, &entrance, &runner)).transpose()?;
    } else {
        let present = PresentAlloy::find().ok_or_else(|| {
            Diagnostic::error(USAGE, "this host has no Alloy whose config could be tried")
                .help("name a config, or give a spec with `-f`")
        })?;
        let config = present.config()?;
        let mut entrance = present.as_its_user(|| args.entrance(&config))?;
        entrance.env = present.variables()?.into_iter().chain(entrance.env).collect();
        let runner = present.runner(&args.alloy.runner()?);
        if let Some(input) = &args.input {
            return with_input(args, format, input, entrance, |entrance| {
                Ok((present.as_its_user(|| Plans::of(&config, against, entrance))?, runner))
            });
        }
        side = present.side(&config, &entrance, &runner)?;
        let not_running = |side| host::Side { admin: None, ..side };
        other = against
            .map(|config| present.side(config, &entrance, &runner).map(not_running))
            .transpose()?;
    }
    clean_up_on_signals()?;
    let spinner = progress("sampling", None);
    let labels = args.label.iter().cloned().collect();
    let (part, summary, secrets) = host::try_source(&side, other.as_ref(), &labels, args.stages)?;
    drop(spinner);

    let mut report = Report::findings(summary.diagnostics.clone());
    let mut printer = Printer::new(args, format, &secrets).map_err(unwritable)?;
    let printed = printer.part(part).and_then(|()| printer.end(&mut report, &summary));
    finish(report, printed)
}
