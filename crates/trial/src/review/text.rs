//! The results as text, with colours that the caller strips where they don't belong.

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_diagnostic::text::count;

use super::cost::{Leader, Stream, Totals};
use super::{Cost, Difference, Summary};
use crate::item::{Braces, Change, Item, ItemKind, number};
use crate::plan::Place;
use crate::trace::{Event, Journey, Output};

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";

/// Text from a sample must not drive the terminal, so its control characters are spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && character != '\t' {
            shown.extend(character.escape_debug());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn row(indent: usize, colour: &str, text: &str) -> String {
    format!("{:indent$}\x1b[{colour}m{}\x1b[0m\n", "", printable(text))
}

/// The lines of a text, one below the other after a title.
fn rows(indent: usize, colour: &str, title: &str, text: &str) -> String {
    let blank = " ".repeat(title.chars().count());
    let titles = std::iter::once(title).chain(std::iter::repeat(blank.as_str()));
    titles
        .zip(text.split('\n'))
        .map(|(title, line)| row(indent, colour, &format!("{title}{line}")))
        .collect()
}

fn heading(line: Option<usize>, made_by: Option<&str>, item: &Item) -> String {
    let title = match (line, made_by) {
        (Some(line), _) => format!("{line}: "),
        (None, Some(maker)) => format!("made by {maker}: "),
        (None, None) => "made: ".to_owned(),
    };
    rows(0, BOLD, &title, &brief(item))
}

fn brief(item: &Item) -> String {
    let name = item.name.as_deref().unwrap_or_default();
    match item.signal {
        ItemKind::Logs => item.line.clone().unwrap_or_default(),
        ItemKind::Metrics => {
            format!("{name}{} {}", Braces(&item.labels), number(item.value.unwrap_or_default()))
        }
        ItemKind::Traces => name.to_owned(),
        ItemKind::Targets => Braces(&item.labels).to_string(),
    }
}

pub fn journey(journey: &Journey) -> String {
    let events = journey.events.iter().map(|it| event(it, 2));
    heading(journey.line, journey.made_by.as_deref(), &journey.item) + &events.collect::<String>()
}

fn event(event: &Event, indent: usize) -> String {
    let step = |at: &Place, end: &str| row(indent, DIM, &format!("{}{end}", at.locate()));
    match event {
        Event::Step { at, changes } if changes.is_empty() => step(at, ": no change"),
        Event::Step { at, changes } => row(indent, "0", &at.locate()) + &diff(changes, indent + 2),
        Event::Match { at, matched } => {
            step(at, if *matched { ": selected" } else { ": not selected" })
        }
        Event::Complaint { at, message } => {
            row(indent, YELLOW, &format!("! {}: {message}", at.locate()))
        }
        Event::Dropped { at, reason } => {
            let colon = if reason.is_empty() { "" } else { ": " };
            row(indent, RED, &format!("dropped by {}{colon}{reason}", at.locate()))
        }
        Event::Joined { at, into } => {
            let whole = into.map_or("another".to_owned(), |line| format!("line {line}"));
            row(indent, DIM, &format!("joined to {whole} by {}", at.locate()))
        }
        Event::Consumed { at } => row(indent, DIM, &format!("taken in by {}", at.locate())),
        Event::Output(Output { sink, item }) => {
            row(indent, GREEN, &format!("-> {sink}")) + &fields(item, indent + 3)
        }
    }
}

fn fields(item: &Item, indent: usize) -> String {
    let (title, shows_labels) = match item.signal {
        ItemKind::Logs => ("line", true),
        ItemKind::Traces => ("span", true),
        ItemKind::Metrics => ("sample", false),
        ItemKind::Targets => ("target", false),
    };
    let maps = item
        .maps()
        .into_iter()
        .filter(|(name, map)| !map.is_empty() && (shows_labels || *name != "labels"));
    let all = std::iter::once((title, brief(item)))
        .chain(maps.map(|(name, map)| (name, Braces(map).to_string())))
        .chain(item.own_time().map(|time| ("timestamp", time.to_string())));
    all.map(|(name, text)| rows(indent, "0", &format!("{name:<10}"), &text)).collect()
}

fn diff(changes: &[Change], indent: usize) -> String {
    let side = |sign, colour, field: &str, text: &Option<String>| {
        text.as_ref().map(|text| rows(indent, colour, &format!("{sign} {field}: "), text))
    };
    let sides = changes
        .iter()
        .flat_map(|it| [side('-', RED, &it.field, &it.from), side('+', GREEN, &it.field, &it.to)]);
    sides.flatten().collect()
}

