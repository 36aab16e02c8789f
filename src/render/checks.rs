//! The checks that ask Grafana Cloud. None of them stores anything there.

use super::assess::Assessment;
use super::change::{Step, Thing, Verb};
use super::secrets::Secrets;
use crate::code;
use crate::diagnostic::{Diagnostic, Level};
use crate::doctor::probe;
use crate::host::systemd::ALLOY;
use crate::spec::Spec;

pub fn preflight(Assessment { checked, facts, .. }: &Assessment) -> Vec<Diagnostic> {
    if facts.secrets.environment.is_none() {
        return vec![Diagnostic::note(
            code::NOT_CHECKED,
            "the credentials were not probed, as the secret file can't be read",
        )];
    }
    let mut found = endpoints(&checked.spec, &facts.secrets, Level::Error);
    found.extend(fleet(&checked.spec, &facts.secrets));
    found
}

/// A changed secret that is rejected must not replace one that works.
pub fn before_restart(
    Assessment { checked, facts, observed, steps, .. }: &Assessment,
) -> Vec<Diagnostic> {
    let loads = |step: &Step| matches!(step, Step::Service(Verb::Start | Verb::Restart | Verb::Reload, unit) if unit == ALLOY);
    if !checked.spec.enabled || !steps.iter().any(loads) {
        return Vec::new();
    }
    let is_rewritten = steps.iter().any(|step| matches!(step.changed(), Some(Thing::Secret(_))));
    let is_changed =
        is_rewritten || observed.is_secret_stale || facts.secrets.differs_from_record();
    let mut found = Vec::from_iter(fleet(&checked.spec, &facts.secrets));
    if facts.is_installed() && is_changed {
        found.extend(endpoints(&checked.spec, &facts.secrets, Level::Warning));
    }
    found
}

/// `silence` is the level of an endpoint that gives no answer.
fn endpoints(spec: &Spec, secrets: &Secrets, silence: Level) -> Vec<Diagnostic> {
    probe::credentials(spec, |key| secrets.value(key), silence)
}

/// Alloy exits if it can't register, local pipelines and all, so silence refuses too.
fn fleet(spec: &Spec, secrets: &Secrets) -> Option<Diagnostic> {
    let (is_rejected, cause) = probe::fleet(spec, |key| secrets.value(key))?;
    Some(Diagnostic {
        code: if is_rejected { code::FLEET_REJECTED } else { code::FLEET_UNAVAILABLE },
        message: format!("Alloy would exit, as it could not register: {}", cause.message),
        ..cause
    })
}
