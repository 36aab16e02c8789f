//! No bytes make the linter panic, and no size or depth overflows its stack.

use std::path::Path;

use alloy_host_lint as lint;
use alloy_host_lint::rules;
use alloy_host_model::{Options, Policy, Source};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::support::{configs_in, survive};

fn samples() -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lint");
    let own = ["mistakes", "loads"].into_iter().flat_map(|name| configs_in(&folder.join(name)));
    let examples = rules::all().flat_map(|rule| [rule.bad, rule.good]).map(str::to_owned);
    own.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).chain(examples).collect()
}

const VALUES: &[&str] = &[
    "null",
    "\"\"",
    "\"é\"",
    "\"é:é%é\"",
    "\"%\"",
    "\"<é>\"",
    "\"\\xff\"",
    "`\r\n`",
    "-1",
    "0",
    "1e999",
    "2^9999",
    "true",
    "[]",
    "[[]]",
    "[null]",
    "[\"é\"]",
    "{}",
    "{\"é\" = \"é\"}",
    "[{}]",
    "()",
    "a . b",
    "sys.env(\"A\")",
    "coalesce()",
    "array.concat()",
    "string.format()",
    "[1][-1]",
    "{}.a",
    "argument.to.value",
    "loki . echo . debug . é",
    "\"a\" + sys.env(\"é\")",
];

/// Lines of the samples, with other values put in, and lines dropped, doubled, cut or moved.
fn mutated(text: &str, changes: &[(u8, Index, Index)]) -> String {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    for (kind, place, other) in changes {
        let (at, from) = (place.index(lines.len()), other.index(lines.len()));
        match (kind, lines[at].split_once('=')) {
            (0..=5, Some((name, _))) => lines[at] = format!("{name}= {}", other.get(VALUES)),
            (6, _) => lines[at].clear(),
            (7, _) => lines[at] = lines[at].chars().take(other.index(40)).collect(),
            (8, _) => lines.swap(at, from),
            _ => lines.insert(at, lines[from].clone()),
        }
    }
    lines.join("\n")
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_bytes_are_survived(bytes in prop::collection::vec(any::<u8>(), 0..100)) {
        survive(&bytes, &Options::default());
    }

    #[test]
    fn any_change_to_a_config_is_survived(
        text in select(samples()),
        changes in prop::collection::vec((0..10_u8, any::<Index>(), any::<Index>()), 1..12),
        (partial, module) in any::<(bool, bool)>(),
    ) {
        let options = Options { partial, module, policy: Some(Policy::Loopback), ..Options::default() };
        survive(mutated(&text, &changes).as_bytes(), &options);
    }
}

#[test]
fn long_chains_and_deep_nests_do_not_overflow_the_stack() {
    let chain = |link: fn(usize, usize) -> String| {
        (0..5000).map(|at| link(at, (at + 1) % 5000)).collect::<String>()
    };
    let texts = [
        chain(|at, next| {
            format!("loki.relabel \"n{at}\" {{ forward_to = [loki.relabel.n{next}.receiver] }}\n")
        }),
        chain(|at, next| format!("declare \"n{at}\" {{ n{next} \"a\" {{ }} }}\n")),
        "declare \"a\" {\n".repeat(250) + "a \"a\" { b = c.d }\n" + &"}\n".repeat(250),
        format!("logging {{ level = {}1{} }}", "coalesce([".repeat(120), "])".repeat(120)),
    ];
    for text in texts {
        let outcome = lint::lint(&[Source::new("config.alloy", &text)], &Options::default());
        assert!(outcome.rules_ran && !outcome.findings.is_empty());
    }
}

#[test]
fn a_rule_stops_at_ten_thousand_findings_and_says_so() {
    let text = format!("logging {{ write_to = [{}] }}", "1,".repeat(20_000));
    let findings = lint::lint(&[Source::new("config.alloy", &text)], &Options::default()).findings;

    assert_eq!(findings.len(), 10_001);
    assert!(findings[10_000].message.contains("limit of 10000"));
}
