//! The warnings and notes about a whole run.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::text::count;

use crate::code;
use crate::plan::{Effect, Step};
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

pub fn of(tracer: &Tracer, inputs: usize) -> Vec<Diagnostic> {
    let plan = &tracer.plan;
    let mut found = plan.notes.clone();
    if let Some(limit) = plan.source.sample_limit().filter(|limit| inputs > *limit) {
        let message = format!(
            "the sample has {inputs} series, and `sample_limit` is {limit}: a real scrape would fail whole"
        );
        let warning = Diagnostic::warning(code::ASSUMED, message).help("raise `sample_limit`");
        found.push(plan.nodes[0].place.mark(warning));
    }
    for (node, tallies) in plan.nodes.iter().zip(&tracer.tallies).filter(|_| tracer.every_step) {
        let reached = node
            .steps
            .iter()
            .zip(tallies)
            .filter(|(step, tally)| tally.reached > 0 && !step.is_implied);
        let (parsers, others): (Vec<_>, Vec<_>) =
            reached.partition(|(step, _)| PARSERS.contains(&step.name()));
        // One that works on internal labels is not there to parse the sample.
        let parsers = parsers.into_iter().filter(|(step, _)| !step.settings.contains("__"));
        found.extend(parsers.filter_map(|(step, tally)| found_nothing(step, tally)));
        let idle = others.into_iter().filter(|(step, tally)| {
            tally.affected == 0
                && matches!(step.effect, Effect::Changes | Effect::Drops | Effect::Selects)
        });
        found.extend(matched_nothing(&idle.map(|(step, _)| step).collect::<Vec<_>>()));
    }
    found.extend(tracer.unattributed_complaints.iter().map(|((at, words), times)| {
        let message = format!("{} logged {}: {words}", at.title(), count(*times, "time"));
        at.mark(Diagnostic::warning(code::ALLOY_COMPLAINED, message))
    }));
    found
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
