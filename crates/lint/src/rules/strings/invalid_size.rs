use alloy_host_model::Config;
use alloy_host_model::catalogue::Type;
use alloy_host_model::strings::size;

use super::check_type;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "invalid-size",
    why: "A size is a number and a unit with no blank between, such as `512KiB`. Alloy won't load \
          `512Mi`, `512kb` or a number alone.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.drop {
		longer_than = "8kb"
	}
}"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.drop {
		longer_than = "8KiB"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    check_type(config, |ty| matches!(ty, Type::Size), &|text| size::parse(text).map(drop), report);
}
