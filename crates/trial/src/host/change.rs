//! Compares what two configs would deliver.
//!
//! A backend knows a series or a stream by its labels, and not by the sink that sent it. So a sink's
//! name makes no difference here, and nor does a sample's value.

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_model::components::{Quality, facts};
use alloy_host_runtime::admin::kind_of;
use serde::Serialize;

use super::{Input, Outcome, hide};
use crate::item::{Item, ItemKind, Labels};
use crate::review::{Cost, Difference};
use crate::secrets::Secrets;
use crate::trace::{Event, Journey, Output};

/// Of the differences, and of the series and the streams that come or go, this many are listed.
const MAX_LISTED: usize = 1000;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub added: usize,
    pub removed: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Volume {
    pub series: usize,
    pub samples_per_minute: usize,
    pub streams: usize,
    pub lines: usize,
    pub log_bytes: usize,
}

/// One change of labels, and how many series or streams it happens to.
#[derive(Debug, Serialize)]
pub struct Relabelling {
    pub signal: &'static str,
    pub changes: Vec<crate::item::Change>,
    pub count: usize,
}

#[derive(Debug, Serialize)]
pub struct DataChange {
    #[serde(skip)]
    pub series: Counts,
    #[serde(skip)]
    pub streams: Counts,
    #[serde(skip)]
    pub differences: Vec<Difference>,
    #[serde(skip)]
    pub costs: [Cost; 2],
    pub sources: usize,
    pub before: Volume,
    pub after: Volume,
    /// How many inputs come out differently.
    pub differing: usize,
    pub lines_newly_dropped: usize,
    pub lines_newly_sent: usize,
    pub lines_rewritten: usize,
    /// The series and streams that come or go, without those that only change their labels.
    pub added: Vec<Item>,
    pub removed: Vec<Item>,
    pub relabelled: Vec<Relabelling>,
}

/// A series or a stream.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Identity<'a> {
    signal: ItemKind,
    name: Option<&'a String>,
    labels: Option<&'a Labels>,
    resource: &'a Labels,
    tenant: Option<&'a String>,
}

impl<'a> Identity<'a> {
    fn of(item: &'a Item) -> Self {
        // The attributes of an OTLP log record are not part of its stream.
        let is_otlp_log = item.signal == ItemKind::Logs && !item.resource.is_empty();
        let labels = if is_otlp_log { None } else { Some(&item.labels) };
        let Item { signal, name, resource, details, .. } = item;
        Self {
            signal: *signal,
            name: name.as_ref(),
            labels,
            resource,
            tenant: details.get("tenant"),
        }
    }

    fn item(self) -> Item {
        Item {
            signal: self.signal,
            name: self.name.cloned(),
            labels: self.labels.cloned().unwrap_or_default(),
            resource: self.resource.clone(),
            details: self.tenant.iter().map(|it| ("tenant".to_owned(), (*it).clone())).collect(),
            ..Item::default()
        }
    }
}

fn is_printed(output: &Output) -> bool {
    facts(kind_of(&output.sink)).has(Quality::OnlyPrints)
}

pub fn delivered(journey: &Journey) -> impl Iterator<Item = &Item> {
    journey.outputs().filter(|output| !is_printed(output)).map(|output| &output.item)
}

fn identities(outcome: &Outcome) -> BTreeSet<Identity<'_>> {
    outcome.inputs.iter().flat_map(|input| delivered(&input.journey)).map(Identity::of).collect()
}

/// All that one input became on each side. Two sources may read the same input.
#[derive(Default)]
struct Pair<'a>([Vec<&'a Input>; 2]);

impl<'a> Pair<'a> {
    fn outputs(&self, side: usize) -> Vec<&'a Item> {
        self.0[side].iter().flat_map(|input| delivered(&input.journey)).collect()
    }

    fn is_joined(&self, side: usize) -> bool {
        let mut events = self.0[side].iter().flat_map(|input| &input.journey.events);
        events.any(|event| matches!(event, Event::Joined { .. } | Event::Consumed { .. }))
    }

    fn difference(&self) -> Option<Difference> {
        let first = self.0.iter().rev().flatten().next()?;
        let [before, after] = self.0.each_ref().map(|inputs| {
            let events = inputs.iter().flat_map(|input| &input.journey.events);
            let is_shown = |event: &&Event| match event {
                Event::Output(output) => !is_printed(output),
                Event::Dropped { .. } | Event::Joined { .. } | Event::Consumed { .. } => true,
                Event::Step { .. } | Event::Match { .. } | Event::Complaint { .. } => false,
            };
            events.filter(is_shown).cloned().collect()
        });
        let Journey { line, item, .. } = &first.journey;
        Some(Difference {
            source: Some(first.source.clone()),
            line: *line,
            input: item.clone(),
            before,
            after,
        })
    }
}

