use alloy_host_model::Config;
use alloy_host_model::flow::{Graph, Socket};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "listen-port",
    why: "OTLP's senders expect gRPC on 4317 and HTTP on 4318. A port below 1024 needs a \
          privilege that the packaged service lacks.",
    bad: r#"otelcol.receiver.otlp "apps" {
	http {
		endpoint = "127.0.0.1:4317"
	}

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
    good: r#"otelcol.receiver.otlp "apps" {
	http {
		endpoint = "127.0.0.1:4318"
	}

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
    let graph = Graph::of(config);
    for socket @ Socket { listener, block, .. } in graph.sockets() {
        let is_otlp = socket.node(graph).builtin() == "otelcol.receiver.otlp";
        match (*block, listener.port) {
            ("grpc", Some(4318)) | ("http", Some(4317)) if is_otlp => {
                let message = format!("`{block}` listens on the port of OTLP's other protocol");
                report
                    .warning(listener.at, message)
                    .help("use 4317 for `grpc`, and 4318 for `http`");
            }
            (_, Some(1..1024)) => {
                let message =
                    format!("{listener} needs a privilege that the packaged service lacks");
                report.note(listener.at, message).help(
                    "use a port from 1024 up, or give the unit \
                     `AmbientCapabilities=CAP_NET_BIND_SERVICE`",
                );
            }
            _ => {}
        }
    }
}
