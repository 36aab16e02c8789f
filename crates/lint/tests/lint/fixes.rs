//! A fix keeps every comment, and changes no value but its own.

use alloy_host_lint::driver::fix::apply_all;
use alloy_host_lint::lint;
use alloy_host_model::{Options, Source};
use alloy_host_syntax::{self as syntax, Statement};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

/// Statements as they are typed, each with what was meant. A comment may stand for any blank.
const STATEMENTS: &[(&str, &str)] = &[
    (r#"logging "x" { level = "info" }"#, r#"logging { level = "info" }"#),
    (r#"logging { level = "INFO" }"#, r#"logging { level = "info" }"#),
    (r#"logging { level = 'warn' }"#, r#"logging { level = "warn" }"#),
    (r#"logging { level = “warn” }"#, r#"logging { level = "warn" }"#),
    (r#"logging { level = env ( "A" ) }"#, r#"logging { level = sys.env("A") }"#),
    (r#"livedebugging { enabled = "true" }"#, r#"livedebugging { enabled = true }"#),
    (r#"livedebugging { enabled = ( "true" ) }"#, r#"livedebugging { enabled = (true) }"#),
    (r#"remotecfg { poll_frequency = "1d" }"#, r#"remotecfg { poll_frequency = "24h" }"#),
    (
        r#"logging { write_to = loki . echo . e . receiver }"#,
        r#"logging { write_to = [loki.echo.e.receiver] }"#,
    ),
    (
        r#"logging { write_to = [ loki . echo . e ] }"#,
        r#"logging { write_to = [loki.echo.e.receiver] }"#,
    ),
    (
        r#"loki.source.file "f" { targets = [ local . file_match . m . targets ] }"#,
        r#"loki.source.file "f" { targets = local.file_match.m.targets }"#,
    ),
    (
        "declare \"d\" { argument \"a\" { }\nloki.process \"p\" { forward_to = argument . a } }",
        "declare \"d\" { argument \"a\" { }\nloki.process \"p\" { forward_to = argument.a.value } }",
    ),
    ("x { a = 1 ,\nb = - 2 }", "x { a = 1\nb = -2 }"),
    ("x { a = [ 10 \n 2 \n ] }", "x { a = [10, 2] }"),
    ("x { a = { b = 10 \n c = 2 \n } }", "x { a = {b = 10, c = 2} }"),
    ("x { a = [ 10 \n - 2 , ] }", "x { a = [10 - 2] }"),
    ("x { a = f ( 10 \n - 2 ) }", "x { a = f(10 - 2) }"),
    ("x { a = [ b \n [ 0 ] , ] }", "x { a = [b[0]] }"),
    ("x { a = [ f \n ( 1 ) , ] }", "x { a = [f(1)] }"),
];
const OTHERS: &str = "loki.echo \"e\" { }\nlocal.file_match \"m\" { path_targets = [] }\n";

fn fixed(text: &str) -> Option<String> {
    let texts = apply_all(&[Source::new("a", text)], |sources| lint(sources, &Options::default()))?;
    Some(String::from_utf8(texts.concat()).unwrap())
}

fn comments(text: &str) -> Vec<&str> {
    syntax::parse(text).comments.iter().map(|comment| comment.text(text)).collect()
}

/// The text of each statement without its comments, blanks and last commas.
fn bare(text: &str) -> Vec<String> {
    let bare = |statement: &Statement| {
        let text = statement.span().text(text).replace("/*c*/", "").replace("//c", "");
        text.replace(char::is_whitespace, "").replace(",]", "]").replace(",}", "}")
    };
    syntax::parse(text).body.iter().map(bare).collect()
}

fn with_comments(typed: &str, places: &[Index]) -> String {
    let mut text = typed.to_owned();
    for place in places {
        let blanks: Vec<_> = text.match_indices(' ').map(|(at, _)| at + 1).collect();
        let at = *place.get(&blanks);
        text.insert_str(at, if text[at..].starts_with('\n') { "//c" } else { "/*c*/" });
    }
    text
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_fix_keeps_every_comment_and_changes_no_value_but_its_own(
        chosen in prop::collection::vec(
            (select(STATEMENTS), prop::collection::vec(any::<Index>(), 0..4)),
            1..4,
        ),
    ) {
        let typed = |((typed, _), places): &((&str, &str), Vec<Index>)| with_comments(typed, places);
        let text = chosen.iter().map(|it| typed(it) + "\n").collect::<String>() + OTHERS;
        let Some(after) = fixed(&text) else { return Ok(()) };

        prop_assert_eq!(comments(&after), comments(&text));
        let statements = bare(&after);
        prop_assert_eq!(&statements[chosen.len()..], bare(OTHERS));
        for (((typed, meant), _), now) in chosen.iter().zip(&statements) {
            let is_untouched = syntax::parse(typed).errors.is_empty() && *now == bare(typed)[0];
            prop_assert!(is_untouched || *now == bare(meant)[0], "{text}\nbecame\n{after}");
        }
    }
}

#[test]
fn only_a_line_that_may_go_on_with_the_one_above_has_no_fix() {
    let has_none = |typed: &&str| fixed(&format!("{typed}\n{OTHERS}")).is_none();
    let left: Vec<_> = STATEMENTS.iter().map(|(typed, _)| *typed).filter(has_none).collect();

    let last: Vec<_> = STATEMENTS[STATEMENTS.len() - 4..].iter().map(|(typed, _)| *typed).collect();
    assert_eq!(left, last);
}
