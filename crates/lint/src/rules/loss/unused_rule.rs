use alloy_host_model::Config;
use alloy_host_model::flow::labels::{Action, Relabel};
use alloy_host_model::flow::{Graph, Node};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unused-rule",
    why: "A relabel rule has no effect if a later one always sets the same label. The default \
          `regex` matches a missing label too, so a second rule is no fallback: it removes what \
          the first one set. Nor does an address or a path matter once the data has been read.",
    bad: r#"discovery.relabel "pods" {
	targets = []

	rule {
		source_labels = ["__meta_kubernetes_pod_label_app"]
		target_label  = "app"
	}

	rule {
		source_labels = ["__meta_kubernetes_pod_label_name"]
		target_label  = "app"
	}
}
"#,
    good: r#"discovery.relabel "pods" {
	targets = []

	rule {
		source_labels = ["__meta_kubernetes_pod_label_app"]
		target_label  = "app"
	}

	rule {
		source_labels = ["__meta_kubernetes_pod_label_name"]
		regex         = "(.+)"
		target_label  = "app"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let mut unread: Vec<Relabel> = Vec::new();
    for node in Graph::of(config).nodes() {
        unread.clear();
        for rule in node.graph.within_budget(Relabel::all(node)) {
            if !node.graph.spend(unread.len() / 4) {
                return;
            }
            unread.retain(|earlier| earlier.is_beside(rule) && !may_read(rule, earlier.target));
            if rule.action != Some(Action::Replace) {
                continue;
            }
            let Some(target) = rule.target.filter(|it| !it.is_empty() && !it.contains('$')) else {
                continue;
            };
            if let Some(earlier) = unread.iter().rfind(|it| it.target == rule.target)
                && rule.always_matches(node)
            {
                report
                    .warning(
                        earlier.block.span(),
                        format!("a later rule always replaces `{target}`"),
                    )
                    .help("to keep this value as a fallback, give that rule `regex = \"(.+)\"`");
            }
            unread.push(rule);
        }
        let is_late = node.builtin() != "discovery.relabel" && node.borrowers().next().is_none();
        if is_late {
            for rule in &unread {
                too_late(node, *rule, report);
            }
        }
    }
}

fn may_read(rule: Relabel, label: Option<&str>) -> bool {
    let is_source = |it: &alloy_host_model::Value| it.text().is_none_or(|it| Some(it) == label);
    matches!(rule.action, None | Some(Action::LabelMap | Action::Compare))
        || rule.sources.is_none_or(|sources| sources.iter().any(is_source))
}

fn too_late(node: Node, rule: Relabel, report: &mut Report) {
    let steers = |label: &&str| {
        matches!(*label, "__address__" | "__metrics_path__" | "__scheme__" | "__path__")
            || label.starts_with("__param_")
    };
    if let Some(label) = rule.target.filter(steers)
        && !rule.replacement(node).is_empty()
    {
        report
            .warning(rule.block.span(), format!("`{label}` is set after the data has been read"))
            .help("move the rule to a `discovery.relabel` that the targets pass through");
    }
}
