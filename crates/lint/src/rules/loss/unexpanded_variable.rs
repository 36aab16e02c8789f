use alloy_host_model::catalogue::Type;
use alloy_host_model::surroundings::Substitution;
use alloy_host_model::{Attribute, Config, Value};
use alloy_host_syntax::ExprKind;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unexpanded-variable",
    why: "Alloy expands nothing inside a string. `${NAME}`, and a call or a reference in quotes, \
          are sent as they are written. A variable is passed over if the files around the \
          config show that Flux, `envsubst`, Compose or Terraform fills it in first.",
    bad: r#"remotecfg {
	id = "edge-${REGION}"
}
"#,
    good: r#"remotecfg {
	id = "edge-" + sys.env("REGION")
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for attribute in config.attributes() {
        attribute.value().walk(&mut |value| {
            let Some(text) = value.text() else { return };
            if text.contains('$') {
                variables(attribute, value, text, report);
            } else if is_expression(attribute, text)
                && matches!(value.expr.kind, ExprKind::String(_))
            {
                report
                    .warning(value.at, "this expression stands in quotes, so it is only text")
                    .help("remove the quotes around it");
            }
        });
    }
}

fn variables(attribute: Attribute, value: &Value, text: &str, report: &mut Report) {
    let block = attribute.block();
    // A module's text is linted by itself, and a relabel rule's groups have their own rule.
    if block.name() == "import.string"
        || block.name() == "rule" && matches!(attribute.name(), "replacement" | "target_label")
    {
        return;
    }
    // In these `${name}` may be a regex's group, and `$name` a template's variable.
    let has_own_dollars = attribute.ty() == Type::Regex
        || matches!(
            attribute.name(),
            "template" | "replace" | "expression" | "statements" | "conditions"
        )
        || matches!(block.name(), "statements" | "argument" | "export")
        || block.schema().is_none();
    let is_filled_in = |is_braced| match block.config.surroundings().substitution {
        Substitution::None => false,
        Substitution::Braced => is_braced,
        Substitution::All => true,
    };
    let found = text.match_indices('$').find_map(|(at, _)| {
        let (name, is_bracketed) = variable(text, at)?;
        let is_upper = !name.contains(char::is_lowercase);
        let stands_alone = at == 0 || text[..at].ends_with(['/', ':', '=', ' ', '@', '-']);
        let is_meant = if is_bracketed {
            is_upper || !has_own_dollars
        } else {
            is_upper && name.len() > 2 && stands_alone && !has_own_dollars
        };
        (is_meant && !is_filled_in(text[at..].starts_with("${"))).then_some((at, name))
    });
    let Some((at, name)) = found else { return };
    let call = format!("sys.env(\"{name}\")");
    let is_whole = at == 0 && text.trim_end_matches(['}', ')']).ends_with(name);
    let rewrite = if text.contains(":-") {
        format!("write `coalesce({call}, \"default\")`, outside the quotes")
    } else if is_whole {
        format!("write `{call}`, without quotes around it")
    } else {
        format!("close the string, and join the parts: `\"…\" + {call} + \"…\"`")
    };
    let message = format!("Alloy does not expand the variable `{name}` in a string");
    report
        .warning(value.at_offset(at), message)
        .help(format!("{rewrite}, and set `{name}` in Alloy's environment"));
}

/// The name after the `$` at `at`, and whether it stands in brackets.
fn variable(text: &str, at: usize) -> Option<(&str, bool)> {
    if text[..at].ends_with(['$', '\\']) {
        return None;
    }
    let rest = text.get(at + 1..)?;
    let braced = rest.strip_prefix(['{', '(']);
    let inner = braced.map_or(rest, |inner| inner.strip_prefix("env:").unwrap_or(inner));
    let end = inner.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inner.len());
    let (name, after) = inner.split_at(end);
    let is_closed = match braced {
        Some(_) => after.starts_with(['}', ')', ':', '-']),
        None => after.is_empty() || after.starts_with(['/', ':', '@', '.', ' ', '-']),
    };
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    (is_name && is_closed).then_some((name, braced.is_some()))
}

/// Whether a string is a call of `sys.env`, a constant, or an export of a component beside it.
fn is_expression(attribute: Attribute, text: &str) -> bool {
    if text.ends_with(')') {
        return text.starts_with("sys.env(") || text.starts_with("env(");
    }
    let reference = text.strip_suffix(".content").or(text.strip_suffix(".value"));
    let is_beside =
        |(name, label)| attribute.block().component().module().find(name, label).is_some();
    text == "constants.hostname"
        || reference.and_then(|it| it.rsplit_once('.')).is_some_and(is_beside)
}
