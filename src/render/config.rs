//! Alloy's config.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::{CONFIG_MARKER, broken, fill, template};
use crate::diagnostic::Diagnostic;
use crate::spec::Spec;
use crate::spec::connection::{self, OTLP_USER};
use crate::spec::value::{GoDuration, OTLP_GRPC};
use crate::syntax::{self, quote};
use alloy_host_baseline::Baseline;

const TEMPLATES: &[(&str, &str)] = &[
    template!("templates", "config.alloy.tera"),
    template!("templates", "parts.alloy.tera"),
    template!("templates", "metrics.alloy.tera"),
    template!("templates", "journal.alloy.tera"),
    template!("templates", "otlp.alloy.tera"),
    template!("templates", "fleet.alloy.tera"),
];

/// Alloy's own defaults, which a shorter interval or a longer first wait must move.
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_MAX_INTERVAL: Duration = Duration::from_secs(30);

/// Each pattern's group gives way to the text: first a URL's user, then all after its host.
/// A JSON escape is taken as a pair, so that a redacted line is still JSON.
pub(super) const REDACTIONS: [(&str, &str); 2] = [
    (r#":(?:\\*/){2}((?:[^\s"\\]|\\[^\s"])+)@"#, "<redacted>"),
    (
        r#":(?:\\*/){2}(?:[^\s"\\/?#]|\\[^\s"/?#])+((?:[/?#]|\\/)(?:[^\s"\\]|\\[^\s"])*)"#,
        "/<redacted>",
    ),
];

/// Templates put values between double quotes.
fn escape(text: &str, out: &mut dyn Write) -> std::io::Result<()> {
    let literal = quote(text);
    out.write_all(literal.get(1..literal.len() - 1).unwrap_or_default().as_bytes())
}

/// Our pipelines, then the operator's own components.
pub fn config(spec: &Spec, pipelines: &str) -> Result<String, Diagnostic> {
    let mut text = pipelines.to_owned();
    if !spec.extra_config.trim().is_empty() {
        text += "\n// From extra_config.\n";
        text += &spec.extra_config;
    }
    syntax::format(&text)
        .map_err(|errors| broken(errors.first().map_or("", |error| &error.message)))
}

pub fn pipelines(spec: &Spec) -> Result<String, Diagnostic> {
    let baseline = Baseline { rules: &spec.profile, labels: spec.cost_labels() };
    let (collectors, extra_collectors) = collector_lists(spec);
    let daemon_names: Vec<_> = spec.daemons.iter().map(|daemon| daemon.name.as_str()).collect();
    let services =
        spec.daemons.iter().map(|daemon| (daemon.name.as_str(), daemon.service_name.as_deref()));
    let node_service = spec.service_name.as_deref();
    let values = json!({
        "spec": spec,
        "cloud": cloud_expressions(spec),
        "scraped": scraped(spec),
        "exporters": exporters(spec),
        "collectors": collectors,
        "extra_collectors": extra_collectors,
        "daemon_schedule": schedule(&spec.scrape_interval),
        "host_schedule": schedule(&spec.host_scrape_interval),
        "limits": baseline.scrape_limits(),
        "metrics": baseline.metrics("prometheus.remote_write.cloud.receiver"),
        "logs": baseline.logs("loki.write.cloud.receiver"),
        "otlp": baseline.otlp("otelcol.processor.batch.decdn.input"),
        "redactions": REDACTIONS,
        "daemon_names": daemon_names.join("|"),
        "journal_labels": machine_labels(spec, &spec.logs_job),
        "services": present([("decdn-node", node_service)].into_iter().chain(services)),
        "otlp_grpc": OTLP_GRPC,
        "otlp_http": spec.otlp_http_bind.with(spec.otlp_http_port),
        "sampling_percentage": spec.trace_sampling_ratio.percentage(),
        "resource": present([
            ("deployment.environment", Some(&*spec.deployment_environment)),
            ("region", spec.region.as_deref()),
            ("service.instance.id", spec.instance_id.as_deref()),
            ("service.name", node_service),
            ("service.namespace", spec.service_namespace.as_deref()),
        ]),
        "retry_max_interval": retry_max_interval(spec),
        "fleet_attributes": Vec::from_iter(spec.fleet_attributes()),
    });
    Ok(format!("{CONFIG_MARKER}\n{}", fill(TEMPLATES, escape, &values)?))
}

type Labels<'a> = Vec<(&'a str, &'a str)>;

fn present<'a>(labels: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> Labels<'a> {
    labels.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn with_common_labels<'a>(spec: &'a Spec, own: [(&'a str, Option<&'a str>); 2]) -> Labels<'a> {
    present(own.into_iter().chain([
        ("service_namespace", spec.service_namespace.as_deref()),
        ("deployment_environment", Some(&*spec.deployment_environment)),
        ("region", spec.region.as_deref()),
    ]))
}

