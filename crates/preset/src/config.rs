//! Alloy's config.

use std::io::Write;
use std::iter;
use std::time::Duration;

use alloy_host_baseline::{Baseline, Identity, Pipeline, Section};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_syntax as syntax;
use alloy_host_syntax::quote;
use serde_json::{Value as Json, json};

use super::whole_config::Files;
use super::{CONFIG_MARKER, backend, broken, fill, sinks, template};
use crate::spec::Spec;
use crate::spec::value::{GoDuration, MetricSet, Preset};

const TEMPLATES: &[(&str, &str)] = &[
    template!("templates", "config.alloy.tera"),
    template!("templates", "parts.alloy.tera"),
    template!("templates", "metrics.alloy.tera"),
    template!("templates", "journal.alloy.tera"),
    template!("templates", "otlp.alloy.tera"),
    template!("templates", "sinks.alloy.tera"),
    template!("templates", "fleet.alloy.tera"),
];

pub const EXTRA_HEADING: &str = "\n// From extra_config.\n";

/// Alloy's own defaults, which a shorter interval or a longer first wait must move.
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_MAX_INTERVAL: Duration = Duration::from_secs(30);

/// `self_metrics_set = "minimal"`: what `doctor` reads, and what alerts on Alloy usually do.
const MINIMAL_SELF_METRICS: &[&str] = &[
    "alloy_build_info",
    "alloy_config_(hash|last_load_successful|load_failures_total)",
    "alloy_component_controller_running_components",
    "alloy_component_evaluation_slow_seconds",
    "alloy_resources_process_(cpu_seconds_total|resident_memory_bytes|start_time_seconds)",
    "loki_source_journal_target_lines_total",
    "loki_write_((sent|dropped)_entries|batch_retries)_total",
    "otelcol_exporter_((sent|send_failed|enqueue_failed)_.+|queue_(size|capacity))",
    "otelcol_receiver_(accepted|refused)_.+",
    "prometheus_remote_storage_samples_(total|pending|(failed|retried|dropped)_total)",
    "prometheus_remote_storage_(queue_)?highest_(sent_)?timestamp_(in_)?seconds",
    "prometheus_remote_write_wal_storage_active_series",
    "remotecfg_(last_load_successful|load_failures_total)",
];

/// What waits in a batch is lost at a kill, so with the spool it does not wait long.
const SPOOLED_BATCH_TIMEOUT: Duration = Duration::from_millis(200);
pub(crate) const SPOOL_JOB: &str = "integrations/alloy-host-spool";

/// Templates put values between double quotes.
fn escape(text: &str, out: &mut dyn Write) -> std::io::Result<()> {
    let literal = quote(text);
    out.write_all(literal.get(1..literal.len() - 1).unwrap_or_default().as_bytes())
}

/// Our file: the preset's components, then those of `extra_config`.
pub fn join(preset: &str, extra: &str) -> Result<String, Diagnostic> {
    let mut text = preset.to_owned();
    if !extra.trim().is_empty() {
        text += EXTRA_HEADING;
        text += extra;
    }
    syntax::format(&text)
        .map_err(|errors| broken(errors.first().map_or("", |error| &error.message)))
}

pub fn pipelines(spec: &Spec, own_files: Option<&Files>) -> Result<String, Diagnostic> {
    let baseline = Baseline { rules: &spec.profile, labels: spec.cost_labels() };
    let (scraped, exporters) = (scraped(spec, baseline), exporters(spec));
    let sink = |signal| sinks::input(signal, spec);
    let is_node = spec.preset == Preset::Decdn;
    let after_redaction = if is_node {
        "loki.process.daemon_level.receiver"
    } else {
        "loki.relabel.journal_identity.receiver"
    };
    let has_scrape = spec.spool_metrics_enabled || !scraped.is_empty() || !exporters.is_empty();
    let node_service = spec.service_name.as_deref();
    let node = Identity { service_name: node_service, ..sinks::identity(spec) };
    let mut otlp = baseline.otlp(sink(Pipeline::Otlp));
    if spec.otlp_receiver_enabled {
        otlp = node.before(otlp, Pipeline::Otlp, &format!("{}_identity", spec.preset.as_str()));
    }
    let (collectors, extra_collectors) = collector_lists(spec);
    let daemon_names: Vec<_> =
        iter::once("decdn-node").chain(spec.daemons.iter().map(|daemon| &*daemon.name)).collect();
    let services =
        spec.daemons.iter().map(|daemon| (daemon.name.as_str(), daemon.service_name.as_deref()));
    let values = json!({
        "spec": spec,
        "is_node": is_node,
        "sinks": backend::sinks(spec),
        "sends_metrics": spec.metrics_enabled && (spec.runs_others() || has_scrape),
        "has_batch": !spec.has_spool() || names_batch(spec, own_files),
        "scraped": scraped,
        "exporters": exporters,
        "spool": spec.has_spool().then(|| spec.spool_address()),
        "spool_labels": with_common_labels(spec, [("job", Some(SPOOL_JOB)), ("instance", spec.instance_id.as_deref())]),
        "send_deadline": alloy_host_desired::spool::SEND_DEADLINE,
        "batch_timeout": batch_timeout(spec),
        "collectors": collectors,
        "extra_collectors": extra_collectors,
        "daemon_schedule": schedule(&spec.scrape_interval),
        "host_schedule": schedule(&spec.host_scrape_interval),
        "limits": baseline.scrape_limits(),
        "metrics": node.redaction.series(baseline.metrics(sink(Pipeline::Metrics)), "preset_redaction", Vec::new()),
        "logs": baseline.logs(sink(Pipeline::Logs)),
        "otlp": otlp,
        "redaction": node.redaction.lines(Section::sink(after_redaction), "redact_urls"),
        "daemon_names": daemon_names.join("|"),
        "journal_labels": with_common_labels(spec, [("instance", spec.instance_id.as_deref())]),
        "services": present([("decdn-node", node_service)].into_iter().chain(services)),
        "otlp_grpc": spec.otlp_grpc_bind.with(spec.otlp_grpc_port),
        "otlp_http": spec.otlp_http_bind.with(spec.otlp_http_port),
        "sampling_percentage": spec.trace_sampling_ratio().percentage(),
        "retry_max_interval": retry_max_interval(spec),
        "fleet_attributes": Vec::from_iter(spec.fleet_attributes()),
    });
    Ok(format!("{CONFIG_MARKER}\n{}", fill(TEMPLATES, escape, &values)?))
}

