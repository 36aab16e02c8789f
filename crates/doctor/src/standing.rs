//! Adds the judgement that `status` and `apply` pass on delivery to the chains.

use std::net::SocketAddr;

use alloy_host_delivery::judge::{Alloy, Cause, Finding, judge};
use alloy_host_delivery::running::Running;
use alloy_host_delivery::subject::Subject;
use alloy_host_delivery::survey::Survey;
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_runtime::admin::Admin;

use crate::link::{Link, State};

/// Each chain comes with its name. The first is that of Alloy as a whole.
pub fn add(
    chains: &mut [(&str, Vec<Link>)],
    subject: &Subject,
    survey: &Survey,
    running: &Running,
    spool: Option<SocketAddr>,
) {
    // The watch may have taken a while, so the counters are read again.
    let Some((admin, counters)) = subject.admin.zip(running.admin.counters()) else { return };
    let components = running.components.values().cloned().collect();
    let delivery = judge(&Alloy {
        running: &Running::new(Admin::new(admin), components, counters),
        pid: subject.pid,
        storage: subject.command.flag("storage.path"),
        needs: &survey.needs,
        spool,
        resolves_doubts: false,
    });
    for Finding { component, cause, diagnostic } in delivery.findings {
        match cause {
            // The scrape's own link says more.
            Cause::TargetDown => {}
            Cause::Endpoint => explain_loss(chains, &component, diagnostic),
            Cause::BrokenWal | Cause::FullDisk => put(chains, &component, "delivery", diagnostic),
            Cause::ServiceDown => {
                let mut scrapes = survey.sources().filter(|it| it.exporters.contains(&component));
                let scrape = scrapes.next().map_or(&component, |scrape| &scrape.id);
                put(chains, scrape, "source", Diagnostic { level: Level::Error, ..diagnostic });
            }
            Cause::ComponentFaults if diagnostic.level == Level::Note => {}
            Cause::ComponentFaults => put(chains, &component, "source", diagnostic),
            Cause::OpenFiles => put(chains, "Alloy", "files", diagnostic),
        }
    }
}

/// The watch has seen that a sink fails. The log tells with which status.
fn explain_loss(chains: &mut [(&str, Vec<Link>)], sink: &str, cause: Diagnostic) {
    let links = chains.iter_mut().flat_map(|(_, links)| links);
    for link in links.filter(|link| link.subject == sink && link.link == "delivery") {
        if let Some(finding) = &mut link.finding {
            finding.message += &format!("; {}", cause.message);
            (finding.help, link.fix) = (cause.help.clone(), cause.help.clone());
        }
    }
}

/// Puts a finding in the place of a link that looked better, or else with Alloy's own links.
fn put(chains: &mut [(&str, Vec<Link>)], subject: &str, name: &'static str, finding: Diagnostic) {
    let found = Link::found(name, subject, finding);
    let mut links = chains.iter_mut().flat_map(|(_, links)| links);
    match links.find(|link| link.subject == subject && link.link == name) {
        Some(link) if link.is_broken() || (link.state == State::Warning && !found.is_broken()) => {}
        Some(link) => *link = found,
        None => chains.iter_mut().take(1).for_each(|(_, links)| links.push(found.clone())),
    }
}
