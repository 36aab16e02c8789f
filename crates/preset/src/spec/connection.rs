//! The URLs and users of the backend. Each is a key of the spec, or else of the secret file.

use std::collections::BTreeSet;

use alloy_host_desired::spool::Sink;

use super::Spec;
use super::value::{Auth, Buffer};

pub const TOKEN: &str = "GC_API_TOKEN";
pub const FLEET_TOKEN: &str = "GC_FLEET_TOKEN";
/// Optional where the Prometheus user can stand in for it.
pub const OTLP_USER: &str = "GC_OTLP_USERNAME";
const PROM_URL: &str = "GC_PROM_REMOTE_WRITE_URL";
const PROM_USER: &str = "GC_PROM_USERNAME";
const OTLP_URL: &str = "GC_OTLP_ENDPOINT";
const LOKI_URL: &str = "GC_LOKI_URL";
const LOKI_USER: &str = "GC_LOKI_USERNAME";
/// All that may hold a URL or a user.
pub const VARIABLES: [&str; 6] = [PROM_URL, PROM_USER, OTLP_URL, OTLP_USER, LOKI_URL, LOKI_USER];

#[derive(Clone, Copy, Debug)]
pub struct Setting<'a> {
    pub sink: Sink,
    pub key: &'static str,
    pub variable: &'static str,
    pub inline: Option<&'a str>,
}

impl Setting<'_> {
    pub fn is_url(&self) -> bool {
        !self.key.ends_with("_username")
    }
}

/// Those that this spec's pipelines send to. Fleet's pipelines send through the spool too.
pub fn sinks(spec: &Spec) -> impl Iterator<Item = Sink> {
    let serves_fleet = spec.buffer == Buffer::Disk && spec.fleet_url.is_some();
    let switches = [spec.metrics_enabled, spec.logs_enabled, spec.otlp_enabled];
    Sink::ALL.into_iter().filter(move |sink| serves_fleet || switches[*sink as usize])
}

/// Whether the Prometheus user stands in for a missing `GC_OTLP_USERNAME`.
pub fn shares_user(spec: &Spec) -> bool {
    let is_basic = |sink| spec.backend(sink).auth == Auth::Basic;
    sinks(spec).any(|sink| sink == Sink::Otlp)
        && spec.otlp_username.is_none()
        && spec.fleet_url.is_none()
        && spec.metrics_enabled
        && is_basic(Sink::Otlp)
        && is_basic(Sink::Prom)
}

/// Those that this spec's pipelines can't do without.
pub fn needed(spec: &Spec) -> Vec<Setting<'_>> {
    // The pipelines that we deliver through Fleet read every one, and have no fallback.
    let has_fleet = spec.fleet_url.is_some();
    let is_used = |sink| has_fleet || sinks(spec).any(|used| used == sink);
    let url = |sink: Sink, variable| {
        let inline = spec.url(sink).map(|url| &**url);
        is_used(sink).then_some(Setting { sink, key: sink.url_key(), variable, inline })
    };
    let user = |sink, key, variable, inline| {
        let is_needed = match sink {
            Sink::Prom if shares_user(spec) => true,
            Sink::Otlp if shares_user(spec) => false,
            _ => has_fleet || (is_used(sink) && spec.backend(sink).auth == Auth::Basic),
        };
        is_needed.then_some(Setting { sink, key, variable, inline })
    };
    let all = [
        url(Sink::Prom, PROM_URL),
        user(Sink::Prom, "prom_username", PROM_USER, spec.prom_username.as_deref()),
        url(Sink::Otlp, OTLP_URL),
        user(Sink::Otlp, "otlp_username", OTLP_USER, spec.otlp_username.as_deref()),
        url(Sink::Loki, LOKI_URL),
        user(Sink::Loki, "loki_username", LOKI_USER, spec.loki_username.as_deref()),
    ];
    all.into_iter().flatten().collect()
}

/// The keys of the secret file that hold passwords and tokens.
pub fn secret_keys(spec: &Spec) -> BTreeSet<&str> {
    let logins = sinks(spec).map(|sink| spec.backend(sink)).filter(|it| it.auth != Auth::None);
    let keys = logins.map(|it| &*it.secret).filter(|name| !spec.secret_files.contains_key(*name));
    keys.chain(spec.fleet_url.as_ref().map(|_| TOKEN)).collect()
}

pub fn from_secret_file(spec: &Spec) -> impl Iterator<Item = Setting<'_>> {
    needed(spec).into_iter().filter(|setting| setting.inline.is_none())
}
