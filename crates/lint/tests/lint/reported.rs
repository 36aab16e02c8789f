//! The mistakes of `reported.toml`, whose effects `scripts/confirm-reports` shows on the real Alloy.

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_diagnostic::Level;
use alloy_host_model::Options;
use serde::Deserialize;

use crate::support::{diagnostics, line};

#[derive(Deserialize)]
struct Reported {
    frames: BTreeMap<String, String>,
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    report: Option<String>,
    what: String,
    code: Option<String>,
    frame: String,
    bad: String,
    good: String,
}

#[test]
fn each_is_found_by_its_rule_and_its_correction_gets_no_warning() {
    let Reported { frames, case: cases } = toml::from_str(include_str!("reported.toml")).unwrap();
    let mut wrong = Vec::new();
    for case in &cases {
        let lint = |part: &str| {
            let text = frames[&case.frame].replace("MISTAKE", part);
            diagnostics(&case.what, text, &Options::default())
        };
        let (bad, good) = (lint(&case.bad), lint(&case.good));
        let code = case.code.as_deref();
        if !code.map_or(bad.is_empty(), |code| bad.iter().any(|it| it.code == code)) {
            wrong.push(format!("{}: expected {code:?}, found {bad:?}", case.what));
        }
        wrong.extend(bad.iter().filter(|it| it.is_error()).map(line));
        let counts = good.iter().filter(|it| it.level > Level::Note || Some(it.code) == code);
        wrong.extend(counts.map(line));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    // The manual has these figures.
    let reports =
        |cases: &[Case]| BTreeSet::from_iter(cases.iter().flat_map(|it| &it.report)).len();
    let (found, missed): (Vec<_>, Vec<_>) = cases.into_iter().partition(|it| it.code.is_some());
    assert_eq!((reports(&found), reports(&missed)), (36, 2));
}
