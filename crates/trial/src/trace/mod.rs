//! Turns what the taps recorded into each input's journey.

mod complaints;
mod journey;
mod link;
mod step;

use std::collections::{BTreeMap, BTreeSet};

use complaints::Visit;
pub use journey::{Event, Journey, Output};

use crate::alloy::{Complaint, Recording};
use crate::item::{Item, Labels, Signal};
use crate::plan::{Effect, Family, Kind, Node, Place, Plan, Timing};
use crate::render::Tap;

/// Journeys are given in order, but no more than this many wait behind one that is held up.
const MAX_WAITING: usize = 5000;
const MAX_LOOSE_COMPLAINTS: usize = 20;

/// An input, and what the source made of it.
pub struct Sent {
    pub number: usize,
    pub line: usize,
    pub case: usize,
    pub read: Item,
    pub item: Result<Item, &'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Input(usize),
    Made(usize),
}

#[derive(Clone)]
struct Moving {
    origin: Origin,
    item: Item,
}

/// How much data reached a step, and how much of it the step did something to.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub reached: usize,
    pub affected: usize,
    /// Those of the step's `extracts` that were ever there after it.
    pub extracted: BTreeSet<String>,
}

pub struct Tracer {
    pub plan: Plan,
    /// For each node, one for each step. They count only if every step is recorded.
    pub tallies: Vec<Vec<Tally>>,
    /// What Alloy logged and no input could be found for, with how often.
    pub loose_complaints: BTreeMap<(Place, String), usize>,
    answers: Vec<Vec<Labels>>,
    /// The nodes whose first rule drops only what a node beside them keeps.
    forks: BTreeSet<usize>,
    pub every_step: bool,
    journeys: BTreeMap<Origin, Journey>,
    made: usize,
    case: usize,
    /// What went into a step or a node that keeps data back, and has not come out.
    held: BTreeMap<Tap, Vec<Moving>>,
    /// All so far, where a timer makes it unsafe to read a part.
    postponed: (Vec<Sent>, Recording),
}

