use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::text::nearest;
use alloy_host_model::Config;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "env-key-missing",
    why: "`sys.env` of a variable that is not set is an empty string, and no error. With \
          `--env-file`, every key that the config reads must be in that file, or in the \
          `Environment=` of a unit that is linted with it.",
    bad: r#"// With --env-file, which sets only SET.
remotecfg {
	id = sys.env("UNSET")
}
"#,
    good: r#"// With --env-file, which sets only SET.
remotecfg {
	id = sys.env("SET")
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let Some(keys) = &config.options.env_keys else { return };
    for read in config.env_reads().iter().filter(|read| !keys.contains(&read.key)) {
        let key = &read.key;
        let meant =
            if report.is_flooded() { None } else { nearest(key, keys.iter().map(String::as_str)) };
        let help = match (key.as_str(), meant) {
            (_, Some(nearest)) => format!("did you mean `{nearest}`?"),
            ("HOSTNAME", _) => {
                "use `constants.hostname`, or lint the unit that sets it too".to_owned()
            }
            _ => format!("add a line `{key}=…` to the env file"),
        };
        let (level, result) = if read.has_fallback {
            (Level::Note, "the fallback is used")
        } else {
            (Level::Error, "this is an empty string")
        };
        report
            .add(level, read.at, format!("the env file does not set `{key}`, so {result}"))
            .help(help);
    }
}
