use alloy_host_model::analysis::FaultKind;

use crate::Rule;

pub const RULE: Rule = Rule {
    code: "invalid-call",
    why: "A function of the standard library takes a fixed number of arguments, of fixed types. \
          `alloy validate` checks neither.",
    bad: r#"logging {
	level = sys.env("LOG_LEVEL", "info")
}"#,
    good: r#"logging {
	level = coalesce(sys.env("LOG_LEVEL"), "info")
}"#,
    check: |config, report| super::report_faults(config, report, FaultKind::Call),
};
