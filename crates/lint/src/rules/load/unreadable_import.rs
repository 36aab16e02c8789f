use std::io;

use alloy_host_diagnostic::Level;
use alloy_host_model::Config;
use alloy_host_model::analysis::Import;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "unreadable-import",
    why: "Alloy won't start if `import.file` can't read its path, and what is not read is not \
          linted. A path from `module_path` should be there with the config, so it gets a warning; \
          any other may exist only on the host, and gets a note.",
    bad: r#"import.file "shared" {
	filename = file.path_join(module_path, "no-such-module.alloy")
}"#,
    good: r#"import.string "shared" {
	content = `declare "nothing" { }`
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    if config.options.partial {
        return;
    }
    for import in config.components("import.file") {
        let Some(Import::Unreadable { path, cause, beside_config }) = import.import() else {
            continue;
        };
        let level = if *beside_config { Level::Warning } else { Level::Note };
        let (problem, help) = match cause {
            io::ErrorKind::NotFound => (
                "does not exist here".to_owned(),
                "check the path; a relative one starts at Alloy's working directory, unless it is joined to `module_path`",
            ),
            _ => (
                format!("can't be read ({cause})"),
                "check its permissions, and those of its directories",
            ),
        };
        let message =
            format!("{path:?} {problem}, so the uses of `{}` are not checked", import.label());
        report.add(level, import.span_of("filename"), message).help(help);
    }
}
