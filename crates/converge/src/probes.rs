//! Decides which endpoints a command asks whether they take our credentials.

use alloy_host_backend::endpoint::{Endpoint, Protocol};
use alloy_host_backend::probe;
use alloy_host_delivery::live::{Live, Planned};
use alloy_host_delivery::probes::{self, Probed, QUICK_TIMEOUT, SinkEndpoint};
use alloy_host_diagnostic::{Diagnostic, Level, code};

use crate::change::Verb;
use crate::file_access::planned_identity;
use crate::gates::Case;

/// The new config. `None` if the secret file can't be read.
pub fn planned(Case { desired, host, hooks, .. }: Case) -> Option<Planned> {
    Some(hooks.read_planned(host.secrets.environment.as_ref()?, planned_identity(desired)))
}

fn fleet_and_sinks(planned: &Planned) -> (Vec<SinkEndpoint>, Vec<SinkEndpoint>) {
    planned.endpoints.iter().cloned().partition(|it| it.endpoint.protocol == Protocol::Fleet)
}

/// For `preflight --online`: every endpoint must answer.
pub fn all(case: Case) -> Vec<Diagnostic> {
    let Some(planned) = planned(case) else {
        let message = "the credentials were not probed, as the secret file can't be read";
        return vec![Diagnostic::note(code::NOT_CHECKED, message)];
    };
    let (fleet, sinks) = fleet_and_sinks(&planned);
    let mut found =
        in_secret_file(case, probes::all(&sinks, probe::TIMEOUT, Level::Error)).findings;
    found.extend(fleet.iter().filter_map(|it| of_fleet(&it.endpoint, true)));
    found
}

/// For a run that has Alloy or the spool load new settings. An error refuses it.
pub fn before_change(
    case @ Case { desired, host, .. }: Case,
    planned: &Planned,
    live: Option<&Live>,
) -> Probed {
    let (fleet, sinks) = fleet_and_sinks(planned);
    let has_new_secret =
        host.secrets.is_new() || host.is_secret_stale || host.spool.is_secret_stale;
    // A run that only repairs drift must land even while a token is rejected.
    let mut probed = if has_new_secret || host.receipt.spec.as_ref() != Some(&desired.stored) {
        // The values of a stopped Alloy come from its files, which have the new secret already.
        let knows_old_values = |live: &&Live| live.subject.pid.is_some() || !has_new_secret;
        let present = live.filter(knows_old_values).map(Live::endpoints).unwrap_or_default();
        in_secret_file(case, probes::new_endpoints(&sinks, &present, desired.allows_data_stop))
    } else {
        Probed::default()
    };
    // An outage of Fleet must not hold up a repair that Alloy can make without it.
    let needs_fleet = case.load().is_some_and(|verb| {
        host.unit.0 != desired.unit || (verb != Verb::Reload && host.health.is_joined())
    });
    probed.findings.extend(fleet.iter().filter_map(|it| of_fleet(&it.endpoint, needs_fleet)));
    probed
}

/// Whether an earlier run has left endpoints unproven. A killed run could not say.
pub fn are_owed(case: Case) -> bool {
    case.desired.enabled && (case.host.receipt.owes_probes || case.host.receipt.run.is_some())
}

/// Makes the probes that are owed. A rejection is an error, but is not this run's doing.
pub fn make_up(case: Case) -> Probed {
    let Some(planned) = planned(case) else { return Probed { is_owed: true, ..Probed::default() } };
    let (_, sinks) = fleet_and_sinks(&planned);
    in_secret_file(case, probes::all(&sinks, QUICK_TIMEOUT, Level::Warning))
}

fn in_secret_file(case: Case, mut probed: Probed) -> Probed {
    if let Some(secret) = &case.desired.secret
        && !secret.is_optional()
    {
        for finding in &mut probed.findings {
            finding.file.get_or_insert_with(|| secret.path.clone());
        }
    }
    probed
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
