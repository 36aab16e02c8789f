//! The `lint` command: finds the files, and applies settings, silencers and fixes.

mod check;
mod embedded;
pub mod fix;
pub mod formats;
pub mod inputs;
mod run;
pub mod settings;
pub mod show;
mod silence;
pub mod template;
pub mod walk;
pub mod yaml;

use alloy_host_diagnostic::{Level, Topic};
use alloy_host_syntax::Location;
pub use check::{apply_settings, check, template_file};
pub use run::{Request, Summary, run};
pub use settings::Settings;

use crate::{Finding, Report, install, rules};

const UNUSED_SILENCER: &str = "unused-silencer";
const INVALID_SETTINGS: &str = "invalid-settings";
const NOT_LINTED: &str = "not-linted";

pub const TOPICS: &[Topic] = &[
    Topic {
        code: UNUSED_SILENCER,
        why: "A comment `// alloy-host: ignore CODE` that silences nothing today would hide a new \
              mistake tomorrow.",
    },
    Topic {
        code: INVALID_SETTINGS,
        why: "The nearest `alloy-host.toml` above a file says how it is linted. A key or a rule \
              that does not exist is refused, so that a typo can't turn a check off.",
    },
    Topic {
        code: NOT_LINTED,
        why: "Something was named for `lint`, and was not checked: a directory or a YAML file \
              with no Alloy config in it, Helm values that parse only once Helm has run, the part \
              of a template that only Ansible can evaluate, or the command of a unit that starts \
              Alloy through a wrapper.",
    },
    Topic { code: "unreadable", why: "A file or a directory that was named can't be read." },
];

/// Every code that settings and silencers may name, with its reason.
pub fn codes() -> impl Iterator<Item = Topic> {
    let of_rules = rules::all().map(|rule| Topic { code: rule.code, why: rule.why });
    let own = TOPICS.iter().filter(|topic| [UNUSED_SILENCER, NOT_LINTED].contains(&topic.code));
    of_rules.chain(install::TOPICS.iter().chain(own).copied())
}

fn finding(code: &'static str, level: Level, at: Location, message: &str, help: &str) -> Finding {
    let mut report = Report::default();
    report.code = code;
    report.add(level, at, message).help(help).clone()
}

/// The help for a code that does not exist.
fn help_for_code(code: &str) -> String {
    match alloy_host_diagnostic::text::nearest(code, codes().map(|topic| topic.code)) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "`alloy-host explain` lists the rules".to_owned(),
    }
}
