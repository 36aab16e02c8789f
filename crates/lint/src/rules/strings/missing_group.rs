use std::ops::Range;

use alloy_host_diagnostic::Level;
use alloy_host_model::strings::fault::shown;
use alloy_host_model::strings::re2::Groups;
use alloy_host_model::strings::{Fault, re2};
use alloy_host_model::{Block, Config};

use super::{RELABEL_RULE, report_fault};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "missing-group",
    why: "In a relabelling rule, a group that the `regex` lacks expands to nothing, and a label \
          with an empty value is removed. Go reads `$1_total` as the group named `1_total`.",
    bad: r#"discovery.relabel "app" {
	targets = []

	rule {
		source_labels = ["job"]
		target_label  = "team"
		replacement   = "$1_team"
	}
}"#,
    good: r#"discovery.relabel "app" {
	targets = []

	rule {
		source_labels = ["job"]
		target_label  = "team"
		replacement   = "${1}_team"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for rule in config.blocks().filter(|block| block.schema_id() == RELABEL_RULE) {
        let expanded: &[&str] = match rule.text("action") {
            Some("replace") => &["replacement", "target_label"],
            Some("labelmap") => &["replacement"],
            _ => continue,
        };
        let Some(Ok(groups)) = rule.text("regex").map(re2::check) else { continue };
        check_default(rule, &groups, report);
        for value in expanded.iter().filter_map(|name| rule.value(name)) {
            if let Some(fault) = value.text().and_then(|text| first_missing(text, &groups)) {
                report_fault(value, Level::Warning, "", fault, report);
            }
        }
    }
}

fn check_default(rule: Block, groups: &Groups, report: &mut Report) {
    // `invalid-relabel` reports a rule that has no target.
    let is_valid =
        || rule.value("target_label").is_some() || rule.text("action") != Some("replace");
    if groups.count() == 0 && rule.value("replacement").is_none() && is_valid() {
        report
            .warning(
                rule.span_of("regex"),
                "this has no group, so the default replacement, `$1`, is empty",
            )
            .help("put the part to keep in parentheses, or set `replacement`");
    }
}

fn first_missing(template: &str, groups: &Groups) -> Option<Fault> {
    let (at, name) = references(template).find(|(_, name)| !has(groups, name))?;
    let message = format!(
        "{} is no group of the `regex`, and expands to nothing",
        shown(&template[at.clone()])
    );
    let help = "add the group to `regex`; a dollar sign itself is `$$`";
    let fault = Fault::new(at.clone(), message, help);
    let (number, suffix) = name.split_at(name.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
    if template[at.clone()].ends_with('}') || !has(groups, number) {
        return Some(fault);
    }
    Some(fault.meant(format!(
        "{}${{{number}}}{suffix}{}",
        &template[..at.start],
        &template[at.end..]
    )))
}

fn has(groups: &Groups, name: &str) -> bool {
    match name.parse::<usize>() {
        Ok(number) if name == "0" || !name.starts_with('0') => number <= groups.count(),
        _ => groups.named().any(|known| known == name),
    }
}

/// Each `$name` and `${name}`, as Go's `Expand` finds them.
fn references(template: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut taken = 0;
    template.match_indices('$').filter_map(move |(start, _)| {
        let rest = &template[start + 1..];
        if start < taken {
            return None;
        } else if rest.starts_with('$') {
            taken = start + 2;
        }
        let inner = rest.strip_prefix('{').unwrap_or(rest);
        let after = inner.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let name = &inner[..inner.len() - after.len()];
        let after = if rest.starts_with('{') { after.strip_prefix('}')? } else { after };
        (!name.is_empty()).then_some((start..template.len() - after.len(), name))
    })
}
