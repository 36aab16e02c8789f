//! Follows a sink that sends to the spool on to its backend.

use alloy_host_backend::route::Sources;
use alloy_host_converge::SPOOL;
use alloy_host_converge::spool::{Installed, books_in_words, findings};
use alloy_host_diagnostic::code::{BACKLOG, SECRET_CHANGED, SPOOL_FULL};
use alloy_host_diagnostic::doctor_code::DELIVERY_FAILING;
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_host::process;
use alloy_host_spool::Destination;
use alloy_host_spool::report::Report;

use crate::client::Client;
use crate::link::{Link, State};
use crate::settings::{NO_VARIABLES, Unknown};
use crate::subject::{Request, Unit, Variables, read_variables};
use crate::survey::{Sink, Survey};

pub struct Spool {
    installed: Installed,
    /// Its books as the examination began.
    earlier: Report,
    /// What it runs with, or will. `None` if that is not known.
    variables: Option<Variables>,
    /// An env file that says otherwise than its process.
    changed_file: Option<String>,
}

impl Spool {
    /// `None` on a host that has none.
    pub fn find(request: &Request) -> Option<Self> {
        alloy_host_converge::spool::installed_address()?;
        let (installed, unit) = (Installed::find().ok()?, Unit::load(SPOOL)?);
        let running = installed.service.pid.and_then(process::environment);
        let read = installed.settings.as_ref().map(|it| it.variables()).unwrap_or_default();
        let changed_file = running
            .as_ref()
            .and_then(|running| unit.changed_file(running, |key| read.contains(key)));
        let mut variables = running.or_else(|| unit.variables());
        if let Some(given) = request.env_file.as_ref().and_then(|path| read_variables(path).ok()) {
            variables.get_or_insert_default().extend(given);
        }
        Some(Self { earlier: installed.books.clone(), installed, variables, changed_file })
    }

    /// Reads the spool's counts again, since a long watch may have passed.
    pub fn refreshed(self) -> Self {
        Self { installed: Installed::find().unwrap_or(self.installed), ..self }
    }

    /// Puts each backend in the place of the spool's own address, so that it is what gets probed.
    pub fn see_through(&self, survey: &mut Survey) {
        let origin = self.installed.address.map(|it| format!("http://{it}")).unwrap_or_default();
        for sink in survey.paths.values_mut().flat_map(|path| &mut path.sinks) {
            for client in &mut sink.clients {
                let url = client.as_ref().map_or("", |client| client.endpoint.url.expose());
                if let Some(to) = Destination::at(&origin, url) {
                    *client = self.client(to);
                    sink.spooled = Some(to);
                }
            }
        }
    }

    fn client(&self, to: Destination) -> Result<Client, Unknown> {
        let settings =
            self.installed.settings.as_ref().ok_or("the spool's settings can't be read")?;
        let route = settings.routes.get(&to.sink()).ok_or("the spool has no backend for it")?;
        let variables = self.variables.as_ref().ok_or(NO_VARIABLES)?;
        let copies = self
            .installed
            .service
            .pid
            .map(|pid| format!("/proc/{pid}/root/run/credentials/{SPOOL}"));
        let sources = Sources {
            variable: &|key| variables.get(key).cloned(),
            credentials: copies.as_deref(),
        };
        let endpoint = sources.endpoint(route, to.protocol());
        let endpoint = endpoint.ok_or("a URL, user, secret or file of the spool's is missing")?;
        Ok(Client { endpoint, unknown_credentials: None })
    }

    /// The links that every signal needs.
    pub fn own_links(&self) -> Vec<Link> {
        let service = match self.installed.outage() {
            Some(finding) => Link::found("service", SPOOL, finding),
            None => Link::new("service", SPOOL, State::Ok, "answers"),
        };
        let variables = self.changed_file.as_ref().map(|path| {
            let message =
                format!("{path} has changed since the spool started, and is not in force");
            let help = "run `alloy-host apply`; `--env-file` probes the new values first";
            let finding = Diagnostic::warning(SECRET_CHANGED, message).file(path).help(help);
            Link::found("variables", SPOOL, finding)
        });
        [service].into_iter().chain(variables).collect()
    }

    /// What became of a sink's data behind Alloy. `reach` are the links from here to its backend.
    pub fn books_link(&self, sink: &Sink, reach: &[Link]) -> Option<Link> {
        let to = sink.spooled?;
        let books = self.installed.books.stats(to);
        let detail = books_in_words(to, &books);
        let has_lost = books.all_given_up() != self.earlier.stats(to).all_given_up();
        // Nothing arrives while there is a problem, and a loss that has ended is in the detail.
        let is_current = |found: &Diagnostic| found.is_error() || found.code == BACKLOG || has_lost;
        let as_error = |found: Diagnostic| match found.code {
            SPOOL_FULL => found,
            _ => Diagnostic { code: DELIVERY_FAILING, level: Level::Error, ..found },
        };
        let found = findings(to, &books).into_iter().rfind(is_current).map(as_error);
        let Some(found) = self.installed.outage().or(found) else {
            let state = if books.last_attempt.is_some() { State::Ok } else { State::Idle };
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
        self.installed.books.clone()
    }
}
