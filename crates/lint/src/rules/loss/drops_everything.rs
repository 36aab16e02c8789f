use alloy_host_model::flow::labels::{Action, Relabel};
use alloy_host_model::flow::{Graph, Node, pattern};
use alloy_host_model::strings::logql;
use alloy_host_model::strings::logql::Operator;
use alloy_host_model::{Block, Config, Value};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "drops-everything",
    why: "Relabel rules run one after another, `regex` defaults to \"match all\", and a label \
          that is not there reads as empty. So a `drop` without a regex, a `keep` on a label that \
          is missing, or two `keep` rules meant as alternatives let nothing through. Nor does a \
          sampler that is left at 0.",
    bad: r#"prometheus.relabel "trim" {
	forward_to = []

	rule {
		action        = "keep"
		source_labels = ["__name__"]
		regex         = "node_.*"
	}

	rule {
		action        = "keep"
		source_labels = ["__name__"]
		regex         = "up"
	}
}
"#,
    good: r#"prometheus.relabel "trim" {
	forward_to = []

	rule {
		action        = "keep"
		source_labels = ["__name__"]
		regex         = "node_.*|up"
	}
}
"#,
    check,
};

/// The cause and the fix.
type Fault = (String, String);

fn fault(cause: &str, help: &str) -> Option<Fault> {
    Some((cause.to_owned(), help.to_owned()))
}

fn check(config: &Config, report: &mut Report) {
    let graph = Graph::of(config);
    let mut say = |block: Block, fault: Option<Fault>| {
        if let Some((cause, help)) = fault {
            report.warning(block.span(), format!("this drops everything: {cause}")).help(help);
        }
    };
    for node in graph.nodes() {
        let mut kept: Option<Relabel> = None;
        for rule in Relabel::all(node) {
            let rival = || kept.and_then(|earlier| excludes(node, earlier, rule));
            say(
                rule.block,
                by_itself(node, rule).or_else(rival).or_else(|| by_its_input(node, rule)),
            );
            kept = match rule.action {
                Some(Action::Keep) => Some(rule),
                Some(Action::Drop) => kept,
                _ => None,
            };
        }
        match node.builtin() {
            "loki.process" => node.children().for_each(|block| say(block, stage(block))),
            "otelcol.processor.probabilistic_sampler"
                if node.number("sampling_percentage") == Some(0.0) =>
            {
                say(
                    **node,
                    fault("`sampling_percentage` is 0", "set it from 0 to 100: 25 keeps a quarter"),
                );
            }
            _ => {}
        }
    }
}

fn by_itself(node: Node, rule: Relabel) -> Option<Fault> {
    let regex = rule.regex?;
    let is_metrics = node.builtin().starts_with("prometheus.");
    let reads_name = || matches!(rule.sources, Some([only]) if only.text() == Some("__name__"));
    match rule.action? {
        Action::Drop if pattern::matches_everything(regex) => fault(
            "its regex matches any value, and a missing label too",
            "set `regex` to what should go; \".+\" is any value that is not empty",
        ),
        Action::Drop if is_metrics && pattern::bare(regex) == ".+" && reads_name() => {
            fault("every metric has a name", "set `regex` to the names that should go")
        }
        action @ (Action::Keep | Action::Drop) if rule.sources?.is_empty() => {
            let drops = rule.matches(node, "")? == (action == Action::Drop);
            if drops {
                fault(
                    "without `source_labels`, its regex is tried on an empty text",
                    "add `source_labels`",
                )
            } else {
                None
            }
        }
        Action::Keep => {
            let (cause, help) = rule.flaw()?;
            fault(&format!("it keeps only what matches, and {cause}"), help)
        }
        Action::LabelDrop if pattern::matches_everything(regex) || pattern::bare(regex) == ".+" => {
            fault("it removes every label", "set `regex` to the names of the labels that should go")
        }
        action @ (Action::LabelDrop | Action::LabelKeep) if is_metrics => {
            let removes = rule.matches(node, "__name__")? == (action == Action::LabelDrop);
            if removes {
                fault(
                    "it removes `__name__`, and a sample without a name is refused",
                    "let `__name__` stay",
                )
            } else {
                None
            }
        }
        _ => None,
    }
}

/// Two `keep` rules on the same labels that no value satisfies.
fn excludes(node: Node, earlier: Relabel, rule: Relabel) -> Option<Fault> {
    let is_same = rule.action? == Action::Keep
        && rule.is_beside(earlier)
        && rule.separator == earlier.separator
        && rule.sources?.iter().map(Value::text).eq(earlier.sources?.iter().map(Value::text));
    if !is_same {
        return None;
    }
    let (first, second) = (earlier.regex?, rule.regex?);
    let (mut firsts, seconds) = (pattern::choices(first)?, pattern::choices(second)?);
    let affordable = node.graph.spend(first.len() * second.len() / 64);
    let overlap = !affordable || firsts.any(|a| seconds.clone().any(|b| a.overlaps(b)));
    if overlap {
        return None;
    }
    fault(
        "nothing matches both this `keep` and the one before it",
        "join the two regexes with `|` in one rule",
    )
}

fn by_its_input(node: Node, rule: Relabel) -> Option<Fault> {
    let drops_on = match rule.action? {
        Action::Keep => false,
        Action::Drop => true,
        _ => return None,
    };
    node.runners().find_map(|runner| {
        let input = rule.input(node, runner)?;
        let all_go = input.texts.iter().all(|text| rule.matches(node, text) == Some(drops_on));
        all_go.then(|| input.explain(drops_on))
    })
}

fn stage(stage: Block) -> Option<Fault> {
    match stage.name() {
        "stage.sampling" if stage.number("rate")? == 0.0 => {
            fault("`rate` is 0", "set it from 0 to 1: 0.25 keeps a quarter")
        }
        "stage.drop"
            if stage
                .attributes()
                .all(|it| matches!(it.name(), "expression" | "drop_counter_reason")) =>
        {
            // The expression may match anywhere, so an empty alternative matches every line.
            let expression =
                pattern::bare(stage.value("expression")?.text().filter(|it| !it.is_empty())?);
            let is_flat = !expression.contains(['(', '[', '\\', '^', '$']);
            let is_anchored = stage.text("expression")?.starts_with('^') && expression != ".*";
            let any =
                is_flat && !is_anchored && expression.split('|').any(|it| matches!(it, "" | ".*"));
            if any {
                fault(
                    "its expression matches every line",
                    "remove the empty alternative, or narrow the expression",
                )
            } else {
                None
            }
        }
        "stage.match" if stage.text("action")? == "drop" => {
            let selector = logql::parse(stage.text("selector")?).ok()?;
            let any = |it: &logql::Matcher| {
                it.operator == Operator::Matches && pattern::matches_everything(&it.value)
            };
            if selector.filters == 0 && selector.matchers.iter().all(any) {
                fault(
                    "its selector matches every line",
                    "narrow the selector, or add a line filter",
                )
            } else {
                None
            }
        }
        _ => None,
    }
}
