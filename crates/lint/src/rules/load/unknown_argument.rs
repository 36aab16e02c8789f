use alloy_host_model::{Attribute, Config, Module, history};

use super::wording::{did_you_mean, list, unknown, whereabouts};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unknown-argument",
    why: "Alloy refuses an argument that its block does not have, and a value for which a \
          `declare` has no `argument` block.",
    bad: r#"local.file "token" {
	path     = "/etc/token"
	filename = "/etc/token"
}"#,
    good: r#"local.file "token" {
	filename = "/etc/token"
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for attribute in config.attributes().filter(|attribute| attribute.field().is_none()) {
        let (block, name) = (attribute.block(), attribute.name());
        if history::stated_field(block, name).is_some() {
            continue;
        }
        if let Some(schema) = block.schema() {
            let help = whereabouts(report, block, schema, name);
            let since = history::since_removal(Some(block), name);
            let message = format!("`{}` has no argument `{name}`{since}", block.name());
            help.give(unknown(config, report, attribute.name_span(), message), name.len());
        } else if let (None, Some(module)) = (block.parent(), block.component().declaration()) {
            check_custom(report, attribute, module);
        }
    }
}

fn check_custom(report: &mut Report, attribute: Attribute, module: Module) {
    let (name, user) = (attribute.name(), attribute.block().name());
    if module.find("argument", name).is_some() {
        return;
    }
    let searched = module.components().take(if report.is_flooded() { 0 } else { usize::MAX });
    let known: Vec<_> =
        searched.filter(|block| block.builtin() == "argument").map(|block| block.label()).collect();
    let help = did_you_mean(report, name, known.iter().copied()).unwrap_or_else(|| {
        match known.as_slice() {
            [] => format!("add `argument \"{name}\" {{ }}` to its `declare`"),
            _ => format!("it takes {}", list(&known, "and")),
        }
        .into()
    });
    help.give(
        report.error(attribute.name_span(), format!("`{user}` has no argument `{name}`")),
        name.len(),
    );
}
