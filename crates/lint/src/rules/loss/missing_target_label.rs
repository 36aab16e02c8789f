use alloy_host_diagnostic::text::nearest;
use alloy_host_model::Config;
use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Graph, Leaf, Node};
use alloy_host_syntax::Location;

use crate::{Finding, Report, Rule};

pub const RULE: Rule = Rule {
    code: "missing-target-label",
    why: "A reader finds its data by one label of each target: a scrape by `__address__`, a file \
          source by `__path__`. It passes over a target that lacks the label.",
    bad: r#"loki.source.file "app" {
	targets    = [{"path" = "/var/log/app.log"}]
	forward_to = []
}
"#,
    good: r#"loki.source.file "app" {
	targets    = [{"__path__" = "/var/log/app.log"}]
	forward_to = []
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).nodes() {
        let labels: &[&str] = match node.builtin() {
            "prometheus.scrape" | "pyroscope.scrape" => &["__address__"],
            "loki.source.file" | "local.file_match" => &["__path__"],
            "loki.source.docker" => &["__meta_docker_container_id"],
            "loki.source.kubernetes" => &["__meta_kubernetes_pod_uid", "__pod_uid__"],
            _ => continue,
        };
        let Some(targets) = node.targets() else { continue };
        let label = labels[0];
        node.leaves(targets, |leaf| match leaf {
            Leaf::Object(target) if labels.iter().all(|label| target.get(label).is_none()) => {
                let keys = target.members().iter().map(|member| member.key.text);
                let same_word =
                    keys.clone().find(|key| key.trim_matches('_') == label.trim_matches('_'));
                let help = match same_word.or_else(|| nearest(label, keys)) {
                    Some(key) => format!("rename `{key}` to `{label}`"),
                    None => format!("add `\"{label}\" = …` to it"),
                };
                say(node, target.at, "this target has no", label, report).help(help);
            }
            Leaf::Export { node: from, at, .. } => {
                let trace = |label: &&str| Tracer::new(label).leaving(from);
                if labels.iter().map(trace).all(|values| values.is_never_set()) {
                    let removed_at = trace(&label).removed_at;
                    let help = match removed_at {
                        Some(_) => format!("this rule removes `{label}`; let it keep that label"),
                        None => {
                            format!("set `{label}` in the targets, or with `discovery.relabel`")
                        }
                    };
                    let subject = format!("the targets of `{}` have no", from.full_path());
                    say(node, removed_at.unwrap_or(at), &subject, label, report).help(help);
                }
            }
            _ => {}
        });
    }
}

fn say<'r>(
    reader: Node,
    at: Location,
    subject: &str,
    label: &str,
    report: &'r mut Report,
) -> &'r mut Finding {
    report.warning(at, format!("{subject} `{label}`, which `{}` needs", reader.full_path()))
}
