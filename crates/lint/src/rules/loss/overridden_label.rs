use alloy_host_model::components::Api;
use alloy_host_model::flow::labels::{Origin, Tracer};
use alloy_host_model::flow::{Graph, Node, Role};
use alloy_host_model::{Config, Value};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "overridden-label",
    why: "Some ways to set a label have no effect. `external_labels` never replace a label that \
          the data has, and every scraped series has `instance` and `job`. The journal source \
          replaces the `job` in `labels` with its own name, and the targets of a built-in \
          exporter carry one that beats `job_name`.",
    bad: r#"prometheus.exporter.unix "host" { }

prometheus.scrape "host" {
	targets    = prometheus.exporter.unix.host.targets
	job_name   = "node"
	forward_to = []
}
"#,
    good: r#"prometheus.exporter.unix "host" { }

discovery.relabel "host" {
	targets = prometheus.exporter.unix.host.targets

	rule {
		target_label = "job"
		replacement  = "node"
	}
}

prometheus.scrape "host" {
	targets    = discovery.relabel.host.output
	forward_to = []
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let graph = Graph::of(config);
    for sink in graph.with_role(|role| matches!(role, Role::Sink(_))) {
        if matches!(sink.facts().api(), Some(Api::RemoteWrite | Api::Loki)) {
            external_labels(sink, report);
        }
    }
    for node in graph.sources() {
        match node.builtin() {
            "loki.source.journal" => {
                let Some(job) = node.value("labels").and_then(|labels| labels.get("job")) else {
                    continue;
                };
                if Tracer::new("job").leaving(node).origins.iter().any(|it| it.at == node.span()) {
                    report
                        .note(
                            job.at,
                            format!(
                                "the journal source replaces this `job` with `{}`",
                                node.path()
                            ),
                        )
                        .help("set `job` in `relabel_rules`, which run later");
                }
            }
            "prometheus.scrape" => {
                let Some(name) = node.value("job_name") else { continue };
                let exporter = node
                    .inputs()
                    .map(|edge| edge.from())
                    .find(|it| it.builtin().starts_with("prometheus.exporter."));
                // Converters name the job as the exporter does.
                if let Some(exporter) =
                    exporter.filter(|_| !node.sketch(name).starts_with("integrations/"))
                {
                    let message = format!(
                        "the targets of `{}` carry a `job` that beats this one",
                        exporter.full_path()
                    );
                    report
                        .note(name.at, message)
                        .help("set `job` on the targets with `discovery.relabel`");
                }
            }
            _ => {}
        }
    }
}

fn external_labels(sink: Node, report: &mut Report) {
    for label in sink.value("external_labels").map_or(&[][..], Value::members) {
        let (name, text) = (label.key.text, sink.sketch(&label.value));
        let sent = Tracer::for_module_of(name, sink).sent_to(sink);
        let is_scrapes = matches!(name, "instance" | "job") && sink.builtin() != "loki.write";
        let adds_it = |node: &Node| is_scrapes && node.builtin() == "prometheus.scrape";
        // A value that is copied from the data may be empty, and an equal one does no harm.
        let differs = |origin: &Origin| origin.text != text && (is_scrapes || !origin.from_data);
        let is_always_set = sent.lacking.is_empty()
            && sent.unseen.iter().all(adds_it)
            && sent.origins.iter().all(differs);
        if is_always_set && !(sent.origins.is_empty() && sent.unseen.is_empty()) {
            let message = format!("all that is sent here has `{name}` already, and keeps it");
            report.warning(label.value.at, message).help("to replace it, set it in a relabel rule");
        }
    }
}
