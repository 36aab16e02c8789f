//! Reads the config that Alloy runs, and says whether that is valid and in force.

use std::io::ErrorKind;
use std::path::Path;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::code::USAGE;
use alloy_host_diagnostic::doctor_code::CONFIG_BROKEN;
use alloy_host_diagnostic::text::count;
use alloy_host_host::files::sha256;
use alloy_host_lint as lint;
use alloy_host_model::Options;
use alloy_host_model::load::{Document, read_config};
use alloy_host_runtime::metrics::Counters;

use crate::link::{Link, State, level};
use alloy_host_delivery::subject::Subject;
use alloy_host_delivery::survey::Survey;
use alloy_host_host::identity::Disk;

/// An error is for a config that the operator named. One that we found is a link.
pub fn examine(
    subject: &Subject,
    is_given: bool,
    counters: Option<&Counters>,
) -> Result<(Link, Survey), Diagnostic> {
    let unchecked =
        |name: &str, why| (Link::new("config", name, State::Unchecked, why), Survey::default());
    let Some(path) = &subject.config else {
        return Ok(unchecked("Alloy", "its config is not known: give `--config`"));
    };
    let name = path.display().to_string();
    if !is_given && subject.command.flag("config.format").is_some_and(|format| format != "alloy") {
        return Ok(unchecked(&name, "it is not in Alloy's own format"));
    }
    let given =
        is_given.then(|| read_config(path, Path::to_owned)).transpose().map_err(|error| {
            Diagnostic::error(USAGE, format!("can't read {name}: {error}")).help("check `--config`")
        })?;
    let is_as_alloy = subject.identity.as_ref().is_some_and(|identity| identity.can_be_taken());
    let examined = Disk::enter(subject.identity.as_ref(), |disk| {
        match given.map_or_else(|| read_config(path, |path| disk.path(path)), Ok) {
            Ok(files) => judge(&name, &files, subject, disk, counters),
            Err(error) if error.kind() == ErrorKind::PermissionDenied && !is_as_alloy => {
                unchecked(&name, "this user can't read it; run as root")
            }
            Err(error) => {
                let finding =
                    Diagnostic::error(CONFIG_BROKEN, format!("Alloy can't read {name}: {error}"))
                        .help(
                            "run `alloy-host apply`, or put it back where Alloy's user can read it",
                        );
                (Link::found("config", &name, finding), Survey::default())
            }
        }
    });
    Ok(examined.unwrap_or_else(|_| unchecked(&name, "can't take on Alloy's user to read it")))
}

fn judge(
    name: &str,
    files: &[Document],
    subject: &Subject,
    disk: &Disk,
    counters: Option<&Counters>,
) -> (Link, Survey) {
    let sources: Vec<_> = files.iter().map(Document::source).collect();
    // Where the flags can't be seen, any may be set.
    let flag = |name, usual, open| match subject.identity {
        Some(_) => subject.command.flag(name).unwrap_or(usual),
        None => open,
    };
    let options = Options {
        stability: flag("stability.level", "", "experimental").parse().unwrap_or_default(),
        community: flag("feature.community-components.enabled", "false", "true") != "false",
        alloy_version: counters.and_then(|it| it.info("alloy_build_info", "version")?.parse().ok()),
        read_imports: true,
        ..Options::default()
    };
    let (outcome, mut survey) = alloy_host_model::analyse(&sources, &options, |config| {
        let outcome = alloy_host_lint::check(config, lint::rules::of_loading());
        let survey = || Survey::of(config, subject.variables.as_ref(), disk, counters);
        let survey = outcome.rules_ran.then(survey).unwrap_or_default();
        (outcome, survey)
    });
    let errors: Vec<_> =
        outcome.diagnostics(&sources).into_iter().filter(Diagnostic::is_error).collect();
    let loaded = counters.and_then(|counters| counters.info("alloy_config_hash", "sha256"));
    let on_disk = sha256(&files.iter().flat_map(|file| &file.bytes).copied().collect::<Vec<_>>());
    let is_changed = loaded.is_some_and(|loaded| loaded != on_disk);
    // What it has not loaded, it need not have bound.
    survey.needs.listeners.retain(|_| !is_changed);
    let finding = match errors.first() {
        // The linter's own words may quote the file, and only `lint` masks them.
        Some(first) => {
            let is_fatal = counters.is_none() || is_changed || !outcome.rules_ran;
            let message =
                format!("{name} has {}, the first `{}`", count(errors.len(), "error"), first.code);
            Diagnostic {
                file: first.file.clone(),
                line: first.line,
                ..Diagnostic::new(level(is_fatal), CONFIG_BROKEN, message).help(format!(
                    "run `alloy-host lint {name}`: Alloy won't start or reload with it"
                ))
            }
        }
        None if is_changed => {
            Diagnostic::warning(CONFIG_BROKEN, format!("{name} is not what Alloy has loaded"))
                .help("run `alloy-host apply`, or `systemctl reload alloy`")
        }
        None => return (Link::new("config", name, State::Ok, "has no errors"), survey),
    };
    (Link::found("config", name, finding), survey)
}
