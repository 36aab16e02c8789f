use crate::lint::{ComponentKind, Config, Report, Rule, Target};

pub const RULE: Rule = Rule {
    code: "deprecated",
    why: "A deprecated name still works, but may go in a later release, and `alloy validate` fails \
          on a deprecated function. Only those with a working replacement are reported.",
    bad: r#"logging {
	level = env("LOG_LEVEL")
}"#,
    good: r#"logging {
	level = sys.env("LOG_LEVEL")
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let mut hiding = None;
    for reference in config.references() {
        let Target::Function(old) = reference.target else { continue };
        let Some(new) = old.replacement() else { continue };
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
