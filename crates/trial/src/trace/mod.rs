//! Turns what the taps recorded into each input's journey.

mod complaints;
mod forks;
mod hidden;
mod journey;
mod link;
mod node;
mod sink;
mod step;

use std::collections::{BTreeMap, BTreeSet};

pub use journey::{Event, Journey, Output};

use crate::alloy::{Complaint, Recording};
use crate::item::{Item, ItemKind, Labels};
use crate::plan::{JOURNAL, Kind, Place, Plan, Timing};
use crate::render::Tap;

/// Journeys are returned in order, unless more than this many wait behind one that a stage holds.
const MAX_WAITING: usize = 5000;
const MAX_REASONS: usize = 5;

/// An input, and what the source made of it.
pub struct Sent {
    pub number: usize,
    pub line: usize,
    pub case: usize,
    pub read: Item,
    pub item: Result<Item, String>,
    /// Its labels after the rules of a real source.
    pub relabelled: Option<Labels>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Input(usize),
    Made(usize),
}

/// An item on its way through the pipeline, and the journey that it belongs to.
#[derive(Clone)]
struct Tracked {
    origin: Origin,
    item: Item,
}

/// How much data reached a step, and how much of it the step did something to.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub reached: usize,
    pub affected: usize,
    /// How much of what it changed it also complained of, as `stage.timestamp` does.
    pub failed: usize,
    /// Those of the step's `extracts` that were ever there after it.
    pub extracted: BTreeSet<String>,
}

pub struct Tracer {
    pub plan: Plan,
    /// For each node, a tally of each step. They are complete only if every step is recorded.
    pub tallies: Vec<Vec<Tally>>,
    /// What Alloy logged and no input could be found for, with how often.
    pub unattributed_complaints: BTreeMap<(Place, String), usize>,
    /// How many inputs the source could not take, for each of the first few reasons.
    pub dropped_by_source: BTreeMap<String, usize>,
    answers: Vec<Vec<Labels>>,
    /// The nodes whose first rule drops only what a node beside them keeps.
    forks: BTreeSet<usize>,
    pub every_step: bool,
    /// For each node, whether what leaves it is recorded.
    is_recorded: Vec<bool>,
    journeys: BTreeMap<Origin, Journey>,
    made: usize,
    case: usize,
    /// What went into a step or a node that keeps data back, and has not come out.
    held: BTreeMap<Tap, Vec<Tracked>>,
    /// All inputs and recordings so far. If the plan has a timer, they can only be read as a whole.
    postponed: (Vec<Sent>, Recording),
}

impl Tracer {
    pub fn new(plan: Plan, answers: Vec<Vec<Labels>>, every_step: bool) -> Self {
        Self {
            tallies: plan
                .nodes
                .iter()
                .map(|node| vec![Tally::default(); node.steps.len()])
                .collect(),
            forks: forks::of(&plan),
            is_recorded: (0..plan.nodes.len()).map(|it| plan.is_recorded(it, every_step)).collect(),
            plan,
            unattributed_complaints: BTreeMap::new(),
            dropped_by_source: BTreeMap::new(),
            answers,
            every_step,
            journeys: BTreeMap::new(),
            made: 0,
            case: 0,
            held: BTreeMap::new(),
            postponed: Default::default(),
        }
    }

