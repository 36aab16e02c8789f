//! What became of one input.

use serde::Serialize;

use crate::item::{Change, Item};
use crate::plan::Place;

#[derive(Clone, Debug, Serialize)]
pub struct Journey {
    /// Counts the inputs from 1. `None` for data that a component made of many.
    pub number: Option<usize>,
    /// Its line in the sample.
    pub line: Option<usize>,
    pub made_by: Option<String>,
    #[serde(skip)]
    pub case: usize,
    #[serde(rename = "input")]
    pub item: Item,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// It went through a step, or a component that has none.
    Step {
        at: Place,
        changes: Vec<Change>,
    },
    /// A `stage.match` selected it, or did not.
    Match {
        at: Place,
        matched: bool,
    },
    Complaint {
        at: Place,
        message: String,
    },
    Output(Output),
    /// `reason` is the step's settings, or else words.
    Dropped {
        at: Place,
        reason: String,
    },
    Joined {
        at: Place,
        into: Option<usize>,
    },
    /// A connector made other data of it.
    Consumed {
        at: Place,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Output {
    pub sink: String,
    #[serde(flatten)]
    pub item: Item,
}

impl Journey {
    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.events.iter().filter_map(|event| match event {
            Event::Output(output) => Some(output),
            _ => None,
        })
    }

    /// Nothing of it arrived anywhere.
    pub fn is_dropped(&self) -> bool {
        let lives_on = |event: &Event| {
            matches!(event, Event::Output(_) | Event::Joined { .. } | Event::Consumed { .. })
        };
        !self.events.iter().any(lives_on)
    }

    pub fn without_steps(mut self) -> Self {
        self.events.retain(|event| !matches!(event, Event::Step { .. } | Event::Match { .. }));
        self
    }
}
