//! Follows a sink that sends to the spool on to its backend.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use alloy_host_converge::SPOOL;
use alloy_host_converge::spool::{Installed, findings, stats_in_words};
use alloy_host_delivery::spooled::Spooled;
use alloy_host_delivery::subject::Request;
use alloy_host_delivery::survey::Sink;
use alloy_host_diagnostic::code::{BACKLOG, SECRET_CHANGED, SPOOL_FULL};
use alloy_host_diagnostic::doctor_code::DELIVERY_FAILING;
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_spool::report::Report;

use crate::link::{Link, State};

const FIRST_ANSWER_TIME: Duration = Duration::from_secs(3);

pub struct Spool {
    installed: Installed,
    /// Its statistics as the examination began.
    earlier: Report,
    pub backends: Spooled,
}

impl Spool {
    /// `None` on a host that has none.
    pub fn find(request: &Request) -> Option<Self> {
        alloy_host_converge::spool::installed_address()?;
        let (installed, backends) =
            (Installed::find().ok()?, Spooled::find(request.env_file.as_deref())?);
        Some(Self { earlier: installed.report.clone(), installed, backends })
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.installed.address
    }

    /// Reads the spool's counts again, since a long watch may have passed. The watch ends as Alloy
    /// hands its first data over, so the backend's answer to that may still be on its way.
    pub fn refreshed(mut self) -> Self {
        let started = Instant::now();
        loop {
            self.installed = Installed::find().unwrap_or(self.installed);
            let mut endpoints = self.installed.report.endpoints.values();
            let is_sending =
                endpoints.any(|stats| stats.waiting.requests > 0 && stats.last_attempt.is_none());
            if !is_sending || started.elapsed() > FIRST_ANSWER_TIME {
                return self;
            }
            std::thread::sleep(FIRST_ANSWER_TIME / 20);
        }
    }

    /// The links that every signal needs.
    pub fn own_links(&self) -> Vec<Link> {
        let service = match self.installed.outage() {
            Some(finding) => Link::found("service", SPOOL, finding),
            None => Link::new("service", SPOOL, State::Ok, "answers"),
        };
        let variables = self.backends.changed_file.as_ref().map(|path| {
            let message =
                format!("{path} has changed since the spool started, and is not in force");
            let help = "run `alloy-host apply`; `--env-file` probes the new values first";
            let finding = Diagnostic::warning(SECRET_CHANGED, message).file(path).help(help);
            Link::found("variables", SPOOL, finding)
        });
        [service].into_iter().chain(variables).collect()
    }

    /// What became of a sink's data behind Alloy. `reach` are the links from here to its backend.
    pub fn delivery_link(&self, sink: &Sink, reach: &[Link]) -> Option<Link> {
        let to = sink.spooled?;
        let stats = self.installed.report.stats(to);
        let detail = stats_in_words(to, &stats);
        let has_lost = stats.all_given_up() != self.earlier.stats(to).all_given_up();
        // Nothing arrives while there is a problem, and a loss that has ended is in the detail.
        let is_current = |found: &Diagnostic| found.is_error() || found.code == BACKLOG || has_lost;
        let as_error = |found: Diagnostic| match found.code {
            SPOOL_FULL => found,
            _ => Diagnostic { code: DELIVERY_FAILING, level: Level::Error, ..found },
        };
        let found = findings(to, &stats).into_iter().rfind(is_current).map(as_error);
        let Some(found) = self.installed.outage().or(found) else {
            let state = if stats.last_attempt.is_some() { State::Ok } else { State::Idle };
            return Some(Link::new("delivery", &sink.id, state, detail));
        };
        let is_explained = found.code == DELIVERY_FAILING;
        let link = Link { detail, ..Link::found("delivery", &sink.id, found) };
        Some(match reach.iter().find(|link| is_explained && link.is_broken()) {
            // What waits behind a broken link is that link's doing, and has its fix.
            Some(cause) => Link { finding: None, fix: cause.fix.clone(), ..link },
            None => link,
        })
    }

    pub fn report(&self) -> Report {
        self.installed.report.clone()
    }
}
