//! The warnings and notes about a whole run.

use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, Level};

use crate::code;
use crate::plan::{Effect, Plan, Step};
use crate::trace::{Tally, Tracer};

/// The stages that are meant for all that reaches them. The others are meant for some.
const PARSERS: [&str; 9] = [
    "stage.docker",
    "stage.json",
    "stage.labels",
    "stage.logfmt",
    "stage.multiline",
    "stage.output",
    "stage.regex",
    "stage.structured_metadata",
    "stage.timestamp",
];

/// Those that take a line apart. It is worth a warning if one of them misses part of the lines.
const LINE_PARSERS: [&str; 5] =
    ["stage.docker", "stage.json", "stage.logfmt", "stage.regex", "stage.timestamp"];
/// Missing fewer lines than one in this many is only noted.
const MANY_MISSED: usize = 10;

pub fn has_parsers(plan: &Plan) -> bool {
    plan.nodes.iter().flat_map(|node| &node.steps).any(is_parser)
}

/// A stage that works on internal labels is not there to parse the sample.
fn is_parser(step: &Step) -> bool {
    PARSERS.contains(&step.name()) && !step.settings.contains("__")
}

pub fn of(tracer: &Tracer) -> Vec<Diagnostic> {
    let plan = &tracer.plan;
    let mut found = plan.notes.clone();
    for (reason, inputs) in &tracer.dropped_by_source {
        let message = format!("{} drops {}: {reason}", plan.source.id, count(*inputs, "input"));
        found.push(plan.nodes[0].place.mark(Diagnostic::warning(code::SOURCE_DROPS, message)));
    }
    if tracer.every_step {
        for (node, tallies) in plan.nodes.iter().zip(&tracer.tallies) {
            let reached = || node.steps.iter().zip(tallies).filter(|(_, tally)| tally.reached > 0);
            found.extend(reached().filter_map(|(step, tally)| parser_misses(step, tally)));
            let is_idle = |(step, tally): &(&Step, &Tally)| {
                use Effect::{Changes, Drops, RemovesLabels, Selects};
                tally.affected == 0
                    && matches!(step.effect, Changes | RemovesLabels | Drops | Selects)
                    && !step.is_implied
                    && !PARSERS.contains(&step.name())
                    && !plan.source.lacks_labels_for(step)
            };
            let idle: Vec<_> = reached().filter(is_idle).map(|(step, _)| step).collect();
            found.extend(matched_nothing(&idle));
        }
    }
    found.extend(tracer.unattributed_complaints.iter().map(|((at, words), times)| {
        let message = format!("{} logged {}: {words}", at.title(), count(*times, "time"));
        at.mark(Diagnostic::warning(code::ALLOY_COMPLAINED, message))
    }));
    found
}

/// What the parsers missed in a run of an excerpt of the sample.
pub fn of_excerpt(tracer: &Tracer) -> Vec<Diagnostic> {
    let steps = tracer
        .plan
        .nodes
        .iter()
        .zip(&tracer.tallies)
        .flat_map(|(node, it)| node.steps.iter().zip(it));
    let found = steps.filter_map(|(step, tally)| parser_misses(step, tally));
    found
        .map(|it| Diagnostic { message: it.message + ", picked from all over the sample", ..it })
        .collect()
}

fn parser_misses(step: &Step, tally: &Tally) -> Option<Diagnostic> {
    if tally.reached == 0 || !is_parser(step) {
        return None;
    }
    found_nothing(step, tally).or_else(|| missed_some(step, tally))
}

fn missed_some(step: &Step, tally: &Tally) -> Option<Diagnostic> {
    let missed = (tally.reached + tally.failed).saturating_sub(tally.affected);
    if missed == 0 || !LINE_PARSERS.contains(&step.name()) {
        return None;
    }
    let message =
        format!("{} missed {missed} of {}", step.place.title(), count(tally.reached, "line"));
    let level = if missed * MANY_MISSED >= tally.reached { Level::Warning } else { Level::Note };
    let help = format!("`--stages` shows which; compare them with: {}", step.settings);
    Some(step.place.mark(Diagnostic::new(level, code::MISSED_LINES, message).help(help)))
}

fn found_nothing(step: &Step, tally: &Tally) -> Option<Diagnostic> {
    let missing: Vec<_> =
        step.extracts.iter().filter(|(key, _)| !tally.extracted.contains(key)).collect();
    let (title, reached) = (step.place.title(), count(tally.reached, "line"));
    let message = match missing.as_slice() {
        [] if tally.affected > 0 => return None,
        [] => format!("{title} matched nothing in {reached}"),
        _ => {
            let keys: Vec<_> = missing.iter().map(|(key, _)| format!("`{key}`")).collect();
            format!("{title} matched nothing for {} in {reached}", keys.join(", "))
        }
    };
    let mut paths = missing.iter().map(|(key, path)| if path.is_empty() { key } else { path });
    let help = match paths
        .find(|path| step.name() == "stage.json" && path.contains('.') && !path.contains('"'))
    {
        Some(path) => format!(
            "the expression {path} looks into an object; for a key with a dot in it, write `\"{path}\"`"
        ),
        None => format!("compare the sample with: {}", step.settings),
    };
    Some(step.place.mark(Diagnostic::warning(code::MATCHED_NOTHING, message).help(help)))
}

/// One note for all of a component's, as a short sample leaves many untouched.
fn matched_nothing(steps: &[&Step]) -> Option<Diagnostic> {
    let first = steps.first()?;
    let note = match steps {
        [only] => Diagnostic::note(
            code::MATCHED_NOTHING,
            format!("{} matched nothing", only.place.title()),
        )
        .help(format!("compare the sample with: {}", only.settings)),
        _ => {
            let all: Vec<_> = steps
                .iter()
                .map(|step| format!("{} (line {})", step.name(), step.place.line))
                .collect();
            let message =
                format!("{} steps of {} matched nothing", steps.len(), first.place.component);
            Diagnostic::note(code::MATCHED_NOTHING, message)
                .help(format!("they are {}", all.join(", ")))
        }
    };
    Some(first.place.mark(note))
}
