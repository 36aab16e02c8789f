use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::labels::stages::{extracts, holds, labels};
use alloy_host_model::flow::{Graph, Node, pattern};
use alloy_host_model::strings::logql;
use alloy_host_model::strings::logql::{Matcher, Operator};
use alloy_host_model::{Block, Config};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "match-never-matches",
    why: "The selector of `stage.match` sees the labels that a line has at that stage: not the \
          extracted values, and not the labels that later stages set.",
    bad: r#"loki.process "quiet" {
	forward_to = []

	stage.logfmt {
		mapping = {"level" = ""}
	}

	stage.match {
		selector = `{level="debug"}`
		action   = "drop"
	}
}
"#,
    good: r#"loki.process "quiet" {
	forward_to = []

	stage.logfmt {
		mapping = {"level" = ""}
	}

	stage.labels {
		values = {"level" = ""}
	}

	stage.match {
		selector = `{level="debug"}`
		action   = "drop"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).processes() {
        for stage in node.descendants().filter(|stage| stage.name() == "stage.match") {
            let Some(Ok(selector)) = stage.text("selector").map(logql::parse) else { continue };
            if let Some((cause, help)) =
                selector.matchers.iter().find_map(|it| fault(node, stage, it))
            {
                report
                    .warning(
                        stage.span_of("selector"),
                        format!("this selector matches no line: {cause}"),
                    )
                    .help(help);
            }
        }
    }
}

fn accepts(node: Node, matcher: &Matcher, text: &str) -> Option<bool> {
    Some(match matcher.operator {
        Operator::Equal => matcher.value == text,
        Operator::NotEqual => matcher.value != text,
        Operator::Matches => pattern::matches(node.graph, &matcher.value, text)?,
        Operator::NotMatches => !pattern::matches(node.graph, &matcher.value, text)?,
    })
}

/// The cause and the fix.
fn fault<'a>(node: Node<'a>, stage: Block<'a>, matcher: &Matcher) -> Option<(String, String)> {
    let name = matcher.name;
    let values = Tracer::for_module_of(name, node).before(node, stage, node);
    if let Some(first) = values.origins.first() {
        let none = values.all()?.iter().all(|text| accepts(node, matcher, text) == Some(false));
        let cause = format!("`{name}` has only other values here, such as {:?}", first.text);
        return none
            .then(|| (cause, "correct the selector, or the label where it is set".to_owned()));
    }
    if accepts(node, matcher, "")? {
        return None;
    }
    let is_earlier = |other: &Block| other.span() != stage.span();
    let stages = || node.graph.within_budget(node.descendants());
    let mut later = stages().skip_while(is_earlier).filter(|other| !holds(stage, *other));
    if let Some(setter) = later.find(|other| labels(*other, name) == Some(true)) {
        let setter = setter.name();
        Some((
            format!("`{setter}` sets `{name}` only later"),
            format!("move this stage after that `{setter}`"),
        ))
    } else if values.removed_at.is_none()
        && stages().take_while(is_earlier).any(|it| extracts(it, name) == Some(true))
    {
        let help =
            "make it a label with `stage.labels` first; to drop by a value, use `stage.drop`";
        Some((format!("`{name}` is an extracted value, and no label"), help.to_owned()))
    } else {
        values.is_never_set().then(|| values.explain_absence(name, node))
    }
}
