//! Holds findings against the release of Alloy that a Compose file or a Dockerfile names.

use alloy_host_diagnostic::Level;
use alloy_host_model::{Config, Options, Source, analyse};
use rustc_hash::FxHashMap;

use crate::{Finding, Outcome, rules};

/// Leaves out the findings that do not hold for the pinned release. It adds none, as it does not
/// look for a pin in a config that has no finding: that takes `--alloy-version`.
pub fn for_pinned_image(config: &Config, mut outcome: Outcome) -> Outcome {
    let is_stated = config.options.alloy_version.or(config.options.upgrade_to).is_some();
    if is_stated || !outcome.rules_ran || !outcome.findings.iter().any(may_depend_on_version) {
        return outcome;
    }
    let Some(version) = config.surroundings().pinned_version() else { return outcome };
    let options = Options { alloy_version: Some(version), ..config.options.clone() };
    let (given, _) = config.given_and_imported();
    let sources: Vec<_> = given.iter().map(|file| Source::new(file.name, file.bytes)).collect();
    let pinned = analyse(&sources, &options, |config| crate::check(config, rules::all()));

    let mut levels = FxHashMap::default();
    for finding in &pinned.findings {
        let level = levels.entry(finding.at).or_insert(finding.level);
        *level = finding.level.max(*level);
    }
    outcome.findings.retain_mut(|finding| {
        let Some(level) = levels.get(&finding.at) else { return false };
        finding.level = finding.level.min(*level);
        true
    });
    outcome
}

fn may_depend_on_version(finding: &Finding) -> bool {
    finding.level == Level::Error
        || finding.level == Level::Warning
            && matches!(finding.code, "deprecated" | "overridden-label" | "match-never-matches")
}
