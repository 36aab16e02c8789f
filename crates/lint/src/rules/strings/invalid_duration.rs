use alloy_host_model::Config;
use alloy_host_model::catalogue::Type;
use alloy_host_model::strings::duration;

use super::check_type;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "invalid-duration",
    why: "Alloy reads durations as Go does: every number needs a unit, and the largest unit is the \
          hour. It won't load `1d`, though Prometheus does.",
    bad: r#"prometheus.remote_write "cloud" {
	wal {
		max_keepalive_time = "2d"
	}
}"#,
    good: r#"prometheus.remote_write "cloud" {
	wal {
		max_keepalive_time = "48h"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let is_duration = |ty| matches!(ty, Type::Duration);
    check_type(config, is_duration, &|text| duration::parse(text).map(drop), report);
}
