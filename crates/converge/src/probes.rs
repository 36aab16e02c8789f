//! Asks the new config's endpoints whether they take its credentials.

use alloy_host_backend::endpoint::{Endpoint, Protocol};
use alloy_host_backend::probe;
use alloy_host_diagnostic::{Diagnostic, Level, code};

use crate::file_access::planned_identity;
use crate::gates::Case;

/// `None` if the secret file can't be read.
fn endpoints(Case { desired, host, hooks, .. }: Case) -> Option<Vec<Endpoint>> {
    Some(hooks.endpoints(host.secrets.environment.as_ref()?, planned_identity(desired)))
}

/// For `preflight --online`: every endpoint must answer.
pub fn all(case: Case) -> Vec<Diagnostic> {
    let Some(endpoints) = endpoints(case) else {
        let message = "the credentials were not probed, as the secret file can't be read";
        return vec![Diagnostic::note(code::NOT_CHECKED, message)];
    };
    let (fleet, sinks): (Vec<_>, Vec<_>) =
        endpoints.into_iter().partition(|it| it.protocol == Protocol::Fleet);
    let mut found = in_secret_file(case, probe::credentials(&sinks, Level::Error));
    found.extend(fleet.iter().filter_map(|endpoint| of_fleet(endpoint, true)));
    found
}

/// For a run that has Alloy load its config. A changed secret that is rejected must not replace one
/// that works. Unless the run `needs_fleet`, an outage of Fleet must not hold up a repair.
pub fn before_load(case: Case, is_rotation: bool, needs_fleet: bool) -> Vec<Diagnostic> {
    let (fleet, sinks): (Vec<_>, Vec<_>) =
        endpoints(case).into_iter().flatten().partition(|it| it.protocol == Protocol::Fleet);
    let mut found = Vec::new();
    if is_rotation {
        found = in_secret_file(case, probe::credentials(&sinks, Level::Warning));
    }
    found.extend(fleet.iter().filter_map(|endpoint| of_fleet(endpoint, needs_fleet)));
    found
}

fn in_secret_file(case: Case, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    if let Some(secret) = &case.desired.secret
        && !secret.is_optional()
    {
        found.iter_mut().for_each(|finding| finding.file = Some(secret.path.clone()));
    }
    found
}

fn of_fleet(endpoint: &Endpoint, is_needed: bool) -> Option<Diagnostic> {
    let (is_rejected, cause) = probe::fleet(endpoint)?;
    Some(Diagnostic {
        code: if is_rejected { code::FLEET_REJECTED } else { code::FLEET_UNAVAILABLE },
        level: if is_rejected || is_needed { Level::Error } else { Level::Warning },
        message: format!("Alloy could not register with Fleet Management: {}", cause.message),
        ..cause
    })
}
