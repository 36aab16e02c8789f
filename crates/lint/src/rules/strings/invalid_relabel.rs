use alloy_host_model::{Block, Config, Kind};

use super::RELABEL_RULE;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "invalid-relabel",
    why: "Each relabelling action needs some arguments and refuses others. A rule without \
          `action` is a `replace`, which needs a `target_label`.",
    bad: r#"discovery.relabel "app" {
	targets = []

	rule {
		source_labels = ["job"]
		regex         = "api"
	}
}"#,
    good: r#"discovery.relabel "app" {
	targets = []

	rule {
		source_labels = ["job"]
		regex         = "api"
		action        = "keep"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for rule in config.blocks().filter(|block| block.schema_id() == RELABEL_RULE) {
        let Some(action) = rule.text("action") else { continue };
        check_target(rule, action, report);
        if action == "hashmod"
            && rule.number("modulus").is_some_and(|modulus| modulus.trunc() == 0.0)
        {
            report
                .error(rule.span_of("modulus"), "`hashmod` needs a `modulus` above zero")
                .help("set `modulus` to the number of shards");
        }
        if action == "labelmap"
            && rule.text("replacement").is_some_and(|name| !is_name_template(name))
        {
            report
                .error(
                    rule.span_of("replacement"),
                    "the `replacement` of `labelmap` is no label name",
                )
                .help(NAME_HELP);
        }
        for name in refused(action).iter().filter(|name| is_changed(rule, name)) {
            let help = match (action, *name) {
                ("labeldrop" | "labelkeep", "source_labels") => {
                    "remove it, and match the labels' names with `regex`"
                }
                _ => "remove it",
            };
            let at = rule.attribute(name).map_or(rule.span(), |attribute| attribute.name_span());
            report.error(at, format!("`{action}` takes no `{name}`")).help(help);
        }
    }
}

const NAME_HELP: &str = "use letters, digits and `_`, with no digit first, and groups as `${1}`";

fn check_target(rule: Block, action: &str, report: &mut Report) {
    let needs_target = matches!(
        action,
        "replace" | "hashmod" | "lowercase" | "uppercase" | "keepequal" | "dropequal"
    );
    if !needs_target {
        return;
    }
    let Some(target) = rule.text("target_label") else { return };
    let at = || rule.span_of("target_label");
    if target.is_empty() {
        let help = match rule.value("action") {
            None => {
                "set it, or name another `action`, such as \"keep\": the default is \"replace\""
            }
            Some(_) => "set `target_label` to a label's name",
        };
        report.error(at(), format!("`{action}` needs a `target_label`")).help(help);
    } else if action == "replace" && target.contains('$') && !is_name_template(target) {
        report.error(at(), "this `target_label` can't expand to a label's name").help(NAME_HELP);
    }
}

/// The arguments that an action wants left as they are by default.
fn refused(action: &str) -> &'static [&'static str] {
    match action {
        "lowercase" | "uppercase" => &["replacement"],
        "keepequal" | "dropequal" => &["regex", "modulus", "separator", "replacement"],
        "labeldrop" | "labelkeep" => {
            &["source_labels", "target_label", "modulus", "separator", "replacement"]
        }
        _ => &[],
    }
}

fn is_changed(rule: Block, name: &str) -> bool {
    let Some(value) = rule.value(name) else { return false };
    let default = match name {
        "source_labels" => return matches!(value.kind, Kind::List(_)),
        "modulus" => return rule.number(name).is_some_and(|modulus| modulus.trunc() != 0.0),
        "regex" => "(.*)",
        "separator" => ";",
        "replacement" => "$1",
        _ => "",
    };
    rule.text(name).is_some_and(|text| text != default)
}

/// Word characters, `$name` and `${name}`, with no digit first.
fn is_name_template(text: &str) -> bool {
    let is_word =
        |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_reference = |piece: &str| {
        let braced = piece.strip_prefix('{').and_then(|piece| piece.split_once('}'));
        let (name, rest) = braced.unwrap_or((piece, ""));
        !name.is_empty() && is_word(name) && is_word(rest)
    };
    let mut pieces = text.split('$');
    text.starts_with(|first: char| !first.is_ascii_digit())
        && pieces.next().is_some_and(is_word)
        && pieces.all(is_reference)
}
