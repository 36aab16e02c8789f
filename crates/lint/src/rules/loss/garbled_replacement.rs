use alloy_host_model::flow::Graph;
use alloy_host_model::strings::re2;
use alloy_host_model::{Block, Config};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "garbled-replacement",
    why: "`stage.replace` is not sed: it puts `replace` in the place of each group, and writes \
          `$1` as it stands. In a template, a pipe gives the last argument, and \
          `regexReplaceAll` and Go's `Trim` functions take their input earlier.",
    bad: r#"loki.process "redact" {
	forward_to = []

	stage.replace {
		expression = `(password=)\S+`
		replace    = "${1}***"
	}
}
"#,
    good: r#"loki.process "redact" {
	forward_to = []

	stage.replace {
		expression = `password=(\S+)`
		replace    = "***"
	}
}
"#,
    check,
};

/// Functions whose last argument is not their input, with the number of those before it.
const INPUT_NOT_LAST: [(&str, usize); 7] = [
    ("regexReplaceAll", 2),
    ("regexReplaceAllLiteral", 2),
    ("Trim", 1),
    ("TrimLeft", 1),
    ("TrimPrefix", 1),
    ("TrimRight", 1),
    ("TrimSuffix", 1),
];

/// This is a limit, as each of them is compared with every group.
const MAX_REFERENCES: usize = 32;

fn check(config: &Config, report: &mut Report) {
    for stage in Graph::of(config).processes().flat_map(|node| node.descendants()) {
        let argument = match stage.name() {
            "stage.replace" => "replace",
            "stage.template" => "template",
            _ => continue,
        };
        let Some(template) = stage.text(argument) else { continue };
        if let Some(function) = piped_into(template) {
            report
                .warning(stage.span_of(argument), format!("`{function}` takes no input by a pipe"))
                .help("pass the value in place: `regexReplaceAll REGEX .Value NEW`, `Trim .Value CUT`");
        } else if argument == "replace"
            && let Some((cause, help)) = as_in_sed(stage, template)
        {
            report.warning(stage.span_of(argument), cause).help(help);
        }
    }
}

fn as_in_sed(stage: Block, template: &str) -> Option<(&'static str, &'static str)> {
    const HELP: &str = "put only what should change in a group; `{{ .Value }}` is its old text";
    let expression = stage.text("expression")?;
    let groups = re2::check(expression).ok()?;
    let outside_actions = template.split("{{").map(|it| it.rsplit("}}").next().unwrap_or(it));
    let references = outside_actions.flat_map(|text| text.split(['$', '\\']).skip(1));
    let is_group = |after: &str| {
        let mut words =
            after.trim_start_matches('{').split(|c: char| !c.is_alphanumeric() && c != '_');
        let name = words.next().unwrap_or_default();
        let number = name.get(..1).and_then(|digit| digit.parse().ok());
        number.is_some_and(|it| (1..=groups.count()).contains(&it))
            || groups.named().any(|it| it == name)
    };
    if references.take(MAX_REFERENCES).any(is_group) {
        return Some(("`replace` can't refer to a group, so this is written as it stands", HELP));
    }
    let is_for_the_whole = template.contains("{{") && !template.contains(".Value");
    (groups.count() > 1 && !expression.contains('|') && is_for_the_whole)
        .then_some(("each of the groups is replaced by this same text", HELP))
}

/// A function that is piped a value, and has a constant where its input belongs.
fn piped_into(template: &str) -> Option<&'static str> {
    template.match_indices('|').find_map(|(at, _)| {
        let (name, mut rest) =
            template[at + 1..].trim_start().split_at_checked(name_length(&template[at + 1..]))?;
        let (function, constants) = INPUT_NOT_LAST.iter().find(|it| it.0 == name)?;
        for _ in 0..*constants {
            rest = after_string(rest.trim_start())?;
        }
        Some(*function)
    })
}

fn name_length(text: &str) -> usize {
    text.trim_start().bytes().take_while(u8::is_ascii_alphabetic).count()
}

fn after_string(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|it| matches!(it, '"' | '`'))?;
    let mut is_escaped = false;
    let is_end = |character| {
        let ends = character == quote && !is_escaped;
        is_escaped = quote == '"' && character == '\\' && !is_escaped;
        ends
    };
    Some(text[1..].split_once(is_end)?.1)
}
