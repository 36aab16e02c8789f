//! Each rule's examples are its page of the manual, and its first test.

use std::collections::BTreeSet;

use alloy_host_lint::{Finding, Rule, rules};
use alloy_host_model::catalogue::Stability;
use alloy_host_model::{Caller, Options, Policy, Source};

use crate::support::fixed;

/// Runs one rule, with the flags that the example's first comment names.
fn run(rule: &Rule, example: &str) -> Vec<Finding> {
    let first = example
        .trim_start()
        .lines()
        .next()
        .filter(|line| line.starts_with("//"))
        .unwrap_or_default();
    let experimental = first.contains("--stability-level experimental");
    let version = |flag| first.split(' ').skip_while(|word| *word != flag).nth(1)?.parse().ok();
    let options = Options {
        caller: if first.contains("`preflight`") { Caller::Installer } else { Caller::Other },
        alloy_version: version("--alloy-version"),
        upgrade_to: version("--upgrade-to"),
        stability: if experimental { Stability::Experimental } else { Stability::default() },
        community: first.contains("--community-components"),
        policy: first.contains("--policy loopback").then_some(Policy::Loopback),
        env_keys: first.contains("--env-file").then(|| ["SET".to_owned()].into()),
        required_labels: first
            .contains("--require-label team")
            .then(|| "team".to_owned())
            .into_iter()
            .collect(),
        read_imports: true,
        ..Options::default()
    };
    alloy_host_model::analyse(&[Source::new("example.alloy", example)], &options, |config| {
        alloy_host_lint::check(config, [rule]).findings
    })
}

#[test]
fn each_bad_example_is_found_with_a_help() {
    for rule in rules::all() {
        let findings = run(rule, rule.bad);
        assert!(!findings.is_empty(), "{} finds nothing in its bad example", rule.code);
        for finding in findings {
            assert_eq!(finding.code, rule.code, "{finding:?}");
            assert!(finding.help.is_some(), "{finding:?}");
        }
    }
}

#[test]
fn each_good_example_passes_its_rule_and_would_load() {
    for rule in rules::all() {
        assert_eq!(run(rule, rule.good), [], "in the good example of {}", rule.code);
    }
    for rule in rules::load::RULES {
        for other in rules::load::RULES {
            assert_eq!(run(other, rule.good), [], "in the good example of {}", rule.code);
        }
    }
}

#[test]
fn a_fixed_example_parses_and_needs_no_more_fixes() {
    for rule in rules::all() {
        let after = fixed(rule.bad, &run(rule, rule.bad));
        for finding in run(rule, &after) {
            assert!(finding.code != "syntax" && finding.fix.is_empty(), "{finding:?} in\n{after}");
        }
    }
}

#[test]
fn codes_are_unique_and_in_kebab_case() {
    let mut seen = BTreeSet::from(["syntax"]);
    for rule in rules::all() {
        assert!(seen.insert(rule.code), "{} is taken", rule.code);
        assert!(rule.code.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')));
    }
}
