//! What all data gets before it leaves a host: the host's labels, and URLs with no key.

use crate::block::raw;
use crate::label::{self, Value};
use crate::redact;
use crate::section::{Section, ottl_block};

/// The labels that name a host.
pub const HOST_LABELS: [HostLabel; 4] = [
    HostLabel::new("instance", "service.instance.id", "ALLOY_HOST_INSTANCE"),
    HostLabel::new("region", "region", "ALLOY_HOST_REGION"),
    HostLabel::new("deployment_environment", "deployment.environment", "ALLOY_HOST_ENVIRONMENT"),
    HostLabel::new("service_namespace", "service.namespace", "ALLOY_HOST_NAMESPACE"),
];

pub struct HostLabel {
    name: &'static str,
    /// Its name on an OTLP resource.
    attribute: &'static str,
    /// Where Fleet's pipelines find its value, as they can't refer to the local config.
    pub variable: &'static str,
}

impl HostLabel {
    const fn new(name: &'static str, attribute: &'static str, variable: &'static str) -> Self {
        Self { name, attribute, variable }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Metrics,
    Logs,
    /// OpenTelemetry's traces, logs and metrics.
    Otlp,
}

pub struct Identity<'a> {
    /// Of [`HOST_LABELS`], in that order.
    pub values: [Option<Value<'a>>; 4],
    /// The `service.name` of all OTLP data, if senders are not to keep their own.
    pub service_name: Option<&'a str>,
}

impl Identity<'_> {
    /// Puts the components for one signal, all with this label, in front of `next`.
    pub fn before(&self, next: Section, signal: Signal, label: &str) -> Section {
        let rules = self.labels().flat_map(|(host, value)| label::rules(host.name, value));
        match signal {
            Signal::Metrics => next.behind("prometheus.relabel", label, rules.collect()),
            Signal::Logs => redact_logs(next.behind("loki.relabel", label, rules.collect()), label),
            Signal::Otlp => {
                let own = ["trace", "metric", "log"].into_iter().flat_map(|signal| {
                    let resource = ("resource", self.resource_statements());
                    let points = (signal == "metric").then(|| ("datapoint", self.sender()));
                    [Some(resource), points].into_iter().flatten().filter_map(
                        move |(context, ottl)| ottl_block(signal, "statements", context, &ottl),
                    )
                });
                let work = redact::ottl_blocks().chain(own).collect();
                next.behind("otelcol.processor.transform", label, work)
            }
        }
    }

    fn labels(&self) -> impl Iterator<Item = (&'static HostLabel, Value<'_>)> {
        HOST_LABELS.iter().zip(self.values).filter_map(|(host, value)| Some((host, value?)))
    }

    fn resource_statements(&self) -> Vec<String> {
        let service = self.service_name.map(|name| ("service.name", Value::Text(name)));
        let attributes = self.labels().map(|(host, value)| (host.attribute, value)).chain(service);
        attributes.flat_map(|(key, value)| label::statements("resource", key, value)).collect()
    }

    /// A backend makes `job` of the service's name, so two senders' series would merge without this.
    fn sender(&self) -> Vec<String> {
        let name = r#"resource.attributes["exported_service.name"]"#;
        let set =
            format!(r#"set(datapoint.attributes["exported_job"], {name}) where {name} != nil"#);
        self.service_name.iter().map(|_| raw(&set)).collect()
    }
}

/// Puts a `loki.process` that redacts URLs in front of `next`.
pub fn redact_logs(next: Section, label: &str) -> Section {
    next.behind("loki.process", label, redact::stages())
}
