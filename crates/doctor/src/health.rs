//! The judgement that `apply` and `status` pass on Alloy, as links.

use std::net::SocketAddr;

use alloy_host_converge::health::{self, Expected, Health, Problem};
use alloy_host_diagnostic::text::count;
use alloy_host_host::sockets;
use alloy_host_host::systemd::Service;

use crate::link::{Link, State, see_log};
use alloy_host_delivery::running::Running;
use alloy_host_delivery::subject::Subject;
use alloy_host_delivery::survey::Survey;

/// `allowed` is what our own install may bind off loopback.
pub fn look(subject: &Subject, survey: &Survey, allowed: Option<&[SocketAddr]>) -> Option<Health> {
    let expected = Expected {
        admin: subject.admin,
        listeners: survey.needs.listeners.iter().map(|need| need.what.clone().into()).collect(),
        allowed: if subject.unit.is_some() { allowed.map(Vec::from) } else { None },
        is_remote: survey.fleet.is_some(),
    };
    let service = Service { state: "active".into(), pid: subject.pid, ..Service::default() };
    let health = health::look(&expected, &service, &sockets::listeners().unwrap_or_default());
    // The sockets of an Alloy in a container, or behind a wrapper, are out of sight.
    if health.components.is_empty() {
        Some(health::ask(subject.admin?, expected.is_remote, subject.pid))
    } else {
        Some(health)
    }
}

pub fn links(health: &Health, running: &Running) -> Vec<Link> {
    let has_failed = |id: &str| {
        health.problems.iter().any(|it| matches!(it, Problem::Failed(it) if it.full_id() == id))
    };
    let link = |problem: &Problem| {
        let finding = problem.diagnostic(false);
        Some(match problem {
            Problem::Failed(it) => {
                let id = it.full_id();
                Link::found(
                    "component",
                    &id,
                    crate::running::trouble(running, &id).unwrap_or(finding.help(see_log(&id))),
                )
            }
            Problem::NotStarted(id) => Link::found("component", id, finding.help(see_log(id))),
            // A component that has failed says why it does not listen.
            Problem::Unbound(it) if !has_failed(&it.owner) => {
                Link::found("listener", &it.owner, finding.help(see_log(&it.owner)))
            }
            Problem::Open(_) => Link::found("listener", "Alloy", finding),
            _ => return None,
        })
    };
    let links: Vec<_> = health.problems.iter().filter_map(link).collect();
    let (state, detail) = match health.components.len() {
        _ if !links.is_empty() => return links,
        0 => (State::Unchecked, "Alloy lists no components at /api/v0/web".into()),
        all => (State::Ok, format!("{}, none unhealthy", count(all, "component"))),
    };
    vec![Link::new("component", "Alloy", state, detail)]
}

/// Why Alloy does not run the config that Fleet Management gives it, if it does not.
pub fn remote_link(health: &Health, id: &str) -> Option<Link> {
    let is_load = |it: &&Problem| matches!(it, Problem::NotJoined | Problem::Rejected(_));
    let finding = health.problems.iter().find(is_load).map(|problem| problem.diagnostic(false));
    Some(Link::found("pipelines", id, finding.or_else(|| health.doubt())?.help(see_log("remote"))))
}
