//! How each sink meets its backend: as a route for the spool and the probes, and for the templates.

use std::collections::BTreeMap;

use alloy_host_desired::CREDENTIALS;
use alloy_host_desired::spool::{Login, Route, Sink, Value};
use alloy_host_syntax::quote;
use serde_json::{Value as Json, json};

use crate::spec::Spec;
use crate::spec::connection::{self, OTLP_USER};
use crate::spec::value::{Auth, PlainPath};

/// Of the sinks that are used.
pub fn routes(spec: &Spec) -> BTreeMap<Sink, Route> {
    connection::sinks(spec).filter_map(|sink| Some((sink, route(spec, sink)?))).collect()
}

pub fn variable(name: &str) -> Value {
    Value::Variable { variable: name.into() }
}

fn route(spec: &Spec, sink: Sink) -> Option<Route> {
    let (backend, needed) = (spec.backend(sink), connection::needed(spec));
    let setting = |sink, is_url| {
        let setting = needed.iter().find(|it| it.sink == sink && it.is_url() == is_url)?;
        Some(match setting.inline {
            Some(text) => Value::Inline { key: setting.key.into(), text: text.into() },
            None => variable(setting.variable),
        })
    };
    let file =
        |credential: String, path: &PlainPath| Value::File { credential, path: path.to_string() };
    let secret = match spec.secret_files.get(&*backend.secret) {
        Some(path) => file(backend.secret.to_string(), path),
        None => variable(&backend.secret),
    };
    let login = match backend.auth {
        Auth::None => Login::None,
        Auth::Bearer => Login::Bearer { token: secret },
        Auth::Basic if sink == Sink::Otlp && connection::shares_user(spec) => {
            let users = vec![variable(OTLP_USER), setting(Sink::Prom, false)?];
            Login::Basic { users, password: secret }
        }
        Auth::Basic => Login::Basic { users: vec![setting(sink, false)?], password: secret },
    };
    let tls_file = |name, path: &Option<_>| path.as_ref().map(|path| file(sink.key(name), path));
    Some(Route {
        url: setting(sink, true)?,
        tenant: backend.tenant.as_deref().map(String::from),
        proxy_url: spec.proxy_url.as_deref().map(String::from),
        // Of Alloy's clients, only the OTLP exporter reads the proxy variables unasked. Fleet's
        // pipelines ask for it, and the spool sends for them too.
        proxy_from_environment: sink == Sink::Otlp
            || (spec.has_spool() && spec.fleet_url.is_some()),
        login,
        ca_file: tls_file("ca_file", &backend.ca_file),
        cert_file: tls_file("cert_file", &backend.cert_file),
        key_file: tls_file("key_file", &backend.key_file),
    })
}

/// What the templates need, by each sink's prefix. One that is not used is null.
pub fn sinks(spec: &Spec) -> BTreeMap<&'static str, Json> {
    let mut routes = routes(spec);
    if spec.has_spool() {
        for (sink, route) in &mut routes {
            let text = sink.url_at(spec.spool_address());
            *route = Route::to(Value::Inline { key: "spool_port".into(), text });
        }
    }
    let of = |sink: Sink| json!(routes.get(&sink).map(|route| for_template(sink, route)));
    Sink::ALL.map(|sink| (sink.prefix(), of(sink))).into()
}

fn for_template(sink: Sink, route: &Route) -> Json {
    let label = sink.key("secret");
    let expression = |value: &Value| match value {
        Value::Inline { text, .. } => quote(text),
        Value::Variable { variable } => format!("sys.env({})", quote(variable)),
        // A file's last newline is no part of the secret.
        Value::File { .. } => {
            format!("string.trim_space(convert.nonsensitive(local.file.{label}.content))")
        }
    };
    let copy = |value: &Value| match value {
        Value::File { credential, .. } => Some(format!("{CREDENTIALS}/{credential}")),
        Value::Inline { .. } | Value::Variable { .. } => None,
    };
    let (auth, user) = match &route.login {
        Login::None => ("none", None),
        Login::Bearer { .. } => ("bearer", None),
        Login::Basic { users, .. } => match &Vec::from_iter(users.iter().map(expression))[..] {
            [user] => ("basic", Some(user.clone())),
            users => ("basic", Some(format!("coalesce({})", users.join(", ")))),
        },
    };
    let tls = [
        ("ca_file", &route.ca_file),
        ("cert_file", &route.cert_file),
        ("key_file", &route.key_file),
    ];
    let tls = tls.into_iter().filter_map(|(name, file)| Some((name, copy(file.as_ref()?)?)));
    json!({
        "name": sink.prefix(),
        "url": expression(&route.url),
        "proxy": route.proxy_url,
        "auth": auth,
        "user": user,
        "secret": route.secret().map(expression),
        "secret_label": label,
        "secret_file": route.secret().and_then(copy),
        "tenant": route.tenant,
        "tls": Vec::from_iter(tls),
    })
}
