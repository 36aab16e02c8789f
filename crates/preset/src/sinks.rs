//! Where each signal ends, and what it is labelled with on its way.

use alloy_host_baseline::{Identity, Level, Pipeline, Redaction, Value};

use crate::spec::Spec;
use crate::spec::value::{Preset, Redact};

pub fn input(signal: Pipeline, spec: &Spec) -> &'static str {
    match signal {
        Pipeline::Metrics => "prometheus.remote_write.cloud.receiver",
        Pipeline::Logs => "loki.write.cloud.receiver",
        // A batch would hold data that its sender takes for stored.
        Pipeline::Otlp if spec.has_spool() => "otelcol.exporter.otlphttp.cloud.input",
        Pipeline::Otlp if spec.preset == Preset::Decdn => "otelcol.processor.batch.decdn.input",
        Pipeline::Otlp => "otelcol.processor.batch.host.input",
    }
}

/// The values of the baseline's `HOST_LABELS`.
pub fn host_labels(spec: &Spec) -> [Option<&str>; 4] {
    [
        spec.instance_id.as_deref(),
        spec.region.as_deref(),
        Some(&spec.deployment_environment),
        spec.service_namespace.as_deref(),
    ]
}

pub fn identity(spec: &Spec) -> Identity<'_> {
    let values = host_labels(spec).map(|value| value.map(Value::Text));
    let level = match spec.redact() {
        Redact::Urls => Level::Urls,
        Redact::Secrets => Level::Secrets,
        Redact::None => Level::None,
    };
    let redaction = Redaction::new(level).knowing(&spec.extra_config);
    Identity { values, service_name: None, redaction }
}
