use crate::support::{CLEAN, DEAD_END, Project};

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let output = Project::with(&[("a", &text)]).run("lint a --format json");
        assert_eq!(output.found(), expected, "{}", output.stdout);
    }
}

#[test]
fn a_comment_covers_the_next_statement_and_no_more() {
    let second = DEAD_END.replace("host", "other");
    check(
        &format!("// alloy-host: ignore dead-end -- why\n// more\n\n{DEAD_END}{second}"),
        &["a:8 warning dead-end"],
    );
    check(&format!("{DEAD_END}{second}/* alloy-host: ignore-file dead-end */\n"), &[]);
}

#[test]
fn a_trailing_comment_covers_its_line_or_the_block_that_it_opens() {
    check(&DEAD_END.replace("[]", "[] // alloy-host: ignore dead-end"), &[]);
    check(&DEAD_END.replace('{', "{ // alloy-host: ignore dead-end"), &[]);
}

#[test]
fn a_comment_works_within_an_imported_string() {
    let module = format!("declare \"d\" {{\n// alloy-host: ignore dead-end\n{DEAD_END}}}");
    check(
        &format!("import.string \"m\" {{\n\tcontent = `{module}`\n}}\nm.d \"d\" {{ }}\n")
            .replace('\r', ""),
        &[],
    );
}

#[test]
fn what_silences_nothing_is_reported() {
    check(&format!("// alloy-host: ignore dead-end\n{CLEAN}"), &["a:1 warning unused-silencer"]);
    check(
        &format!("// alloy-host: ignore dead-end, never-fed\n{DEAD_END}"),
        &["a:1 warning unused-silencer"],
    );
    for typo in ["ignore dead-edn", "ignore", "disable dead-end"] {
        check(
            &format!("// alloy-host: {typo}\n{DEAD_END}"),
            &["a:1 warning unused-silencer", "a:3 warning dead-end"],
        );
    }
}

#[test]
fn a_silencer_is_not_unused_when_its_rule_did_not_run() {
    check(&format!("// alloy-host: ignore env-key-missing, required-label\n{CLEAN}"), &[]);
    check("// alloy-host: ignore syntax, dead-end\n}\n", &["a:2 error syntax"]);
}
