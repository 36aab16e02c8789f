//! Shared by the suites `lint` and `corpus`, each of which uses a part.
#![allow(dead_code)]

use std::path::Path;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_lint as lint;
use alloy_host_lint::{Finding, Outcome, rules};
use alloy_host_model::catalogue::Stability;
use alloy_host_model::{Options, Source};

/// Allows every component.
pub fn everything() -> Options {
    Options { stability: Stability::Experimental, community: true, ..Options::default() }
}

pub fn diagnostics(name: &str, bytes: impl AsRef<[u8]>, options: &Options) -> Vec<Diagnostic> {
    let sources = [Source::new(name, &bytes)];
    lint::lint(&sources, options).diagnostics(&sources)
}

/// What the rules of "Won't load" find.
pub fn refusals(sources: &[Source], options: &Options) -> Outcome {
    alloy_host_model::analyse(sources, options, |config| {
        alloy_host_lint::check(config, rules::load::RULES)
    })
}

pub fn line(found: &Diagnostic) -> String {
    let (file, line) = (found.file.as_deref().unwrap(), found.line.unwrap());
    format!("{file}:{line}: {:?}[{}] {}", found.level, found.code, found.message)
}

/// Runs every rule, on a damaged tree too, and checks that each finding points into the text.
pub fn survive(bytes: &[u8], options: &Options) {
    let sources = [Source::new("config.alloy", bytes)];
    let outcome = alloy_host_model::analyse(&sources, options, |config| {
        alloy_host_lint::check_despite_syntax_errors(config, rules::all())
    });
    assert_eq!(outcome.diagnostics(&sources).len(), outcome.findings.len());
    let Ok(text) = std::str::from_utf8(bytes) else { return };
    for finding in &outcome.findings {
        let edits = finding.fix.iter().chain(&finding.suggestion).map(|edit| edit.span);
        for span in edits.chain([finding.at.span]) {
            assert!(text.get(span.range()).is_some(), "{finding:?}");
        }
    }
}

/// The names and the bytes of a folder's `.alloy` files, in order.
pub fn configs_in(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|suffix| suffix == "alloy"));
    paths.sort();
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    paths.iter().map(|path| (name(path), std::fs::read(path).unwrap())).collect()
}

/// The text after each fix that overlaps no earlier one.
pub fn fixed(text: &str, findings: &[Finding]) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for finding in findings {
        let mut edits = finding.fix.clone();
        edits.sort_by_key(|edit| edit.span);
        if edits.first().is_some_and(|edit| edit.span.range().start >= done) {
            for edit in edits {
                result += &text[done..edit.span.range().start];
                result += &edit.text;
                done = edit.span.range().end;
            }
        }
    }
    result + &text[done..]
}
