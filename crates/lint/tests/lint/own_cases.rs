//! Our own configs. In `mistakes/`, each line with a finding says so: `//~ code` for an error, and
//! `//~ code?` for a warning. Nothing may be found in `loads/`.

use std::path::Path;

use alloy_host_diagnostic::Level;
use alloy_host_model::Source;

use crate::support::{configs_in, everything, fixed, line, refusals};

fn own(folder: &str) -> Vec<(String, String)> {
    let configs =
        configs_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lint").join(folder));
    assert!(!configs.is_empty());
    configs.into_iter().map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap())).collect()
}

fn marked(text: &str) -> Vec<(usize, String)> {
    let marks = (1..)
        .zip(text.lines())
        .filter_map(|(number, line)| Some((number, line.split_once("//~ ")?.1)));
    marks.map(|(number, mark)| (number, mark.to_owned())).collect()
}

fn found(text: &str) -> Vec<(usize, String)> {
    let sources = [Source::new("config.alloy", text)];
    let mark = |level| if level == Level::Error { "" } else { "?" };
    let diagnostics = refusals(&sources, &everything()).diagnostics(&sources);
    diagnostics
        .iter()
        .map(|found| (found.line.unwrap(), format!("{}{}", found.code, mark(found.level))))
        .collect()
}

#[test]
fn just_the_marked_mistakes_are_found_however_the_file_is_saved() {
    for (name, text) in own("mistakes") {
        let expected = marked(&text);
        for saved in [
            text.clone(),
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            text.replace('\t', "    "),
        ] {
            let found = found(&saved);
            let missed: Vec<_> = expected.iter().filter(|mark| !found.contains(mark)).collect();
            let extra: Vec<_> = found.iter().filter(|mark| !expected.contains(mark)).collect();
            assert!(found == expected, "{name}: missed {missed:?}, and also found {extra:?}");
        }
    }
}

#[test]
fn the_wording_of_each_finding_is_kept() {
    for (name, text) in own("mistakes") {
        let sources = [Source::new(&name, &text)];
        let outcome = refusals(&sources, &everything());
        let mut shown = String::new();
        for (finding, diagnostic) in outcome.findings.iter().zip(outcome.diagnostics(&sources)) {
            shown +=
                &format!("{}\n    help: {}\n", line(&diagnostic), finding.help.as_ref().unwrap());
            let edits = finding.fix.iter().map(|edit| ("fix", edit));
            for (kind, edit) in
                edits.chain(finding.suggestion.iter().map(|edit| ("suggestion", edit)))
            {
                shown += &format!("    {kind}: {:?} -> {:?}\n", edit.span.text(&text), edit.text);
            }
        }
        insta::assert_snapshot!(name.trim_end_matches(".alloy"), shown);
    }
}

#[test]
fn each_fix_removes_its_finding_and_brings_no_other() {
    for (name, text) in own("mistakes") {
        let findings = refusals(&[Source::new(&name, &text)], &everything()).findings;
        let unfixed =
            found(&text).into_iter().zip(&findings).filter(|(_, finding)| finding.fix.is_empty());
        assert_eq!(
            found(&fixed(&text, &findings)),
            unfixed.map(|(mark, _)| mark).collect::<Vec<_>>(),
            "{name}"
        );
    }
}

#[test]
fn nothing_is_found_in_what_alloy_loads() {
    for (name, text) in own("loads") {
        assert_eq!(found(&text), [], "{name}");
    }
}
