use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::labels::stages::{extracts, labels, sets_metadata, source_of};
use alloy_host_model::flow::{Graph, Node};
use alloy_host_model::{Block, Config, Value};
use alloy_host_syntax::Location;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "stage-reads-unset",
    why: "A stage reads the extracted values: the labels that a line came with, and what earlier \
          stages of the same `loki.process` put there. If its source is not among them, the stage \
          is skipped without a word.",
    bad: r#"loki.source.journal "host" {
	forward_to = [loki.process.level.receiver]
}

loki.process "level" {
	forward_to = []

	stage.labels {
		values = {"level" = ""}
	}

	stage.logfmt {
		mapping = {"level" = ""}
	}
}
"#,
    good: r#"loki.source.journal "host" {
	forward_to = [loki.process.level.receiver]
}

loki.process "level" {
	forward_to = []

	stage.logfmt {
		mapping = {"level" = ""}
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
            if stage.name() == "stage.labels"
                && stage.text("source_type") == Some("structured_metadata")
            {
                metadata(node, stage, report);
                continue;
            }
            reads(stage, &mut |name, at| {
                if !name.is_empty()
                    && let Some((cause, help)) = unset(node, stage, name)
                {
                    let message = format!("`{}` never finds `{name}`: {cause}", stage.name());
                    report.warning(at, message).help(help);
                }
            });
        }
    }
}

/// A line from a file has only the metadata that stages give it.
fn metadata<'a>(node: Node<'a>, reader: Block<'a>, report: &mut Report) {
    for entry in reader.value("values").map_or(&[][..], Value::members) {
        let Some(name) = source_of(entry.key.text, &entry.value) else { continue };
        // A label that starts with `__` is never sent. It only tests whether the metadata is there.
        if entry.key.text.starts_with("__") {
            continue;
        }
        let is_unset = |stage| node.graph.spend(1) && sets_metadata(stage, name) == Some(false);
        if node.is_fed_by_files() && node.stages_before(reader).all(is_unset) {
            report
                .warning(entry.value.at, format!("no earlier stage makes `{name}` metadata"))
                .help("put `stage.structured_metadata` first, or remove `source_type`");
        }
    }
}

/// Visits the names that a stage reads.
fn reads<'a>(stage: Block<'a>, visit: &mut dyn FnMut(&'a str, Location)) {
    let mut text = |value: Option<&'a Value<'a>>, separator| {
        for value in value.into_iter().flat_map(|it| it.list().unwrap_or(std::slice::from_ref(it)))
        {
            value
                .text()
                .into_iter()
                .flat_map(|it| it.split(separator))
                .for_each(|name| visit(name, value.at));
        }
    };
    match stage.name() {
        "stage.labels" | "stage.structured_metadata" => {
            for entry in stage.value("values").map_or(&[][..], Value::members) {
                let at = entry.value.at.with(entry.key.span.to(entry.value.at.span));
                source_of(entry.key.text, &entry.value)
                    .into_iter()
                    .for_each(|name| visit(name, at));
            }
        }
        "stage.template" => {
            let Some(template) = stage.value("template") else { return };
            let own = stage.text("source").unwrap_or_default();
            fields(template.text().unwrap_or_default()).for_each(|field| match field {
                "Entry" => {}
                "Value" => visit(own, template.at),
                name => visit(name, template.at),
            });
        }
        "stage.drop" => text(stage.value("source"), ','),
        "stage.pack" => text(stage.value("labels"), '\0'),
        "stage.limit" => text(stage.value("by_label_name"), '\0'),
        "stage.tenant" => text(stage.value("source").or(stage.value("label")), '\0'),
        "metric.counter" if stage.bool("match_all") != Some(false) => {}
        "metric.counter" | "metric.gauge" | "metric.histogram" => {
            text(
                stage.value("source").filter(|it| it.text() != Some("")).or(stage.value("name")),
                '\0',
            );
        }
        _ => text(stage.value("source"), '\0'),
    }
}

/// The fields that a template prints. One that tests or defaults them expects some to be missing.
fn fields(template: &str) -> impl Iterator<Item = &str> {
    let is_careful = ["if ", "with ", "range ", "default ", "or ", "coalesce "]
        .iter()
        .any(|it| template.contains(it));
    let actions = template.split("{{").skip(1).filter(move |_| !is_careful);
    let code = actions.flat_map(|action| action.split("}}").next()?.split(['"', '`']).next());
    let words = code.flat_map(|code| code.split([' ', '(', ')', '|']));
    words.filter_map(|word| word.strip_prefix('.')?.split('.').next())
}

/// Why a stage can't find a name, and the fix.
fn unset<'a>(node: Node<'a>, reader: Block<'a>, name: &str) -> Option<(String, String)> {
    let is_earlier = |stage: &Block| stage.span() != reader.span();
    let reads_labels = matches!(reader.name(), "stage.limit" | "stage.structured_metadata")
        || reader.name() == "stage.tenant" && reader.value("source").is_none();
    let mut is_label = false;
    for stage in node.descendants().take_while(is_earlier) {
        is_label |= labels(stage, name) != Some(false);
        // A `match` copies the labels to the extracted values anew.
        let is_seen = is_label && (reads_labels || stage.name() == "stage.match");
        if is_seen || extracts(stage, name) != Some(false) || !node.graph.spend(1) {
            return None;
        }
    }
    let sent = Tracer::for_module_of(name, node).sent_to(node);
    if !sent.origins.is_empty() {
        return None;
    }
    let mut later = node.graph.within_budget(node.descendants().skip_while(is_earlier).skip(1));
    let words = |cause: &str, help: &str| Some((cause.to_owned(), help.to_owned()));
    if let Some(setter) =
        later.find(|it| it.name() != "stage.template" && extracts(*it, name) == Some(true))
    {
        let setter = setter.name();
        Some((
            format!("`{setter}` extracts it only later"),
            format!("move this stage after that `{setter}`"),
        ))
    } else if name.contains("{{") || name.starts_with('$') {
        words("this takes the name of an extracted value, and no template", "write the name alone")
    } else if !sent.is_never_set() {
        None
    } else if name.starts_with("__") {
        Some(sent.explain_absence(name, node))
    } else if is_label {
        words(
            "a label that a stage sets is no extracted value",
            "set it with `stage.template`, or in the source",
        )
    } else {
        let help = match reader.name() {
            "stage.labels" => {
                "extract it in an earlier stage; for a fixed value, use `stage.static_labels`"
            }
            _ => "extract it in an earlier stage of this component, or correct the name",
        };
        words("no earlier stage extracts it, and it is no label", help)
    }
}
