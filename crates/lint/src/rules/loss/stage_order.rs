use alloy_host_model::flow::labels::extracted::{has_no_source, parses_line};
use alloy_host_model::flow::labels::stages::{holds, source_of};
use alloy_host_model::flow::{Graph, Node};
use alloy_host_model::{Block, Config, Value};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "stage-order",
    why: "Each stage sees the line, the labels and the time as the stages before it left them. \
          `stage.output` discards what was done to the line since its value was extracted, \
          `stage.multiline` joins only lines with equal labels, and a line from a file has the \
          time of reading until a stage parses its own.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.json {
		expressions = {"message" = ""}
	}

	stage.replace {
		expression = `password=(\S+)`
		replace    = "***"
	}

	stage.output {
		source = "message"
	}
}
"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.json {
		expressions = {"message" = ""}
	}

	stage.output {
		source = "message"
	}

	stage.replace {
		expression = `password=(\S+)`
		replace    = "***"
	}
}
"#,
    check,
};

/// The stage at fault, the cause and the fix.
type Fault<'a> = (Block<'a>, String, &'static str);

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).processes() {
        for stage in node.descendants() {
            let fault = match stage.name() {
                "stage.output" => undone_edit(node, stage),
                "stage.multiline" => still_wrapped(node, stage).or_else(|| split(node, stage)),
                "stage.drop" if stage.value("older_than").is_some() => never_old(node, stage),
                "stage.docker" => lost_attrs(node, stage),
                _ => None,
            };
            if let Some((stage, cause, help)) = fault {
                report.warning(stage.span(), cause).help(help);
            }
        }
    }
}

/// Whether `later` runs for every line that `stage` runs for.
fn follows(stage: Block, later: Block) -> bool {
    later.parent().is_some_and(|around| holds(around, stage))
}

fn undone_edit<'a>(node: Node<'a>, output: Block<'a>) -> Option<Fault<'a>> {
    let source = output.text("source")?;
    let giver = node.giver(output, source).filter(|it| parses_line(*it))?;
    let mut edit = None;
    for stage in node.stages_after(giver)?.take_while(|it| it.span() != output.span()) {
        match stage.name() {
            "stage.replace" | "stage.luhn" | "stage.decolorize" | "stage.multiline"
                if has_no_source(stage) && follows(stage, giver) && follows(stage, output) =>
            {
                edit = Some(stage);
            }
            // The edit may be there for the sake of a stage that reads the line.
            "stage.drop" | "stage.match" | "stage.template" => edit = None,
            _ if parses_line(stage) => edit = None,
            _ => {}
        }
    }
    let cause = format!("`stage.output` undoes this: `{source}` was extracted before it");
    Some((edit?, cause, "move this stage after that `stage.output`, or before the extraction"))
}

fn still_wrapped<'a>(node: Node<'a>, multiline: Block<'a>) -> Option<Fault<'a>> {
    let unwraps = |it: &Block| matches!(it.name(), "stage.cri" | "stage.docker");
    let later = node.stages_after(multiline)?.find(unwraps).filter(|it| follows(multiline, *it))?;
    let cause = format!("this joins lines that `{}` has yet to unwrap", later.name());
    Some((multiline, cause, "move this stage after that one"))
}

/// A label that a regex takes from the first line is missing on the lines that continue it.
fn split<'a>(node: Node<'a>, multiline: Block<'a>) -> Option<Fault<'a>> {
    let is_from_line = |labels: Block<'a>, source| {
        node.giver(labels, source).is_some_and(|it| it.name() == "stage.regex" && parses_line(it))
    };
    let mut found = None;
    for stage in node.graph.within_budget(node.stages_before(multiline)) {
        match stage.name() {
            "stage.labels" if follows(multiline, stage) => {
                let mut entries = stage.value("values").map_or(&[][..], Value::members).iter();
                found = found.or(entries.find(|it| {
                    source_of(it.key.text, &it.value).is_some_and(|it| is_from_line(stage, it))
                }));
            }
            // The regex took a prefix that every line has.
            "stage.output" | "stage.label_drop" | "stage.label_keep" => found = None,
            _ => {}
        }
    }
    let label = found?.key.text;
    let cause = format!("lines that lack `{label}` are another stream, and are not joined");
    Some((multiline, cause, "move this stage before the `stage.regex`"))
}

fn never_old<'a>(node: Node<'a>, drop: Block<'a>) -> Option<Fault<'a>> {
    let sets_time =
        |it: Block| matches!(it.name(), "stage.timestamp" | "stage.cri" | "stage.docker");
    let is_fresh = |it| node.graph.spend(1) && !sets_time(it);
    (node.is_fed_by_files() && node.stages_before(drop).all(is_fresh)).then(|| {
        let cause = "no line is old here: each still has the time at which it was read";
        (drop, cause.to_owned(), "put a `stage.timestamp` before this stage")
    })
}

fn lost_attrs<'a>(node: Node<'a>, docker: Block<'a>) -> Option<Fault<'a>> {
    let reads_attrs = |stage: &Block| {
        let entries = stage.value("expressions").map_or(&[][..], Value::members).iter();
        let mut paths = entries.filter_map(|it| source_of(it.key.text, &it.value));
        has_no_source(*stage) && paths.any(|path| matches!(path, "attrs" | "attrs.tag"))
    };
    let json = node.stages_after(docker)?.find(reads_attrs)?;
    let cause = "`stage.docker` has taken away the wrapper that holds `attrs`";
    Some((json, cause.to_owned(), "move this stage before `stage.docker`"))
}