    /// Follows the inputs through the recording, and returns the journeys that have ended.
    pub fn follow(&mut self, sent: Vec<Sent>, recording: Recording, is_last: bool) -> Vec<Journey> {
        self.postponed.0.extend(sent);
        self.postponed.1.complaints.extend(recording.complaints);
        for (tap, items) in recording.items {
            self.postponed.1.items.entry(tap).or_default().extend(items);
        }
        if self.plan.has_timer() && !is_last {
            return Vec::new();
        }
        let (sent, mut recording) = std::mem::take(&mut self.postponed);
        recording.complaints.retain(Complaint::is_problem);
        let nodes = std::mem::take(&mut self.plan.nodes);
        let (mut arriving, mut repeats) = (vec![Vec::new(); nodes.len()], vec![false; nodes.len()]);
        arriving[0] = self.begin(sent, &nodes[0].place);
        for (index, node) in nodes.iter().enumerate() {
            repeats[index] |= matches!(node.timing(), Timing::Periodic(_));
            if repeats[index] {
                let own = recording.items.iter_mut().filter(|(tap, _)| tap.node == index);
                own.for_each(|(_, items)| keep_latest(items));
            }
            let entering = std::mem::take(&mut arriving[index]);
            let leaving = match node.kind {
                Kind::Sink { .. } => {
                    entering.into_iter().for_each(|tracked| self.deliver(node, tracked));
                    continue;
                }
                Kind::Source if !recording.items.contains_key(&Tap { node: 0, step: None }) => {
                    entering
                }
                _ => self.pass(index, node, entering, &mut recording, is_last),
            };
            for tracked in leaving {
                let mut next = node
                    .next
                    .iter()
                    .filter(|(_, signal)| *signal == tracked.item.signal)
                    .peekable();
                if next.peek().is_none() {
                    let reason = format!("it sends {} nowhere", tracked.item.signal.as_str());
                    self.note(tracked.origin, Event::Dropped { at: node.place.clone(), reason });
                }
                while let Some((to, _)) = next.next() {
                    if next.peek().is_none() {
                        arriving[*to].push(tracked);
                        break;
                    }
                    arriving[*to].push(tracked.clone());
                }
            }
            for (to, _) in &node.next {
                repeats[*to] |= repeats[index];
            }
        }
        self.plan.nodes = nodes;
        self.ended()
    }

    fn begin(&mut self, sent: Vec<Sent>, source: &Place) -> Vec<Tracked> {
        let mut tracked = Vec::new();
        for Sent { number, line, case, mut read, item, .. } in sent {
            let origin = Origin::Input(number);
            let mut events = Vec::new();
            match item {
                Ok(item) => {
                    // A journal entry's fields have become labels.
                    read.details.retain(|_, _| !item.details.is_empty());
                    read.has_arrival_time = item.has_arrival_time;
                    let changes = if self.every_step { read.changes_to(&item) } else { Vec::new() };
                    if !changes.is_empty() {
                        events.push(Event::Step { at: source.clone(), changes });
                    }
                    tracked.push(Tracked { origin, item });
                }
                Err(reason) => {
                    self.count_drop_by_source(&reason);
                    events.push(Event::Dropped { at: source.clone(), reason })
                }
            }
            self.case = case;
            let journey = Journey {
                number: Some(number),
                line: Some(line),
                made_by: None,
                case,
                item: read,
                events,
            };
            self.journeys.insert(origin, journey);
        }
        tracked
    }

    fn count_drop_by_source(&mut self, reason: &str) {
        // The journal's `matches` is meant to leave entries out.
        let is_meant = self.plan.source.name == JOURNAL;
        let has_room = self.dropped_by_source.len() < MAX_REASONS;
        if !is_meant && (has_room || self.dropped_by_source.contains_key(reason)) {
            *self.dropped_by_source.entry(reason.to_owned()).or_default() += 1;
        }
    }

    fn ended(&mut self) -> Vec<Journey> {
        let held: BTreeSet<_> =
            self.held.values().flatten().map(|tracked| tracked.origin).collect();
        let first_held =
            if self.journeys.len() <= MAX_WAITING { held.first().copied() } else { None };
        let has_ended = |origin: &Origin| {
            !held.contains(origin) && first_held.is_none_or(|first| *origin < first)
        };
        self.journeys
            .extract_if(.., |origin, _| has_ended(origin))
            .map(|(_, journey)| journey)
            .collect()
    }

    fn note(&mut self, origin: Origin, event: Event) {
        if let Some(journey) = self.journeys.get_mut(&origin) {
            journey.events.push(event);
        }
    }
}

const NOTHING_LEFT: &str = "it is left without a name or labels";

/// A timer exports the same series at each tick. Only deltas add to what came before.
fn keep_latest(items: &mut Vec<Item>) {
    let mut known = BTreeSet::new();
    items.reverse();
    items.retain(|item| match item.details.get("temporality").map(String::as_str) {
        _ if item.signal != ItemKind::Metrics => true,
        Some("delta") => item.value != Some(0.0),
        _ => known.insert((item.name.clone(), item.labels.clone(), item.resource.clone())),
    });
    items.reverse();
}
