//! Puts what Alloy logged beside the entry that it is about.
//!
//! A stage's log line does not name the entry. It comes in the entries' order, though, and often
//! quotes the text that the stage failed on.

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

    pub fn message(&self) -> String {
        if self.is_stray_line() {
            return "passed through alone: no line so far matches `firstline`".to_owned();
        }
        let known = ["source", "value", "format", "statement", "err", "error"];
        let details =
            known.into_iter().filter_map(|name| Some(format!(" {name}={:?}", self.field(name)?)));
        self.field("msg").unwrap_or_default().to_owned() + &details.collect::<String>()
    }

    fn is_about(&self, step: &Step, visit: &Visit) -> bool {
        let Visit { before, changed, .. } = visit;
        let read = match &step.source {
            Some(source) => before.extracted.get(source),
            None => before.line.as_ref(),
        };
        if step.name().strip_prefix("stage.") != self.field("stage") {
            return false;
        }
        match (self.quote(), self.field("source"), read) {
            (Some(quote), _, _) => {
                read.is_some_and(|read| read == quote)
                    || step.source.is_none()
                        && !self.fields.contains_key("input")
                        && before.extracted.values().any(|it| it == quote)
            }
            (None, Some(source), _) => {
                step.source.as_ref().is_none_or(|own| own == source)
                    && !before.extracted.contains_key(source)
            }
            (None, None, Some(read)) if step.name() == "stage.json" => {
                serde_json::from_str::<serde_json::Map<_, _>>(read).is_err()
            }
            (None, None, _) if !step.promotes.is_empty() => {
                step.promotes.iter().any(|key| !before.extracted.contains_key(key))
            }
            (None, None, Some(_)) => step.name() != "stage.timestamp" && !changed,
            (None, None, None) => step.name() != "stage.json",
        }
    }
}

/// For each complaint, the index of the visit that it is about.
fn assign(complaints: &[Complaint], steps: &[Step], visits: &[Visit]) -> Vec<Option<usize>> {
    let mut is_blamed = vec![false; visits.len()];
    let blame = |complaint: &Complaint| {
        let fits = |index: &usize| complaint.is_about(&steps[visits[*index].step], &visits[*index]);
        let fresh = (0..visits.len()).filter(|index| !is_blamed[*index]).find(fits);
        let index = fresh.or_else(|| (0..visits.len()).find(fits))?;
        is_blamed[index] = true;
        Some(index)
    };
    complaints.iter().map(blame).collect()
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
        for (complaint, visit) in complaints.iter().zip(assign(complaints, &node.steps, visits)) {
            let (visit, message) = (visit.map(|visit| &visits[visit]), complaint.message());
            let at = visit.map_or(&node.place, |visit| &node.steps[visit.step].place).clone();
            if complaint.is_stray_line()
                && let Some(visit) = visit
            {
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
                    let has_room = self.unattributed_complaints.len() < MAX_UNATTRIBUTED_COMPLAINTS;
                    let key = (at, message);
                    if has_room || self.unattributed_complaints.contains_key(&key) {
                        *self.unattributed_complaints.entry(key).or_default() += 1;
                    }
                }
            }
        }
    }
}
