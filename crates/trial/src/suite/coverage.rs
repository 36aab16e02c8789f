//! The stages, rules and processors that the cases left untried.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::plan::{Effect, Place};
use crate::trace::{Event, Journey};

#[derive(Debug, Default, Serialize)]
pub struct Coverage {
    pub steps: usize,
    pub unreached: Vec<Place>,
    /// Data reached these, and they never changed, selected or dropped any.
    pub without_effect: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Unreached,
    Reached,
    Acted,
}

/// A step is known by where it is written, so a module's counts once however often it is used.
#[derive(Default)]
pub struct Tracker(BTreeMap<Key, (Place, Effect, Use)>);

type Key = (String, usize, Option<String>);

fn key(place: &Place) -> Key {
    (place.file.clone(), place.line, place.step.clone())
}

impl Tracker {
    pub fn expect(&mut self, steps: Vec<(Place, Effect)>) {
        for (place, effect) in steps {
            self.0.entry(key(&place)).or_insert((place, effect, Use::Unreached));
        }
    }

    pub fn add(&mut self, journeys: &[Journey]) {
        for event in journeys.iter().flat_map(|journey| &journey.events) {
            let (at, acted) = match event {
                Event::Step { at, changes } => (at, !changes.is_empty()),
                Event::Match { at, matched } => (at, *matched),
                Event::Dropped { at, .. } | Event::Joined { at, .. } | Event::Consumed { at } => {
                    (at, true)
                }
                Event::Complaint { .. } | Event::Output(_) => continue,
            };
            if let Some((_, effect, used)) = self.0.get_mut(&key(at)) {
                let acted = acted || matches!(effect, Effect::Observes | Effect::Samples);
                *used = (*used).max(if acted { Use::Acted } else { Use::Reached });
            }
        }
    }

    pub fn add_to(self, coverage: &mut Coverage) {
        coverage.steps += self.0.len();
        for (place, _, used) in self.0.into_values() {
            match used {
                Use::Unreached => coverage.unreached.push(place),
                Use::Reached => coverage.without_effect.push(place),
                Use::Acted => {}
            }
        }
    }
}
