//! What the templates need to know of each sink's backend.

use std::collections::BTreeMap;

use alloy_host_desired::CREDENTIALS;
use serde_json::{Value as Json, json};

use crate::spec::Spec;
use crate::spec::backend::Sink;
use crate::spec::connection::{self, OTLP_USER};
use crate::spec::value::Auth;
use crate::syntax::quote;

/// By each sink's prefix. One that is not used is null.
pub fn sinks(spec: &Spec) -> BTreeMap<&'static str, Json> {
    let is_used = |sink| connection::sinks(spec).any(|used| used == sink);
    Sink::ALL.map(|it| (it.prefix(), json!(is_used(it).then(|| sink(spec, it))))).into()
}

fn from_environment(variable: &str) -> String {
    format!("sys.env({})", quote(variable))
}

fn sink(spec: &Spec, sink: Sink) -> Json {
    let (backend, needed) = (spec.backend(sink), connection::needed(spec));
    let setting = |sink, is_url| {
        let setting = needed.iter().find(|it| it.sink == sink && it.is_url() == is_url)?;
        Some(setting.inline.map_or_else(|| from_environment(setting.variable), quote))
    };
    let user = match sink == Sink::Otlp && connection::shares_user(spec) {
        true => setting(Sink::Prom, false)
            .map(|user| format!("coalesce({}, {user})", from_environment(OTLP_USER))),
        false => setting(sink, false),
    };
    let label = sink.key("secret");
    let is_file = backend.auth != Auth::None && spec.secret_files.contains_key(&*backend.secret);
    let secret = match is_file {
        // A file's last newline is no part of the secret.
        true => format!("string.trim_space(convert.nonsensitive(local.file.{label}.content))"),
        false => from_environment(&backend.secret),
    };
    let tls =
        backend.tls_files().map(|(name, _)| (name, format!("{CREDENTIALS}/{}", sink.key(name))));
    json!({
        "name": sink.prefix(),
        "url": setting(sink, true),
        "auth": backend.auth,
        "user": user,
        "secret": secret,
        "secret_label": label,
        "secret_file": is_file.then(|| format!("{CREDENTIALS}/{}", backend.secret)),
        "tenant": backend.tenant,
        "tls": Vec::from_iter(tls),
    })
}
