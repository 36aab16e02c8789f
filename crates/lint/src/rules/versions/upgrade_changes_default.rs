use alloy_host_model::Config;
use alloy_host_model::history::State;

use super::{changed_in, visit_upgrade};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "upgrade-changes-default",
    why: "With `--upgrade-to`: the config leaves out an argument whose default differs between the \
          two releases, so it will work differently though it stays the same.",
    bad: r#"// with --alloy-version 1.8 --upgrade-to 1.19
prometheus.remote_write "cloud" {
	endpoint {
		url = "https://metrics.example.com/api/v1/write"
	}
}"#,
    good: r#"// with --alloy-version 1.8 --upgrade-to 1.19
prometheus.remote_write "cloud" {
	endpoint {
		url          = "https://metrics.example.com/api/v1/write"
		enable_http2 = true
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    visit_upgrade(config, |used, from, to| {
        if used.is_written() {
            return;
        }
        let states = used.state(from).zip(used.state(to));
        let Some((old, new)) = states.and_then(|(before, after)| before.default_change(after))
        else {
            return;
        };
        let (subject, release) = (used.subject(), changed_in(used, (from, to), |it| it?.default));
        let message =
            format!("the default of {subject} changes from {old} to {new} in Alloy {release}");
        report.note(used.at, message).help(match old {
            State::NO_DEFAULT => "set it, if the new value does not suit".to_owned(),
            _ => format!("to keep things as they are, set it to {old}"),
        });
    });
}
