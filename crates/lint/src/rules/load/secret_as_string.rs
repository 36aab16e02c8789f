use alloy_host_model::analysis::FaultKind;
use alloy_host_model::analysis::fit::{Misfit, SECRET_HELP};
use alloy_host_model::{Config, history};

use super::wording::subject;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "secret-as-string",
    why: "Alloy never turns a secret into a plain string, which its UI and logs would show. \
          Anything that a secret is added to is a secret too.",
    bad: r#"local.file "path" {
	filename  = "/etc/alloy/token-path"
	is_secret = true
}

local.file "token" {
	filename = local.file.path.content
}"#,
    good: r#"local.file "path" {
	filename  = "/etc/alloy/token-path"
	is_secret = true
}

local.file "token" {
	filename = convert.nonsensitive(local.file.path.content)
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for mismatch in config.mismatches().iter().filter(|mismatch| mismatch.misfit == Misfit::Secret)
    {
        if history::is_retyped(mismatch.attribute) {
            continue;
        }
        let message = format!(
            "{} takes {}, and this is a secret",
            subject(config, report, mismatch),
            mismatch.expected
        );
        report.error(mismatch.value.at, message).help(SECRET_HELP);
    }
    super::report_faults(config, report, FaultKind::SecretAsString);
}
