//! The places that a spec's pipelines send to, for the probes.

use std::collections::BTreeMap;

use alloy_host_backend::endpoint::{Protocol, Signal};
use alloy_host_backend::route::{self, Sources};
use alloy_host_delivery::live::Planned;
use alloy_host_delivery::probes::SinkEndpoint;
use alloy_host_delivery::survey::{ConfigLine, Survey};
use alloy_host_desired::CREDENTIALS;
use alloy_host_desired::spool::{Login, Route, Sink, Value};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_host::identity::{Disk, Identity};
use alloy_host_preset::WholeConfig;
use alloy_host_preset::backend::{routes, variable};
use alloy_host_preset::spec::Spec;
use alloy_host_preset::spec::connection::{FLEET_TOKEN, TOKEN};
use alloy_host_runtime::env_file::EnvFile;
use alloy_host_spool::Destination;

struct Inputs<'a> {
    spec: &'a Spec,
    variables: BTreeMap<String, Secret>,
}

/// An endpoint with a key missing is left to the gates. `identity` is the one that Alloy will have.
pub fn planned(
    spec: &Spec,
    config: &WholeConfig,
    secrets: &EnvFile,
    identity: Identity,
) -> Planned {
    let public = spec.known_variables().into_iter().map(|(key, it)| (key, Secret::new(it)));
    let secrets = secrets.entries.iter().map(|entry| (entry.key.clone(), entry.value.clone()));
    let inputs = Inputs { spec, variables: public.chain(secrets).collect() };
    let sources = Sources { variable: &|key| inputs.value(key), credentials: None };
    let routes = routes(spec);
    let of_route = |route: &Route, protocol| {
        let endpoint = sources.endpoint(route, protocol)?;
        Some(SinkEndpoint { sink: String::new(), place: ConfigLine::default(), endpoint })
    };
    let mut endpoints: Vec<_> =
        routes.iter().filter_map(|(sink, route)| of_route(route, protocol(*sink))).collect();
    endpoints.extend(inputs.fleet().and_then(|route| of_route(&route, Protocol::Fleet)));
    if !spec.runs_others() {
        return Planned { endpoints, ..Planned::default() };
    }
    let survey = inputs.survey(config, identity);
    let spool = format!("http://{}", spec.spool_address());
    for found in survey.endpoints() {
        let is_presets = found.place.0.as_ref().is_some_and(|(file, _)| config.is_ours(file));
        let next = match Destination::at(&spool, found.endpoint.url.expose()) {
            Some(to) if spec.has_spool() => {
                routes.get(&to.sink()).and_then(|it| of_route(it, to.protocol()))
            }
            // Its route names the keys of the spec, which its lines in our file would not.
            _ if is_presets => None,
            _ => {
                let place = found.place.0.clone().map(|(file, line)| (config.origin(&file), line));
                Some(SinkEndpoint { place: ConfigLine(place), ..found })
            }
        };
        if let Some(next) = next
            && !endpoints.iter().any(|known| known.endpoint.is_same(&next.endpoint))
        {
            endpoints.push(next);
        }
    }
    Planned { endpoints, survey }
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

    /// The config with what Alloy would find at its next start.
    fn survey(&self, own: &WholeConfig, identity: Identity) -> Survey {
        let mut planned = own.planned.files.clone();
        planned.extend(self.spec.credentials().into_iter().filter_map(|it| {
            Some((format!("{CREDENTIALS}/{}", it.name), route::read(&it.path)?.expose().into()))
        }));
        let identity = identity.with_planned(planned);
        let survey = |disk: &Disk| {
            own.read(self.spec, |config| Survey::of(config, Some(&self.variables), disk, None))
        };
        Disk::enter(Some(&identity), survey).unwrap_or_default()
    }
}
