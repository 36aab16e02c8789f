use alloy_host_model::Config;
use alloy_host_model::strings::logql;

use super::check_attribute;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "invalid-selector",
    why: "The selector of `stage.match` is a small part of LogQL: label matchers in braces, and \
          then line filters, with every string in double quotes. Anything else keeps the \
          component from starting.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.match {
		selector = `{app="api"} | json | level="debug"`
		action   = "drop"
	}
}"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.match {
		selector = `{app="api"} |= "level=debug"`
		action   = "drop"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for stage in
        config.blocks().filter(|block| block.schema_id() == "loki/process/stages.MatchConfig")
    {
        check_attribute(
            stage,
            "selector",
            "selector",
            &|text| logql::parse(text).map(drop),
            report,
        );
    }
}
