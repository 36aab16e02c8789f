use alloy_host_model::history::State;
use alloy_host_model::{Config, catalogue};

use super::{changed_in, visit_upgrade};
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "upgrade-deprecates",
    why: "With `--upgrade-to`: the config uses a name that the upgrade deprecates. It still loads, \
          but may have no effect, and may go in a later release.",
    bad: r#"// with --alloy-version 1.3 --upgrade-to 1.19
logging {
	level = env("LOG_LEVEL")
}"#,
    good: r#"// with --alloy-version 1.4 --upgrade-to 1.19
logging {
	level = sys.env("LOG_LEVEL")
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    visit_upgrade(config, |used, from, to| {
        let deprecated = |state: Option<&State>| state.map(|it| it.deprecated);
        let change = (deprecated(used.state(from)), deprecated(used.state(to)));
        if !used.is_written() || change != (Some(false), Some(true)) {
            return;
        }
        let function = used.name.and_then(|it| catalogue::function(it.name.strip_suffix("()")?));
        let help = match function.and_then(|old| old.replacement()) {
            Some(new) => format!("use `{}` after the upgrade", new.name),
            None => "Alloy's reference page of the component says what takes its place".to_owned(),
        };
        let release = changed_in(used, (from, to), deprecated);
        report
            .warning(used.at, format!("{} is deprecated in Alloy {release}", used.subject()))
            .help(help);
    });
}
