use alloy_host_model::Config;
use alloy_host_model::flow::ends::DeadEnd;
use alloy_host_model::flow::{Graph, Node, Role, Signals};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "dropped-signal",
    why: "OpenTelemetry components are wired one signal at a time. One that is sent a signal \
          which it has no output for, or can't handle, refuses all of it with \"telemetry type is \
          not supported\".",
    bad: r#"otelcol.receiver.otlp "apps" {
	grpc {
		endpoint = "127.0.0.1:4317"
	}

	output {
		logs   = [otelcol.processor.batch.all.input]
		traces = [otelcol.processor.batch.all.input]
	}
}

otelcol.processor.batch "all" {
	output {
		traces = [otelcol.exporter.otlp.out.input]
	}
}

otelcol.exporter.otlp "out" {
	client {
		endpoint = "otlp.example.com:4317"
	}
}
"#,
    good: r#"otelcol.receiver.otlp "apps" {
	grpc {
		endpoint = "127.0.0.1:4317"
	}

	output {
		logs   = [otelcol.processor.batch.all.input]
		traces = [otelcol.processor.batch.all.input]
	}
}

otelcol.processor.batch "all" {
	output {
		logs   = [otelcol.exporter.otlp.out.input]
		traces = [otelcol.exporter.otlp.out.input]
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
    for node in Graph::of(config).nodes() {
        match node.dead_end() {
            Some(DeadEnd::NoOutput(lost)) if !node.sends_nothing() => {
                let has = if matches!(node.role(), Role::Pass(_)) { "is sent" } else { "makes" };
                let message =
                    format!("`{}` {has} {lost}, and has no output for them", node.full_path());
                report
                    .warning(node.outlet(), message)
                    .help(format!("in `output`, list where the {lost} go"));
            }
            Some(DeadEnd::Refused(refused)) => {
                let takes = node.role().takes();
                for edge in node.inputs().filter(|it| it.may_carry() && refused.has(it.signal())) {
                    let (name, signal) = (node.full_path(), edge.signal());
                    report
                        .warning(
                            edge.at(),
                            format!("`{name}` takes only {takes}, and refuses these {signal}"),
                        )
                        .help(format!("send the {signal} past it, to a component that takes them"));
                }
            }
            None if node.builtin() == "otelcol.receiver.otlp" => left_out(node, report),
            _ => {}
        }
    }
}

/// A receiver may leave a signal out. That is a mistake only if a later component is wired for it.
fn left_out(receiver: Node, report: &mut Report) {
    let missing = Signals::OTEL.without(receiver.wired());
    let next = receiver.outputs().take(8).filter_map(|edge| edge.to());
    let mut passes =
        next.filter(|node| matches!(node.role(), Role::Pass(_)) && receiver.user().is_none());
    let awaited = |node: Node| {
        let each = [Signals::METRICS, Signals::LOGS, Signals::TRACES].into_iter();
        let idle = each.filter(|it| missing.has(*it) && !node.may_be_sent(*it));
        Some(idle.fold(Signals::NONE, |all, it| all | it) & node.role().takes() & node.wired())
            .filter(|it| !it.is_empty())
    };
    if let Some((node, lost)) = passes.find_map(|node| Some((node, awaited(node)?))) {
        let (name, next) = (receiver.full_path(), node.full_path());
        report
            .warning(
                receiver.outlet(),
                format!("`{name}` refuses {lost}, though `{next}` has an output for them"),
            )
            .help(format!("list the {lost} in this `output` too, or remove them from that one"));
    }
}
