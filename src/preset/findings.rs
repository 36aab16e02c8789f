//! Lints the config before anything is written.

use std::collections::BTreeSet;

use super::extra::Extra;
use crate::diagnostic::{Diagnostic, Level};
use crate::lint::driver::{self, Settings};
use crate::lint::{self, Options, Policy, Source};
use crate::spec::Spec;
use crate::spec::value::Buffer;
use alloy_host_baseline::MANDATORY_LABELS;

/// `extra_config` is a file of its own, so that its lines are the operator's.
fn lint(spec: &Spec, ours: &str, extra: &str, options: &Options) -> Vec<Diagnostic> {
    let sources = [Source::new(&spec.config_file, ours), Source::new("extra_config", extra)];
    let outcome =
        lint::analyse(&sources, options, |config| driver::check(config, &Settings::default()));
    driver::show::diagnostics(&outcome, &sources)
}

/// `env_keys` are those of the secret file, where it could be read.
pub fn findings(
    spec: &Spec,
    pipelines: &str,
    env_keys: Option<BTreeSet<String>>,
) -> Vec<Diagnostic> {
    let options = Options {
        policy: Some(Policy::Loopback),
        stability: super::sinks::stability(spec).as_str().parse().unwrap_or_default(),
        alloy_version: spec.version.parse().ok(),
        env_keys,
        ..Options::default()
    };
    let extra = Extra::new(spec, pipelines);
    let mut found = lint(spec, &(pipelines.to_owned() + &extra.entrances), &extra.text, &options);
    found.extend(missing_cost_labels(spec, options));
    // A note on our own pipelines is nothing that the operator could act on.
    found.retain(|found| {
        found.level > Level::Note || found.file.as_deref() != Some(&spec.config_file)
    });
    // The config is readable by all.
    found
        .iter_mut()
        .filter(|found| found.code == "secret-in-file")
        .for_each(|found| found.level = Level::Error);
    found
}

/// The ways that `extra_config` takes around the cost labels. Our entrances and the disk buffer keep
/// every label, but lint can't prove so, and is shown the config without them.
fn missing_cost_labels(spec: &Spec, options: Options) -> Vec<Diagnostic> {
    if spec.cost_labels().is_none() || spec.extra_config.is_empty() {
        return Vec::new();
    }
    let options = Options { required_labels: MANDATORY_LABELS.map(String::from).into(), ..options };
    let ours = super::pipelines(&Spec { buffer: Buffer::Memory, ..spec.clone() });
    let mut found = lint(spec, &ours.unwrap_or_default(), &spec.extra_config, &options);
    found.retain(|found| found.code == "required-label");
    found
}
