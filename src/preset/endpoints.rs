//! The places that a spec's pipelines send to, for the probes.

use std::collections::BTreeMap;

use alloy_host_backend::endpoint::{Endpoint, Names, Protocol, Signal, Tls, basic_auth};
use alloy_host_backend::proxy;
use alloy_host_desired::CREDENTIALS;
use alloy_host_doctor::identity::Disk;
use alloy_host_doctor::planned;
use alloy_host_host::files;

use super::own::{self, OwnConfig};
use crate::lint::install::env_file::EnvFile;
use crate::secret::Secret;
use crate::spec::Spec;
use crate::spec::backend::Sink;
use crate::spec::connection::{self, FLEET_TOKEN, OTLP_USER, TOKEN};
use crate::spec::value::Auth;

/// A value, after the name by which the operator knows it.
type Named = (String, Secret);

struct Inputs<'a> {
    spec: &'a Spec,
    variables: BTreeMap<String, Secret>,
}

/// An endpoint with a key missing is left to the gates.
pub fn endpoints(spec: &Spec, own: Option<&OwnConfig>, secrets: &EnvFile) -> Vec<Endpoint> {
    let public = own::public_variables(spec).into_iter().map(|(key, it)| (key, Secret::new(it)));
    let secrets = secrets.entries.iter().map(|entry| (entry.key.clone(), entry.value.clone()));
    let inputs = Inputs { spec, variables: public.chain(secrets).collect() };
    let mut all: Vec<_> = connection::sinks(spec).filter_map(|sink| inputs.sink(sink)).collect();
    all.extend(inputs.fleet());
    all.extend(own.into_iter().flat_map(|own| inputs.own(own)));
    all
}

fn inline(key: &str, value: Option<&str>) -> Option<Named> {
    Some((format!("`{key}`"), Secret::new(value?)))
}

fn file(path: &str) -> Option<Named> {
    let real = std::fs::canonicalize(path).ok()?;
    Some((path.to_owned(), Secret::new(files::text(real.to_str()?)?.trim())))
}

impl Inputs<'_> {
    fn value(&self, key: &str) -> Option<Secret> {
        self.variables.get(key).cloned().filter(|value| !value.expose().is_empty())
    }

    fn variable(&self, key: &str) -> Option<Named> {
        Some((key.to_owned(), self.value(key)?))
    }

    fn setting(&self, sink: Sink, is_url: bool) -> Option<Named> {
        let needed = connection::needed(self.spec);
        let setting = needed.iter().find(|it| it.sink == sink && it.is_url() == is_url)?;
        inline(setting.key, setting.inline).or_else(|| self.variable(setting.variable))
    }

    fn sink(&self, sink: Sink) -> Option<Endpoint> {
        let (spec, backend) = (self.spec, self.spec.backend(sink));
        let protocol = match sink {
            Sink::Prom => Protocol::RemoteWrite,
            Sink::Loki => Protocol::Loki,
            Sink::Otlp if spec.otlp_enabled => Protocol::Otlp(Signal::Traces),
            Sink::Otlp if spec.metrics_enabled => Protocol::Otlp(Signal::Metrics),
            Sink::Otlp => Protocol::Otlp(Signal::Logs),
        };
        let mut endpoint = self.endpoint(protocol, self.setting(sink, true)?)?;
        let auth = format!("`{}`", sink.key("auth"));
        (endpoint.names.user, endpoint.names.token) = (auth.clone(), auth);
        let secret = || match spec.secret_files.get(&*backend.secret) {
            Some(path) => file(path),
            None => self.variable(&backend.secret),
        };
        match backend.auth {
            Auth::None => {}
            Auth::Basic if sink == Sink::Otlp && connection::shares_user(spec) => {
                let shared = || Some((OTLP_USER.to_owned(), self.setting(Sink::Prom, false)?.1));
                log_in(&mut endpoint, self.variable(OTLP_USER).or_else(shared)?, secret()?);
            }
            Auth::Basic => log_in(&mut endpoint, self.setting(sink, false)?, secret()?),
            Auth::Bearer => {
                let (name, token) = secret()?;
                let value = Secret::new(format!("Bearer {}", token.expose()));
                endpoint.headers.push(("Authorization".into(), value));
                endpoint.names.token = name;
            }
        }
        let tenant = backend.tenant.as_deref().map(Secret::new);
        endpoint.headers.extend(tenant.map(|tenant| ("X-Scope-OrgID".into(), tenant)));
        let pem = |path: Option<&str>| Some(file(path?)?.1);
        endpoint.tls.roots = pem(backend.ca_file.as_deref()).or(endpoint.tls.roots);
        endpoint.tls.identity =
            pem(backend.cert_file.as_deref()).zip(pem(backend.key_file.as_deref()));
        Some(endpoint)
    }

    fn fleet(&self) -> Option<Endpoint> {
        let url = inline("fleet_url", self.spec.fleet_url.as_deref())?;
        let mut endpoint = self.endpoint(Protocol::Fleet, url)?;
        let user = inline("fleet_username", self.spec.fleet_username.as_deref())?;
        log_in(&mut endpoint, user, self.variable(FLEET_TOKEN).or_else(|| self.variable(TOKEN))?);
        Some(endpoint)
    }

    /// With no credentials yet. `None` if it can't be asked as Alloy would.
    fn endpoint(&self, protocol: Protocol, (url_name, url): Named) -> Option<Endpoint> {
        let url = protocol.url(url.expose());
        // Of Alloy's clients, only the OTLP exporter reads the proxy variables unasked.
        let implied = proxy::from_environment(&url, &|key| self.value(key))
            .filter(|_| matches!(protocol, Protocol::Otlp(_)))
            .map(|(variable, proxy)| (variable.to_owned(), proxy));
        let (proxy_name, proxy) =
            inline("proxy_url", self.spec.proxy_url.as_deref()).or(implied).unzip();
        // Alloy sends plain http to the proxy whole, and we could only ask for a tunnel.
        if proxy.is_some() && url.expose().starts_with("http://") {
            return None;
        }
        let roots = self.value(Tls::ROOTS_VARIABLE).and_then(|path| files::text(path.expose()));
        let tls = Tls { roots: roots.as_deref().map(Tls::beside_the_systems), ..Tls::default() };
        let proxy_name = proxy_name.unwrap_or("`proxy_url`".into());
        let names =
            Names { url: url_name, user: String::new(), token: String::new(), proxy: proxy_name };
        Some(Endpoint { protocol, url, headers: Vec::new(), proxy, tls, names })
    }

    /// Those of the operator's files, with what Alloy would find at its next start.
    fn own(&self, own: &OwnConfig) -> Vec<Endpoint> {
        let mut planned = own.planned.files.clone();
        planned.extend(self.spec.credentials().into_iter().filter_map(|it| {
            Some((format!("{CREDENTIALS}/{}", it.name), file(&it.path)?.1.expose().into()))
        }));
        let identity = own::access::identity(self.spec, own).with_planned(planned);
        let survey = |disk: &Disk| {
            let is_theirs = |file: &str| !own.is_rendered(file);
            own.read(self.spec, |config| {
                planned::endpoints(config, &self.variables, disk, is_theirs)
            })
        };
        Disk::enter(Some(&identity), survey).unwrap_or_default()
    }
}

fn log_in(endpoint: &mut Endpoint, (user_name, user): Named, (token_name, token): Named) {
    endpoint.headers.push(basic_auth(user.expose(), token.expose()));
    (endpoint.names.user, endpoint.names.token) = (user_name, token_name);
}
