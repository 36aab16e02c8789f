use alloy_host_model::{ComponentKind, Config, Target, catalogue};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "shadowed-name",
    why: "A component whose name starts with a word of the standard library, such as `sys` or \
          `string`, hides that part of the library in its module. `alloy validate` fails on it.",
    bad: r#"declare "sys" {
	export "level" {
		value = "info"
	}
}

sys "host" { }

logging {
	level = sys.host.level
}"#,
    good: r#"declare "settings" {
	export "level" {
		value = "info"
	}
}

settings "host" { }

logging {
	level = settings.host.level
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    if config.modules().len() == 1
        && config.all_components().all(|component| component.entry().is_some())
    {
        return;
    }
    for reference in config.references() {
        let Target::Component { id, .. } = reference.target else { continue };
        let component = config.component(id);
        let word = component.name().split('.').next().unwrap_or_default();
        if matches!(component.kind(), ComponentKind::Custom(_)) && catalogue::is_standard_word(word)
        {
            report
                .warning(
                    reference.at,
                    format!("`{}` hides `{word}` of the standard library", component.path()),
                )
                .help("give its `declare` or `import` another label");
        }
    }
}
