use alloy_host_model::{Block, Config, Module, history};
use rustc_hash::{FxHashMap, FxHashSet};

use super::wording::list;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "missing-argument",
    why: "Alloy refuses a block without one of its required arguments or blocks. The `argument` \
          of a `declare` is required unless it says `optional = true`, even if it has a default.",
    bad: r#"local.file "token" { }"#,
    good: r#"local.file "token" {
	filename = "/etc/token"
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for block in config.blocks() {
        check_builtin(report, block);
    }
    let mut required = FxHashMap::default();
    for component in config.all_components() {
        if let Some(module) = component.declaration() {
            let names = required.entry(module.id).or_insert_with(|| required_arguments(module));
            check_custom(report, *component, names);
        } else if component.builtin() == "foreach" && component.body().is_none() {
            report
                .error(component.span(), "`foreach` lacks the required block `template`")
                .help("add `template { }`, and in it the components to run for each item");
        }
    }
}

fn check_builtin(report: &mut Report, block: Block) {
    for field in block.missing().filter(|it| !history::came_later(block, it.name, |it| it.required))
    {
        let (kind, help) = match field.ty() {
            Some(ty) => ("argument", format!("add `{} = ` and a value of type {ty}", field.name)),
            None => ("block", format!("add `{} {{ ... }}`", field.name)),
        };
        report
            .error(
                block.span(),
                format!("`{}` lacks the required {kind} `{}`", block.name(), field.name),
            )
            .help(help);
    }
}

fn required_arguments<'a>(module: Module<'a>) -> Vec<&'a str> {
    let arguments = module
        .components()
        .filter(|block| block.builtin() == "argument" && !block.label().is_empty());
    let required = arguments.filter(|argument| {
        argument.duplicate_of().is_none() && argument.bool("optional") == Some(false)
    });
    required.map(|argument| argument.label()).collect()
}

fn check_custom(report: &mut Report, user: Block, required: &[&str]) {
    let given: FxHashSet<_> = user.attributes().map(|attribute| attribute.name()).collect();
    let mut missing = required.iter().filter(|name| !given.contains(**name)).peekable();
    if missing.peek().is_some() {
        report
            .error(
                user.span(),
                format!("`{}` lacks the required argument {}", user.name(), list(missing, "and")),
            )
            .help("pass it here, or set `optional = true` in its `argument` block");
    }
}
