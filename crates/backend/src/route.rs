//! Turns a sink's route, which only names its secrets, into an endpoint that has their values.

use alloy_host_desired::spool::{Login, Route, Value};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_host::files;

use crate::endpoint::{Endpoint, Names, Protocol, Tls, basic_auth};
use crate::proxy;

pub const TENANT_HEADER: &str = "X-Scope-OrgID";

/// The name by which the operator knows a value, and the value.
pub type Named = (String, Secret);

/// Where the values of a route are found.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub variable: &'a (dyn Fn(&str) -> Option<Secret> + Sync),
    /// The directory in which systemd has put the files. Without it, the originals are read.
    pub credentials: Option<&'a str>,
}

impl Sources<'_> {
    /// `None` if it is absent or empty.
    pub fn get(self, value: &Value) -> Option<Named> {
        let (name, found) = match value {
            Value::Inline { key, text } => (format!("`key:{key}`"), Secret::new(text)),
            Value::Variable { variable } => (variable.clone(), (self.variable)(variable)?),
            Value::File { credential, path } => {
                let copy = self.credentials.map(|directory| format!("{directory}/{credential}"));
                (path.clone(), read(copy.as_ref().unwrap_or(path))?)
            }
        };
        if found.expose().is_empty() { None } else { Some((name, found)) }
    }

    /// `None` if a value that it needs is missing.
    pub fn endpoint(self, route: &Route, protocol: Protocol) -> Option<Endpoint> {
        let (url_name, url) = self.get(&route.url)?;
        let url = protocol.url(url.expose());
        let (proxy_name, proxy) = self.proxy(route, &url).unzip();
        let auth_key = protocol.sink().map(|sink| sink.key("auth")).unwrap_or_default();
        let mut names = Names {
            url: url_name,
            user: format!("`key:{auth_key}`"),
            token: format!("`key:{auth_key}`"),
            proxy: proxy_name.unwrap_or("`key:proxy_url`".into()),
        };
        let mut headers = Vec::new();
        match &route.login {
            Login::None => {}
            Login::Basic { users, password } => {
                let (_, user) = users.iter().find_map(|user| self.get(user))?;
                let (password_name, password) = self.get(password)?;
                headers.push(basic_auth(user.expose(), password.expose()));
                // Messages name the first, since setting it is the fix whichever was used.
                (names.user, names.token) = (users.first().map(name_of)?, password_name);
            }
            Login::Bearer { token } => {
                let (token_name, token) = self.get(token)?;
                let value = Secret::new(format!("Bearer {}", token.expose()));
                headers.push(("Authorization".into(), value));
                names.token = token_name;
            }
        }
        headers.extend(route.tenant.iter().map(|it| (TENANT_HEADER.into(), Secret::new(it))));
        Some(Endpoint { protocol, url, headers, proxy, tls: self.tls(route)?, names })
    }

    fn proxy(self, route: &Route, url: &Secret) -> Option<Named> {
        if let Some(proxy) = &route.proxy_url {
            return Some(("`key:proxy_url`".into(), Secret::new(proxy)));
        }
        if !route.proxy_from_environment {
            return None;
        }
        proxy::from_environment(url, self.variable).map(|(name, proxy)| (name.into(), proxy))
    }

    fn tls(self, route: &Route) -> Option<Tls> {
        let pem = |file: &Value| self.get(file).map(|(_, text)| text);
        let roots = match &route.ca_file {
            Some(file) => Some(pem(file)?),
            None => (self.variable)(Tls::ROOTS_VARIABLE)
                .and_then(|path| read(path.expose()))
                .map(|more| Tls::beside_the_systems(more.expose())),
        };
        let identity = match route.cert_file.as_ref().zip(route.key_file.as_ref()) {
            Some((certificate, key)) => Some((pem(certificate)?, pem(key)?)),
            None => None,
        };
        Some(Tls { roots, identity, skip_verify: false })
    }
}

fn name_of(value: &Value) -> String {
    match value {
        Value::Inline { key, .. } => format!("`key:{key}`"),
        Value::Variable { variable: name } | Value::File { path: name, .. } => name.clone(),
    }
}

/// A file's last newline is no part of a secret. A certificate is often a link.
pub fn read(path: &str) -> Option<Secret> {
    let real = std::fs::canonicalize(path).ok()?;
    Some(Secret::new(files::text(real.to_str()?)?.trim()))
}
