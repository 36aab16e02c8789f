use super::check_attribute;
use crate::lint::strings::line_pattern;
use crate::lint::{Config, Report, Rule};

pub const RULE: Rule = Rule {
    code: "invalid-pattern",
    why: "The pattern of `stage.pattern` needs a named capture, text between any two captures, \
          and no name twice. Otherwise the component does not start.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.pattern {
		pattern = "<method><path> <_>"
	}
}"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.pattern {
		pattern = "<method> <path> <_>"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for stage in
        config.blocks().filter(|block| block.schema_id() == "loki/process/stages.PatternConfig")
    {
        check_attribute(stage, "pattern", "pattern", &line_pattern::check, report);
    }
}
