//! The plan of `credentials pull`.

use alloy_host_desired::Desired;
use alloy_host_host::systemd::ALLOY;

use crate::change::{Resource, Step, Verb};
use crate::layout;
use crate::observed::Observed;

/// The part of a plan that brings a new secret into use. A timer runs it, so it repairs no drift,
/// and starts nothing that somebody has stopped.
pub fn rotation(mut steps: Vec<Step>, desired: &Desired, host: &Observed) -> Vec<Step> {
    let is_rewritten = steps.iter().any(Step::writes_secret);
    steps.retain(|step| {
        matches!(step.changed(), Some(Resource::Secret(_) | Resource::Record(_)))
            || step.saves_secret()
    });
    let mut restarts = Vec::new();
    if host.spool.is_secret_stale {
        restarts.push(Step::Service(Verb::Restart, layout::SPOOL.into()));
    }
    let has_no_spool = host.spool.address.is_none();
    if host.service.is_started() && (host.is_secret_stale || (is_rewritten && has_no_spool)) {
        restarts.extend([Step::Service(Verb::Restart, ALLOY.into()), Step::Verify]);
    } else if host.service.is_started()
        && !restarts.is_empty()
        && desired.delivery_timeout.is_some()
    {
        restarts.push(Step::Verify);
    }
    let after_secret = steps.iter().position(Step::writes_secret).map_or(0, |at| at + 1);
    steps.splice(after_secret..after_secret, restarts);
    steps
}
