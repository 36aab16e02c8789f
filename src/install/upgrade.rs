//! What another release of Alloy means for the config.

use alloy_host_desired::Desired;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_lint::driver::{self, Settings};
use alloy_host_lint::rules::versions::UPGRADE;
use alloy_host_model::{AlloyVersion, Options, Source};

/// What the new release would refuse is left to the config's own lint, which is for that release.
pub fn remarks(desired: &Desired, installed: &str) -> Vec<Diagnostic> {
    let from: Option<AlloyVersion> = installed.parse().ok();
    let to = desired.program.version.parse().ok();
    if from.is_none() || to.is_none() || from == to {
        return Vec::new();
    }
    // Each file is taken by itself, so that modules count however they are imported.
    let options =
        Options { alloy_version: from, upgrade_to: to, partial: true, ..Options::default() };
    let mut found = Vec::new();
    for (path, file) in &desired.config.files {
        if *path == desired.config.path || path.ends_with(".alloy") {
            let sources = [Source::new(path, &file.bytes)];
            let outcome = alloy_host_model::analyse(&sources, &options, |config| {
                driver::apply_settings(
                    config,
                    alloy_host_lint::check(config, UPGRADE),
                    &Settings::default(),
                )
            });
            found.extend(driver::show::diagnostics(&outcome, &sources));
        }
    }
    found.retain(|it| !it.is_error() && UPGRADE.iter().any(|rule| rule.code == it.code));
    found
}
