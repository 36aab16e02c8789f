use alloy_host_model::analysis::FaultKind;

use crate::Rule;

pub const RULE: Rule = Rule {
    code: "invalid-operation",
    why: "Operators convert nothing: `+` joins two strings or adds two numbers, and `||` takes \
          bools. Only an object has fields, and only a list has numbered items.",
    bad: r#"prometheus.exporter.redis "cache" {
	redis_addr = "127.0.0.1:" + 6379
}"#,
    good: r#"prometheus.exporter.redis "cache" {
	redis_addr = "127.0.0.1:" + "6379"
}"#,
    check: |config, report| super::report_faults(config, report, FaultKind::Operator),
};
