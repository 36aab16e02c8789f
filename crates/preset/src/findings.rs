//! Lints the config before anything is written.

use std::collections::BTreeSet;

use alloy_host_baseline::MANDATORY_LABELS;
use alloy_host_desired::{Listener, is_allowed};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_lint as lint;
use alloy_host_lint::driver;
use alloy_host_lint::driver::Settings;
use alloy_host_lint::rules::loss::REQUIRED_LABEL;
use alloy_host_lint::rules::security::{SECRET_IN_FILE, open_listener};
use alloy_host_model::{Options, Policy, Source, flow};

use super::extra::Extra;
use crate::spec::Spec;

/// `extra_config` is a file of its own, so that its lines are the operator's.
fn lint(spec: &Spec, ours: &str, extra: &str, options: &Options) -> Vec<Diagnostic> {
    let sources = [Source::new(&spec.config_file, ours), Source::new("extra_config", extra)];
    let outcome = alloy_host_model::analyse(&sources, options, |config| {
        let mut outcome = driver::check(config, &Settings::default());
        let allowed = spec.allowed_listeners();
        let is_named = |listener: &flow::Listener| match Listener::from(listener.clone()).address {
            Some(address) => is_allowed(address, &allowed),
            None => !allowed.is_empty(),
        };
        let (named, others): (Vec<_>, Vec<_>) =
            flow::listeners(config).into_iter().partition(is_named);
        let has =
            |all: &[flow::Listener], at| all.iter().any(|it| config.in_host(it.at).span == at);
        outcome.findings.retain(|found| {
            let at = found.at.span;
            found.code != open_listener::RULE.code || !has(&named, at) || has(&others, at)
        });
        outcome
    });
    driver::show::diagnostics(&outcome, &sources)
}

pub const COMMUNITY_FLAG: &str = "feature.community-components.enabled";

/// How the unit runs Alloy.
pub fn options(spec: &Spec) -> Options {
    Options {
        stability: spec.stability_level.as_str().parse().unwrap_or_default(),
        community: spec.has_flag(COMMUNITY_FLAG),
        alloy_version: spec.version.parse().ok(),
        ..Options::default()
    }
}

/// The flags of `extra_args` on which Alloy would exit. A newer Alloy may know more than we do.
pub fn of_flags(spec: &Spec, unit: &str) -> Vec<Diagnostic> {
    let level = if options(spec).is_newer_than_catalogue() { Level::Warning } else { Level::Error };
    let found =
        lint::install::check_unit(&alloy_host_runtime::Unit::parse([unit]), &[], false, false)
            .into_iter();
    let refusal = |found: lint::Finding| Diagnostic {
        help: found.help,
        ..Diagnostic::new(level, code::INVALID_VALUE, format!("in `extra_args`: {}", found.message))
    };
    found.filter(|found| found.code == lint::install::FLAG).map(refusal).collect()
}

/// `env_keys` are those of the secret file, where it could be read.
pub fn findings(
    spec: &Spec,
    pipelines: &str,
    env_keys: Option<BTreeSet<String>>,
) -> Vec<Diagnostic> {
    let options = Options { policy: Some(Policy::Loopback), env_keys, ..options(spec) };
    let extra = Extra::new(spec, pipelines);
    let mut found = lint(spec, &(pipelines.to_owned() + &extra.entrances), &extra.text, &options);
    found.extend(missing_cost_labels(spec, pipelines, options));
    // A note on our own pipelines is nothing that the operator could act on.
    found.retain(|found| {
        found.level > Level::Note || found.file.as_deref() != Some(&spec.config_file)
    });
    // The config is readable by all.
    found
        .iter_mut()
        .filter(|found| found.code == SECRET_IN_FILE.code)
        .for_each(|found| found.level = Level::Error);
    found
}

/// The ways that `extra_config` takes around the cost labels. Our entrances keep every label,
/// but lint can't prove so, and is shown the config without them.
fn missing_cost_labels(spec: &Spec, pipelines: &str, options: Options) -> Vec<Diagnostic> {
    if spec.cost_labels().is_none() || spec.extra_config.is_empty() {
        return Vec::new();
    }
    let options = Options { required_labels: MANDATORY_LABELS.map(String::from).into(), ..options };
    let mut found = lint(spec, pipelines, &spec.extra_config, &options);
    found.retain(|found| found.code == REQUIRED_LABEL.code);
    found
}
