use alloy_host_diagnostic::Level;
use alloy_host_model::{Block, ComponentKind, Config};
use alloy_host_syntax::Span;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "block-label",
    why: "Every component needs a label, by which others refer to it. Most nested blocks refuse one, \
          and a few need one.",
    bad: r#"prometheus.remote_write "cloud" {
	endpoint "primary" {
		url = "https://metrics.example.com/api/v1/write"
	}
}"#,
    good: r#"prometheus.remote_write "cloud" {
	endpoint {
		url = "https://metrics.example.com/api/v1/write"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for block in config.blocks() {
        let Some((needs_label, level)) = demand(block) else { continue };
        let name = block.name();
        match (needs_label, block.syntax().label) {
            (true, None) => {
                report.add(level, block.span(), format!("`{name}` needs a label")).help(format!(
                    "write `{name} \"default\" {{`, or any other identifier in the quotes"
                ));
            }
            (true, Some(label)) if name == "declare" && label.text == "declare" => {
                report
                    .error(block.span(), "a `declare` can't be labelled \"declare\"")
                    .help("choose another label");
            }
            (false, Some(label)) => {
                report
                    .add(level, block.span().with(label.span), format!("`{name}` takes no label"))
                    .help("remove the label")
                    .fix(Span { start: block.name_span().span.end, end: label.span.end }, "");
            }
            _ => {}
        }
    }
}

/// Whether the block needs a label or refuses one, and how bad it is to differ.
fn demand(block: Block) -> Option<(bool, Level)> {
    if block.parent().is_some() {
        return Some((block.schema()?.labelled, Level::Error));
    }
    match block.component().kind() {
        // Alloy passes over a label on these two.
        ComponentKind::Builtin(entry) if matches!(entry.name, "logging" | "tracing") => {
            Some((false, Level::Warning))
        }
        ComponentKind::Builtin(entry) => Some((entry.needs_label(), Level::Error)),
        ComponentKind::Declare => Some((true, Level::Error)),
        // `alloy run` takes it without one, and `alloy validate` does not.
        ComponentKind::Custom(_) => Some((true, Level::Warning)),
        ComponentKind::Undeclared(_) | ComponentKind::Unknown => None,
    }
}
