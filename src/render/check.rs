//! Lints the config before anything is written.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use crate::diagnostic::{Diagnostic, Level};
use crate::lint::driver::{self, Settings};
use crate::lint::flow::{Listener, Protocol};
use crate::lint::{self, Options, Policy, Source};
use crate::spec::Spec;
use alloy_host_baseline::MANDATORY_LABELS;

/// `extra_config` is a file of its own, so that its lines are the operator's.
fn sources<'a>(spec: &'a Spec, ours: &'a str) -> [Source<'a>; 2] {
    [Source::new(&spec.config_file, ours), Source::new("extra_config", &*spec.extra_config)]
}

/// The TCP addresses that `extra_config` binds, as far as they are known before it runs.
pub fn extra_listeners(spec: &Spec) -> Vec<SocketAddr> {
    let [_, extra] = sources(spec, "");
    let options = Options { partial: true, ..Options::default() };
    let address =
        |listener: Listener| Some(SocketAddr::new(listener.host?.parse().ok()?, listener.port?));
    lint::analyse(&[extra], &options, |config| {
        let listeners = lint::flow::listeners(config).into_iter();
        listeners
            .filter(|listener| listener.protocol == Protocol::Tcp)
            .filter_map(address)
            .collect()
    })
}

/// `env_keys` are those of the secret file, where it could be read.
pub fn findings(
    spec: &Spec,
    pipelines: &str,
    env_keys: Option<BTreeSet<String>>,
) -> Vec<Diagnostic> {
    let sources = sources(spec, pipelines);
    let options = Options {
        policy: Some(Policy::Loopback),
        stability: spec.stability_level.as_str().parse().unwrap_or_default(),
        alloy_version: spec.version.parse().ok(),
        env_keys,
        required_labels: spec
            .cost_labels()
            .iter()
            .flat_map(|_| MANDATORY_LABELS)
            .map(str::to_owned)
            .collect(),
        ..Options::default()
    };
    let outcome =
        lint::analyse(&sources, &options, |config| driver::check(config, &Settings::default()));
    let mut found = driver::show::diagnostics(&outcome, &sources);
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
