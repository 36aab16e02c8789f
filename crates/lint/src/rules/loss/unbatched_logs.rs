use alloy_host_model::Config;
use alloy_host_model::components::Api;
use alloy_host_model::flow::{Graph, Node, Role, Signals};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unbatched-logs",
    why: "`otelcol.receiver.loki` passes on one line at a time, and never retries. An exporter \
          queues 1,000 requests, so without a batch between them a burst of lines fills the queue \
          and the rest are thrown away.",
    bad: r#"otelcol.receiver.loki "files" {
	output {
		logs = [otelcol.exporter.otlp.out.input]
	}
}

otelcol.exporter.otlp "out" {
	client {
		endpoint = "otlp.example.com:4317"
	}
}
"#,
    good: r#"otelcol.receiver.loki "files" {
	output {
		logs = [otelcol.processor.batch.logs.input]
	}
}

otelcol.processor.batch "logs" {
	output {
		logs = [otelcol.exporter.otlp.out.input]
	}
}

otelcol.exporter.otlp "out" {
	client {
		endpoint = "otlp.example.com:4317"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let passes_singly = |node: Node| {
        node.builtin().starts_with("otelcol.processor.") && !node.builtin().ends_with(".batch")
    };
    let bridges = Graph::of(config).with_role(|role| role == Role::Pass(Signals::LOGS));
    for bridge in bridges.filter(|it| it.builtin() == "otelcol.receiver.loki") {
        for edge in bridge.outputs().filter(|it| it.signal() == Signals::LOGS) {
            let Some(first) = edge.to() else { continue };
            let further =
                passes_singly(first).then(|| first.downstream(Signals::LOGS, passes_singly));
            if let Some(sink) =
                further.into_iter().flatten().chain([first]).find(|it| overflows(*it))
            {
                let name = sink.full_path();
                report
                    .note(edge.at(), format!("each line takes a place in the queue of `{name}`"))
                    .help(
                        "put an `otelcol.processor.batch` between them, or set `block_on_overflow`",
                    );
            }
        }
    }
}

/// Whether it has the default queue, which refuses what does not fit.
fn overflows(exporter: Node) -> bool {
    matches!(exporter.facts().api(), Some(Api::OtlpGrpc | Api::OtlpHttp))
        && exporter.block("sending_queue").is_none_or(|queue| {
            let flags =
                ["enabled", "block_on_overflow", "wait_for_result"].map(|it| queue.bool(it));
            flags == [Some(true), Some(false), Some(false)] && queue.value("queue_size").is_none()
        })
}
