//! The places that a spec's pipelines send to, for the probes.

use std::collections::BTreeMap;

use alloy_host_backend::endpoint::{Endpoint, Protocol, Signal};
use alloy_host_backend::route::{self, Sources};
use alloy_host_desired::CREDENTIALS;
use alloy_host_desired::spool::{Login, Route, Sink, Value};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_doctor::planned;
use alloy_host_host::identity::{Disk, Identity};
use alloy_host_preset::WholeConfig;
use alloy_host_preset::backend::{routes, variable};
use alloy_host_preset::spec::Spec;
use alloy_host_preset::spec::connection::{FLEET_TOKEN, TOKEN};
use alloy_host_runtime::env_file::EnvFile;

struct Inputs<'a> {
    spec: &'a Spec,
    variables: BTreeMap<String, Secret>,
}

/// An endpoint with a key missing is left to the gates. `identity` is the one that Alloy will have.
pub fn endpoints(
    spec: &Spec,
    config: &WholeConfig,
    secrets: &EnvFile,
    identity: Identity,
) -> Vec<Endpoint> {
    let public = spec.known_variables().into_iter().map(|(key, it)| (key, Secret::new(it)));
    let secrets = secrets.entries.iter().map(|entry| (entry.key.clone(), entry.value.clone()));
    let inputs = Inputs { spec, variables: public.chain(secrets).collect() };
    let sources = Sources { variable: &|key| inputs.value(key), credentials: None };
    let sinks = routes(spec).into_iter().map(|(sink, route)| (protocol(sink), route));
    let all = sinks.chain(inputs.fleet().map(|route| (Protocol::Fleet, route)));
    let mut all: Vec<_> =
        all.filter_map(|(protocol, route)| sources.endpoint(&route, protocol)).collect();
    if spec.runs_others() {
        all.extend(inputs.own(config, identity));
    }
    all
}

fn protocol(sink: Sink) -> Protocol {
    match sink {
        Sink::Prom => Protocol::RemoteWrite,
        Sink::Loki => Protocol::Loki,
        Sink::Otlp => Protocol::Otlp(Signal::Traces),
    }
}

impl Inputs<'_> {
    fn value(&self, key: &str) -> Option<Secret> {
        self.variables.get(key).cloned().filter(|value| !value.expose().is_empty())
    }

    fn fleet(&self) -> Option<Route> {
        let inline = |key: &str, text: &str| Value::Inline { key: key.into(), text: text.into() };
        let users = vec![inline("fleet_username", self.spec.fleet_username.as_deref()?)];
        let token = if self.value(FLEET_TOKEN).is_some() { FLEET_TOKEN } else { TOKEN };
        Some(Route {
            login: Login::Basic { users, password: variable(token) },
            proxy_url: self.spec.proxy_url.as_deref().map(String::from),
            ..Route::to(inline("fleet_url", self.spec.fleet_url.as_deref()?))
        })
    }

    /// Those of the operator's files, with what Alloy would find at its next start.
    fn own(&self, own: &WholeConfig, identity: Identity) -> Vec<Endpoint> {
        let mut planned = own.planned.files.clone();
        planned.extend(self.spec.credentials().into_iter().filter_map(|it| {
            Some((format!("{CREDENTIALS}/{}", it.name), route::read(&it.path)?.expose().into()))
        }));
        let identity = identity.with_planned(planned);
        let survey = |disk: &Disk| {
            let is_theirs = |file: &str| !own.is_ours(file);
            own.read(self.spec, |config| {
                planned::endpoints(config, &self.variables, disk, is_theirs)
            })
        };
        Disk::enter(Some(&identity), survey).unwrap_or_default()
    }
}
