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
    settle(config, crate::check(config, rules::all()), settings)
}

/// Applies a config's silencers and the settings' levels to what its rules found.
pub fn settle(config: &Config, mut outcome: Outcome, settings: &Settings) -> Outcome {
    if outcome.rules_ran {
        let options = config.options;
        // A silencer for what this run does not look for may serve another.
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
        settings.level(finding.code, finding.level).map(|level| finding.level = level).is_some()
    });
    outcome
}

/// The sources as text, or else why one is none.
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
    findings.extend(unit.other_program().map(|at| {
        let message = "this does not start Alloy itself, so flags and storage were not checked";
        finding(NOT_LINTED, Level::Note, at, message, "start `alloy run` with no wrapper")
    }));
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
        match files.iter().find(|file| file.templated && !outcome.rules_ran) {
            Some(file) => all.findings.push(needs_helm(file)),
            None => {
                let moved = |found: Finding| in_outer(files.get(found.at.file as usize)?, found);
                all.findings.extend(outcome.findings.into_iter().filter_map(moved));
            }
        }
    }
    all.findings.sort_by_key(|finding| finding.at.span.start);
    (!configs.is_empty()).then(|| with_levels(all, settings))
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

/// `None` if it is about text that Helm has yet to fill in.
fn in_outer(file: &Embedded, mut finding: Finding) -> Option<Finding> {
    let span = finding.at.span;
    if file.templated {
        let (before, after) = file.text.split_at_checked(span.start as usize)?;
        let mut line = before.rsplit('\n').take(1).chain(after.split('\n').take(1));
        if line.any(|part| part.contains("{{")) {
            return None;
        }
    }
    let outer = |span: Span| {
        // By its last byte, as the one after it may stand on the next line.
        let end = (span.end as usize).checked_sub(1).map(|last| file.outer_offset(last) + 1);
        match span.start == span.end {
            true => {
                end.map_or(Span::empty(file.outer_offset(0) as u32), |end| Span::empty(end as u32))
            }
            false => Span::new(file.outer_offset(span.start as usize), end.unwrap_or(0)),
        }
    };
    let is_inline =
        |edit: &Edit| !edit.text.contains('\n') && !edit.span.text(&file.text).contains('\n');
    let can_fix = file.verbatim && finding.fix.iter().all(is_inline);
    finding.fix.retain(|_| can_fix);
    finding.suggestion = Default::default();
    finding.fix.iter_mut().for_each(|edit| edit.span = outer(edit.span));
    finding.at = Location { file: 0, span: outer(span) };
    Some(finding)
}
