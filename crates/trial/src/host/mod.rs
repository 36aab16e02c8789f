//! Takes a sample from the real sources of this host, and runs it through one config or two.
//!
//! Each config has a temporary Alloy of its own, with the account that its service has. `inventory`
//! lists the sources, `targets` finds what they read, `sampler` reads it, `pipelines` runs it, and
//! `change` compares the results. No source and no sink is run, so no read position moves and nothing
//! is sent.

mod change;
mod hide;
mod inventory;
mod logs;
mod pipelines;
mod sampler;
mod scrapes;
mod targets;
mod text;

use std::collections::BTreeSet;
use std::net::SocketAddr;

use alloy_host_diagnostic::Diagnostic;
pub use change::{Counts, DataChange};
pub use inventory::Inventory;
use sampler::Sampler;

use crate::item::Labels;
use crate::review::cost::Meter;
use crate::review::{Part, Summary};
use crate::secrets::Secrets;
use crate::trace::Journey;
use crate::{Result, Runner, code};

/// A config, and how the service that has it runs.
pub struct Side {
    pub inventory: Inventory,
    pub runner: Runner,
    /// The admin server of the Alloy that runs this config now, if one does.
    pub admin: Option<SocketAddr>,
}

/// What one side made of the sample.
#[derive(Default)]
struct Outcome {
    inputs: Vec<Input>,
    meter: Meter,
    samples_per_minute: f64,
    findings: Vec<Diagnostic>,
}

#[derive(Clone)]
struct Input {
    source: String,
    /// The file, journal or target that it was read from. It is the same on both sides.
    origin: String,
    journey: Journey,
}

/// Of `try`: the labels of `--label`, and whether to look at each step.
#[derive(Clone, Copy)]
struct Options<'a> {
    labels: &'a Labels,
    every_step: bool,
    inspects_parsers: bool,
}

struct Run {
    /// Before and after.
    outcomes: [Outcome; 2],
    sources: usize,
    /// The sources that could not be sampled, each with the cause.
    failures: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    secrets: Secrets,
}

/// `plan --data`. A side is `None` if no Alloy runs then.
pub fn plan_data(
    before: Option<&Side>,
    after: Option<&Side>,
) -> Result<(DataChange, Vec<Diagnostic>)> {
    let options = Options { labels: &Labels::new(), every_step: false, inspects_parsers: false };
    let Run { outcomes, sources, failures, warnings, secrets } = run([before, after], options)?;
    let left_out = failures.into_iter().map(|cause| Diagnostic {
        message: format!("left out of the comparison: {}", cause.message),
        help: None,
        level: alloy_host_diagnostic::Level::Warning,
        code: code::NOT_SAMPLED,
        ..cause
    });
    let mut found: Vec<_> = left_out.chain(warnings).collect();
    found.extend(inventory::limits([before, after].iter().flatten().map(|it| &it.inventory)));
    found.extend(outcomes[1].findings.iter().filter(|it| it.code == code::SOURCE_DROPS).cloned());
    found.extend(outcomes[1].meter.duplicates());
    let found = found.into_iter().map(|it| hide::diagnostic(it, &secrets)).collect();
    Ok((DataChange::of(outcomes, sources, &secrets), found))
}

/// `try` without `--input`. Also returns the secrets that were seen, which must not be printed.
pub fn try_source(
    side: &Side,
    against: Option<&Side>,
    labels: &Labels,
    every_step: bool,
) -> Result<(Part, Summary, Secrets)> {
    let options = Options { labels, every_step, inspects_parsers: true };
    let Run { outcomes: [before, after], failures, warnings, secrets, .. } =
        run([against, Some(side)], options)?;
    if let Some(failure) = failures.into_iter().next() {
        return Err(hide::diagnostic(failure, &secrets));
    }
    let differences =
        if against.is_some() { change::differences(&before, &after) } else { Vec::new() };
    let found = warnings.into_iter().chain(after.findings).chain(after.meter.duplicates());
    let summary = Summary {
        diagnostics: found.map(|it| hide::diagnostic(it, &secrets)).collect(),
        cost: after.meter.cost(),
        against: against.map(|_| (before.meter.cost(), differences.len())),
        every_step,
    };
    let journeys = after.inputs.into_iter().map(|input| input.journey).collect();
    Ok((Part { journeys, differences, bytes_read: 0 }, summary, secrets))
}

fn run(sides: [Option<&Side>; 2], options: Options) -> Result<Run> {
    let mut sampler = Sampler::new(sides);
    let live = sampler.live;
    let mask = |error| hide::diagnostic(error, &secrets_of(sides, ""));
    let start = |side| {
        let side: &Side = side;
        let alloy = side.inventory.start(&side.runner)?;
        let found = targets::find(&alloy, side, live);
        Ok((alloy, found))
    };
    let started =
        in_parallel(sides.map(|side| side.map(|side| move || start(side)))).map_err(mask)?;
    for (_, found) in started.iter().flatten() {
        sampler.announce(found.values().flatten());
    }
    let (mut failures, mut failed, mut sampled) = (Vec::new(), BTreeSet::new(), [None, None]);
    for (index, pair) in sides.into_iter().zip(started).enumerate() {
        let (Some(side), Some((alloy, found))) = pair else { continue };
        let mut batches = Vec::new();
        for (id, found) in found {
            match found.and_then(|found| sampler.sample(&alloy, side, &found)) {
                Ok(own) => batches.push((id, own)),
                Err(error) if error.code == code::ALLOY_FAILED => return Err(mask(error)),
                Err(error) if failed.insert(id) => failures.push(error),
                Err(_) => {}
            }
        }
        sampled[index] = Some((side, alloy, batches));
    }
    let secrets = secrets_of(sides, &sampler.text());
    let mut sources = BTreeSet::new();
    // A source that only one side can sample would seem to come or go.
    for (_, _, batches) in sampled.iter_mut().flatten() {
        batches.retain(|(id, _)| !failed.contains(id));
        batches.iter_mut().flat_map(|(_, own)| own).for_each(|it| sampler.leave_out_unsteady(it));
        sources.extend(batches.iter().map(|(id, _)| id.clone()));
    }
    let outcomes =
        pipelines::run(sampled, options).map_err(|error| hide::diagnostic(error, &secrets))?;
    Ok(Run { outcomes, sources: sources.len(), failures, warnings: sampler.warnings, secrets })
}

fn secrets_of(sides: [Option<&Side>; 2], sample: &str) -> Secrets {
    let variables = sides.iter().flatten().map(|side| &side.inventory.all_variables);
    Secrets::of(&variables.collect::<Vec<_>>(), sample)
}

fn in_parallel<T: Send>(
    [first, second]: [Option<impl FnOnce() -> Result<T> + Send>; 2],
) -> Result<[Option<T>; 2]> {
    let no_thread = || Diagnostic::error(code::ALLOY_FAILED, "can't run a second thread");
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || first.map(|work| work()));
        let second = second.map(|work| work());
        let first = thread.ok().and_then(|thread| thread.join().ok()).ok_or_else(no_thread)?;
        Ok([first.transpose()?, second.transpose()?])
    })
}
