//! Our `lint` and `fmt` against Alloy's `validate` and `fmt`, on the repository's own configs and
//! the manual's examples.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use test_support::{Output, alloy_binary, without_network};

/// Both programs take these spellings.
const EVERYTHING: [&str; 2] =
    ["--stability.level=experimental", "--feature.community-components.enabled"];
/// Alloy is never given a component that would ask a cloud's metadata address.
const CLOUD: &str =
    "(?i)aws|ec2|s3|lightsail|cloudwatch|sigv4|gcp|gce|google|azure|resourcedetection";

/// Names and texts. The reference's examples are tested with their rules.
fn configs() -> Vec<(String, String)> {
    let (example, cloud) =
        (Regex::new(r"(?ms)^```alloy\n(.*?)^```").unwrap(), Regex::new(CLOUD).unwrap());
    let mut configs = Vec::new();
    for entry in ignore::Walk::new(".").flatten() {
        let name = entry.path().display().to_string();
        let Ok(text) = fs::read_to_string(entry.path()) else { continue };
        if name.ends_with(".alloy") {
            configs.push((name, text));
        } else if name.ends_with(".md") && !name.starts_with("./docs/reference/") {
            let examples = example.captures_iter(&text).zip(1..);
            configs.extend(examples.map(|(found, n)| (format!("{name} #{n}"), found[1].into())));
        }
    }
    configs.retain(|(_, text)| !cloud.is_match(text));
    assert!(configs.len() > 10, "only {} configs", configs.len());
    configs
}

fn ours() -> Command {
    Command::new(env!("CARGO_BIN_EXE_alloy-host"))
}

fn alloy() -> Command {
    without_network(alloy_binary())
}

fn run(mut program: Command, arguments: &[&str], text: &str) -> Output {
    let directory = tempfile::tempdir().unwrap();
    let file = Path::new("config.alloy");
    fs::write(directory.path().join(file), text).unwrap();
    let input = fs::File::open(directory.path().join(file)).unwrap();
    program.current_dir(&directory).args(arguments).stdin(input).output().unwrap().into()
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn lint_refuses_all_that_alloy_validate_does() {
    let mut missed = Vec::new();
    for (name, text) in configs() {
        let lint = [&["lint", "--no-config"], &EVERYTHING[..], &["config.alloy"]].concat();
        if run(ours(), &lint, &text).exit == 1 {
            continue;
        }
        let validate = [&["validate"], &EVERYTHING[..], &["config.alloy"]].concat();
        let theirs = run(alloy(), &validate, &text);
        // It exits 1 on warnings too.
        let is_error =
            |line: &str| line.starts_with("Error:") && line != "Error: validation failed";
        let only_warns = theirs.stderr.contains("Warning:") && !theirs.stderr.lines().any(is_error);
        if theirs.exit != 0 && !only_warns {
            missed.push(format!("{name}: {theirs:?}"));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn fmt_gives_what_alloy_fmt_does() {
    let format = |program, text: &str| {
        Some(run(program, &["fmt", "-"], text)).filter(|done| done.exit == 0).map(|it| it.stdout)
    };
    for (name, text) in configs() {
        let (ours, theirs) = (format(ours(), &text), format(alloy(), &text));
        if ours != theirs {
            // Alloy may need a second run. Where it breaks a file, it has to accept our result.
            let again = |text: &Option<String>| format(alloy(), text.as_ref()?);
            assert!(ours.is_some() && theirs.is_some(), "only one refuses {name}");
            assert_eq!(ours, again(&theirs).or_else(|| again(&ours)), "{name}");
        }
    }
}
