//! Follows data through one component.

use super::{Event, Journey, NOTHING_LEFT, Origin, Tracer, Tracked, link};
use crate::alloy::Recording;
use crate::item::Item;
use crate::plan::{Effect, Family, Kind, Node, Timing};
use crate::render::Tap;

impl Tracer {
    /// Follows data through a node's steps as its copies recorded it, and returns what really left the
    /// node.
    pub(super) fn pass(
        &mut self,
        index: usize,
        node: &Node,
        entering: Vec<Tracked>,
        recording: &mut Recording,
        is_last: bool,
    ) -> Vec<Tracked> {
        let mut take =
            |step| recording.items.remove(&Tap { node: index, step }).unwrap_or_default();
        let only_input = match entering.as_slice() {
            [only] => Some(only.origin),
            _ => None,
        };
        let (mut present, mut visits) = (entering, Vec::new());
        if self.every_step && matches!(node.kind, Kind::Stages) {
            present
                .iter_mut()
                .for_each(|tracked| tracked.item.extracted = tracked.item.labels.clone());
        }
        let every_step = self.every_step;
        for step in (0..node.steps.len()).filter(|step| node.is_tapped(*step, every_step)) {
            let tap = Tap { node: index, step: Some(step) };
            present =
                self.step(tap, &node.steps[step], present, take(Some(step)), &mut visits, is_last);
        }
        for Tracked { item, .. } in &mut present {
            item.extracted.clear();
            item.nulls.clear();
        }
        let leaving = take(None);
        let complaints: Vec<_> =
            recording.complaints.extract_if(.., |it| it.node == index).collect();
        self.complain(index, node, &complaints, &visits, only_input);
        if !self.is_recorded[index] {
            return present;
        }
        self.leave(index, node, present, leaving, is_last)
    }

    /// Matches what left the node with what entered it. The node's own output counts, whatever its
    /// copies saw.
    fn leave(
        &mut self,
        index: usize,
        node: &Node,
        present: Vec<Tracked>,
        seen: Vec<Item>,
        is_last: bool,
    ) -> Vec<Tracked> {
        let tap = Tap { node: index, step: None };
        let mut before = self.held.remove(&tap).unwrap_or_default();
        before.extend(present);
        let items: Vec<_> = before.iter().map(|tracked| &tracked.item).collect();
        let is_connector = matches!(node.kind, Kind::Verbatim { is_connector: true, .. });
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
                    if self.every_step && matches!(node.kind, Kind::Verbatim { .. }) {
                        let changes = before[link].item.changes_to(&item);
                        self.note(
                            before[link].origin,
                            Event::Step { at: node.place.clone(), changes },
                        );
                    }
                    before[link].origin
                }
                (None, Some(origin)) => {
                    self.take_back_drop(origin, node);
                    origin
                }
                (None, None) => self.make(node, &item),
            };
            after.push(Tracked { origin, item });
        }
        let sampler = node.steps.iter().position(|step| step.effect == Effect::Samples);
        let culprit = if self.every_step { sampler } else { sampler.or(node.last_dropping_step()) };
        for (lost, _) in before.into_iter().zip(is_through).filter(|(_, is_through)| !is_through) {
            let (at, signal) = (node.place.clone(), lost.item.signal);
            let event = match culprit {
                _ if is_connector => Event::Consumed { at },
                _ if matches!(node.timing(), Timing::OnStop(_)) && !is_last => {
                    self.held.entry(tap).or_default().push(lost);
                    continue;
                }
                Some(0) if self.forks.contains(&index) => continue,
                Some(step) => {
                    let step = &node.steps[step];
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

    /// An entry has left the node although a copy dropped it.
    fn take_back_drop(&mut self, origin: Origin, node: &Node) {
        let Some(journey) = self.journeys.get_mut(&origin) else { return };
        // A copy loses what has no label or name for a moment, and the node does not.
        journey.events.retain(
            |event| !matches!(event, Event::Dropped { reason, .. } if reason == NOTHING_LEFT),
        );
        if node.is_run_by_source()
            && let Some(event) = journey.events.last_mut()
            && let Event::Dropped { at, .. } = event
        {
            let message =
                format!("this rule drops the entry, but {} passes it on", node.place.component);
            *event = Event::Complaint { at: at.clone(), message };
        }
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
}
