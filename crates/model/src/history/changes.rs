//! One component's history in words, for `explain`.

use std::fmt;

use serde::Serialize;

use super::{Name, State, top};
use crate::AlloyVersion;

#[derive(Debug, Serialize)]
pub struct Change {
    pub version: String,
    /// The blocks that lead to a name, and the name. It is empty for the component itself.
    pub path: String,
    pub change: String,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let colon = if self.path.is_empty() { "" } else { ": " };
        write!(out, "{:8}{}{colon}{}", self.version, self.path, self.change)
    }
}

/// The changes to a component or a function, oldest first.
pub fn changes(name: &str) -> Vec<Change> {
    let mut found = Vec::new();
    let known = top(name).or_else(|| top(&format!("{name}()")));
    if let Some(name) = known {
        collect(name, &mut Vec::new(), &mut found);
    }
    found.sort_by_key(|(release, ..)| *release);
    let change = |(release, path, change): (AlloyVersion, _, _)| Change {
        version: release.to_string(),
        path,
        change,
    };
    found.into_iter().map(change).collect()
}

fn collect(
    name: &Name,
    path: &mut Vec<&'static str>,
    found: &mut Vec<(AlloyVersion, String, String)>,
) {
    for (release, before, after) in name.changes() {
        let words = match (before, after) {
            (_, None) => vec!["removed".to_owned()],
            (None, Some(after)) if level(after) == level(&State::default()) => {
                vec!["added".to_owned()]
            }
            (None, Some(after)) => vec![format!("added as {}", level(after))],
            (Some(before), Some(after)) => differences(before, after),
        };
        if !words.is_empty() {
            found.push((release, path.join(" > "), words.join(", ")));
        }
    }
    // `stage.match` holds every stage again.
    if path.last() != Some(&"stage.match") {
        for inner in name.all_inner() {
            path.push(inner.name);
            collect(inner, path, found);
            path.pop();
        }
    }
}

fn level(state: &State) -> &'static str {
    if state.community { "community" } else { state.stability.as_str() }
}

fn differences(before: &State, after: &State) -> Vec<String> {
    let mut words = Vec::new();
    if level(before) != level(after) {
        words.push(format!("now {}", level(after)));
    }
    if before.required != after.required {
        words.push(if after.required { "now required" } else { "now optional" }.to_owned());
    }
    if before.syntax != after.syntax
        && let Some(syntax) = after.syntax
    {
        words.push(format!("takes {}", syntax.noun()));
    }
    if let Some((old, new)) = before.default_change(after) {
        words.push(format!("default {old} -> {new}"));
    }
    if after.deprecated && !before.deprecated {
        words.push("deprecated".to_owned());
    }
    words
}
