//! The URLs and users of Grafana Cloud. Each is a key of the spec, or else of the secret file.

use super::Spec;

pub const TOKEN: &str = "GC_API_TOKEN";
pub const FLEET_TOKEN: &str = "GC_FLEET_TOKEN";
/// Optional: the Prometheus user stands in for it.
pub const OTLP_USER: &str = "GC_OTLP_USERNAME";

#[derive(Clone, Copy, Debug)]
pub struct Setting<'a> {
    pub key: &'static str,
    pub variable: &'static str,
    pub inline: Option<&'a str>,
}

impl Setting<'_> {
    pub fn is_url(&self) -> bool {
        !self.key.ends_with("_username")
    }
}

/// Those that this spec's pipelines can't do without.
pub fn needed(spec: &Spec) -> Vec<Setting<'_>> {
    let setting = |key, variable, inline| Setting { key, variable, inline };
    let mut settings = vec![
        setting("prom_url", "GC_PROM_REMOTE_WRITE_URL", spec.prom_url.as_deref()),
        setting("prom_username", "GC_PROM_USERNAME", spec.prom_username.as_deref()),
        setting("otlp_endpoint", "GC_OTLP_ENDPOINT", spec.otlp_endpoint.as_deref()),
    ];
    if spec.logs_enabled {
        settings.push(setting("loki_url", "GC_LOKI_URL", spec.loki_url.as_deref()));
        settings.push(setting("loki_username", "GC_LOKI_USERNAME", spec.loki_username.as_deref()));
    }
    settings
}

pub fn from_secret_file(spec: &Spec) -> impl Iterator<Item = Setting<'_>> {
    needed(spec).into_iter().filter(|setting| setting.inline.is_none())
}
