//! `try`: a sample of any length through one config, or through two that are compared.

mod compare;
pub(crate) mod cost;
pub(crate) mod excerpt;
pub(crate) mod findings;
pub mod text;

use std::io::BufRead;
use std::ops::ControlFlow;

use alloy_host_diagnostic::Diagnostic;
use compare::Comparison;
pub use compare::Difference;
pub use cost::Cost;
use cost::Meter;
use excerpt::Excerpt;

use crate::item::Labels;
use crate::plan::{self, Entrance, Plan};
use crate::sample::{Record, Sample};
use crate::session::{MAX_SAMPLES, Mode, Session};
use crate::trace::Journey;
use crate::{Config, Result, Runner, code, source};

pub struct Request<'a> {
    pub runner: &'a Runner,
    pub entrance: &'a Entrance,
    pub labels: &'a Labels,
    /// Look at every step, however long the sample is.
    pub stages: bool,
    /// Take log lines as such, whatever they look like.
    pub lines: bool,
    /// The sample is text as it is typed into a test, which a file source need not decode.
    pub is_text: bool,
}

/// The pipeline that is tried, and the one that it is compared with.
pub struct Plans {
    own: Plan,
    other: Option<Plan>,
}

impl Plans {
    /// This reads the configs' modules.
    pub fn of(config: &Config, against: Option<&Config>, entrance: &Entrance) -> Result<Self> {
        let own = plan::build(config, entrance)?;
        let other = against.map(|config| plan::build(config, entrance)).transpose()?;
        if other.as_ref().is_some_and(|other| other.source.reads != own.source.reads) {
            let message = format!("{} reads another kind of data in each config", entrance.at);
            return Err(
                Diagnostic::error(code::NO_SUCH_COMPONENT, message).help("name one that both have")
            );
        }
        Ok(Self { own, other })
    }
}

/// The results of a piece of the sample.
pub struct Part {
    pub journeys: Vec<Journey>,
    pub differences: Vec<Difference>,
    pub bytes_read: usize,
}

pub struct Summary {
    pub cost: Cost,
    /// That of the other config, and how many inputs came out differently.
    pub against: Option<(Cost, usize)>,
    /// Whether each step was looked at, and not only those that can lose data.
    pub every_step: bool,
    pub diagnostics: Vec<Diagnostic>,
}

struct Side {
    session: Session,
    meter: Meter,
}

impl Side {
    fn run(&mut self, records: &[Record], labels: &Labels, is_last: bool) -> Result<Vec<Journey>> {
        self.session.add(records, labels, 0)?;
        let journeys = self.session.run(is_last)?;
        journeys.iter().for_each(|journey| self.meter.add(journey));
        Ok(journeys)
    }
}

/// Gives each part to `show` as it ends, until that has had enough.
pub fn run(
    request: &Request,
    Plans { own: mut plan, other }: Plans,
    name: &str,
    input: impl BufRead,
    mut show: impl FnMut(Part) -> ControlFlow<()>,
) -> Result<Summary> {
    let Request { runner, entrance, labels, .. } = *request;
    let input = source::decode(runner, &mut plan, &entrance.env, (name, request.is_text), input)?;
    let mut sample = Sample::new(name, plan.source.reads, input, !request.lines);
    let mut records = sample.chunk()?;
    if records.is_empty() {
        return Err(sample.empty());
    }
    let is_short = sample.is_at_end();
    // A scrape that exceeds a limit fails as a whole, so it is read as a whole.
    if [Some(&plan), other.as_ref()].into_iter().flatten().any(|plan| plan.source.has_limits) {
        while !sample.is_at_end() && records.len() <= MAX_SAMPLES {
            records.extend(sample.chunk()?);
        }
    }
    let mut is_last = sample.is_at_end();
    // A look at each step costs a copy of all the steps before it.
    let mode = Mode { every_step: request.stages || is_short, separate_cases: false };
    let start = |plan| -> Result<Side> {
        Ok(Side {
            session: Session::start(runner, None, plan, entrance, mode)?,
            meter: Meter::default(),
        })
    };
    let (mut own, mut other) = (start(plan.clone())?, other.map(start).transpose()?);
    let (mut comparison, mut excerpt) = (Comparison::default(), Excerpt::default());
    let inspects_excerpt = !mode.every_step && findings::has_parsers(&plan);
    loop {
        if inspects_excerpt {
            records.iter().for_each(|record| excerpt.add(record));
        }
        let journeys = own.run(&records, labels, is_last)?;
        let differences = match &mut other {
            Some(other) => {
                comparison.add(other.run(&records, labels, is_last)?, &journeys, is_last)
            }
            None => Vec::new(),
        };
        if show(Part { journeys, differences, bytes_read: sample.bytes_read }).is_break() || is_last
        {
            break;
        }
        records = sample.chunk()?;
        is_last = sample.is_at_end();
    }
    let mut diagnostics = findings::of(&own.session.tracer);
    if inspects_excerpt {
        let mode = Mode { every_step: true, ..mode };
        let mut session = Session::start(runner, Some(own.session.end()), plan, entrance, mode)?;
        session.add(&excerpt.records(), labels, 0)?;
        session.run(true)?;
        diagnostics.extend(findings::of_excerpt(&session.tracer));
    }
    diagnostics.extend(own.meter.duplicates());
    Ok(Summary {
        cost: own.meter.cost(),
        against: other.map(|other| (other.meter.cost(), comparison.differing)),
        every_step: mode.every_step,
        diagnostics,
    })
}
