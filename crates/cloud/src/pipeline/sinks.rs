//! Where a pipeline's data goes: through the host's identity and the baseline, and on to the stack.
//!
//! Remote configuration can't refer to the local one, so each pipeline has sinks of its own. They
//! read the same variables as the host's, which `credentials pull` fills.

use alloy_host_baseline::block::Block;
use alloy_host_baseline::{Baseline, HOST_LABELS, Identity, Section, Signal, Value};

pub const SIGNALS: [&str; 3] = ["metrics", "logs", "otlp"];

/// What `baseline.<signal>` stands for, with all the components behind it.
pub fn section(baseline: &Baseline, signal: &str) -> Option<Section> {
    let (signal, mut section, sinks) = match signal {
        "metrics" => {
            let sink =
                writer("prometheus.remote_write", "GC_PROM_REMOTE_WRITE_URL", "GC_PROM_USERNAME");
            (
                Signal::Metrics,
                baseline.metrics("prometheus.remote_write.baseline.receiver"),
                vec![sink],
            )
        }
        "logs" => {
            let sink = writer("loki.write", "GC_LOKI_URL", "GC_LOKI_USERNAME");
            (Signal::Logs, baseline.logs("loki.write.baseline.receiver"), vec![sink])
        }
        "otlp" => (Signal::Otlp, baseline.otlp("otelcol.processor.batch.baseline.input"), otlp()),
        _ => return None,
    };
    section.text.extend(sinks.iter().map(|sink| format!("{sink}\n")));
    let mut expressions = HOST_LABELS.map(|label| env(label.variable));
    // On a host whose unit does not set the variables, series at least have its name.
    let [instance, ..] = &mut expressions;
    *instance = format!("coalesce({instance}, constants.hostname)");
    let values = expressions.each_ref().map(|expression| Some(Value::Expression(expression)));
    Some(Identity { values, service_name: None }.before(section, signal, "host_identity"))
}

fn writer(component: &str, url: &str, username: &str) -> Block {
    let endpoint = Block::new("endpoint").set("url", env(url)).set("proxy_from_environment", true);
    Block::component(component).with([endpoint.with([login(Block::new("basic_auth"), username)])])
}

fn otlp() -> Vec<Block> {
    let exporter = "[otelcol.exporter.otlphttp.baseline.input]";
    let output = Block::new("output").set("metrics", exporter).set("logs", exporter);
    let client = Block::new("client").set("endpoint", env("GC_OTLP_ENDPOINT"));
    vec![
        Block::component("otelcol.processor.batch").with([output.set("traces", exporter)]),
        Block::component("otelcol.exporter.otlphttp")
            .with([client.set("auth", "otelcol.auth.basic.baseline.handler")]),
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