/// The inputs that come out differently.
fn differing<'a>(sides: [&'a Outcome; 2], known: &[BTreeSet<Identity>; 2]) -> Vec<Pair<'a>> {
    let mut pairs: BTreeMap<_, Pair> = BTreeMap::new();
    for (side, outcome) in sides.into_iter().enumerate() {
        for input in &outcome.inputs {
            let Journey { line, item, .. } = &input.journey;
            let time = item.own_time();
            // A series is known by its labels, a journal entry by its time, and a line by its number.
            let line = if item.signal == ItemKind::Logs && time.is_none() { *line } else { None };
            let key = (&input.origin, line, time, &item.name, &item.labels, &item.line);
            pairs.entry(key).or_default().0[side].push(input);
        }
    }
    let differs = |pair: &Pair| {
        let outputs = [pair.outputs(0), pair.outputs(1)];
        let is_news = |side: usize| {
            outputs[side].iter().any(|it| !known[1 - side].contains(&Identity::of(it)))
        };
        let [before, after] = outputs.each_ref().map(|items| {
            let logs = items.iter().filter(|item| item.signal == ItemKind::Logs);
            let mut fields: Vec<_> = logs.map(|item| item.fields()).collect();
            fields.sort();
            fields
        });
        is_news(0) || is_news(1) || before != after
    };
    pairs.into_values().filter(differs).collect()
}

pub(super) fn differences(before: &Outcome, after: &Outcome) -> Vec<Difference> {
    let known = [identities(before), identities(after)];
    differing([before, after], &known).iter().filter_map(Pair::difference).collect()
}

impl Volume {
    fn of(outcome: &Outcome, identities: &BTreeSet<Identity>) -> Self {
        let count = |signal| identities.iter().filter(|it| it.signal == signal).count();
        let items = outcome.inputs.iter().flat_map(|input| delivered(&input.journey));
        let logs: Vec<_> = items.filter(|item| item.signal == ItemKind::Logs).collect();
        Self {
            series: count(ItemKind::Metrics),
            samples_per_minute: outcome.samples_per_minute.round() as usize,
            streams: count(ItemKind::Logs),
            lines: logs.len(),
            log_bytes: logs.iter().map(|item| item.billed_bytes()).sum(),
        }
    }
}

impl DataChange {
    pub(super) fn of([before, after]: [Outcome; 2], sources: usize, secrets: &Secrets) -> Self {
        let known = [identities(&before), identities(&after)];
        let (mut removed, mut added) = (&known[0] - &known[1], &known[1] - &known[0]);
        let counts = |signal| {
            let count =
                |all: &BTreeSet<Identity>| all.iter().filter(|it| it.signal == signal).count();
            Counts { added: count(&added), removed: count(&removed) }
        };
        let (series, streams) = (counts(ItemKind::Metrics), counts(ItemKind::Logs));
        let pairs = differing([&before, &after], &known);
        let (mut dropped, mut sent, mut rewritten, mut moves) = (0, 0, 0, BTreeSet::new());
        let is_log = |item: &&Item| item.signal == ItemKind::Logs;
        for pair in &pairs {
            match (pair.outputs(0).first(), pair.outputs(1).first()) {
                (Some(old), None) => dropped += usize::from(is_log(old) && !pair.is_joined(1)),
                (None, Some(new)) => sent += usize::from(is_log(new) && !pair.is_joined(0)),
                (Some(old), Some(new)) => {
                    rewritten += usize::from(old.line != new.line || old.metadata != new.metadata);
                    moves.insert((Identity::of(old), Identity::of(new)));
                }
                (None, None) => {}
            }
        }
        moves.retain(|(old, new)| old != new && (removed.contains(old) || added.contains(new)));
        for (old, new) in &moves {
            removed.remove(old);
            added.remove(new);
        }
        let listed = |all: BTreeSet<Identity>| {
            let (series, streams): (Vec<_>, Vec<_>) =
                all.into_iter().partition(|it| it.signal == ItemKind::Metrics);
            let first =
                series.into_iter().take(MAX_LISTED).chain(streams.into_iter().take(MAX_LISTED));
            first.map(|it| hide::item(it.item(), secrets)).collect()
        };
        // Log lines come first, so that a thousand series don't hide them.
        let mut shown: Vec<_> = pairs.iter().collect();
        shown
            .sort_by_key(|pair| (!pair.outputs(0).iter().any(is_log), !pair.outputs(1).is_empty()));
        let shown = shown.into_iter().take(MAX_LISTED).filter_map(Pair::difference);
        Self {
            series,
            streams,
            sources,
            before: Volume::of(&before, &known[0]),
            after: Volume::of(&after, &known[1]),
            differing: pairs.len(),
            differences: shown.map(|it| hide::difference(it, secrets)).collect(),
            lines_newly_dropped: dropped,
            lines_newly_sent: sent,
            lines_rewritten: rewritten,
            added: listed(added),
            removed: listed(removed),
            relabelled: relabellings(&moves, secrets),
            costs: [before.meter, after.meter].map(|meter| hide::cost(meter.cost(), secrets)),
        }
    }
}

fn relabellings(moves: &BTreeSet<(Identity, Identity)>, secrets: &Secrets) -> Vec<Relabelling> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for (old, new) in moves {
        *counts.entry((old.signal, old.item().changes_to(&new.item()))).or_default() += 1;
    }
    let mut all: Vec<_> = counts.into_iter().collect();
    all.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let relabelling = |((signal, changes), count): ((ItemKind, Vec<_>), _)| Relabelling {
        signal: signal.as_str(),
        changes: changes.into_iter().map(|it| hide::change(it, secrets)).collect(),
        count,
    };
    all.into_iter().take(MAX_LISTED).map(relabelling).collect()
}