type Labels<'a> = Vec<(&'a str, &'a str)>;

fn present<'a>(labels: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> Labels<'a> {
    labels.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn with_common_labels<'a>(
    spec: &'a Spec,
    own: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
) -> Labels<'a> {
    present(own.into_iter().chain([
        ("service_namespace", spec.service_namespace.as_deref()),
        ("deployment_environment", Some(&*spec.deployment_environment)),
        ("region", spec.region.as_deref()),
    ]))
}

/// The node and the daemons, with the old role's component ids.
fn scraped(spec: &Spec, baseline: Baseline) -> Vec<Json> {
    let row = |id: &str, relabel: &str, address, job: Option<&str>, service_name, names| {
        let own =
            [("service_name", service_name), ("service_instance_id", spec.instance_id.as_deref())];
        let (relabel, labels) = (format!("{relabel}_identity"), with_common_labels(spec, own));
        // A scrape counts its target's labels too, and these are not the daemon's.
        let mut limits = baseline.scrape_limits();
        limits.iter_mut().filter(|(name, _)| *name == "label_limit").for_each(|(_, limit)| {
            *limit += labels.len() as u32;
        });
        json!({
            "id": id, "relabel": relabel, "address": address, "job": job, "labels": labels,
            "limits": limits, "names": names,
        })
    };
    let node = spec.node_metrics().map(|address| {
        let (job, service_name) = (spec.node_job.as_deref(), spec.service_name.as_deref());
        let names = name_rules(&[&spec.node_metrics_keep], &spec.node_metrics_drop);
        row("decdn_node", "decdn", address, job, service_name, names)
    });
    let daemons = spec.daemons.iter().filter_map(|daemon| {
        let (scrape, service_name) = (daemon.scrape.as_ref()?, daemon.service_name.as_deref());
        let names = name_rules(&[&scrape.keep], &scrape.drop);
        Some(row(daemon.id, daemon.id, scrape.address, Some(&scrape.job), service_name, names))
    });
    node.into_iter().chain(daemons).collect()
}

fn exporters(spec: &Spec) -> Vec<Json> {
    let row = |id, component, job: &str, names| {
        let own = [("job", Some(job)), ("instance", spec.instance_id.as_deref())];
        let labels = with_common_labels(spec, own);
        json!({"id": id, "component": component, "labels": labels, "names": names})
    };
    let host = spec.host_metrics_enabled.then(|| {
        let names = name_rules(&[&spec.host_metrics_keep], &spec.host_metrics_drop);
        row("host", "prometheus.exporter.unix.host", &spec.host_job, names)
    });
    let alloy = spec.self_metrics_enabled.then(|| {
        let set = match spec.self_metrics_set {
            MetricSet::All => &[],
            MetricSet::Minimal => MINIMAL_SELF_METRICS,
        };
        let keep = [set, &[&spec.self_metrics_keep]].concat();
        let names = name_rules(&keep, &spec.self_metrics_drop);
        row("alloy_self", "prometheus.exporter.self.alloy", &spec.self_job, names)
    });
    host.into_iter().chain(alloy).collect()
}

/// Each action with its pattern. `up` is kept too, as it alone tells of a target that is down.
fn name_rules(keep: &[&str], drop: &str) -> Vec<(&'static str, String)> {
    let keep: Vec<_> = keep.iter().copied().filter(|pattern| !pattern.is_empty()).collect();
    let keep = (!keep.is_empty()).then(|| ("keep", format!("up|{}", keep.join("|"))));
    keep.into_iter().chain((!drop.is_empty()).then(|| ("drop", drop.to_owned()))).collect()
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

/// With the spool our own pipelines need no batches, and an idle component would get a warning.
fn names_batch(spec: &Spec, own_files: Option<&Files>) -> bool {
    let name = format!("otelcol.processor.batch.{}", spec.preset.as_str());
    let files = own_files.into_iter().flat_map(Files::values).map(Vec::as_slice);
    let mut texts = files.chain([spec.extra_config.as_bytes()]);
    texts.any(|text| memchr::memmem::find(text, name.as_bytes()).is_some())
}

fn batch_timeout(spec: &Spec) -> Json {
    if spec.has_spool() && spec.batch_timeout.length > SPOOLED_BATCH_TIMEOUT {
        json!(format!("{}ms", SPOOLED_BATCH_TIMEOUT.as_millis()))
    } else {
        json!(spec.batch_timeout)
    }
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
