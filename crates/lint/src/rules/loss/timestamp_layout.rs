use alloy_host_model::flow::{Graph, Node};
use alloy_host_model::strings::layout::{Field, NAMED, Part};
use alloy_host_model::strings::{layout, time_shape};
use alloy_host_model::{Block, Config, Value};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "timestamp-layout",
    why: "The `format` of `stage.timestamp` spells Go's reference time, 2006-01-02 15:04:05, as \
          the log would. Any other text loads. A line whose time does not parse is stamped with \
          the last time that did, or with the time of reading.",
    bad: r#"loki.process "app" {
	forward_to = []

	stage.timestamp {
		source = "time"
		format = "2006-01-02 03:04:05"
	}
}
"#,
    good: r#"loki.process "app" {
	forward_to = []

	stage.timestamp {
		source = "time"
		format = "2006-01-02 15:04:05"
	}
}
"#,
    check,
};

const SPELL_IT: &str = "spell 2006-01-02 15:04:05.000 -0700 as the log would, or name a layout \
                        such as \"RFC3339\" or \"UnixMs\"";

/// What parsing a regex costs, in a graph's steps.
const PARSE_STEPS: usize = 200;

/// The cause and the fix.
type Fault = (String, String);

fn check(config: &Config, report: &mut Report) {
    for node in Graph::of(config).processes() {
        for stage in node.descendants().filter(|it| it.name() == "stage.timestamp") {
            let Some(format) = stage.value("format") else { continue };
            let fallbacks = stage.value("fallback_formats");
            for value in fallbacks.map_or(&[][..], Value::items).iter().chain([format]) {
                let Some(text) = value.text().filter(|it| !it.is_empty()) else { continue };
                let by_source = || fallbacks.is_none().then(|| by_source(node, stage, text))?;
                if let Some((cause, help)) = by_itself(stage, text).or_else(by_source) {
                    report.warning(value.at, cause).help(help);
                }
            }
        }
    }
}

fn named(format: &str) -> Option<&'static str> {
    NAMED.iter().find(|(name, _)| *name == format).map(|(_, layout)| *layout)
}

fn by_itself(stage: Block, format: &str) -> Option<Fault> {
    let fault = |cause: &str, help: &str| Some((cause.to_owned(), help.to_owned()));
    let is_local = stage.value("location").is_some_and(|it| it.text() != Some("UTC"));
    if format == "ANSIC" && is_local {
        let help = "write the layout out: \"Mon Jan _2 15:04:05 2006\"";
        return fault("a named layout ignores `location`, so times are read as UTC", help);
    } else if named(format).is_some() {
        return None;
    } else if let Some((name, _)) = NAMED.iter().find(|it| it.0.eq_ignore_ascii_case(format)) {
        return fault("the names of layouts are case-sensitive", &format!("write \"{name}\""));
    }
    let parts: Vec<Part> = layout::parts(format).collect();
    let count = |field| parts.iter().filter(|it| it.field == Some(field)).count();
    let has = |field| count(field) > 0;
    let hours = count(Field::Hour) + count(Field::Hour12);
    let is_foreign =
        ["%", "yy", "YY", "HH", "hh", "mm", "SSS"].iter().any(|it| format.contains(it));
    let repeats = [Field::Year, Field::Month, Field::Day, Field::Minute, Field::Second].map(count);
    if is_foreign
        || format.starts_with("RFC")
        || format.starts_with("ISO")
        || hours == 0 && repeats == [0; 5]
    {
        fault("this is neither a layout of Go's nor the name of one, so no time parses", SPELL_IT)
    } else if hours > 1 || repeats.iter().any(|count| *count > 1) {
        fault("this has digits that are not the reference time's, so times are misread", SPELL_IT)
    } else if has(Field::Hour12) && !has(Field::Meridiem) {
        fault(
            "`03` is the hour of a 12-hour clock, so no time from 13:00 on parses",
            "write `15` for the hour, or add `PM` if the log has it",
        )
    } else if !(has(Field::Month) && has(Field::Day) || has(Field::DayOfYear)) {
        fault(
            "this lacks the month or the day, so lines are dated to January or to the 1st",
            "join the date and the time in one value with `stage.template`",
        )
    } else if format.contains("05:000") || format.contains("05:999") {
        fault(
            "Go reads a fraction of a second only after a dot or a comma",
            "turn the last colon into a dot with `stage.replace`, and write `05.000`",
        )
    } else if !has(Field::Zone) && !is_local && has_fixed_offset(format) {
        fault(
            "this offset is matched as text, and times are read as UTC",
            "write `-0700` or `-07:00`",
        )
    } else {
        None
    }
}

fn has_fixed_offset(format: &str) -> bool {
    let offset = format.rsplit_once('+').map_or("", |(_, offset)| offset);
    offset.bytes().all(|it| it.is_ascii_digit() || it == b':') && offset.contains(['7', '8', '9'])
}

/// Compares the layout with the group that captures the time.
fn by_source<'a>(node: Node<'a>, stage: Block<'a>, format: &str) -> Option<Fault> {
    let (source, layout) = (stage.text("source")?, named(format).unwrap_or(format));
    let giver = node.giver(stage, source).filter(|it| it.name() == "stage.regex")?;
    if layout.is_empty() {
        return None;
    }
    let expression = giver.text("expression")?;
    // If several stages extract the value, this layout may be for the lines of another.
    let is_alone = node.giver(giver, source).is_none() && node.graph.spend(PARSE_STEPS);
    (is_alone && time_shape::never_fits(expression, source, layout)).then(|| {
        let cause = format!("nothing that the group `{source}` captures has this layout");
        (cause, format!("make the separators and the zone of {layout:?} agree with the group's"))
    })
}
