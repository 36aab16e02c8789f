//! The places that a spec's pipelines send to, for the probes.

use alloy_host_doctor::endpoint::{Endpoint, Names, Protocol, Signal, Tls, basic_auth};
use alloy_host_doctor::proxy;
use alloy_host_host::files;

use crate::lint::install::env_file::EnvFile;
use crate::secret::Secret;
use crate::spec::Spec;
use crate::spec::connection::{self, FLEET_TOKEN, OTLP_USER, TOKEN};

/// A value, after the name by which the operator knows it.
type Named = (String, Secret);

/// An endpoint with a key missing is left to the gates.
pub fn endpoints(spec: &Spec, variables: &EnvFile) -> Vec<Endpoint> {
    let secret =
        &|key: &str| Some(variables.get(key)?.value.clone()).filter(|it| !it.expose().is_empty());
    let needed = connection::needed(spec);
    let inline = |key: &str, value: Option<&str>| Some((format!("`{key}`"), Secret::new(value?)));
    let from_file = |variable: &str| Some((variable.to_owned(), secret(variable)?));
    let setting = |key: &str| {
        let setting = needed.iter().find(|setting| setting.key == key)?;
        inline(key, setting.inline).or_else(|| from_file(setting.variable))
    };
    let otlp_user = inline("otlp_username", spec.otlp_username.as_deref())
        .or_else(|| from_file(OTLP_USER))
        .or_else(|| Some((OTLP_USER.to_owned(), setting("prom_username")?.1)));
    let roots = secret(Tls::ROOTS_VARIABLE).and_then(|path| files::text(path.expose()));
    let roots = roots.as_deref().map(Tls::beside_the_systems);
    let endpoint = |(protocol, url, user): (Protocol, Option<Named>, Option<Named>)| {
        let ((url_name, url), (user_name, user)) = (url?, user?);
        let own_token = from_file(FLEET_TOKEN).filter(|_| protocol == Protocol::Fleet);
        let (token_name, token) = own_token.or_else(|| from_file(TOKEN))?;
        let url = protocol.url(url.expose());
        // Of Alloy's clients, only the OTLP exporter reads the proxy variables unasked.
        let implied = proxy::from_environment(&url, secret)
            .filter(|_| matches!(protocol, Protocol::Otlp(_)))
            .map(|(variable, proxy)| (variable.to_owned(), proxy));
        let (proxy_name, proxy) =
            inline("proxy_url", spec.proxy_url.as_deref()).or(implied).unzip();
        Some(Endpoint {
            protocol,
            url,
            headers: vec![basic_auth(user.expose(), token.expose())],
            proxy,
            tls: Tls { roots: roots.clone(), ..Tls::default() },
            names: Names {
                url: url_name,
                user: user_name,
                token: token_name,
                proxy: proxy_name.unwrap_or("`proxy_url`".into()),
            },
        })
    };
    let all = [
        (Protocol::RemoteWrite, setting("prom_url"), setting("prom_username")),
        (Protocol::Loki, setting("loki_url"), setting("loki_username")),
        (Protocol::Otlp(Signal::Traces), setting("otlp_endpoint"), otlp_user),
        (
            Protocol::Fleet,
            inline("fleet_url", spec.fleet_url.as_deref()),
            inline("fleet_username", spec.fleet_username.as_deref()),
        ),
    ];
    all.into_iter().filter_map(endpoint).collect()
}