fn forks(plan: &Plan) -> BTreeSet<usize> {
    let first_rule = |node: usize| plan.nodes[node].steps.first().map(|step| &step.settings);
    let mut found = BTreeSet::new();
    for parent in &plan.nodes {
        for (keeps, _) in &parent.next {
            let Some(rule) = first_rule(*keeps) else { continue };
            let opposite = rule.replace(r#"action = "keep""#, r#"action = "drop""#);
            let drops = parent.next.iter().find(|(to, _)| first_rule(*to) == Some(&opposite));
            if let Some((drops, _)) = drops.filter(|_| opposite != *rule) {
                found.extend([*keeps, *drops]);
            }
        }
    }
    found
}

impl Tracer {
    pub fn new(plan: Plan, answers: Vec<Vec<Labels>>, every_step: bool) -> Self {
        Self {
            tallies: plan
                .nodes
                .iter()
                .map(|node| vec![Tally::default(); node.steps.len()])
                .collect(),
            forks: forks(&plan),
            plan,
            loose_complaints: BTreeMap::new(),
            answers,
            every_step,
            journeys: BTreeMap::new(),
            made: 0,
            case: 0,
            held: BTreeMap::new(),
            postponed: Default::default(),
        }
    }

    /// The samples that went missing where nothing can drop them: a recorder took them for another.
    pub fn hidden_samples(&self, sent: BTreeSet<usize>, recording: &Recording) -> BTreeSet<usize> {
        let numbers = |tap| -> BTreeSet<_> {
            recording.items.get(&tap).into_iter().flatten().filter_map(|item| item.input).collect()
        };
        let (mut arriving, mut hidden) =
            (vec![BTreeSet::new(); self.plan.nodes.len()], BTreeSet::new());
        for (index, node) in self.plan.nodes.iter().enumerate().filter(|(_, node)| !node.is_sink())
        {
            let mut present = std::mem::take(&mut arriving[index]);
            for step in (0..node.steps.len()).filter(|step| node.is_tapped(*step, self.every_step))
            {
                let after = numbers(Tap { node: index, step: Some(step) });
                if !node.steps[step].effect.loses_data() {
                    hidden.extend(present.difference(&after));
                }
                present = after;
            }
            let leaving =
                if index == 0 { sent.clone() } else { numbers(Tap { node: index, step: None }) };
            hidden.extend(present.difference(&leaving));
            node.next.iter().for_each(|(to, _)| arriving[*to].extend(&leaving));
        }
        hidden
    }

    /// Gives the journeys that have ended.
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
                    entering.into_iter().for_each(|moving| self.deliver(node, moving));
                    continue;
                }
                Kind::Source if !recording.items.contains_key(&Tap { node: 0, step: None }) => {
                    entering
                }
                _ => self.pass(index, node, entering, &mut recording, is_last),
            };
            for moving in leaving {
                let mut next =
                    node.next.iter().filter(|(_, signal)| *signal == moving.item.signal).peekable();
                if next.peek().is_none() {
                    let reason = format!("it sends {} nowhere", moving.item.signal.as_str());
                    self.note(moving.origin, Event::Dropped { at: node.place.clone(), reason });
                }
                next.for_each(|(to, _)| arriving[*to].push(moving.clone()));
            }
            for (to, _) in &node.next {
                repeats[*to] |= repeats[index];
            }
        }
        self.plan.nodes = nodes;
        self.ended()
    }

    fn begin(&mut self, sent: Vec<Sent>, source: &Place) -> Vec<Moving> {
        let mut moving = Vec::new();
        for Sent { number, line, case, mut read, item } in sent {
            let origin = Origin::Input(number);
            let mut events = Vec::new();
            match item {
                Ok(item) => {
                    // A journal entry's fields have become labels.
                    read.details.retain(|_, _| !item.details.is_empty());
                    read.has_arrival_time = item.has_arrival_time;
                    let changes = if self.every_step { read.changes_to(&item) } else { Vec::new() };
                    events.extend(
                        (!changes.is_empty()).then(|| Event::Step { at: source.clone(), changes }),
                    );
                    moving.push(Moving { origin, item });
                }
                Err(reason) => {
                    events.push(Event::Dropped { at: source.clone(), reason: reason.to_owned() })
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
        moving
    }

    fn ended(&mut self) -> Vec<Journey> {
        let held: BTreeSet<_> = self.held.values().flatten().map(|moving| moving.origin).collect();
        let first_held = held.first().copied().filter(|_| self.journeys.len() <= MAX_WAITING);
        let has_ended = |origin: &Origin| {
            !held.contains(origin) && first_held.is_none_or(|first| *origin < first)
        };
        self.journeys
            .extract_if(.., |origin, _| has_ended(origin))
            .map(|(_, journey)| journey)
            .collect()
    }

    fn note(&mut self, origin: Origin, event: Event) {
        self.journeys
            .get_mut(&origin)
            .into_iter()
            .for_each(|journey| journey.events.push(event.clone()));
    }

    /// Takes data through a node's steps as its copies saw it, and gives what really left it.
    fn pass(
        &mut self,
        index: usize,
        node: &Node,
        entering: Vec<Moving>,
        recording: &mut Recording,
        is_last: bool,
    ) -> Vec<Moving> {
        let mut take =
            |step| recording.items.remove(&Tap { node: index, step }).unwrap_or_default();
        let only_input = entering.first().map(|first| first.origin).filter(|_| entering.len() == 1);
        let (mut present, mut visits) = (entering, Vec::new());
        if matches!(node.kind, Kind::Stages) {
            present
                .iter_mut()
                .for_each(|moving| moving.item.extracted = moving.item.labels.clone());
        }
        let every_step = self.every_step;
        for step in (0..node.steps.len()).filter(|step| node.is_tapped(*step, every_step)) {
            let tap = Tap { node: index, step: Some(step) };
            present =
                self.step(tap, &node.steps[step], present, take(Some(step)), &mut visits, is_last);
        }
        present.iter_mut().for_each(|moving| moving.item.extracted.clear());
        let leaving = take(None);
        let complaints: Vec<_> =
            recording.complaints.extract_if(.., |it| it.node == index).collect();
        self.complain(index, node, &complaints, &visits, only_input);
        self.leave(index, node, present, leaving, is_last)
    }

    fn complain(
        &mut self,
        index: usize,
        node: &Node,
        complaints: &[Complaint],
        visits: &[Visit],
        only_input: Option<Origin>,
    ) {
        for (complaint, visit) in
            complaints.iter().zip(complaints::assign(complaints, &node.steps, visits))
        {
            let (visit, message) = (visit.map(|visit| &visits[visit]), complaint.message());
            let at = visit.map_or(&node.place, |visit| &node.steps[visit.step].place).clone();
            if let Some(visit) = visit.filter(|_| complaint.is_stray_line()) {
                let tally = &mut self.tallies[index][visit.step];
                tally.affected = tally.affected.saturating_sub(1);
            }
            let origin = visit.map(|visit| visit.origin).or(only_input);
            match origin.and_then(|origin| self.journeys.get_mut(&origin)) {
                Some(Journey { events, .. }) => {
                    let is_here = |event: &Event| matches!(event, Event::Step { at: own, .. } | Event::Dropped { at: own, .. } if *own == at);
                    let position =
                        events.iter().rposition(is_here).map_or(events.len(), |found| found + 1);
                    events.insert(position, Event::Complaint { at, message });
                }
                None => {
                    let has_room = self.loose_complaints.len() < MAX_LOOSE_COMPLAINTS;
                    let key = (at, message);
                    if has_room || self.loose_complaints.contains_key(&key) {
                        *self.loose_complaints.entry(key).or_default() += 1;
                    }
                }
            }
        }
    }

    /// What left the node itself is the truth, whatever its copies saw.
    fn leave(
        &mut self,
        index: usize,
        node: &Node,
        present: Vec<Moving>,
        seen: Vec<Item>,
        is_last: bool,
    ) -> Vec<Moving> {
        let tap = Tap { node: index, step: None };
        let mut before = self.held.remove(&tap).unwrap_or_default();
        before.extend(present);
        let items: Vec<_> = before.iter().map(|moving| &moving.item).collect();
        let is_connector = matches!(node.kind, Kind::Whole { is_connector: true, .. });
        let links = match (node.takes, node.gives) {
            _ if is_connector => vec![None; seen.len()],
            (Family::Otel, Family::Prometheus) if seen.iter().all(|it| it.input.is_none()) => {
                link::link_series(&items, &seen)
            }
            _ => link::link(&items, &seen),
        };
        let mut is_through = vec![false; before.len()];
        let mut after = Vec::with_capacity(seen.len());
        for (item, link) in seen.into_iter().zip(links) {
            let numbered = item
                .input
                .map(Origin::Input)
                .filter(|it| !is_connector && self.journeys.contains_key(it));
            let origin = match (link, numbered) {
                (Some(link), _) => {
                    is_through[link] = true;
                    if self.every_step && matches!(node.kind, Kind::Whole { .. }) {
                        let changes = before[link].item.changes_to(&item);
                        self.note(
                            before[link].origin,
                            Event::Step { at: node.place.clone(), changes },
                        );
                    }
                    before[link].origin
                }
                (None, Some(origin)) => {
                    // A copy loses what has no label or name for a moment, and the node does not.
                    let is_wrong = |event: &Event| matches!(event, Event::Dropped { reason, .. } if reason == NOTHING_LEFT);
                    self.journeys
                        .entry(origin)
                        .and_modify(|it| it.events.retain(|event| !is_wrong(event)));
                    origin
                }
                (None, None) => self.make(node, &item),
            };
            after.push(Moving { origin, item });
        }
        let sampler = node.steps.iter().find(|step| step.effect == Effect::Samples);
        for (lost, _) in before.into_iter().zip(is_through).filter(|(_, is_through)| !is_through) {
            let (at, signal) = (node.place.clone(), lost.item.signal);
            let event = match sampler {
                _ if is_connector => Event::Consumed { at },
                _ if matches!(node.timing(), Timing::OnStop(_)) && !is_last => {
                    self.held.entry(tap).or_default().push(lost);
                    continue;
                }
                Some(step) => {
                    Event::Dropped { at: step.place.clone(), reason: step.settings.clone() }
                }
                None if node.gives == Family::Otel
                    && node.next.iter().all(|(_, own)| *own != signal) =>
                {
                    Event::Dropped { at, reason: format!("it sends {} nowhere", signal.as_str()) }
                }
                None if matches!(node.kind, Kind::Rules { .. }) => {
                    Event::Dropped { at, reason: NOTHING_LEFT.to_owned() }
                }
                None => Event::Dropped { at, reason: String::new() },
            };
            self.note(lost.origin, event);
        }
        after
    }

    fn make(&mut self, node: &Node, item: &Item) -> Origin {
        self.made += 1;
        let made_by = Some(node.place.component.clone());
        let journey = Journey {
            number: None,
            line: None,
            made_by,
            case: self.case,
            item: item.clone(),
            events: Vec::new(),
        };
        self.journeys.insert(Origin::Made(self.made), journey);
        Origin::Made(self.made)
    }

    fn deliver(&mut self, sink: &Node, Moving { origin, mut item }: Moving) {
        let Kind::Sink { is_loki_write, external_labels, endpoint } = &sink.kind else { return };
        if *is_loki_write {
            let given = self.every_step.then(|| item.clone());
            let external = external_labels
                .iter()
                .flat_map(|question| self.answers[*question].iter().flatten());
            for (name, value) in external {
                item.labels.entry(name.clone()).or_insert_with(|| value.clone());
            }
            item.details
                .extend(item.labels.remove("__tenant_id__").map(|id| ("tenant".to_owned(), id)));
            item.labels.retain(|name, _| !name.starts_with("__"));
            if let Some(changes) =
                given.map(|given| given.changes_to(&item)).filter(|it| !it.is_empty())
            {
                self.note(origin, Event::Step { at: sink.place.clone(), changes });
            }
        }
        item.details.extend(endpoint.clone().map(|name| ("endpoint".to_owned(), name)));
        if let Some(journey) = self.journeys.get_mut(&origin) {
            journey.events.push(Event::Output(Output { sink: sink.place.component.clone(), item }));
        }
    }
}

const NOTHING_LEFT: &str = "it is left without a name or labels";

/// A timer exports the same series at each tick. Only deltas add to what came before.
fn keep_latest(items: &mut Vec<Item>) {
    let mut known = BTreeSet::new();
    items.reverse();
    items.retain(|item| match item.details.get("temporality").map(String::as_str) {
        _ if item.signal != Signal::Metrics => true,
        Some("delta") => item.value != Some(0.0),
        _ => known.insert((item.name.clone(), item.labels.clone(), item.resource.clone())),
    });
    items.reverse();
}
