//! Prometheus rules that watch the hosts of a spec, by the series that our pipelines send.
//!
//! The rules name no host and no region, so one file serves a whole fleet.

use std::time::Duration;

use alloy_host_diagnostic::{Diagnostic, code};
use serde_json::{Value as Json, json};

use crate::config::SPOOL_JOB;
use crate::spec::Spec;

/// PromQL's filter for the answers, such as 401, 403 and 404, that only new credentials or a new URL
/// will change. 408 is a time-out, and 413 concerns one request.
const REJECTIONS: &str = "> 400 < 416 != 408 != 413";

/// Alloy's own counts of what it has dropped for good.
const LOSS_COUNTERS: [&str; 8] = [
    "prometheus_remote_storage_samples_failed_total",
    "loki_write_dropped_entries_total",
    "otelcol_exporter_send_failed_spans_total",
    "otelcol_exporter_send_failed_log_records_total",
    "otelcol_exporter_send_failed_metric_points_total",
    "otelcol_exporter_enqueue_failed_spans_total",
    "otelcol_exporter_enqueue_failed_log_records_total",
    "otelcol_exporter_enqueue_failed_metric_points_total",
];

pub struct Alerts {
    /// A rule file.
    pub text: String,
    /// A warning for each group of rules that lacks its series.
    pub left_out: Vec<Diagnostic>,
}

pub fn alerts(spec: &Spec) -> Result<Alerts, Diagnostic> {
    let series = Series::of(spec);
    let Some(silent) = silent_host(spec, &series) else {
        let message = "this spec sends no series of its hosts, so no alert can watch them";
        let help =
            "use a preset, with `key:metrics_enabled = true` and `key:self_metrics_enabled = true`";
        return Err(Diagnostic::error(code::INVALID_VALUE, message).help(help));
    };
    let mut rules = vec![silent];
    let mut left_out = Vec::new();
    let mut leave_out = |alerts: &str, help: &str| {
        let message = format!("there is no rule for {alerts}, as this spec sends no series for it");
        left_out.push(Diagnostic::warning(code::NOT_CHECKED, message).help(help));
    };
    if spec.spool_metrics_enabled {
        rules.extend(spool_rules(&series));
    } else if spec.has_spool() {
        leave_out("the spool and its endpoints", "set `key:spool_metrics_enabled = true`");
    }
    if spec.self_metrics_enabled {
        rules.extend(alloy_rules(spec, &series));
    } else {
        leave_out("Alloy's config and losses", "set `key:self_metrics_enabled = true`");
    }
    let file = json!({"groups": [{"name": "alloy-host", "rules": rules}]});
    let yaml = serde_yaml::to_string(&file).map_err(|error| crate::broken(&error.to_string()))?;
    Ok(Alerts { text: format!("# Written by `alloy-host render alerts`.\n{yaml}"), left_out })
}

/// Writes selectors. A label's value needs no escaping, since its type admits no quote.
struct Series<'a> {
    spec: &'a Spec,
    /// It holds several scrapes.
    window: String,
}

impl<'a> Series<'a> {
    fn of(spec: &'a Spec) -> Self {
        let interval = spec.host_scrape_interval.length.max(spec.scrape_interval.length);
        let window = interval.saturating_mul(4).max(Duration::from_secs(600));
        Self { spec, window: format!("{}m", window.as_secs().div_ceil(60)) }
    }

    fn of_job(&self, job: &str, name: &str) -> String {
        let environment = &self.spec.deployment_environment;
        let namespace = self.spec.service_namespace.as_deref().unwrap_or_default();
        format!(
            "{name}{{job=\"{job}\", deployment_environment=\"{environment}\", \
             service_namespace=\"{namespace}\"}}"
        )
    }

    /// The last value of a gauge. Prometheus itself looks back for only five minutes.
    fn last(&self, selector: &str) -> String {
        format!("last_over_time({selector}[{}])", self.window)
    }

    fn spool(&self, name: &str) -> String {
        self.of_job(SPOOL_JOB, &format!("alloy_host_spool_{name}"))
    }

    fn alloy(&self, name: &str) -> String {
        self.of_job(&self.spec.self_job, name)
    }

    fn has_risen(&self, labels: &str, counter: &str) -> String {
        format!("sum by ({labels}) (increase({counter}[{}])) > 0", self.window)
    }
}

fn rule(name: &str, severity: &str, wait: &str, expression: &str, texts: [&str; 2]) -> Json {
    let [summary, description] = texts;
    json!({
        "alert": name,
        "expr": expression,
        "for": wait,
        "labels": {"severity": severity},
        "annotations": {"summary": summary, "description": description},
    })
}

