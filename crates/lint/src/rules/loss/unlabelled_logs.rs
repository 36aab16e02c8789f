use alloy_host_model::Config;
use alloy_host_model::flow::{Graph, Node};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unlabelled-logs",
    why: "Loki refuses a stream that has no label. Some sources give their lines only labels that \
          start with `__`, and remove those before they send.",
    bad: r#"loki.source.syslog "relay" {
	forward_to = [loki.write.central.receiver]

	listener {
		address = "127.0.0.1:6601"
	}
}

loki.write "central" {
	endpoint {
		url = "https://logs.example.com/loki/api/v1/push"
	}
}
"#,
    good: r#"loki.source.syslog "relay" {
	forward_to = [loki.write.central.receiver]

	listener {
		address = "127.0.0.1:6601"
		labels  = {"job" = "syslog"}
	}
}

loki.write "central" {
	endpoint {
		url = "https://logs.example.com/loki/api/v1/push"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let adds_none =
        |sink: &Node| sink.builtin() == "loki.write" && sink.value("external_labels").is_none();
    for source in Graph::of(config).sources().filter(|source| is_bare(*source)) {
        if let Some(sink) = source.outputs().filter_map(|edge| edge.to()).find(adds_none) {
            let (name, sink) = (source.full_path(), sink.full_path());
            report
                .warning(
                    source.span(),
                    format!(
                        "the logs of `{name}` reach `{sink}` with no label, so Loki refuses them"
                    ),
                )
                .help("give the source `labels` or `relabel_rules`, or the sink `external_labels`");
        }
    }
}

fn is_bare(source: Node) -> bool {
    let has_none = match source.builtin() {
        "loki.source.syslog" => source.blocks("listener").any(|it| it.value("labels").is_none()),
        "loki.source.gelf" | "loki.source.kafka" | "loki.source.heroku" => true,
        "loki.source.docker" => source.inputs().any(|it| it.from().builtin() == "discovery.docker"),
        _ => false,
    };
    has_none && source.value("labels").is_none() && source.value("relabel_rules").is_none()
}
