//! Where each signal ends, and what it is labelled with on its way.

use alloy_host_baseline::{Identity, Signal, Value};

use crate::spec::Spec;
use crate::spec::value::{Buffer, Preset, Stability};

pub fn input(signal: Signal, buffer: Buffer, preset: Preset) -> &'static str {
    match (signal, buffer) {
        (Signal::Metrics, Buffer::Memory) => "prometheus.remote_write.cloud.receiver",
        (Signal::Logs, Buffer::Memory) => "loki.write.cloud.receiver",
        (Signal::Otlp, Buffer::Memory) if preset == Preset::Decdn => {
            "otelcol.processor.batch.decdn.input"
        }
        (Signal::Otlp, Buffer::Memory) => "otelcol.processor.batch.host.input",
        (Signal::Metrics, Buffer::Disk) => "prometheus.relabel.buffer.receiver",
        (Signal::Logs, Buffer::Disk) => "otelcol.receiver.loki.buffer.receiver",
        (Signal::Otlp, Buffer::Disk) => "otelcol.exporter.otlphttp.cloud.input",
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
    Identity { values: host_labels(spec).map(|value| value.map(Value::Text)), service_name: None }
}

/// The disk buffer's storage is in public preview.
pub fn stability(spec: &Spec) -> Stability {
    match (spec.buffer, spec.stability_level) {
        (Buffer::Disk, Stability::GenerallyAvailable) => Stability::PublicPreview,
        (_, level) => level,
    }
}
