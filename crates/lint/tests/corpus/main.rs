//! Real configs from Alloy's repository, and mistakes from public reports. They stay outside.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[path = "../../../syntax/tests/corpus/outside.rs"]
mod outside;
#[path = "../lint/support.rs"]
mod support;

use std::fs;
use std::path::Path;

use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_model::Options;

use crate::outside::{shared, trials};
use crate::support::{configs_in, diagnostics, everything, line, survive};

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|row| row.split('\t').collect())
}

fn no_valid_config_has_an_error() {
    let folder = shared("corpus/valid");
    let configs = configs_in(&folder);
    let found = configs.iter().flat_map(|(name, bytes)| diagnostics(name, bytes, &everything()));
    let errors: Vec<_> = found.filter(Diagnostic::is_error).map(|error| line(&error)).collect();
    assert!(configs.len() > 300);
    // Alloy refuses this one: the `Validate` of its memorylimiter package wants a
    // `spike_limit_percentage` above 0 with every `limit_percentage`.
    let mislabelled =
        "docs-migrate-from-otelcol-1.alloy:13: Error[out-of-range] `spike_limit_percentage`";
    assert!(
        matches!(errors.as_slice(), [only] if only.starts_with(mislabelled)),
        "{}",
        errors.join("\n")
    );
}

/// Our code for each of the messages of `alloy validate`.
fn code_for(message: &str) -> &'static str {
    let codes = [
        ("cycle detected", "cycle"),
        ("cannot reference self", "cycle"),
        ("already declared", "duplicate-component"),
        (" allowed in", "misplaced"),
        ("unrecognized attribute", "unknown-argument"),
        ("missing required", "missing-argument"),
        ("must have a label", "block-label"),
        ("cannot find the definition", "unknown-component"),
        ("does not exist or is out of scope", "unknown-reference"),
        ("expected ", "wrong-type"),
        ("ConvertFrom", "wrong-type"),
        ("unknown action", "unknown-choice"),
        ("stability level", "stability"),
        ("shadowing", "shadowed-name"),
        ("deprecated", "deprecated"),
    ];
    codes.iter().find(|(words, _)| message.contains(words)).expect(message).1
}

fn all_that_alloy_validate_says_is_found_on_its_line() {
    let folder = shared("corpus/invalid");
    let table = fs::read_to_string(folder.join("EXPECTED.tsv")).unwrap();
    let expected: Vec<_> = rows(&table).collect();
    assert!(expected.len() > 70);
    for rows in expected.chunk_by(|a, b| a[0] == b[0]) {
        let (file, flags) = (rows[0][0], rows[0][4]);
        let stability = flags.rsplit(' ').next().unwrap().parse().unwrap();
        let options = Options { stability, ..Options::default() };
        let mut found = diagnostics(file, fs::read(folder.join(file)).unwrap(), &options);
        for row in rows {
            let code = code_for(row[3]);
            let level = if matches!(code, "shadowed-name" | "deprecated") {
                Level::Warning
            } else {
                Level::Error
            };
            let wanted = (code, level, row[1].parse().ok());
            let place =
                found.iter().position(|found| (found.code, found.level, found.line) == wanted);
            found.remove(place.unwrap_or_else(|| panic!("missed {row:?}")));
        }
    }
}

fn each_reported_mistake_is_found_and_its_correction_is_clean() {
    check_cases(&shared("cases"), 20);
    check_cases(&shared("cases/missed"), 5);
}

fn check_cases(folder: &Path, more_than: usize) {
    let table = fs::read_to_string(folder.join("cases.tsv")).unwrap();
    let mut failures = Vec::new();
    for row in rows(&table) {
        let (slug, lines) = (row[0], row[1].parse().unwrap()..=row[2].parse().unwrap());
        let least = match row[4] {
            "error" => Level::Error,
            "note" => Level::Note,
            _ => Level::Warning,
        };
        // A mistake that is silent loads, so its Alloy allows each of its components.
        let stability =
            if row[3] == "silent" { everything().stability } else { Default::default() };
        let options = Options { stability, ..Options::default() };
        let lint =
            |name: String| diagnostics(&name, fs::read(folder.join(&name)).unwrap(), &options);
        let bad = lint(format!("{slug}.bad.alloy"));
        if !bad.iter().any(|found| found.level >= least && lines.contains(&found.line.unwrap())) {
            failures.push(format!("{slug} was missed"));
        }
        let good = lint(format!("{slug}.good.alloy"));
        failures.extend(good.iter().filter(|found| found.level > Level::Note).map(line));
    }
    assert!(rows(&table).count() > more_than);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn every_outside_file_is_survived() {
    for folder in ["corpus/syntax-ok", "corpus/syntax-bad", "corpus/invalid"] {
        configs_in(&shared(folder)).iter().for_each(|(_, bytes)| survive(bytes, &everything()));
    }
}

fn main() {
    outside::run(trials![
        no_valid_config_has_an_error,
        all_that_alloy_validate_says_is_found_on_its_line,
        each_reported_mistake_is_found_and_its_correction_is_clean,
        every_outside_file_is_survived,
    ])
}
