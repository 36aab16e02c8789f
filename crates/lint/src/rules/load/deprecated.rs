use alloy_host_model::catalogue::facts::{Check, Subject};
use alloy_host_model::{ComponentKind, Config, Target, history};

use super::facts::{self, written_at};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "deprecated",
    why: "A deprecated name still works, but may go in a later release. A function gets a warning, as \
          `alloy validate` fails on it, and an argument a note. Only those with a working replacement \
          are reported.",
    bad: r#"logging {
	level = env("LOG_LEVEL")
}"#,
    good: r#"logging {
	level = sys.env("LOG_LEVEL")
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    facts::each(config, Subject::Deprecation, |case| {
        if let Check::Deprecated(name, advice) = *case.check
            && let Some(at) = written_at(case.block, name)
            && !history::came_later(case.block, name, |it| it.deprecated)
        {
            report.note(at, format!("`{name}` is deprecated")).help(advice);
        }
    });
    let mut hiding = None;
    for reference in config.references() {
        let Target::Function(old) = reference.target else { continue };
        let Some(new) = old.replacement() else { continue };
        if history::stated_function(config, old).is_some_and(|it| !it.deprecated) {
            continue;
        }
        let found = report.warning(reference.at, format!("`{}` is deprecated", old.name));
        found.help(format!("use `{}`", new.name));
        let hidden = hiding.get_or_insert_with(|| hidden_words(config));
        if !hidden.contains(new.name.split('.').next().unwrap_or_default()) {
            found.fix(reference.at.span, new.name);
        }
    }
}

/// The first words that mean something else than the standard library, somewhere in the config.
fn hidden_words<'a>(config: &'a Config) -> rustc_hash::FxHashSet<&'a str> {
    let custom = config
        .all_components()
        .filter(|component| matches!(component.kind(), ComponentKind::Custom(_)));
    let variables = config.modules().filter_map(|module| module.variable());
    custom.filter_map(|component| component.name().split('.').next()).chain(variables).collect()
}
