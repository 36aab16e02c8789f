use alloy_host_model::components::{Api, Quality};
use alloy_host_model::flow::labels::stages::{extracts, source_of};
use alloy_host_model::flow::labels::{Action, Relabel};
use alloy_host_model::flow::{Graph, Leaf, Node, Signals};
use alloy_host_model::{Block, Config, Kind};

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

/// A longer chain of `discovery.relabel` is not followed.
const MAX_DEPTH: u8 = 16;

fn check(config: &Config, report: &mut Report) {
    for source in Graph::of(config).sources().filter(|source| gives_no_label(*source)) {
        let adds_none = |node: Node| adds_no_label(node, source);
        let reached = source.downstream(Signals::LOGS, adds_none);
        let is_bare_sink = |sink: &Node| {
            sink.facts().api() == Some(Api::Loki) && sink.value("external_labels").is_none()
        };
        if let Some(sink) = reached.into_iter().find(is_bare_sink) {
            let (name, sink) = (source.full_path(), sink.full_path());
            let message =
                format!("the logs of `{name}` reach `{sink}` with no label, so Loki refuses them");
            report
                .warning(source.span(), message)
                .help("give the source `labels` or `relabel_rules`, or the sink `external_labels`");
        }
    }
}

fn gives_no_label(source: Node) -> bool {
    let has_none = match source.builtin() {
        "loki.source.syslog" => source.blocks("listener").any(|it| it.value("labels").is_none()),
        "loki.source.gelf" | "loki.source.kafka" | "loki.source.heroku" => true,
        "loki.source.docker" => source.inputs().any(|edge| has_only_reserved(edge.from(), 0)),
        _ => false,
    };
    has_none && source.value("labels").is_none() && !borrows_a_label(source)
}

/// Whether some targets of a node have only labels that start with `__`.
fn has_only_reserved(node: Node, depth: u8) -> bool {
    match node.builtin() {
        "discovery.docker" => true,
        "discovery.relabel" if depth < MAX_DEPTH && node.graph.spend(1) => {
            !Relabel::all(node).any(may_set_label)
                && node.inputs().any(|edge| has_only_reserved(edge.from(), depth + 1))
        }
        _ => false,
    }
}

fn borrows_a_label(source: Node) -> bool {
    let Some(rules) = source.attribute("relabel_rules") else { return false };
    let mut may_set = false;
    source.leaves(rules, |leaf| {
        may_set |= match leaf {
            Leaf::Export { node, .. } if node.builtin().ends_with(".relabel") => {
                Relabel::all(node).any(may_set_label)
            }
            _ => true,
        };
    });
    may_set
}

fn may_set_label(rule: Relabel) -> bool {
    match rule.action {
        Some(Action::Replace | Action::Compute) => {
            rule.target.is_none_or(|target| !target.starts_with("__"))
        }
        Some(Action::LabelMap) | None => true,
        Some(_) => false,
    }
}

/// Whether lines that come to a node without any label are sure to leave it so.
fn adds_no_label(node: Node, source: Node) -> bool {
    if !node.graph.spend(1 + node.syntax().span.range().len() / 64) {
        return false;
    }
    match node.builtin() {
        // A rule that copies another label has nothing to copy.
        "loki.relabel" => Relabel::all(node).all(|rule| {
            let copies = rule.action == Some(Action::LabelMap)
                || rule.action == Some(Action::Replace) && rule.replacement(node) == "$1";
            copies || !may_set_label(rule)
        }),
        "loki.process" => !node.descendants().any(|stage| may_label(node, stage, source)),
        _ => false,
    }
}

fn may_label<'a>(node: Node<'a>, stage: Block<'a>, source: Node) -> bool {
    let is_extracted = |name| {
        !node.graph.spend(1 + node.syntax().span.range().len() / 64)
            || node.stages_before(stage).any(|earlier| extracts(earlier, name) != Some(false))
    };
    match stage.name() {
        "stage.labels" if stage.value("source_type").is_none() => {
            let Some(Kind::Object(entries)) = stage.value("values").map(|it| &it.kind) else {
                return true;
            };
            entries.iter().any(|it| source_of(it.key.text, &it.value).is_none_or(is_extracted))
        }
        "stage.labels" | "stage.static_labels" | "stage.geoip" => true,
        "stage.regex" | "stage.pattern" => stage.bool("labels_from_groups") != Some(false),
        "stage.cri" | "stage.docker" => !source.facts().has(Quality::UnwrappedLines),
        _ => stage.schema().is_none(),
    }
}
