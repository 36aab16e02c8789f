//! Lints one config, one template or one unit, with its settings and silencers.

use std::path::Path;

use alloy_host_diagnostic::Level;
use alloy_host_jinja::Dialect;
use alloy_host_model::{Config, Source};
use alloy_host_runtime::Unit;
use alloy_host_runtime::env_file::EnvFile;
use alloy_host_syntax::{self as syntax};

use super::{NOT_LINTED, Settings, codes, finding, silence, template};
use crate::{Finding, Outcome, rules};

/// Runs every rule on a config, and then applies its silencers and the settings' levels.
pub fn check(config: &Config, settings: &Settings) -> Outcome {
    let outcome = rules::versions::for_pinned_image(config, crate::check(config, rules::all()));
    apply_settings(config, outcome, settings)
}

/// Applies a config's silencers and the settings' levels to what its rules found.
pub fn apply_settings(config: &Config, mut outcome: Outcome, settings: &Settings) -> Outcome {
    if outcome.rules_ran {
        let options = config.options;
        // A silencer is not unused if this run skips its rule: another run may need it.
        let could_fire = |code: &str| match code {
            "env-key-missing" => options.env_keys.is_some(),
            "required-label" => !options.required_labels.is_empty(),
            "not-in-version" => options.alloy_version.is_some(),
            _ if rules::is_ruled_out_by_place(config, code) => false,
            _ if rules::versions::UPGRADE.iter().any(|rule| rule.code == code) => false,
            _ => !options.partial || rules::find(code).is_none(),
        };
        silence::apply(&silence::in_config(config), &mut outcome.findings, could_fire);
    }
    with_levels(outcome, settings)
}

/// As `apply_settings`. A silencer of a real rule is never unused here, as other values may need it.
pub(super) fn apply_settings_in_template(
    config: &Config,
    mut outcome: Outcome,
    settings: &Settings,
) -> Outcome {
    if outcome.rules_ran {
        let is_misspelt = |code: &str| codes().all(|topic| topic.code != code);
        silence::apply(&silence::in_config(config), &mut outcome.findings, is_misspelt);
    }
    with_levels(outcome, settings)
}

/// Lints a file that is a Jinja template.
pub fn template_file(source: Source, mut context: template::Context) -> Outcome {
    context.relation.may_be_drop_in = template::may_be_drop_in(Path::new(source.name));
    let findings = match decoded(&[source]) {
        Ok(texts) => template::check(texts[0], Dialect::File, context),
        Err(outcome) => return outcome,
    };
    with_levels(Outcome { findings, imported: Vec::new(), rules_ran: true }, context.settings)
}

pub(super) fn with_levels(mut outcome: Outcome, settings: &Settings) -> Outcome {
    outcome.findings.retain_mut(|finding| {
        let Some(level) = settings.level(finding.code, finding.level) else { return false };
        finding.level = level;
        true
    });
    outcome
}

/// The sources as text, or the error of the first one that is not UTF-8.
pub(super) fn decoded<'a>(sources: &[Source<'a>]) -> Result<Vec<&'a str>, Outcome> {
    let decode = |(file, source): (u32, &Source<'a>)| {
        syntax::decode(source.bytes).map_err(|error| Outcome {
            findings: vec![Finding::syntax(file, &error)],
            ..Outcome::default()
        })
    };
    (0..).zip(sources).map(decode).collect()
}

/// `sources` are a unit and its drop-ins. `all_read` says that it has no env files but these.
pub fn unit(
    sources: &[Source],
    env_files: &[&EnvFile],
    all_read: bool,
    settings: &Settings,
) -> Outcome {
    let texts = match decoded(sources) {
        Ok(texts) => texts,
        Err(outcome) => return outcome,
    };
    let unit = Unit::parse(texts.iter().copied());
    let mut findings =
        crate::install::check_unit(&unit, env_files, all_read, settings.policy.is_some());
    if let Some(at) = unit.other_program() {
        let message = "this does not start Alloy itself, so flags and storage were not checked";
        let help = "start `alloy run` with no wrapper";
        findings.push(finding(NOT_LINTED, Level::Note, at, message, help));
    }
    findings.sort_by_key(|finding| finding.at);
    let silencers: Vec<_> =
        (0..).zip(texts).flat_map(|(file, text)| silence::in_unit(file, text)).collect();
    silence::apply(&silencers, &mut findings, |_| true);
    with_levels(Outcome { findings, imported: Vec::new(), rules_ran: true }, settings)
}

/// A message may name another line, as in "first defined on line 3". Where the config lies within
/// another text, `moved` gives that line's number there.
pub(super) fn with_moved_lines(mut finding: Finding, moved: impl Fn(usize) -> usize) -> Finding {
    for text in finding.help.iter_mut().chain([&mut finding.message]) {
        let mut parts = text.split(" line ");
        let mut new = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let rest = part.trim_start_matches(|it: char| it.is_ascii_digit());
            new += &match part[..part.len() - rest.len()].parse() {
                // "Line 3 of" counts in another file, or in a string.
                Ok(number) if !rest.starts_with(" of ") => format!(" line {}{rest}", moved(number)),
                _ => format!(" line {part}"),
            };
        }
        *text = new;
    }
    finding
}
