use crate::flow::Graph;
use crate::flow::labels::Tracer;
use crate::{Config, Report, Rule};

pub const RULE: Rule = Rule {
    code: "overridden-label",
    why: "Two ways to set `job` have no effect. The journal source replaces the one in `labels` \
          with its own name, and the targets of a built-in exporter carry one that beats \
          `job_name`.",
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
    for node in Graph::of(config).sources() {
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
