use std::cell::LazyCell;

use alloy_host_model::Config;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "miswritten-regex",
    why: "Some regexes compile and can't mean what they say: backslashes that are doubled between \
          backticks, brackets that are not escaped, text after `$`, or a lazy group at the very \
          end. The `value` of `stage.drop` is no regex at all.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.multiline {
		firstline = `^\\d{4}-`
	}
}
"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.multiline {
		firstline = `^\d{4}-`
	}
}
"#,
    check,
};

/// The cause and the fix.
type Slip = (&'static str, &'static str);

fn check(config: &Config, report: &mut Report) {
    for attribute in config.attributes() {
        let find: fn(&str) -> Option<Slip> = match attribute.name() {
            "regex" | "firstline" => anywhere,
            "expression" if attribute.block().name().starts_with("stage.") => unanchored,
            "value" if attribute.block().name() == "stage.drop" => in_plain_text,
            _ => continue,
        };
        if let Some((cause, help)) = attribute.value().text().and_then(find) {
            report.warning(attribute.value().at, cause).help(help);
        }
    }
}

fn in_plain_text(value: &str) -> Option<Slip> {
    let is_choice = value.contains('|') && !value.contains(' ') && value.len() > 2;
    (is_choice || value.contains(".*") || value.starts_with("(?i)"))
        .then_some(("`value` is compared as plain text", "for a regex, use `expression`"))
}

fn unanchored(regex: &str) -> Option<Slip> {
    let ends_lazily = regex.strip_suffix(".*?)").is_some_and(|it| it.ends_with(['>', '(']));
    anywhere(regex).or(ends_lazily.then_some((
        "a lazy group at the end of a regex captures nothing",
        "remove the `?`, or end the regex with `$`",
    )))
}

fn anywhere(regex: &str) -> Option<Slip> {
    let (mut rest, mut class) = (regex.as_bytes(), None);
    let is_multi_line = LazyCell::new(|| regex.contains("(?m"));
    loop {
        let at = regex.len() - rest.len();
        rest = match (rest, class) {
            ([], _) | ([b'\\', b'Q', ..], _) => return None,
            ([8, ..], _) => {
                let cause = "in double quotes, `\\b` is a backspace and no word boundary";
                return Some((cause, "write the regex between backticks"));
            }
            ([b'\\', b'\\', b'd' | b's' | b'w' | b'S', b'+' | b'*' | b'{', ..], None) => {
                let cause = "a doubled backslash matches a backslash, and starts no class";
                return Some((cause, "write one between backticks, and two in double quotes"));
            }
            ([b'\\', _, after @ ..], _) => after,
            ([b'[', after @ ..], None) => {
                class = Some(at);
                after
            }
            ([b']', after @ ..], Some(start)) if !matches!(&regex[start..at], "[" | "[^") => {
                if is_no_class(&regex[start..at]) {
                    let cause = "these brackets make a class, which matches one character";
                    return Some((
                        cause,
                        "to match the brackets themselves, write `\\[` and `\\]`",
                    ));
                }
                class = None;
                after
            }
            ([b'$', b' ' | b',' | b';', next, ..], None)
                if !b"*?{".contains(next) && !*is_multi_line =>
            {
                let cause = "nothing can follow `$`, which is the end of the text";
                return Some((cause, "remove it; the values of source labels are joined by `;`"));
            }
            ([_, after @ ..], _) => after,
        };
    }
}

fn is_no_class(content: &str) -> bool {
    ["(?P<", "(.*)", "(.+)", "(.*?)", "\\d{2}", "\\d{4}"].iter().any(|it| content.contains(it))
}
