//! From a sink's settings to the endpoints that it sends to.

use alloy_host_backend::endpoint::{Endpoint, Names, Protocol, Signal, Tls, basic_auth};
use alloy_host_backend::proxy;
use alloy_host_diagnostic::secret::Secret;
use alloy_host_model::components::{Api, Quality};
use alloy_host_model::{Block, Kind};

use crate::settings::{NO_VARIABLES, Settings, Unknown, origin};

type Headers = Vec<(String, Secret)>;

#[derive(Clone, Debug)]
pub struct Client {
    pub endpoint: Endpoint,
    /// Why its credentials can't be probed. The way to it still can, with none.
    pub unknown_credentials: Option<Unknown>,
}

/// How a scrape reaches its targets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScrapeAccess {
    pub headers: Headers,
    pub proxy: Option<Secret>,
    pub tls: Tls,
}

/// One for each of its endpoints.
pub fn clients(settings: Settings, signal: Option<Signal>) -> Vec<Result<Client, Unknown>> {
    let node = settings.node;
    let each = |protocol| node.blocks("endpoint").map(move |it| settings.native(it, protocol));
    match (node.facts().api(), signal) {
        (Some(Api::RemoteWrite), _) => each(Protocol::RemoteWrite).collect(),
        (Some(Api::Loki), _) => each(Protocol::Loki).collect(),
        (Some(Api::OtlpHttp), Some(signal)) => {
            node.blocks("client").map(|client| settings.otlp(client, signal)).collect()
        }
        _ if node.builtin() == "remotecfg" => vec![settings.native(**node, Protocol::Fleet)],
        _ if node.facts().has(Quality::OnlyPrints) => Vec::new(),
        _ => vec![Err("there is no probe for this component's protocol")],
    }
}

impl<'a> Settings<'a> {
    /// The HTTP client that Prometheus, Loki and `remotecfg` share.
    fn native(self, block: Block<'a>, protocol: Protocol) -> Result<Client, Unknown> {
        let url = protocol.url(self.get(block, "url")?.as_ref().map_or("", Secret::expose));
        let exceptions = self.get(block, "no_proxy")?;
        let proxy = match self.get(block, "proxy_url")? {
            Some(_) if exceptions.is_some_and(|list| proxy::is_exempt(&url, list.expose())) => None,
            Some(proxy) => Some((origin(block, &["proxy_url"]), proxy)),
            None if block.bool("proxy_from_environment") == Some(true) => {
                self.implied_proxy(&url)?
            }
            None => None,
        };
        let login = block.block("basic_auth").or(block.block("authorization")).unwrap_or(block);
        let secrets = ["password", "password_file", "credentials", "credentials_file"];
        let secrets = [&secrets[..], &["bearer_token", "bearer_token_file", "headers"]].concat();
        let (proxy_name, proxy) = proxy.unzip();
        let names = Names {
            url: origin(block, &["url"]),
            user: origin(login, &["username"]),
            token: origin(login, &secrets),
            proxy: proxy_name.unwrap_or("`key:proxy_url`".into()),
        };
        let tls = self.tls(block.block("tls_config"))?;
        let endpoint = Endpoint { protocol, url, headers: Vec::new(), proxy, tls, names };
        Ok(client(endpoint, self.native_headers(block)))
    }

    pub(crate) fn scrape_access(self) -> Result<ScrapeAccess, Unknown> {
        let block = **self.node;
        Ok(ScrapeAccess {
            headers: self.native_headers(block)?,
            proxy: self.get(block, "proxy_url")?,
            tls: self.tls(block.block("tls_config"))?,
        })
    }

    fn native_headers(self, block: Block<'a>) -> Result<Headers, Unknown> {
        let signed = ["oauth2", "sigv4", "azuread"].iter().any(|name| block.block(name).is_some());
        if signed || block.value("http_headers").is_some() {
            return Err("there is no probe for this kind of credentials");
        }
        let mut headers = self.headers(block)?;
        headers.extend(self.get(block, "tenant_id")?.map(|id| ("X-Scope-OrgID".to_owned(), id)));
        if let Some(login) = block.block("basic_auth") {
            headers.push(self.basic(login)?);
        } else if let Some(login) = block.block("authorization") {
            let token = self.or_file(login, "credentials", "credentials_file")?;
            headers.push(bearer("Authorization", self.get(login, "type")?, token));
        } else if let Some(token) = self.or_file(block, "bearer_token", "bearer_token_file")? {
            headers.push(bearer("Authorization", None, Some(token)));
        }
        Ok(headers)
    }