/// `up` is sent whatever the filters drop, and even while its target is down.
fn silent_host(spec: &Spec, series: &Series) -> Option<Json> {
    let job = if spec.self_metrics_enabled {
        &spec.self_job
    } else if spec.spool_metrics_enabled {
        SPOOL_JOB
    } else if spec.host_metrics_enabled {
        &spec.host_job
    } else if spec.node_enabled {
        spec.node_job.as_deref().unwrap_or("prometheus.scrape.decdn_node")
    } else {
        return None;
    };
    let up = series.of_job(job, "up");
    let seen = |window: &str| format!("group by (instance) (last_over_time({up}[{window}]))");
    Some(rule(
        "AlloyHostSilent",
        "critical",
        "0s",
        &format!("{}\nunless {}", seen("1d"), seen(&series.window)),
        [
            &format!("{{{{ $labels.instance }}}} has sent no metrics for {}", series.window),
            "The host or Alloy is down, or the metrics endpoint does not take its data. \
             Run `alloy-host doctor` there.",
        ],
    ))
}

fn spool_rules(series: &Series) -> [Json; 4] {
    let gauge = |name| series.last(&series.spool(name));
    [
        rule(
            "AlloyEndpointRejects",
            "critical",
            "5m",
            &format!("max by (instance, endpoint) ({} {REJECTIONS})", gauge("last_status")),
            [
                "The endpoint {{ $labels.endpoint }} answers {{ $labels.instance }} with HTTP {{ $value }}",
                "The credentials or the URL are wrong. The data waits in the spool. \
                 `alloy-host status` on the host names the key to change.",
            ],
        ),
        rule(
            "AlloyBacklogOld",
            "warning",
            "0s",
            &format!(
                "max by (instance, endpoint) (\n  {}\n  - ({} > 0)\n) > 900",
                gauge("last_attempt_timestamp_seconds"),
                gauge("waiting_since_timestamp_seconds"),
            ),
            [
                "Data of {{ $labels.instance }} has waited {{ $value | humanizeDuration }} for the endpoint {{ $labels.endpoint }}",
                "The backend is down, slow or out of reach. Nothing is lost while the spool has room.",
            ],
        ),
        rule(
            "AlloySpoolFilling",
            "critical",
            "5m",
            &format!(
                "max by (instance) ({} / {}) > 0.8\nor max by (instance) ({}) == 1",
                gauge("size_bytes"),
                gauge("limit_bytes"),
                gauge("full"),
            ),
            [
                "The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full",
                "Once it is full, data waits in Alloy and can be lost. Bring the backend back, \
                 raise buffer_size_mb, or free space in /var/lib.",
            ],
        ),
        rule(
            "AlloySpoolGaveUpData",
            "warning",
            "0s",
            &series.has_risen("instance, endpoint, reason", &series.spool("given_up_items_total")),
            [
                "{{ $labels.instance }} gave up data for the endpoint {{ $labels.endpoint }}: {{ $labels.reason }}",
                "That data will never arrive. `journalctl -u alloy-host-spool` has the backend's reason.",
            ],
        ),
    ]
}

fn alloy_rules(spec: &Spec, series: &Series) -> Vec<Json> {
    let losses =
        LOSS_COUNTERS.map(|name| series.has_risen("instance, component_id", &series.alloy(name)));
    // This gauge is 0 only if the files can't be read or parsed. A bad value makes a component unhealthy.
    let loaded = series.last(&series.alloy("alloy_config_last_load_successful"));
    let components = series.alloy("alloy_component_controller_running_components");
    // This series ends when the last such component is mended, so the rule must not look back.
    let failed = components.replacen('{', "{health_type=~\"unhealthy|exited\", ", 1);
    let mut rules = vec![
        rule(
            "AlloyDroppedData",
            "warning",
            "0s",
            &losses.join("\nor "),
            [
                "{{ $labels.component_id }} on {{ $labels.instance }} dropped data",
                "Its endpoint rejected the data, or its queue was full. Run `alloy-host doctor` there.",
            ],
        ),
        rule(
            "AlloyConfigNotLoaded",
            "critical",
            "5m",
            &format!("min by (instance) ({loaded}) == 0"),
            [
                "Alloy on {{ $labels.instance }} could not load its config",
                "It runs the earlier one, and will fail to start next time. \
                 Run `alloy-host status` there.",
            ],
        ),
        rule(
            "AlloyComponentUnhealthy",
            "warning",
            "5m",
            &format!("sum by (instance) ({failed}) > 0"),
            [
                "Alloy on {{ $labels.instance }} has unhealthy components: {{ $value }}",
                "A component's arguments did not load, or it failed as it ran. \
                 `alloy-host status` on the host names it.",
            ],
        ),
    ];
    // `remotecfg_last_load_successful` says 1 again once Alloy has gone back to the last good config.
    if spec.fleet_url.is_some() {
        rules.push(rule(
            "AlloyFleetConfigNotLoaded",
            "warning",
            "0s",
            &series.has_risen("instance", &series.alloy("remotecfg_load_failures_total")),
            [
                "Alloy on {{ $labels.instance }} could not load its config from Fleet Management",
                "It runs the last good one. `alloy-host status` on the host gives the reason.",
            ],
        ));
    }
    rules
}
