//! What lint's findings mean to an installer, which knows how Alloy will be run.

use alloy_host_baseline::MANDATORY_LABELS;
use alloy_host_desired::with_more;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_lint as lint;
use alloy_host_lint::driver::{self, Settings};
use alloy_host_lint::rules::load::stability;
use alloy_host_lint::rules::loss::{REQUIRED_LABEL, listen_port};
use alloy_host_lint::rules::security::{open_listener, secret_in_file};
use alloy_host_model::{Caller, Options, Source, analyse};

use crate::WholeConfig;
use crate::spec::Spec;
use crate::spec::value::Stability;

pub const COMMUNITY_FLAG: &str = "feature.community-components.enabled";

/// How the unit runs Alloy.
pub fn options(spec: &Spec) -> Options {
    Options {
        caller: Caller::Installer,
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
        ..Diagnostic::new(
            level,
            code::INVALID_VALUE,
            format!("in `key:extra_args`: {}", found.message),
        )
    };
    found.filter(|found| found.code == lint::install::FLAG).map(refusal).collect()
}

pub fn for_installer(
    spec: &Spec,
    config: &WholeConfig,
    linted: Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    let (mut kept, mut stability_help) = (Vec::new(), None);
    for mut found in linted {
        let file = found.file.as_deref().unwrap_or_default();
        // The operator can't act on a note about our components, and the unit grants a low port.
        let is_needless = found.level == Level::Note
            && (config.is_ours(file) || found.code == listen_port::RULE.code);
        // Listeners have a gate, which no comment can silence.
        if is_needless || found.code == open_listener::RULE.code {
            continue;
        }
        if found.code == secret_in_file::RULE.code {
            // Only Alloy can read the operator's own files.
            found.level =
                if config.is_public(file) { Level::Error } else { found.level.min(Level::Warning) };
        }
        if found.code == stability::RULE.code {
            let help = stability_help.get_or_insert_with(|| keys_for_stability(spec, config));
            found.help = Some(help.clone());
        }
        kept.push(found);
    }
    kept
}

/// Names the least that lets every component run.
fn keys_for_stability(spec: &Spec, config: &WholeConfig) -> String {
    let passes = |stability: Stability, community| {
        let stability = stability.as_str().parse().unwrap_or_default();
        let options = Options { stability, community, ..config.options(spec) };
        analyse(&config.sources(), &options, |config| {
            lint::check(config, [&stability::RULE]).findings.is_empty()
        })
    };
    let mut keys = Vec::new();
    if !passes(spec.stability_level, true) {
        let is_preview = passes(Stability::PublicPreview, true);
        let level = if is_preview { Stability::PublicPreview } else { Stability::Experimental };
        keys.push(format!("`key:stability_level = \"{}\"`", level.as_str()));
    }
    if !passes(Stability::Experimental, options(spec).community) {
        let flag = format!("--{COMMUNITY_FLAG}");
        keys.push(format!("`key:{}`", with_more("extra_args", &spec.extra_args, [flag])));
    }
    format!("set {}", keys.join(" and "))
}

/// The ways that `extra_config` takes around the cost labels. Our entrances keep every label,
/// but lint can't prove so, and is shown the config without them.
pub fn missing_cost_labels(spec: &Spec, pipelines: &str) -> Vec<Diagnostic> {
    if spec.cost_labels().is_none() || spec.extra_config.is_empty() {
        return Vec::new();
    }
    let required_labels = MANDATORY_LABELS.map(String::from).into();
    let options = Options { required_labels, ..options(spec) };
    let sources = [
        Source::new(&spec.config_file, pipelines),
        Source::new("extra_config", &*spec.extra_config),
    ];
    let outcome = analyse(&sources, &options, |config| driver::check(config, &Settings::default()));
    let mut found = driver::show::diagnostics(&outcome, &sources);
    found.retain(|found| found.code == REQUIRED_LABEL.code);
    found
}
