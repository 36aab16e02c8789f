use alloy_host_model::catalogue::facts::{Check, Subject};
use alloy_host_model::{Block, Config, Kind};
use rustc_hash::FxHashSet;

use super::facts::{self, Case, is_set, quoted, written_at};
use super::wording::list;
use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "conflicting-arguments",
    why: "Some arguments and blocks exclude each other, such as two ways to log in, or a password \
          and a file to read it from. `alloy validate` does not check this.",
    bad: r#"loki.write "cloud" {
	endpoint {
		url               = "https://logs.example.com/loki/api/v1/push"
		bearer_token_file = "/etc/alloy/token"

		basic_auth {
			username = "1234"
		}
	}
}"#,
    good: r#"loki.write "cloud" {
	endpoint {
		url               = "https://logs.example.com/loki/api/v1/push"
		bearer_token_file = "/etc/alloy/token"
	}
}"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    facts::each(config, Subject::Conflict, |case| match *case.check {
        Check::AtMostOne(names) => at_most_one(report, case, names),
        Check::Forbidden(names) => {
            for name in names.iter().filter(|name| is_set(case.block, name) == Some(true)) {
                let at = written_at(case.block, name).unwrap_or(case.block.span());
                case.report(report, at, format!("`{name}` can't be set"))
                    .help(format!("remove `{name}`, or change the other"));
            }
        }
        Check::Unsupported(name, help) if is_set(case.block, name) == Some(true) => {
            let at = written_at(case.block, name).unwrap_or(case.block.span());
            case.report(report, at, format!("Alloy refuses `{name}`")).help(help);
        }
        Check::Distinct(name) if case.block.blocks(name).nth(1).is_some() => {
            let mut seen = FxHashSet::default();
            for block in case.block.blocks(name).filter(|block| !seen.insert(as_written(*block))) {
                case.report(report, block.span(), format!("this `{name}` repeats an earlier one"))
                    .help("remove it");
            }
        }
        Check::UniqueIn(blocks, name) if case.block.blocks(blocks).nth(1).is_some() => {
            let mut seen = FxHashSet::default();
            for value in case.block.blocks(blocks).filter_map(|block| block.value(name)) {
                if let Some(text) =
                    value.text().filter(|text| !text.is_empty() && !seen.insert(*text))
                {
                    case.report(
                        report,
                        value.at,
                        format!("two `{blocks}` blocks have the `{name}` {}", quoted(text)),
                    )
                    .help("remove or rename one of them");
                }
            }
        }
        _ => {}
    });
}

/// The names and the source of the values in a block, at any depth.
fn as_written(block: Block<'_>) -> Vec<&[u8]> {
    let source = block.config.files()[block.span().file as usize].bytes;
    let mut parts = Vec::new();
    for inner in std::iter::once(block).chain(block.descendants()) {
        parts.extend([inner.name(), inner.label()].map(str::as_bytes));
        for attribute in inner.attributes() {
            parts.push(attribute.name().as_bytes());
            parts.extend(source.get(attribute.value().at.span.range()));
        }
    }
    parts
}

fn at_most_one(report: &mut Report, case: Case, names: &[&str]) {
    let block = case.block;
    let written = || names.iter().copied().filter(|name| written_at(block, name).is_some());
    let set: Vec<_> = written().filter(|name| is_set(block, name) == Some(true)).collect();
    let likely: Vec<_> =
        written().filter(|name| set.contains(name) || comes_from_outside(block, name)).collect();
    let last = |names: &[&str]| {
        names.iter().filter_map(|name| written_at(block, name)).max().unwrap_or(block.span())
    };
    if set.len() > 1 {
        case.report(report, last(&set), format!("{} exclude each other", list(&set, "and")))
            .help("keep one of them");
    } else if set.len() == 1 && likely.len() > 1 {
        report.warning(last(&likely), format!("{} exclude each other", list(&likely, "and"))).help(
            format!("keep one of them: this loads only while all but `{}` come out empty", set[0]),
        );
    }
}

/// A variable or a file is seldom meant to be empty, as a module's optional argument is.
fn comes_from_outside(block: Block, name: &str) -> bool {
    block.value(name).is_some_and(|value| match value.kind {
        Kind::Export { component, .. } => {
            block.config.component(component).builtin() == "local.file"
        }
        _ => value.env_key().is_some(),
    })
}
