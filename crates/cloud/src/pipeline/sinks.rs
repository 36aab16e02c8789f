//! Where a pipeline's data goes: through the host's identity and the baseline, and on to the stack.
//!
//! Remote configuration can't refer to the local one, so each pipeline has sinks of its own. They
//! read the same variables as the host's, which `credentials pull` fills. On a host with a spool, its
//! variables are set too, and the sinks then send there at once and retry for ever.

use alloy_host_baseline::block::Block;
use alloy_host_baseline::{
    Baseline, HOST_LABELS, Identity, Level, Pipeline, Redaction, Section, Value,
};
use alloy_host_desired::spool::{SEND_DEADLINE_VARIABLE, Sink};

/// The spool may take 30 s to pass a request through.
const TIMEOUT: &str = "45s";

pub const SIGNALS: [&str; 3] = ["metrics", "logs", "otlp"];

/// What `baseline.<signal>` stands for in this pipeline, with all the components behind it.
pub fn section(baseline: &Baseline, signal: &str, pipeline: &str) -> Option<Section> {
    let (signal, mut section, sinks) = match signal {
        "metrics" => {
            let section = baseline.metrics("prometheus.remote_write.baseline.receiver");
            (Pipeline::Metrics, section, vec![remote_write()])
        }
        "logs" => {
            (Pipeline::Logs, baseline.logs("loki.write.baseline.receiver"), vec![loki_write()])
        }
        "otlp" => {
            (Pipeline::Otlp, baseline.otlp("otelcol.exporter.otlphttp.baseline.input"), otlp())
        }
        _ => return None,
    };
    section.text.extend(sinks.iter().map(|sink| format!("{sink}\n")));
    let mut expressions = HOST_LABELS.map(|label| env(label.variable));
    // On a host whose unit does not set the variables, series at least have its name.
    let [instance, ..] = &mut expressions;
    *instance = format!("coalesce({instance}, constants.hostname)");
    let values = expressions.each_ref().map(|expression| Some(Value::Expression(expression)));
    let redaction = Redaction::new(Level::OfHost).knowing(pipeline);
    Some(Identity { values, service_name: None, redaction }.before(
        section,
        signal,
        "host_identity",
    ))
}

/// The spool's URL where the host has one, and else the backend's.
fn url(sink: Sink, backends: &str) -> String {
    format!("coalesce({}, {})", env(sink.spool_variable()), env(backends))
}

fn endpoint(sink: Sink, variable: &str) -> Block {
    let endpoint = Block::new("endpoint").set("url", url(sink, variable));
    endpoint.set("proxy_from_environment", true).text("remote_timeout", TIMEOUT)
}

fn remote_write() -> Block {
    let deadline = format!("coalesce({}, \"5s\")", env(SEND_DEADLINE_VARIABLE));
    let queue = Block::new("queue_config").set("batch_send_deadline", deadline);
    let login = login(Block::new("basic_auth"), "GC_PROM_USERNAME");
    let endpoint = endpoint(Sink::Prom, "GC_PROM_REMOTE_WRITE_URL").with([login, queue]);
    Block::component("prometheus.remote_write").with([endpoint])
}

fn loki_write() -> Block {
    let endpoint = endpoint(Sink::Loki, "GC_LOKI_URL");
    let endpoint = endpoint.set("max_backoff_retries", 0).text("max_backoff_period", "15s");
    let login = login(Block::new("basic_auth"), "GC_LOKI_USERNAME");
    Block::component("loki.write").with([endpoint.with([login])])
}

fn otlp() -> Vec<Block> {
    let client = Block::new("client").set("endpoint", url(Sink::Otlp, "GC_OTLP_ENDPOINT"));
    let client = client.set("auth", "otelcol.auth.basic.baseline.handler").text("timeout", TIMEOUT);
    // With a spool, a queue here would hold data in memory that its sender believes is stored.
    let has_no_spool = format!("{} == \"\"", env(Sink::Otlp.spool_variable()));
    let batch = Block::new("batch").text("flush_timeout", "200ms").text("sizer", "items");
    let queue = Block::new("sending_queue").set("enabled", has_no_spool);
    let queue = queue.with([batch.set("min_size", 1024).set("max_size", 2048)]);
    let retry = Block::new("retry_on_failure").text("max_elapsed_time", "0s");
    vec![
        Block::component("otelcol.exporter.otlphttp").with([client, queue, retry]),
        // `client_auth` alone passes `alloy validate`, and then fails to build.
        login(Block::component("otelcol.auth.basic"), "GC_OTLP_USERNAME"),
    ]
}

fn login(block: Block, username: &str) -> Block {
    block.set("username", env(username)).set("password", env("GC_API_TOKEN"))
}

fn env(key: &str) -> String {
    format!("sys.env(\"{key}\")")
}
