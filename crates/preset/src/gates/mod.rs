//! The gates that follow from a config's `Needs` and the spec, whatever the host is like.

mod listeners;
pub mod sandbox;

use alloy_host_diagnostic::Diagnostic;

use crate::WholeConfig;
use crate::spec::Spec;

pub fn all(spec: &Spec, config: &WholeConfig) -> Vec<Diagnostic> {
    [listeners::gate(spec, &config.needs), sandbox::gate(spec, config)].concat()
}

/// An item that a list of the spec lacks, so that a gate refuses the config.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingGrant {
    pub key: &'static str,
    pub item: String,
}

pub fn missing_grants(spec: &Spec, config: &WholeConfig) -> Vec<MissingGrant> {
    [listeners::missing_grants(spec, &config.needs), sandbox::missing_grants(spec, config)].concat()
}
