//! Puts what Alloy logged beside the entry that it is about.
//!
//! A stage's log line does not name the entry. But each stage logs in the entries' order, and often
//! quotes the text that it failed on. So we work out which entries could have caused a kind of
//! complaint, and how often each. Only if that matches the number logged are they paired.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::{Event, Journey, Origin, Tracer};
use crate::alloy::Complaint;
use crate::item::Item;
use crate::plan::{Node, Step};

const MAX_UNATTRIBUTED_COMPLAINTS: usize = 20;

/// An entry that reached a stage.
pub struct Visit {
    pub step: usize,
    pub origin: Origin,
    pub before: Item,
    pub changed: bool,
}

impl Visit {
    /// The text that the stage reads.
    fn read(&self, step: &Step) -> Option<&String> {
        match &step.source {
            Some(source) => self.before.extracted.get(source),
            None => self.before.line.as_ref(),
        }
    }
}

pub fn is_json_object(text: &str) -> bool {
    serde_json::from_str::<HashMap<String, serde::de::IgnoredAny>>(text).is_ok()
}

impl Complaint {
    fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    /// It says that `stage.multiline` had no block to add a line to.
    pub fn is_stray_line(&self) -> bool {
        self.field("stage") == Some("multiline") && self.field("msg") == Some("pass through entry")
    }

    /// Most debug lines only report work that went well.
    pub fn is_problem(&self) -> bool {
        let has = |name| self.fields.contains_key(name);
        match (self.field("level"), self.field("stage")) {
            (Some("warn" | "error"), _) | (_, Some("timestamp")) => true,
            // For these, matching nothing is normal.
            (_, None | Some("drop" | "truncate")) => false,
            (_, Some("replace")) => has("err") || has("source"),
            (_, Some("template")) => has("err") && !has("type"),
            _ => has("err") || has("source") || self.quote().is_some() || self.is_stray_line(),
        }
    }

    fn quote(&self) -> Option<&str> {
        self.field("input").or(self.field("value"))
    }

    /// The part of a line that an error of the JSON parser quotes.
    fn json_context(&self) -> Option<&str> {
        self.field("err")?.split_once("bigger context ...|")?.1.strip_suffix("|...")
    }

    pub fn message(&self) -> String {
        if self.is_stray_line() {
            return "passed through alone: no line so far matches `firstline`".to_owned();
        }
        let known = ["source", "value", "format", "statement", "err", "error"];
        let details =
            known.into_iter().filter_map(|name| Some(format!(" {name}={:?}", self.field(name)?)));
        self.field("msg").unwrap_or_default().to_owned() + &details.collect::<String>()
    }

    /// How often a visit to the stage that logged this would have caused such a complaint.
    fn times_caused_by(&self, step: &Step, visit: &Visit) -> usize {
        let (before, read) = (&visit.before, visit.read(step));
        let is_cause = match (self.quote(), self.field("source"), read) {
            (Some(_), _, _) => step.name() != "stage.regex" || !visit.changed,
            (None, Some(source), _) => {
                step.source.as_ref().is_none_or(|own| own == source)
                    && !before.extracted.contains_key(source)
            }
            (None, None, Some(read)) if step.name() == "stage.json" => !is_json_object(read),
            (None, None, _) if !step.promotes.is_empty() => {
                return step.promotes.iter().filter(|key| before.nulls.contains(*key)).count();
            }
            (None, None, Some(_)) => step.name() != "stage.timestamp" && !visit.changed,
            (None, None, None) => step.name() != "stage.json",
        };
        usize::from(is_cause)
    }
}

/// For each complaint, the index of the visit that it is about, if that is certain.
fn assign(complaints: &[Complaint], steps: &[Step], visits: &[Visit]) -> Vec<Option<usize>> {
    if complaints.is_empty() {
        return Vec::new();
    }
    let mut kinds: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, it) in complaints.iter().enumerate() {
        let kind = (it.field("stage"), it.quote(), it.field("msg"), it.field("source"));
        kinds.entry(kind).or_default().push(index);
    }
    // The visits by their stage, and also by each text that a complaint of that stage may quote.
    let mut candidates: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, visit) in visits.iter().enumerate() {
        let step = &steps[visit.step];
        let promoted = step.promotes.iter().filter_map(|key| visit.before.extracted.get(key));
        let quotes = visit.read(step).into_iter().chain(promoted).map(|it| Some(it.as_str()));
        for quote in quotes.chain([None]) {
            candidates.entry((step.name().strip_prefix("stage."), quote)).or_default().push(index);
        }
    }
    let mut assigned = vec![None; complaints.len()];
    for ((stage, quote, ..), alike) in kinds {
        let first = &complaints[alike[0]];
        // Two stages of one kind log at the same time, so each step has a queue of its own.
        let mut queues: BTreeMap<usize, VecDeque<usize>> = BTreeMap::new();
        for index in candidates.get(&(stage, quote)).into_iter().flatten() {
            let visit = &visits[*index];
            let times = first.times_caused_by(&steps[visit.step], visit);
            queues.entry(visit.step).or_default().extend(std::iter::repeat_n(*index, times));
        }
        let expected: usize = queues.values().map(VecDeque::len).sum();
        // Stray lines are those before the first block, and nothing else tells them from a block.
        if expected != alike.len() && !first.is_stray_line() {
            continue;
        }
        for index in alike {
            let context = complaints[index].json_context().unwrap_or_default();
            let heads = || queues.iter().filter_map(|(step, queue)| Some((*step, *queue.front()?)));
            let is_quoted = |(step, visit): &(usize, usize)| {
                visits[*visit].read(&steps[*step]).is_some_and(|read| read.contains(context))
            };
            let step = heads().find(is_quoted).or(heads().next()).map(|(step, _)| step);
            assigned[index] = step.and_then(|step| queues.get_mut(&step)?.pop_front());
        }
    }
    assigned
}

impl Tracer {
    pub(super) fn complain(
        &mut self,
        index: usize,
        node: &Node,
        complaints: &[Complaint],
        visits: &[Visit],
        only_input: Option<Origin>,
    ) {
        let mut is_missed: Vec<_> = visits.iter().map(|visit| !visit.changed).collect();
        for (complaint, assigned) in complaints.iter().zip(assign(complaints, &node.steps, visits))
        {
            let (visit, message) = (assigned.map(|visit| &visits[visit]), complaint.message());
            let at = visit.map_or(&node.place, |visit| &node.steps[visit.step].place).clone();
            if let Some((assigned, visit)) = assigned.zip(visit) {
                let tally = &mut self.tallies[index][visit.step];
                if complaint.is_stray_line() {
                    tally.affected = tally.affected.saturating_sub(1);
                } else if !std::mem::replace(&mut is_missed[assigned], true) {
                    tally.failed += 1;
                }
            }
            let origin = visit.map(|visit| visit.origin).or(only_input);
            if let Some(Journey { events, .. }) = origin.and_then(|it| self.journeys.get_mut(&it)) {
                let is_here = |event: &Event| match event {
                    Event::Step { at: own, .. } | Event::Dropped { at: own, .. } => *own == at,
                    _ => false,
                };
                let position = events.iter().rposition(is_here).map_or(events.len(), |it| it + 1);
                events.insert(position, Event::Complaint { at, message });
                continue;
            }
            let has_room = self.unattributed_complaints.len() < MAX_UNATTRIBUTED_COMPLAINTS;
            let key = (at, message);
            if has_room || self.unattributed_complaints.contains_key(&key) {
                *self.unattributed_complaints.entry(key).or_default() += 1;
            }
        }
    }
}
