//! What all data gets before it leaves a host: the host's labels, and redaction.

use crate::block::raw;
use crate::label::{self, Value};
use crate::redact::Redaction;
use crate::section::{Section, ottl_block};

const INSTANCE: &str = "service.instance.id";
/// Names the host where a sender has an instance of its own, which another host may have too.
const HOST_INSTANCE: &str = "host_instance";

/// The labels that name a host.
pub const HOST_LABELS: [HostLabel; 4] = [
    HostLabel::new("instance", INSTANCE, "ALLOY_HOST_INSTANCE"),
    HostLabel::new("region", "region", "ALLOY_HOST_REGION"),
    HostLabel::new("deployment_environment", "deployment.environment", "ALLOY_HOST_ENVIRONMENT"),
    HostLabel::new("service_namespace", "service.namespace", "ALLOY_HOST_NAMESPACE"),
];

pub struct HostLabel {
    pub(crate) name: &'static str,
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

/// One of the three chains of components that data leaves a host through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipeline {
    Metrics,
    Logs,
    /// OpenTelemetry's traces, logs and metrics.
    Otlp,
}

pub struct Identity<'a> {
    /// The values of [`HOST_LABELS`], in that order.
    pub values: [Option<Value<'a>>; 4],
    /// The `service.name` of all OTLP data, if senders are not to keep their own name and instance.
    pub service_name: Option<&'a str>,
    pub redaction: Redaction,
}

impl Identity<'_> {
    /// Puts the components for one signal in front of `next`. Their labels start with `label`, and
    /// the first has just that.
    pub fn before(&self, next: Section, signal: Pipeline, label: &str) -> Section {
        let rules = self.labels().flat_map(|(host, value)| label::rules(host.name, value));
        match signal {
            Pipeline::Metrics => self.redaction.series(next, label, rules.collect()),
            Pipeline::Logs => self.redaction.streams(next, label, rules.collect()),
            Pipeline::Otlp => {
                let own = ["trace", "metric", "log"].into_iter().flat_map(|signal| {
                    let resource = ("resource", self.resource_statements());
                    let points = (signal == "metric").then(|| ("datapoint", self.sender()));
                    [Some(resource), points].into_iter().flatten().filter_map(
                        move |(context, ottl)| ottl_block(signal, "statements", context, &ottl),
                    )
                });
                let work = self.redaction.ottl_blocks().into_iter().chain(own).collect();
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
        let statements = |(key, value)| match key {
            INSTANCE if self.service_name.is_none() => label::unless_set(key, HOST_INSTANCE, value),
            _ => label::statements("resource", key, value),
        };
        attributes.flat_map(statements).collect()
    }

    /// A backend makes a series' `job` and `instance` of the resource, and drops the rest of it. So
    /// what told two senders apart there goes onto each point.
    fn sender(&self) -> Vec<String> {
        let service = self.service_name.map(|_| ("service.name", "job"));
        let replaced = self.labels().map(|(host, _)| (host.attribute, host.name)).chain(service);
        let exported =
            replaced.map(|(key, name)| (format!("exported_{key}"), format!("exported_{name}")));
        let copy = |(key, name): (String, String)| {
            let value = format!(r#"resource.attributes["{key}"]"#);
            let [own, moved] =
                ["", "exported_"].map(|it| format!(r#"datapoint.attributes["{it}{name}"]"#));
            [
                format!("set({moved}, {own}) where {value} != nil and {own} != nil"),
                format!("set({own}, {value}) where {value} != nil"),
            ]
        };
        let host =
            self.service_name.is_none().then(|| (HOST_INSTANCE.into(), HOST_INSTANCE.into()));
        exported.chain(host).flat_map(copy).map(|statement| raw(&statement)).collect()
    }
}
