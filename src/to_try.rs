//! The config of a spec, as `try` and `test` take it.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_preset::spec::Checked;
use alloy_host_preset::{Rendered, config};
use alloy_host_trial::Config;

pub fn to_try(checked: &Checked, rendered: &Rendered) -> Result<Config, Diagnostic> {
    Ok(match &rendered.own {
        Some(own) => Config::planned(own.planned.clone()),
        None => Config::text("<rendered>", &config(&checked.spec, &rendered.pipelines)?),
    })
}
