use alloy_host_model::Config;
use alloy_host_model::strings::re2;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "stage-without-group",
    why: "`stage.replace` replaces only what the groups of its expression capture, and \
          `stage.regex` extracts only named groups. Without one the stage does nothing, so what \
          was to be redacted is sent.",
    bad: r#"loki.process "redact" {
	forward_to = []

	stage.replace {
		expression = `card=\d+`
		replace    = "card=x"
	}
}
"#,
    good: r#"loki.process "redact" {
	forward_to = []

	stage.replace {
		expression = `card=(\d+)`
		replace    = "x"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for stage in config.blocks().filter(|it| matches!(it.name(), "stage.regex" | "stage.replace")) {
        let expression =
            stage.text("expression").filter(|it| !it.is_empty() && !it.contains("(?P<"));
        let Some(Ok(groups)) = expression.map(re2::check) else { continue };
        let (message, help) = match stage.name() {
            "stage.replace" if groups.count() == 0 => {
                ("this has no group, so nothing is replaced", "put what should go in parentheses")
            }
            "stage.regex" if groups.named().next().is_none() => (
                "this has no named group, so nothing is extracted",
                "name one, as in `(?P<level>\\w+)`",
            ),
            _ => continue,
        };
        report.warning(stage.span_of("expression"), message).help(help);
    }
}
