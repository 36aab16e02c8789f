//! The backends that the installed spool sends to, with the secrets that it runs with.

use std::path::Path;

use alloy_host_backend::endpoint::Endpoint;
use alloy_host_backend::route::Sources;
use alloy_host_desired::spool::{SERVICE, SETTINGS_FILE, Settings};
use alloy_host_host::process;
use alloy_host_spool::{Destination, read_settings};

use crate::client::Client;
use crate::probes::SinkEndpoint;
use crate::settings::{NO_VARIABLES, Unknown};
use crate::subject::{Unit, Variables, read_variables};
use crate::survey::{ConfigLine, Survey};

pub struct Spooled {
    settings: Settings,
    pid: Option<i32>,
    /// What it runs with, or will. `None` if that is not known.
    variables: Option<Variables>,
    /// An env file that says otherwise than its process.
    pub changed_file: Option<String>,
}

impl Spooled {
    /// `None` on a host that has no spool. The variables of `env_file` go over its own.
    pub fn find(env_file: Option<&Path>) -> Option<Self> {
        let (settings, unit) = (read_settings(SETTINGS_FILE).ok()?, Unit::load(SERVICE)?);
        let running = unit.pid().and_then(process::environment);
        let read = settings.variables();
        let changed_file = running
            .as_ref()
            .and_then(|running| unit.changed_file(running, |key| read.contains(key)));
        let mut variables = running.or_else(|| unit.variables());
        if let Some(given) = env_file.and_then(|path| read_variables(path).ok()) {
            variables.get_or_insert_default().extend(given);
        }
        Some(Self { pid: unit.pid(), settings, variables, changed_file })
    }

    /// The queue that an endpoint of Alloy's names, if that endpoint is the spool.
    pub fn destination(&self, endpoint: &Endpoint) -> Option<Destination> {
        Destination::at(&format!("http://{}", self.settings.address), endpoint.url.expose())
    }

    /// Puts each backend in the place of the spool's own address, so that it is what gets probed.
    pub fn see_through(&self, survey: &mut Survey) {
        for sink in survey.paths.values_mut().flat_map(|path| &mut path.sinks) {
            for client in &mut sink.clients {
                if let Some(to) = client.as_ref().ok().and_then(|it| self.destination(&it.endpoint))
                {
                    *client = self
                        .endpoint(to)
                        .map(|endpoint| Client { endpoint, unknown_credentials: None });
                    sink.spooled = Some(to);
                }
            }
        }
    }

    /// One for each queue that has a backend.
    pub fn endpoints(&self) -> Vec<SinkEndpoint> {
        let endpoints = Destination::ALL.into_iter().filter_map(|to| self.endpoint(to).ok());
        let unnamed =
            |endpoint| SinkEndpoint { sink: String::new(), place: ConfigLine::default(), endpoint };
        endpoints.map(unnamed).collect()
    }

    fn endpoint(&self, to: Destination) -> Result<Endpoint, Unknown> {
        let route =
            self.settings.routes.get(&to.sink()).ok_or("the spool has no backend for it")?;
        let variables = self.variables.as_ref().ok_or(NO_VARIABLES)?;
        let copies = self.pid.map(|pid| format!("/proc/{pid}/root/run/credentials/{SERVICE}"));
        let sources = Sources {
            variable: &|key| variables.get(key).cloned(),
            credentials: copies.as_deref(),
        };
        let endpoint = sources.endpoint(route, to.protocol());
        endpoint.ok_or("a URL, user, secret or file of the spool's is missing")
    }
}
