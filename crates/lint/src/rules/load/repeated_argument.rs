use alloy_host_diagnostic::Level;
use alloy_host_model::{Block, ComponentKind, Config, history};
use rustc_hash::FxHashSet;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "repeated-argument",
    why: "Alloy refuses an argument that is set twice, and a second block of a kind that may \
          stand only once.",
    bad: r#"logging {
	level = "info"
	level = "debug"
}"#,
    good: r#"logging {
	level = "debug"
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for block in config.blocks().filter(|block| block.may_repeat_a_field()) {
        let level = match block.schema() {
            Some(_) => Level::Error,
            // `alloy run` takes the last, and `alloy validate` refuses it.
            None if matches!(block.component().kind(), ComponentKind::Custom(_)) => Level::Warning,
            None => continue,
        };
        repeats(
            block.attributes(),
            |attribute| attribute.name(),
            |attribute| {
                report
                    .add(
                        level,
                        attribute.name_span(),
                        format!("`{}` is set more than once", attribute.name()),
                    )
                    .help("keep one of them; for several values, use one list");
            },
        );
        let known = block.children().filter(|child| child.schema().is_some());
        repeats(known, Block::name, |child| {
            if block
                .schema()
                .and_then(|schema| schema.field(child.name()))
                .is_some_and(|field| !field.repeats())
                && !history::came_later(block, child.name(), |it| !it.repeats)
            {
                report
                    .error(
                        child.name_span(),
                        format!("`{}` takes only one `{}` block", block.name(), child.name()),
                    )
                    .help("merge them into one");
            }
        });
    }
}

/// Calls `found` with each item whose name came before. The usual few need no hashing.
fn repeats<'a, T: Copy>(
    items: impl Iterator<Item = T>,
    name: impl Fn(T) -> &'a str,
    mut found: impl FnMut(T),
) {
    let (mut first, mut count, mut later) = ([""; 16], 0, FxHashSet::default());
    for item in items {
        let name = name(item);
        if first[..count].contains(&name) || count == first.len() && !later.insert(name) {
            found(item);
        } else if count < first.len() {
            first[count] = name;
            count += 1;
        }
    }
}
