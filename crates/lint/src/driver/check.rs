//! Lints one config, one YAML file or one unit, with its settings and silencers.

use alloy_host_diagnostic::Level;
use alloy_host_model::{Config, Options, Source, analyse};
use alloy_host_runtime::Unit;
use alloy_host_runtime::env_file::EnvFile;
use alloy_host_syntax::{self as syntax, Edit, Lines, Location, Span};

use super::embedded::{self, Embedded};
use super::{NOT_LINTED, Settings, finding, silence};
use crate::{Finding, Outcome, rules};

/// Runs every rule on a config, and then applies its silencers and the settings' levels.
pub fn check(config: &Config, settings: &Settings) -> Outcome {
    apply_settings(config, crate::check(config, rules::all()), settings)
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
            _ if rules::versions::UPGRADE.iter().any(|rule| rule.code == code) => false,
            _ => !options.partial || rules::find(code).is_none(),
        };
        silence::apply(&silence::in_config(config), &mut outcome.findings, could_fire);
    }
    with_levels(outcome, settings)
}

fn with_levels(mut outcome: Outcome, settings: &Settings) -> Outcome {
    outcome.findings.retain_mut(|finding| {
        let Some(level) = settings.level(finding.code, finding.level) else { return false };
        finding.level = level;
        true
    });
    outcome
}

/// The sources as text, or the error of the first one that is not UTF-8.
fn decoded<'a>(sources: &[Source<'a>]) -> Result<Vec<&'a str>, Outcome> {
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

/// Lints the configs within a YAML file. `None` if it is valid YAML, and holds none.
pub fn yaml(source: Source, options: &Options, settings: &Settings) -> Option<Outcome> {
    let text = match decoded(&[source]) {
        Ok(texts) => texts[0],
        Err(outcome) => return Some(outcome),
    };
    let configs = match embedded::find(text) {
        Ok(configs) => configs,
        Err(error) => {
            let at = Location { file: 0, span: Lines::new(text).span(error.marker().line()) };
            let message = format!("this is not valid YAML: {}", error.info());
            let help = "if it is a Helm template, pipe `helm template` into `alloy-host lint -`";
            let findings = vec![finding("syntax", Level::Error, at, &message, help)];
            return Some(Outcome { findings, ..Outcome::default() });
        }
    };
    let mut all = Outcome { rules_ran: true, ..Outcome::default() };
    for files in &configs {
        let sources: Vec<_> =
            files.iter().map(|file| Source::new(source.name, &file.text)).collect();
        // What it imports lies in the container, not on this machine.
        let partial = options.partial || files.iter().any(|file| file.partial);
        let options = Options { partial, read_imports: false, ..options.clone() };
        let outcome = analyse(&sources, &options, |config| check(config, settings));
        if !outcome.rules_ran
            && let Some(file) = files.iter().find(|file| file.templated)
        {
            all.findings.push(needs_helm(file));
            continue;
        }
        let moved = |found: Finding| in_outer(files.get(found.at.file as usize)?, found);
        all.findings.extend(outcome.findings.into_iter().filter_map(moved));
    }
    if configs.is_empty() {
        return None;
    }
    all.findings.sort_by_key(|finding| finding.at.span.start);
    Some(with_levels(all, settings))
}

fn needs_helm(file: &Embedded) -> Finding {
    let start = file.outer_offset(file.text.find("{{").unwrap_or(0));
    finding(
        NOT_LINTED,
        Level::Note,
        Location { file: 0, span: Span::new(start, start + 2) },
        &format!(
            "`{}` holds Helm's templates and does not parse as it stands, so it was not checked",
            file.key
        ),
        "pipe `helm template` into `alloy-host lint -`",
    )
}

/// Moves a finding to its place in the YAML file. `None` if Helm has yet to fill in its line.
fn in_outer(file: &Embedded, mut finding: Finding) -> Option<Finding> {
    let span = finding.at.span;
    if file.templated {
        let (before, after) = file.text.split_at_checked(span.start as usize)?;
        let mut line = before.rsplit('\n').take(1).chain(after.split('\n').take(1));
        if line.any(|part| part.contains("{{")) {
            return None;
        }
    }
    let is_inline =
        |edit: &Edit| !edit.text.contains('\n') && !edit.span.text(&file.text).contains('\n');
    if !file.verbatim || !finding.fix.iter().all(is_inline) {
        finding.fix.clear();
    }
    finding.suggestion = None;
    finding.fix.iter_mut().for_each(|edit| edit.span = file.outer_span(edit.span));
    finding.at = Location { file: 0, span: file.outer_span(span) };
    Some(finding)
}
