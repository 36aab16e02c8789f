use alloy_host_model::catalogue::Type;
use alloy_host_model::catalogue::facts::{Check, Subject};
use alloy_host_model::{Block, Config, Kind};

use super::facts::{self, is_set};
use super::wording::list;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "incomplete-block",
    why: "Some blocks need one of several optional arguments, and some arguments need another, as \
          a certificate needs its key. An empty value counts as none. `alloy validate` does not \
          check this.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.drop {
		value = "debug"
	}
}"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.drop {
		source = "level"
		value  = "debug"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    facts::each(config, Subject::Need, |case| {
        let block = case.block;
        match *case.check {
            Check::AtLeastOne(names)
                if names.iter().all(|name| is_set(block, name) == Some(false))
                    && !has_typo(block) =>
            {
                let is_flag = |name: &&str| {
                    block.schema().and_then(|schema| schema.field(name)?.ty()) == Some(&Type::Bool)
                };
                let help = match names {
                    [name] if is_flag(name) => format!("write `{name} = true`"),
                    [_] => "add it, and don't leave it empty".to_owned(),
                    _ => "add one of them, and don't leave it empty".to_owned(),
                };
                case.report(
                    report,
                    block.span(),
                    format!("`{}` needs {}", block.name(), list(names, "or")),
                )
                .help(help);
            }
            Check::NotEmpty(name) => {
                let Some(value) = block.value(name) else { return };
                let is_required = || {
                    block
                        .schema()
                        .and_then(|schema| schema.field(name))
                        .is_some_and(|field| field.required)
                };
                let is_empty = match &value.kind {
                    Kind::String(text) => text.is_empty(),
                    Kind::List(items) => items.is_empty(),
                    _ => false,
                };
                if is_empty {
                    let help = if is_required() {
                        "give it a value"
                    } else {
                        "give it a value, or leave it out"
                    };
                    case.report(report, value.at, format!("`{name}` can't be empty")).help(help);
                }
            }
            _ => {}
        }
    });
    for component in config.components("loki.process") {
        component
            .descendants()
            .filter(|stage| stage.name() == "stage.match")
            .for_each(|stage| check_match(report, stage));
    }
    for receiver in config.components("otelcol.receiver.kafka") {
        receiver.children().for_each(|signal| check_excluded_topics(report, signal));
    }
    let exporters = config.components("prometheus.exporter.process");
    for matcher in exporters.flat_map(|exporter| exporter.blocks("matcher")) {
        // An empty list is enough.
        if matcher.attributes().all(|attribute| attribute.name() == "name") {
            report
                .error(matcher.span(), "`matcher` needs `comm`, `exe` or `cmdline`")
                .help("add one of them");
        }
    }
    for exporter in config.components("prometheus.exporter.kafka") {
        let is_cluster = exporter.value("kafka_uris").is_some_and(|uris| uris.items().len() > 1);
        if is_cluster && is_set(*exporter, "instance") == Some(false) {
            report
                .error(exporter.span(), "an exporter with several `kafka_uris` needs `instance`")
                .help("set it to a name for the cluster");
        }
    }
}

/// In such a block, the missing name is most likely misspelt, which another rule reports.
fn has_typo(block: Block) -> bool {
    block.attributes().any(|attribute| attribute.field().is_none())
        || block.children().any(|child| child.schema().is_none())
}

fn check_excluded_topics(report: &mut Report, signal: Block) {
    if is_set(signal, "exclude_topics") == Some(true)
        && is_set(signal, "topic") == Some(false)
        && signal.texts("topics").is_some_and(|all| !all.iter().any(|it| it.starts_with('^')))
    {
        report
            .error(signal.span_of("exclude_topics"), "`exclude_topics` needs a pattern in `topics`")
            .help("start one of the `topics` with `^`, or remove `exclude_topics`");
    }
}

fn check_match(report: &mut Report, stage: Block) {
    match (stage.text("action"), stage.children().next()) {
        (Some("" | "keep"), None) => report
            .error(stage.span(), "`stage.match` needs stages to run on the lines that it selects")
            .help("nest stages in it; to discard the lines, write `action = \"drop\"`"),
        (Some("drop"), Some(nested)) => report
            .error(nested.span(), "`stage.match` can't hold stages when `action` is \"drop\"")
            .help("remove them, or remove `action` to run them on the selected lines"),
        _ => return,
    };
}
