//! Compares what came out with what a case expects.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::text::{count, diff, nearest};

use super::file::Case;
use super::outputs::Outputs;
use super::pattern::{Maps, Pattern};
use crate::plan::Plan;
use crate::secrets::Secrets;
use crate::trace::{Event, Journey, Output};
use crate::{Result, code};

const MAX_CLUES: usize = 5;
const MAX_FAULTS: usize = 10;

/// With a misspelt sink, an exclusion would hold whatever came out.
pub fn check_sinks(case: &Case, plan: &Plan) -> Result<()> {
    let sinks = || {
        plan.nodes.iter().filter(|node| node.is_sink()).map(|node| node.place.component.as_str())
    };
    for pattern in &case.excludes {
        if let Some(sink) = pattern.sink().filter(|sink| !plan.all_components.contains(*sink)) {
            let error = Diagnostic::error(code::BAD_TEST, format!("the config has no `{sink}`"))
                .line(pattern.line);
            return Err(match nearest(sink, sinks()) {
                Some(near) => error.help(format!("did you mean `{near}`?")),
                None => error.help(format!(
                    "the sinks on this path are: {}",
                    sinks().collect::<Vec<_>>().join(", ")
                )),
            });
        }
    }
    Ok(())
}

/// The list of `outputs` that would hold. What the case says stays where it is right.
pub fn corrected(expected: &[Pattern], outputs: &[&Output], secrets: &Secrets) -> String {
    let patterns = Outputs::new(outputs, false).align(expected);
    let one = |(output, pattern): (&&Output, Option<&Pattern>)| match pattern {
        Some(pattern) => pattern.corrected(output, Maps::Whole, secrets).yaml(),
        None => Pattern::of(output, secrets).yaml(),
    };
    outputs.iter().zip(patterns).map(one).collect()
}

/// The new `outputs`, if the case has them wrong or asserts nothing.
pub fn update(case: &Case, outputs: &[&Output], secrets: &Secrets) -> Option<String> {
    match &case.outputs {
        Some((_, expected)) => {
            Some(corrected(expected, outputs, secrets)).filter(|found| *found != yaml(expected))
        }
        None => case.asserts_nothing().then(|| corrected(&[], outputs, secrets)),
    }
}

fn yaml(patterns: &[Pattern]) -> String {
    patterns.iter().map(Pattern::yaml).collect()
}

/// The case's failure, if it has one. `outputs` is not checked if it is being rewritten.
pub fn failure(
    case: &Case,
    journeys: &[Journey],
    is_updated: bool,
    secrets: &Secrets,
) -> Option<Diagnostic> {
    let outputs: Vec<_> = journeys.iter().flat_map(Journey::outputs).collect();
    let mut faults = Vec::new();
    if !is_updated
        && let Some((line, expected)) = &case.outputs
        && let Some(found) = update(case, &outputs, secrets)
    {
        let counts =
            format!("expected {}, and got {}", count(expected.len(), "output"), outputs.len());
        let what = if expected.len() == outputs.len() { "differs" } else { &counts };
        faults
            .push(format!("`outputs` (line {line}) {what}:\n{}", changes(&yaml(expected), &found)));
    }
    if !case.contains.is_empty() || !case.excludes.is_empty() {
        faults.extend(search(case, &Outputs::new(&outputs, true), secrets));
    }
    if faults.is_empty() {
        return None;
    }
    let message = [vec![case.name.clone()], faults, clues(journeys)].concat().join("\n");
    let help = match case.outputs {
        Some(_) if !is_updated => "`-` is expected and `+` came out; `--update` rewrites `outputs`",
        _ => "`-` is expected and `+` came out",
    };
    Some(Diagnostic::error(code::TEST_FAILED, message).help(help).line(case.line))
}

/// The first few patterns of `contains` and `excludes` that do not hold.
fn search(case: &Case, outputs: &Outputs, secrets: &Secrets) -> Vec<String> {
    let mut start = 0;
    let missing = case.contains.iter().filter_map(|pattern| {
        if let Some(index) = outputs.find(pattern, start) {
            start = index;
            return None;
        }
        let (line, wanted) = (pattern.line, pattern.yaml());
        Some(match outputs.nearest(pattern) {
            Some(output) => {
                let diff =
                    changes(&wanted, &pattern.corrected(output, Maps::InPart, secrets).yaml());
                format!("no output matches `contains` (line {line}); the nearest:\n{diff}")
            }
            None => format!(
                "`contains` (line {line}) expects an output, and got none:\n{}",
                changes(&wanted, "")
            ),
        })
    });
    let unwanted = case.excludes.iter().filter_map(|pattern| {
        let (output, _) = outputs.all[outputs.find(pattern, 0)?];
        let diff = changes("", &Pattern::of(output, secrets).yaml());
        Some(format!("an output matches `excludes` (line {}):\n{diff}", pattern.line))
    });
    let mut faults: Vec<_> = missing.chain(unwanted).take(MAX_FAULTS + 1).collect();
    if let Some(one_too_many) = faults.get_mut(MAX_FAULTS) {
        *one_too_many = format!("more than these {MAX_FAULTS} expectations do not hold");
    }
    faults
}

/// A diff without its headings, and without the dashes of the list, which would read as its own.
fn changes(expected: &str, found: &str) -> String {
    let [expected, found] = [expected, found].map(|list| {
        list.lines()
            .map(|line| {
                format!(" {}\n", line.replacen("- ", "* ", usize::from(line.starts_with('-'))))
            })
            .collect::<String>()
    });
    let diff = diff("", Some(&expected), Some(&found));
    let lines =
        diff.lines().skip(3).map(|line| if line.starts_with("@@") { "  ..." } else { line });
    lines.collect::<Vec<_>>().join("\n")
}

/// Where inputs were lost, and what Alloy said of them.
fn clues(journeys: &[Journey]) -> Vec<String> {
    let events = journeys
        .iter()
        .flat_map(|journey| journey.events.iter().map(|event| (journey.line, event)));
    let clues = events.filter_map(|(line, event)| match event {
        Event::Dropped { at, .. } => {
            Some(format!("input line {} was dropped by {}", line?, at.locate()))
        }
        Event::Complaint { at, message } => {
            Some(format!("of input line {}, {} said: {message}", line?, at.locate()))
        }
        _ => None,
    });
    clues.take(MAX_CLUES).collect()
}
