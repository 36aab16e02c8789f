use alloy_host_model::components::Api;
use alloy_host_model::flow::labels::{Origin, Tracer};
use alloy_host_model::flow::{Graph, Node, Role};
use alloy_host_model::{Config, Value};

use crate::rules::overwritten::WrittenLabel;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "overridden-label",
    why: "Some ways to set a label have no effect. `external_labels` never replace a label that \
          the data has, and every scraped series has `instance` and `job`. In Alloy 1.19.0 to \
          1.19.2 the journal source replaces the `job` in `labels` with its own name, and the targets of a built-in \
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
    for source in graph.sources() {
        if source.builtin() == "prometheus.scrape" {
            job_name(source, report);
        } else if let Some(label) = WrittenLabel::of(source)
            && label.is_overwritten_in(config.options.alloy_version)
        {
            label.warn(report);
        }
    }
}

fn job_name(scrape: Node, report: &mut Report) {
    let Some(name) = scrape.value("job_name") else { return };
    // Converters name the job as the exporter does.
    if scrape.sketch(name).starts_with("integrations/") {
        return;
    }
    let mut givers = scrape.inputs().map(|edge| edge.from());
    if let Some(exporter) = givers.find(|it| it.builtin().starts_with("prometheus.exporter.")) {
        let exporter = exporter.full_path();
        report
            .note(name.at, format!("the targets of `{exporter}` carry a `job` that beats this one"))
            .help("set `job` on the targets with `discovery.relabel`");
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