    fn otlp(self, block: Block<'a>, signal: Signal) -> Result<Client, Unknown> {
        let (protocol, own) = (Protocol::Otlp(signal), format!("{}_endpoint", signal.name()));
        let (url_name, url) = match self.get(**self.node, &own)? {
            Some(url) => (origin(**self.node, &[&own]), url),
            None => {
                let base = self.get(block, "endpoint")?;
                (
                    origin(block, &["endpoint"]),
                    protocol.url(base.as_ref().map_or("", Secret::expose)),
                )
            }
        };
        let (proxy_name, proxy) = match self.get(block, "proxy_url")? {
            Some(proxy) => Some((origin(block, &["proxy_url"]), proxy)),
            None => self.implied_proxy(&url)?,
        }
        .unzip();
        let login = authenticator(block).map_or(block, |it| it.block("client_auth").unwrap_or(it));
        let names = Names {
            url: url_name,
            user: origin(login, &["username", "username_file"]),
            token: origin(login, &["password", "password_file", "token", "headers"]),
            proxy: proxy_name.unwrap_or("`key:proxy_url`".into()),
        };
        let tls = self.tls(block.block("tls"))?;
        let endpoint = Endpoint { protocol, url, headers: Vec::new(), proxy, tls, names };
        Ok(client(endpoint, self.otlp_headers(block, login)))
    }

    fn otlp_headers(self, block: Block<'a>, login: Block<'a>) -> Result<Headers, Unknown> {
        let mut headers = self.headers(block)?;
        match login.component().builtin() {
            _ if block.value("auth").is_none() => {}
            "otelcol.auth.basic" => headers.push(self.basic(login)?),
            "otelcol.auth.bearer" => {
                let name = login.text("header").unwrap_or("Authorization");
                headers.push(bearer(name, self.get(login, "scheme")?, self.get(login, "token")?));
            }
            "otelcol.auth.headers" => {
                for header in login.blocks("header") {
                    let pair = self.get(header, "key")?.zip(self.get(header, "value")?);
                    let (key, value) = pair.ok_or("a header comes with the data")?;
                    headers.push((key.expose().to_owned(), value));
                }
            }
            _ => return Err("there is no probe for this kind of credentials"),
        }
        Ok(headers)
    }

    fn basic(self, login: Block<'a>) -> Result<(String, Secret), Unknown> {
        let user = self.or_file(login, "username", "username_file")?;
        let password = self.or_file(login, "password", "password_file")?;
        let [user, password] = [&user, &password].map(|it| it.as_ref().map_or("", Secret::expose));
        Ok(basic_auth(user, password))
    }

    fn headers(self, block: Block<'a>) -> Result<Headers, Unknown> {
        match block.value("headers").map(|value| &value.kind) {
            None | Some(Kind::Null) => Ok(Vec::new()),
            Some(Kind::Object(members)) => members
                .iter()
                .map(|member| Ok((member.key.text.to_owned(), self.resolve(&member.value)?)))
                .collect(),
            Some(_) => Err("the headers are known only to the running Alloy"),
        }
    }

    fn implied_proxy(self, url: &Secret) -> Result<Option<(String, Secret)>, Unknown> {
        if proxy::is_exempt(url, "") {
            return Ok(None);
        }
        let variables = self.variables.ok_or(NO_VARIABLES)?;
        let found = proxy::from_environment(url, &|key| variables.get(key).cloned());
        Ok(found.map(|(variable, proxy)| (variable.to_owned(), proxy)))
    }

    fn tls(self, block: Option<Block<'a>>) -> Result<Tls, Unknown> {
        let mut tls = Tls::default();
        if let Some(block) = block {
            if block.value("server_name").is_some() {
                return Err("a probe can't ask for another `server_name`");
            }
            tls.roots = self.or_file(block, "ca_pem", "ca_file")?;
            let key = self.or_file(block, "key_pem", "key_file")?;
            tls.identity = self.or_file(block, "cert_pem", "cert_file")?.zip(key);
            tls.skip_verify = block.bool("insecure_skip_verify") == Some(true);
            if block.bool("include_system_ca_certs_pool") == Some(true) {
                tls.roots = tls.roots.map(|roots| Tls::beside_the_systems(roots.expose()));
            }
        }
        let file = self.variables.and_then(|variables| variables.get(Tls::ROOTS_VARIABLE));
        let implied = || Some(Tls::beside_the_systems(&self.read(file?.expose()).ok()?));
        tls.roots = tls.roots.or_else(implied);
        Ok(tls)
    }
}

fn authenticator(client: Block<'_>) -> Option<Block<'_>> {
    match client.value("auth")?.kind {
        Kind::Export { component, .. } => Some(*client.config.component(component)),
        _ => None,
    }
}

fn bearer(header: &str, scheme: Option<Secret>, token: Option<Secret>) -> (String, Secret) {
    let scheme = scheme.as_ref().map_or("Bearer", Secret::expose);
    let token = token.as_ref().map_or("", Secret::expose);
    (header.to_owned(), Secret::new(format!("{scheme} {token}")))
}

fn client(endpoint: Endpoint, headers: Result<Headers, Unknown>) -> Client {
    let unknown_credentials = headers.as_ref().err().copied();
    let endpoint = Endpoint { headers: headers.unwrap_or_default(), ..endpoint };
    Client { endpoint, unknown_credentials }
}
