//! The result of `plan --data` as text.

use std::fmt::Write;

use alloy_host_diagnostic::text::count;

use super::DataChange;
use crate::item::{Braces, Change, Item, ItemKind};
use crate::review::Difference;
use crate::trace::Event;

const SHOWN: usize = 10;
const LINE_LENGTH: usize = 200;

impl DataChange {
    pub fn text(&self) -> String {
        let (before, after) = (&self.before, &self.after);
        let mut text = format!("\nData, by a sample of {}:\n", count(self.sources, "source"));
        let _ = writeln!(text, "  {:<18}{:>9}{:>9}{:>9}", "", "now", "planned", "change");
        let comes_and_goes =
            |it: super::Counts| format!("{} added, {} removed", it.added, it.removed);
        let of_lines = format!(
            "{} newly sent, {} newly dropped, {} rewritten",
            self.lines_newly_sent, self.lines_newly_dropped, self.lines_rewritten
        );
        for (name, old, new, remark) in [
            ("series", before.series, after.series, comes_and_goes(self.series)),
            (
                "samples a minute",
                before.samples_per_minute,
                after.samples_per_minute,
                String::new(),
            ),
            ("log streams", before.streams, after.streams, comes_and_goes(self.streams)),
            ("log lines", before.lines, after.lines, of_lines),
            ("log bytes", before.log_bytes, after.log_bytes, String::new()),
        ] {
            let row =
                format!("  {name:<18}{old:>9}{new:>9}{:>+9}   {remark}", new as i64 - old as i64);
            let _ = writeln!(text, "{}", row.trim_end());
        }
        for (signal, what) in [(ItemKind::Metrics, "Series"), (ItemKind::Logs, "Streams")] {
            for (items, verb) in [(&self.removed, "go"), (&self.added, "come")] {
                let rows = items.iter().filter(|item| item.signal == signal).map(identity);
                text += &section(&format!("{what} that {verb}"), rows.collect());
            }
            let relabelled = self.relabelled.iter().filter(|it| it.signal == signal.as_str());
            let rows = relabelled.map(|it| {
                format!(
                    "{}: {}",
                    it.count,
                    it.changes.iter().map(change).collect::<Vec<_>>().join(", ")
                )
            });
            text += &section(&format!("{what} whose labels change"), rows.collect());
        }
        text + &section(
            "Lines that are newly dropped",
            self.differences.iter().filter_map(dropped_line).collect(),
        )
    }
}

/// Text from the host must not drive the terminal, so its control characters are spelled out.
fn section(title: &str, rows: Vec<String>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut text = format!("\n{title}:\n");
    for row in rows.iter().take(SHOWN) {
        let _ = writeln!(text, "  {}", crate::review::text::printable(row));
    }
    if rows.len() > SHOWN {
        text += "  and more, which `--format json` lists\n";
    }
    text
}

fn identity(item: &Item) -> String {
    let maps = item.maps().into_iter().filter(|(_, map)| !map.is_empty());
    item.name.clone().unwrap_or_default()
        + &maps.map(|(_, map)| Braces(map).to_string()).collect::<String>()
}

fn change(Change { field, from, to }: &Change) -> String {
    let name = field.strip_prefix("labels.").unwrap_or(field);
    match (from, to) {
        (Some(from), Some(to)) => format!("{name}={from:?} becomes {to:?}"),
        (Some(from), None) => format!("{name}={from:?} goes"),
        (None, to) => format!("{name}={:?} comes", to.as_deref().unwrap_or_default()),
    }
}

fn dropped_line(difference: &Difference) -> Option<String> {
    let line: String = difference.input.line.as_ref()?.chars().take(LINE_LENGTH).collect();
    let mut cause = "no longer read".to_owned();
    for event in &difference.after {
        let Event::Dropped { at, .. } = event else { return None };
        cause = format!("by {}", at.locate());
    }
    Some(format!("{line}   [{cause}]"))
}
