//! Replays what the real Alloy said of an example of each block, and of its mutations.
//! `scripts/ask-alloy renew` writes the verdicts, and tools/oracle/fixtures.py has their format.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};

use alloy_host_diagnostic::Level;
use alloy_host_model::catalogue::ENTRIES;
use serde::Deserialize;

use crate::support::{diagnostics, everything};

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Runs,
    Unhealthy,
    Refused,
    Panics,
    Machine,
    /// An example that Alloy is never given.
    Excluded,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Row {
    Example(String, Verdict, String),
    Mutation(Verdict, usize, usize, String),
}

fn rows() -> impl Iterator<Item = Row> {
    let file = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lint/verdicts.jsonl"));
    let lines = BufReader::new(file.unwrap()).lines();
    lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

fn errors(config: &str) -> Vec<String> {
    let found = diagnostics("config.alloy", config, &everything()).into_iter();
    found.filter(|found| found.level == Level::Error).map(|found| found.message).collect()
}

#[test]
fn the_linter_agrees_with_alloy_but_for_the_known_misses() {
    let (mut path, mut example) = (String::new(), String::new());
    let (mut missed, mut wrong) = (String::new(), Vec::new());
    for row in rows() {
        let (verdict, config, change) = match row {
            Row::Example(its_path, verdict, config) => {
                (path, example) = (its_path, config.clone());
                (verdict, config, String::new())
            }
            Row::Mutation(verdict, first, removed, inserted) => {
                let mut lines: Vec<_> = example.split_inclusive('\n').collect();
                let gone: String = lines.splice(first..first + removed, [&*inserted]).collect();
                (verdict, lines.concat(), format!("- {gone} + {inserted}"))
            }
        };
        match (verdict, &errors(&config)[..]) {
            (Verdict::Runs, [error, ..]) => wrong.push(format!("{error}\n{config}")),
            (Verdict::Refused | Verdict::Panics, []) => {
                let change: Vec<_> = change.split_whitespace().collect();
                missed += &format!("{path}: {}\n", change.join(" "));
            }
            _ => {}
        }
    }
    assert!(wrong.is_empty(), "errors in configs that Alloy runs:\n{}", wrong.join("\n"));
    insta::assert_snapshot!("misses", missed);
}

#[test]
fn every_component_has_an_example() {
    let paths: BTreeSet<_> = rows()
        .filter_map(|row| if let Row::Example(path, ..) = row { Some(path) } else { None })
        .collect();
    let lacking: Vec<_> =
        ENTRIES.iter().map(|entry| entry.name).filter(|name| !paths.contains(*name)).collect();
    assert!(lacking.is_empty(), "run `scripts/ask-alloy renew`, for {lacking:?}");
}

#[test]
fn the_examples_that_alloy_is_never_given_have_no_errors() {
    let mut wrong = Vec::new();
    for row in rows() {
        if let Row::Example(path, Verdict::Excluded, config) = row {
            wrong.extend(errors(&config).iter().map(|error| format!("{path}: {error}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