pub fn difference(difference: &Difference) -> String {
    let mut text = heading(difference.line, None, &difference.input);
    let (mut before, mut after): (Vec<_>, Vec<_>) =
        (difference.before.iter().collect(), difference.after.iter().collect());
    // What reaches the same sink on both sides is shown as one change.
    before.retain(|old| {
        let Event::Output(old) = old else { return true };
        let twin =
            after.iter().position(|new| matches!(new, Event::Output(new) if new.sink == old.sink));
        let Some(Event::Output(new)) = twin.map(|index| after.remove(index)) else { return true };
        text += &row(2, "0", &format!("-> {}", new.sink));
        text += &diff(&old.item.changes_to(&new.item), 5);
        false
    });
    for (title, colour, events) in [("- before", RED, before), ("+ now", GREEN, after)] {
        if !events.is_empty() {
            text += &row(2, colour, title);
            text.extend(events.into_iter().map(|it| event(it, 4)));
        }
    }
    text
}

pub fn summary(summary: &Summary) -> String {
    let Summary { cost, against, .. } = summary;
    let (inputs, other) = (count(cost.inputs, "input"), against.as_ref().map(|(cost, _)| cost));
    let mut text = match against {
        Some((_, differing)) => {
            row(0, BOLD, &format!("{inputs}, {}", count(*differing, "difference")))
        }
        None => row(0, BOLD, &format!("{inputs}, {} dropped", cost.dropped)),
    };
    text += &table(cost, other);
    text += &leaders(
        "series by metric",
        &cost.metrics,
        &cost.all_metrics,
        other.map(|it| &it.all_metrics),
    );
    text +=
        &leaders("values by label", &cost.labels, &cost.all_labels, other.map(|it| &it.all_labels));
    if cost.streams.len() > 1 && other.is_none() {
        text += &row(2, "0", "bytes by stream:");
        for Stream { name, entries, bytes } in &cost.streams {
            text += &row(2, "0", &format!("{bytes:>10} in {:<12} {name}", count(*entries, "line")));
        }
    }
    if cost.is_partial {
        text += &row(0, DIM, "There are more series and values than were counted.");
    }
    if !summary.every_step {
        text += &row(
            0,
            DIM,
            "In a long sample, or one from the host, only `--stages` looks at each step for every input.",
        );
    }
    text
}

fn table(cost: &Cost, other: Option<&Cost>) -> String {
    let mut text = row(
        2,
        DIM,
        &format!("{:<14}{:>10}{:>10}{}", "", "in", "out", other.map_or("", |_| "    change")),
    );
    let sides = [Some(&cost.entering), Some(&cost.leaving), other.map(|other| &other.leaving)];
    for signal in ItemKind::ALL
        .into_iter()
        .filter(|it| sides.iter().flatten().any(|side| side.contains_key(it.as_str())))
    {
        let names = match signal {
            ItemKind::Logs => ["log entries", "log streams", "log bytes"],
            ItemKind::Metrics => ["samples", "series", "series bytes"],
            ItemKind::Traces => ["spans", "", "span bytes"],
            ItemKind::Targets => ["targets", "", ""],
        };
        let [entering, leaving, before] = sides.map(|side| {
            let Totals { items, series, bytes } =
                side.and_then(|it| it.get(signal.as_str()).copied()).unwrap_or_default();
            [items, series, bytes]
        });
        for (index, name) in names.into_iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let change = other.map(|_| format!("{:>+10}", change(before[index], leaving[index])));
            let cells = format!(
                "{name:<14}{:>10}{:>10}{}",
                entering[index],
                leaving[index],
                change.unwrap_or_default()
            );
            text += &row(2, "0", &cells);
        }
    }
    text
}

fn change(before: usize, after: usize) -> i64 {
    after as i64 - before as i64
}

/// In a comparison, the leaders are those that changed most.
fn leaders(
    title: &str,
    most: &[Leader],
    all: &BTreeMap<String, usize>,
    other: Option<&BTreeMap<String, usize>>,
) -> String {
    let cells: Vec<_> = match other {
        None => most.iter().map(|Leader { name, count }| format!("{name} {count}")).collect(),
        Some(other) => {
            let names: BTreeSet<_> = all.keys().chain(other.keys()).collect();
            let counts =
                |name| [other, all].map(|side| side.get(name).copied().unwrap_or_default());
            let mut changed: Vec<_> = names
                .into_iter()
                .map(|name| (name, counts(name)))
                .filter(|(_, [a, b])| a != b)
                .collect();
            changed.sort_by_key(|(_, [before, after])| std::cmp::Reverse(before.abs_diff(*after)));
            let cell = |(name, [before, after]): (&String, [usize; 2])| {
                format!("{name} {after} ({:+})", change(before, after))
            };
            changed.into_iter().take(super::cost::LEADERS).map(cell).collect()
        }
    };
    if cells.is_empty() {
        String::new()
    } else {
        row(2, "0", &format!("{title}: {}", cells.join(", ")))
    }
}