fn machine_labels<'a>(spec: &'a Spec, job: &'a str) -> Labels<'a> {
    with_common_labels(spec, [("job", Some(job)), ("instance", spec.instance_id.as_deref())])
}

/// The node and the daemons, with the old role's component ids.
fn scraped(spec: &Spec) -> Vec<Json> {
    let row = |id: &str, relabel: &str, address, job: Option<&str>, service_name| {
        let own =
            [("service_name", service_name), ("service_instance_id", spec.instance_id.as_deref())];
        let (relabel, labels) = (format!("{relabel}_identity"), with_common_labels(spec, own));
        json!({"id": id, "relabel": relabel, "address": address, "job": job, "labels": labels})
    };
    let node = spec.node_metrics().map(|address| {
        row("decdn_node", "decdn", address, spec.node_job.as_deref(), spec.service_name.as_deref())
    });
    let daemons = spec.daemons.iter().filter_map(|daemon| {
        let scrape = daemon.scrape.as_ref()?;
        Some(row(
            daemon.id,
            daemon.id,
            scrape.address,
            Some(&scrape.job),
            daemon.service_name.as_deref(),
        ))
    });
    node.into_iter().chain(daemons).collect()
}

fn exporters(spec: &Spec) -> Vec<Json> {
    [
        (spec.host_metrics_enabled, "host", "prometheus.exporter.unix.host", &spec.host_job),
        (spec.self_metrics_enabled, "alloy_self", "prometheus.exporter.self.alloy", &spec.self_job),
    ]
    .into_iter()
    .filter(|(is_on, ..)| *is_on)
    .map(|(_, id, component, job)| json!({"id": id, "component": component, "labels": machine_labels(spec, job)}))
    .collect()
}

/// `set_collectors` and `enable_collectors`. The first is never empty: Alloy would run all its defaults.
fn collector_lists(spec: &Spec) -> (Vec<&str>, Vec<&str>) {
    let is_basic = |name: &&str| spec.host_collectors.iter().any(|basic| &**basic == *name);
    match spec.collectors().into_iter().partition::<Vec<_>, _>(is_basic) {
        (basic, extra) if basic.is_empty() => (extra, basic),
        lists => lists,
    }
}

fn schedule(interval: &GoDuration) -> Json {
    json!({"interval": interval, "is_short": interval.length < SCRAPE_TIMEOUT})
}

/// The exporter wants first wait <= longest wait <= time limit.
fn retry_max_interval(spec: &Spec) -> Json {
    let limit = spec.retry_max_elapsed_time.length;
    if spec.retry_initial_interval.length > RETRY_MAX_INTERVAL {
        json!(spec.retry_initial_interval)
    } else if !limit.is_zero() && limit < RETRY_MAX_INTERVAL {
        json!(spec.retry_max_elapsed_time)
    } else {
        Json::Null
    }
}

/// Each URL and user as an Alloy expression, by its key.
fn cloud_expressions(spec: &Spec) -> BTreeMap<&str, String> {
    let from_file = |variable| format!("sys.env({})", quote(variable));
    let mut expressions: BTreeMap<_, _> = connection::needed(spec)
        .iter()
        .map(|setting| {
            (setting.key, setting.inline.map_or_else(|| from_file(setting.variable), quote))
        })
        .collect();
    let prometheus_user = expressions.get("prom_username").cloned().unwrap_or_default();
    let fallback = || format!("coalesce({}, {prometheus_user})", from_file(OTLP_USER));
    expressions.insert("otlp_username", spec.otlp_username.as_deref().map_or_else(fallback, quote));
    expressions
}
