use alloy_host_model::flow::address::{Address, is_loopback, is_wildcard};
use alloy_host_model::flow::{Graph, Node, Protocol, Role, Signals};
use alloy_host_model::{Block, Config, Value};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "feedback-loop",
    why: "A sink that sends to the very listener that feeds it passes the same data round for \
          ever, and none of it leaves.",
    bad: r#"otelcol.receiver.otlp "apps" {
	http { }

	output {
		traces = [otelcol.exporter.otlphttp.out.input]
	}
}

otelcol.exporter.otlphttp "out" {
	client {
		endpoint = "http://localhost:4318"
	}
}
"#,
    good: r#"otelcol.receiver.otlp "apps" {
	http { }

	output {
		traces = [otelcol.exporter.otlphttp.out.input]
	}
}

otelcol.exporter.otlphttp "out" {
	client {
		endpoint = "https://otlp.example.com"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let graph = Graph::of(config);
    let sockets = graph.sockets();
    if sockets.is_empty() {
        return;
    }
    for sink in graph.with_role(|role| matches!(role, Role::Sink(_))) {
        for target in sink.children().filter_map(address) {
            let text = sink.sketch(target);
            let url = Address::parse(&text);
            if url.port.is_none() || !is_loopback(url.host) && !is_wildcard(url.host) {
                continue;
            }

            let takes_it = |host: &str| {
                is_wildcard(host)
                    || host == url.host
                    || [host, url.host].contains(&"localhost") && is_loopback(host)
            };
            let feeds = |from: Node| {
                from.downstream(Signals::OTEL | Signals::PROFILES, |_| true)
                    .iter()
                    .any(|it| it.id == sink.id)
            };
            let own = graph.within_budget(sockets.iter()).find(|socket| {
                let listener = &socket.listener;
                (listener.protocol, listener.port) == (Protocol::Tcp, url.port)
                    && listener.host.as_deref().is_some_and(takes_it)
                    && feeds(socket.node(graph))
            });
            if let Some(own) = own {
                let message = format!(
                    "`{}` sends back to `{}`, which feeds it",
                    sink.full_path(),
                    own.node(graph).full_path()
                );
                report.warning(target.at, message).help("give it the address of the backend");
            }
        }
    }
}

fn address(block: Block<'_>) -> Option<&Value<'_>> {
    match block.name() {
        "endpoint" => block.value("url"),
        "client" => block.value("endpoint"),
        _ => None,
    }
}
