//! The gates that follow from a config's `Needs` and the spec, whatever the host is like.

mod listeners;
pub mod sandbox;

use alloy_host_diagnostic::Diagnostic;

use crate::WholeConfig;
use crate::spec::Spec;

pub fn all(spec: &Spec, config: &WholeConfig) -> Vec<Diagnostic> {
    [listeners::gate(spec, &config.needs), sandbox::gate(spec, config)].concat()
}
