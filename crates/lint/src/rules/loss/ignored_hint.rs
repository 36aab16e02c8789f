use alloy_host_model::flow::{Graph, Node, Role, Signals};
use alloy_host_model::{Block, Config, Value};
use alloy_host_syntax::Location;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "ignored-hint",
    why: "Only `otelcol.exporter.loki` reads the attributes `loki.resource.labels`, \
          `loki.attribute.labels`, `loki.format` and `loki.tenant`. Sent to Loki's OTLP endpoint, \
          they are ordinary attributes, and make no label.",
    bad: r#"otelcol.processor.attributes "hints" {
	action {
		key    = "loki.resource.labels"
		value  = "team"
		action = "insert"
	}

	output {
		logs = [otelcol.exporter.otlphttp.loki.input]
	}
}

otelcol.exporter.otlphttp "loki" {
	client {
		endpoint = "https://loki.example.com/otlp"
	}
}
"#,
    good: r#"otelcol.processor.attributes "hints" {
	action {
		key    = "loki.resource.labels"
		value  = "team"
		action = "insert"
	}

	output {
		logs = [otelcol.exporter.loki.out.input]
	}
}

otelcol.exporter.loki "out" {
	forward_to = []
}
"#,
    check,
};

const HINTS: [&str; 4] =
    ["loki.resource.labels", "loki.attribute.labels", "loki.format", "loki.tenant"];

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).with_role(|role| role == Role::Pass(Signals::OTEL)) {
        if let Some((hint, at)) = node.descendants().find_map(hint_in)
            && ends_in_otlp_only(node)
        {
            report
                .warning(at, format!("Loki's OTLP endpoint does not read `{hint}`"))
                .help("choose the labels in Loki's `otlp_config`, or use `otelcol.exporter.loki`");
        }
    }
}

fn hint_in(block: Block) -> Option<(&'static str, Location)> {
    let (values, start) = match block.name() {
        "action" if block.text("action") != Some("delete") => {
            (std::slice::from_ref(block.value("key")?), "")
        }
        "log_statements" => (block.value("statements")?.items(), "set("),
        _ => return None,
    };
    let hint = |value: &Value| {
        let text = value.text().filter(|it| it.starts_with(start))?;
        Some((HINTS.into_iter().find(|hint| text.contains(hint))?, value.at))
    };
    values.iter().find_map(hint)
}

/// Another collector may read the hints, so the path must be Loki's or Grafana Cloud's.
fn ends_in_otlp_only(node: Node) -> bool {
    let is_loki = |sink: &Node| {
        let endpoint = sink.block("client").and_then(|client| client.value("endpoint"));
        endpoint.is_some_and(|it| sink.sketch(it).trim_end_matches('/').ends_with("/otlp"))
    };
    let reached = node.downstream(Signals::LOGS, |_| true);
    reached.iter().any(is_loki)
        && reached.iter().all(|it| is_loki(it) || it.builtin().starts_with("otelcol.processor."))
}
