use alloy_host_model::flow::labels::{Action, Relabel, Tracer};
use alloy_host_model::flow::{Graph, Node};
use alloy_host_model::{Config, Value, components};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "relabel-never-matches",
    why: "A relabel rule sees only the labels that reach it, and its regex must match the whole \
          value. Labels that start with `__` are gone once a source or a scrape has sent its data \
          on: only `relabel_rules` and `discovery.relabel` see them.",
    bad: r#"loki.source.journal "host" {
	forward_to = [loki.relabel.unit.receiver]
}

loki.relabel "unit" {
	forward_to = []

	rule {
		source_labels = ["__journal__systemd_unit"]
		target_label  = "unit"
	}
}
"#,
    good: r#"loki.source.journal "host" {
	relabel_rules = loki.relabel.unit.rules
	forward_to    = []
}

loki.relabel "unit" {
	forward_to = []

	rule {
		source_labels = ["__journal__systemd_unit"]
		target_label  = "unit"
	}
}
"#,
    check,
};

/// The cause and the fix.
type Fault = (String, String);

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).nodes() {
        for rule in Relabel::all(node) {
            let fault = match rule.action {
                // Such a rule saves a label that clashes with another, so its source is often absent.
                Some(Action::Replace)
                    if rule.target.is_some_and(|it| it.starts_with("exported_")) =>
                {
                    by_itself(node, rule)
                }
                Some(Action::Drop | Action::Replace | Action::Compute) => by_itself(node, rule)
                    .or_else(|| by_its_input(node, rule))
                    .or_else(|| reads_unknown_label(node, rule)),
                Some(Action::LabelMap) => maps_nothing(node, rule),
                _ => None,
            };
            if let Some((cause, help)) = fault {
                report
                    .warning(rule.block.span(), format!("this rule can't work: {cause}"))
                    .help(help);
            }
        }
    }
}

fn by_itself(node: Node, rule: Relabel) -> Option<Fault> {
    let (cause, help) = match rule.action? {
        _ if !rule.sources?.is_empty() => rule.flaw()?,
        Action::Drop if !rule.matches(node, "")? => (
            "without `source_labels`, its regex is tried on an empty text",
            "add `source_labels`; to remove labels by name, use `action = \"labeldrop\"`",
        ),
        Action::Replace if rule.replacement.is_none() => (
            "it has neither `source_labels` nor a `replacement`, so it has no value to set",
            "add one of them",
        ),
        Action::Replace if !rule.matches(node, "")? => (
            "without `source_labels`, its regex is tried on an empty text",
            "add `source_labels`, or remove `regex`",
        ),
        _ => return None,
    };
    Some((cause.to_owned(), help.to_owned()))
}

/// A shared rule is reported if it works for none of its users, or wipes out a label for one.
fn by_its_input(node: Node, rule: Relabel) -> Option<Fault> {
    let (mut fault, mut works) = (None, false);
    for runner in node.runners() {
        let Some(input) = rule.input(node, runner).filter(|input| input.is_missing()) else {
            works = true;
            continue;
        };
        let matches = input.texts.iter().any(|text| rule.matches(node, text) != Some(false));
        // A constant that is set when a label is missing is a default.
        let copies = rule.action == Some(Action::Compute)
            || rule.action == Some(Action::Replace) && rule.uses_groups(node);
        works |= matches && !copies;
        let (cause, help) = input.explain(false);
        let is_set = |target| {
            !Tracer::for_module_of(target, node).before(node, rule.block, runner).origins.is_empty()
        };
        if matches
            && copies
            && let Some(target) = rule.target.filter(|target| is_set(target))
        {
            return Some((format!("{cause}, and so it wipes out `{target}`"), help));
        }
        fault = fault.or(Some((cause, help)));
    }
    if works { None } else { fault }
}

/// One of several source labels is a `__meta_` label that no component has.
fn reads_unknown_label(node: Node, rule: Relabel) -> Option<Fault> {
    let sources = rule.sources.filter(|sources| sources.len() > 1)?;
    let runner = node.runners().next()?;
    let labels = sources.iter().filter_map(Value::text);
    for label in labels.filter(|label| label.starts_with("__meta_")) {
        let trace = |runner| Tracer::for_module_of(label, node).before(node, rule.block, runner);
        let is_discovered = |giver: &Node| giver.facts().labels().next().is_some();
        if node.runners().all(|runner| trace(runner).is_never_set())
            && trace(runner).lacking.iter().all(is_discovered)
            && !components::all().iter().any(|row| row.sets_label(label))
        {
            return Some(trace(runner).explain_absence(label, runner));
        }
    }
    None
}

/// A `labelmap` of the labels that only targets and sources have.
fn maps_nothing(node: Node, rule: Relabel) -> Option<Fault> {
    let regex = rule.regex?.trim_start_matches('^');
    let start = &regex[..regex.find(['(', '.'])?];
    if !start.starts_with("__")
        || start.len() < 6
        || regex.contains('|')
        || node.builtin() == "discovery.relabel"
    {
        return None;
    }
    let mut runners = node.runners();
    if runners.next()?.id != node.id || runners.next().is_some() {
        return None;
    }
    let values = Tracer::for_module_of(start, node).before(node, rule.block, node);
    let help =
        "map them before they are gone: in `discovery.relabel`, or in the source's `relabel_rules`";
    values
        .is_never_set()
        .then(|| (format!("no label that starts with `{start}` gets this far"), help.to_owned()))
}
