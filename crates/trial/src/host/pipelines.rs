//! Runs each source's sample through its pipeline.

use std::collections::BTreeSet;

use alloy_host_diagnostic::Diagnostic;

use super::change::delivered;
use super::sampler::Batch;
use super::{Input, Options, Outcome, Side, in_parallel};
use crate::Result;
use crate::alloy::Alloy;
use crate::plan::{Plan, fingerprint};
use crate::review::excerpt::Excerpt;
use crate::review::findings;
use crate::session::{Mode, Session};

/// Of so many files of a source, an excerpt is followed through each step.
const MAX_INSPECTED_FILES: usize = 5;

/// A side, its Alloy, and the sample of each of its sources.
pub type Sampled<'a> = (&'a Side, Alloy, Vec<(String, Vec<Batch>)>);

/// One source's pipeline and its sample.
struct Job<'a> {
    plan: &'a Plan,
    batches: Vec<Batch>,
    /// It is equal for two jobs that have the same result.
    key: u64,
}

#[derive(Clone)]
struct JobResult {
    key: u64,
    inputs: Vec<Input>,
    samples_per_minute: f64,
    findings: Vec<Diagnostic>,
}

impl<'a> Job<'a> {
    fn new(side: &'a Side, id: &str, batches: Vec<Batch>) -> Option<Self> {
        let plan = side.inventory.plan(id)?;
        let key =
            fingerprint(&plan.behaviour(), format!("{batches:?}"), &side.inventory.entrance.env);
        if batches.is_empty() { None } else { Some(Self { plan, batches, key }) }
    }
}

/// A job that both sides have is run once. That saves time, and a stage that samples by chance then
/// makes no difference.
pub fn run(sides: [Option<Sampled>; 2], options: Options) -> Result<[Outcome; 2]> {
    let mut sides = sides.map(|sampled| {
        let (side, alloy, sources) = sampled?;
        let jobs = sources.into_iter().filter_map(|(id, batches)| Job::new(side, &id, batches));
        Some((side, alloy, Vec::from_iter(jobs)))
    });
    let keys = sides
        .each_ref()
        .map(|it| BTreeSet::from_iter(it.iter().flat_map(|(_, _, jobs)| jobs).map(|job| job.key)));
    // The two sides take turns with the jobs that they share.
    for (turn, shared) in keys[0].intersection(&keys[1]).enumerate() {
        if let Some((_, _, jobs)) = &mut sides[turn % 2] {
            jobs.retain(|job| job.key != *shared);
        }
    }
    let work =
        sides.map(|it| it.map(|(side, alloy, jobs)| move || run_jobs(side, alloy, &jobs, options)));
    let mut results: Vec<_> = in_parallel(work)?.into_iter().flatten().flatten().collect();
    results.sort_by_key(|result| result.inputs.first().map(|input| input.source.clone()));
    let mut outcomes = <[Outcome; 2]>::default();
    for result in results {
        match keys.each_ref().map(|own| own.contains(&result.key)) {
            [true, true] => {
                outcomes[0].add(result.clone());
                outcomes[1].add(result);
            }
            [true, false] => outcomes[0].add(result),
            [false, _] => outcomes[1].add(result),
        }
    }
    Ok(outcomes)
}

impl Outcome {
    fn add(&mut self, result: JobResult) {
        result.inputs.iter().for_each(|input| self.meter.add(&input.journey));
        self.inputs.extend(result.inputs);
        self.samples_per_minute += result.samples_per_minute;
        self.findings.extend(result.findings);
    }
}

fn run_jobs(
    side: &Side,
    mut alloy: Alloy,
    jobs: &[Job],
    options: Options,
) -> Result<Vec<JobResult>> {
    let mut results = Vec::new();
    for Job { plan, batches, key } in jobs {
        let start = |alloy, every_step| {
            let mode = Mode { every_step, separate_cases: false };
            Session::start(
                &side.runner,
                Some(alloy),
                (*plan).clone(),
                &side.inventory.entrance,
                mode,
            )
        };
        let mut session = start(alloy, options.every_step)?;
        for (case, batch) in batches.iter().enumerate() {
            session.set_target(&batch.target);
            session.add(&batch.records, options.labels, case)?;
        }
        let (mut inputs, mut samples_per_minute) = (Vec::new(), 0.0);
        for journey in session.run(true)? {
            let batch = &batches[journey.case];
            samples_per_minute += batch.scrapes_per_minute * delivered(&journey).count() as f64;
            inputs.push(Input {
                source: plan.source.id.clone(),
                origin: batch.origin.clone(),
                journey,
            });
        }
        // The plan's notes say what is assumed about targets, and here they are the real ones.
        session.tracer.plan.notes.clear();
        let mut findings = findings::of(&session.tracer);
        if options.inspects_parsers && !options.every_step && findings::has_parsers(plan) {
            session = start(session.end(), true)?;
            findings.extend(inspect(&mut session, batches, options)?);
        }
        results.push(JobResult { key: *key, inputs, samples_per_minute, findings });
        alloy = session.end();
    }
    Ok(results)
}

fn inspect(session: &mut Session, batches: &[Batch], options: Options) -> Result<Vec<Diagnostic>> {
    for (case, batch) in batches.iter().enumerate().take(MAX_INSPECTED_FILES) {
        let mut excerpt = Excerpt::default();
        batch.records.iter().for_each(|record| excerpt.add(record));
        session.set_target(&batch.target);
        session.add(&excerpt.records(), options.labels, case)?;
    }
    session.run(true)?;
    Ok(findings::of_excerpt(&session.tracer))
}
