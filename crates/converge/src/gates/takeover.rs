//! What a run would do to the agents and servers that it finds.

use alloy_host_diagnostic::{Diagnostic, code};

use super::Case;
use crate::change::{Resource, State, Step};

pub fn all(case: Case) -> Vec<Diagnostic> {
    [Vec::from_iter(downgrade(case)), unknown_agents(case), silent_servers(case)].concat()
}

/// Taking over an Alloy must not change its version unasked.
fn downgrade(Case { desired, host, steps, .. }: Case) -> Option<Diagnostic> {
    let (newer, older) = steps.iter().find_map(|step| match step {
        Step::Change(change) => change.downgrade(),
        _ => None,
    })?;
    let message = format!("this run would downgrade Alloy from {newer} to {older}");
    let keep = format!("set `key:version = \"{newer}\"` to keep it");
    let is_asked = desired.stored.keys.contains_key("version");
    Some(if desired.adopt && !host.is_installed() && !is_asked {
        let help = format!("{keep}, or `key:version = \"{older}\"` to downgrade");
        Diagnostic::error(code::DOWNGRADE, message).help(help)
    } else {
        Diagnostic::warning(code::DOWNGRADE, message).help(keep)
    })
}

/// A misspelt unit would leave the agent running, and every line would arrive twice.
fn unknown_agents(Case { host, hooks, .. }: Case) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (unit, agent) in &host.replaced {
        if !agent.service.is_started() && agent.links.is_empty() && !host.is_installed() {
            let message = format!("`key:replaces` names {unit}, which neither runs nor is enabled");
            let warning = Diagnostic::warning(code::INVALID_VALUE, message);
            found.push(
                hooks
                    .locate("replaces", warning.help("check the name with `systemctl list-units`")),
            );
        }
    }
    found
}

fn silent_servers(Case { host, hooks, .. }: Case) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (resource, state) in &host.states {
        if let (Resource::PostgresRole { port, name }, State::Special) = (resource, state) {
            let message = format!(
                "the PostgreSQL on port {port} can't be asked as the user postgres, so its role {name} is left as it is"
            );
            let help = "start that server, and run this again as root";
            let warning = Diagnostic::warning(code::NOT_CHECKED, message).help(help);
            found.push(hooks.locate("postgres_ports", warning));
        }
    }
    found
}
