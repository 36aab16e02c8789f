//! What two configs make differently of the same input.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::item::{Item, Labels};
use crate::trace::{Event, Journey, Output};

#[derive(Debug, Serialize)]
pub struct Difference {
    /// The source that read it, if the sample is from this host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// `None` for data that a component made of many inputs.
    pub line: Option<usize>,
    pub input: Item,
    /// What only the other config does with it.
    pub before: Vec<Event>,
    /// What only this one does.
    pub after: Vec<Event>,
}

/// The configs may hold an input back for different times, so each journey waits for its counterpart.
#[derive(Default)]
pub struct Comparison {
    waiting: BTreeMap<Key, [Option<Journey>; 2]>,
    /// How many of each made item a side has had.
    made: BTreeMap<(usize, Labels), usize>,
    pub differing: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Input(usize),
    Made(Labels, usize),
}

impl Comparison {
    pub fn add(
        &mut self,
        before: Vec<Journey>,
        after: &[Journey],
        is_last: bool,
    ) -> Vec<Difference> {
        for (side, journeys) in [before, after.to_vec()].into_iter().enumerate() {
            for journey in journeys {
                let key = journey.number.map(Key::Input).unwrap_or_else(|| {
                    let seen = self.made.entry((side, journey.item.fields())).or_default();
                    *seen += 1;
                    Key::Made(journey.item.fields(), *seen)
                });
                self.waiting.entry(key).or_default()[side] = Some(journey);
            }
        }
        let paired =
            self.waiting.extract_if(.., |_, pair| is_last || pair.iter().all(Option::is_some));
        let differences: Vec<_> = paired.filter_map(|(_, pair)| difference(pair)).collect();
        self.differing += differences.len();
        differences
    }
}

fn difference(pair: [Option<Journey>; 2]) -> Option<Difference> {
    let (line, input) = pair.iter().flatten().next().map(|it| (it.line, it.item.clone()))?;
    let [mut before, mut after] =
        pair.map(|journey| journey.map(Journey::without_steps).map_or(Vec::new(), |it| it.events));
    before.retain(|event| {
        let twin = output(event)
            .and_then(|own| after.iter().position(|other| output(other).as_ref() == Some(&own)));
        twin.map(|index| after.remove(index)).is_none()
    });
    // Where an input is lost, or what Alloy says of it, is no difference to the backend.
    let differs = before.iter().chain(&after).any(|event| output(event).is_some());
    differs.then_some(Difference { source: None, line, input, before, after })
}

fn output(event: &Event) -> Option<(String, Labels)> {
    match event {
        Event::Output(Output { sink, item }) => Some((sink.clone(), item.fields())),
        _ => None,
    }
}
