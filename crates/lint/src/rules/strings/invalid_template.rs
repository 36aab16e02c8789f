use alloy_host_model::Config;
use alloy_host_model::strings::template;
use alloy_host_model::strings::template::{BUILT_IN, STAGE};

use super::check_attribute;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "invalid-template",
    why: "Alloy parses a Go template as it loads the config, and refuses one with a mistake or an \
          unknown function. A bad regular expression in a template fails on every line.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.template {
		source   = "level"
		template = "{{ toLower .Value }}"
	}
}"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.template {
		source   = "level"
		template = "{{ ToLower .Value }}"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for block in config.blocks() {
        let (name, functions) = match block.schema_id() {
            "loki/process/stages.TemplateConfig" => ("template", STAGE),
            "loki/process/stages.ReplaceConfig" => ("replace", STAGE),
            "faro/receiver.LocationArguments" => ("path", BUILT_IN),
            _ => continue,
        };
        check_attribute(block, name, "template", &|text| template::check(text, functions), report);
    }
}
