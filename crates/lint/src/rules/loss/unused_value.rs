use alloy_host_diagnostic::Level;
use alloy_host_model::flow::labels::extracted::{may_read, only_gives};
use alloy_host_model::flow::labels::stages::{holds, removes, source_of};
use alloy_host_model::flow::{Graph, Node};
use alloy_host_model::{Block, Config, Value};
use alloy_host_syntax::Location;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unused-value",
    why: "What a stage extracts or changes is gone at the end of its `loki.process`, unless a \
          later stage makes it a label, metadata, the time or the line. A label is lost in the \
          same way if a later stage removes it unread.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.regex {
		expression = `level=(?P<level>\w+)`
	}
}
"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.regex {
		expression = `level=(?P<level>\w+)`
	}

	stage.labels {
		values = {"level" = ""}
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).processes() {
        for stage in node.descendants() {
            match stage.name() {
                "stage.labels" | "stage.static_labels" => {
                    for entry in stage.value("values").map_or(&[][..], Value::members) {
                        let name = entry.key.text;
                        let is_copy = stage.name() == "stage.labels"
                            && source_of(name, &entry.value) == Some(name);
                        let at = entry.value.at.with(entry.key.span);
                        label(node, stage, (name, at), is_copy, report);
                    }
                }
                "stage.tenant" => {
                    label(node, stage, ("__tenant_id__", stage.span()), false, report)
                }
                _ => values(node, stage, report),
            }
        }
    }
}

fn values<'a>(node: Node<'a>, stage: Block<'a>, report: &mut Report) {
    let Some(names) = only_gives(stage) else { return };
    let is_read = |name: &&str| {
        node.stages_after(stage).is_none_or(|mut later| later.any(|it| may_read(it, name)))
    };
    let Some(first) = names.first() else { return };
    if names.iter().any(is_read) {
        return;
    }
    let is_change = matches!(stage.name(), "stage.replace" | "stage.template");
    let reader = node.stages_before(stage).filter(|it| may_read(*it, first)).last();
    let help = match reader {
        Some(reader) if is_change => {
            format!("move this stage before the `{}` that reads it", reader.name())
        }
        _ => "use it in `stage.labels`, `stage.structured_metadata` or `stage.output`, or as a \
                 later stage's `source`"
            .to_owned(),
    };
    let others = if names.len() > 1 { " or the other values" } else { "" };
    let message = format!("no later stage reads `{first}`{others}, so this stage has no effect");
    report.warning(stage.span(), message).help(help);
}

/// `is_copy` says that an extracted value has the same name and text.
fn label<'a>(
    node: Node<'a>,
    stage: Block<'a>,
    (name, at): (&str, Location),
    is_copy: bool,
    report: &mut Report,
) {
    let reads_labels = |it: &Block| {
        matches!(it.name(), "stage.match" | "stage.metrics" | "stage.limit" | "stage.tenant")
            || matches!(it.name(), "stage.multiline" | "stage.pack")
    };
    let later = node.stages_after(stage).into_iter().flatten();
    let mut unread = later.take_while(|it| !reads_labels(it));
    let Some(remover) = unread.find(|it| removes(node, *it, name) != Some(false)) else { return };
    let always = remover.parent().is_some_and(|around| holds(around, stage));
    let (level, help) = match remover.name() {
        _ if !always || removes(node, remover, name).is_none() => return,
        "stage.label_keep" => (Level::Warning, "add it to the labels that are kept"),
        "stage.structured_metadata" if is_copy => {
            (Level::Note, "to have both, put the stage that makes the label last")
        }
        _ => return,
    };
    let message = format!("`{}` removes the label `{name}` again", remover.name());
    report.add(level, at, message).help(help);
}
