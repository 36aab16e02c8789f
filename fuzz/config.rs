//! No bytes may make the parser, the formatter or the linter panic, and formatting must settle
//! without changing the tree or losing a comment.
#![no_main]

#[path = "../crates/syntax/tests/syntax/shape.rs"]
mod shape;

use alloy_host_lint::rules;
use alloy_host_model::{Options, Source, analyse};
use alloy_host_syntax::{decode, format, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let sources = [Source::new("config.alloy", bytes)];
    // As the language server does, so that the rules meet damaged trees too.
    let outcome = analyse(&sources, &Options::default(), |config| {
        alloy_host_lint::check_despite_syntax_errors(config, rules::all())
    });
    outcome.diagnostics(&sources);

    let Ok(text) = decode(bytes) else { return };
    for finding in &outcome.findings {
        let edits = finding.fix.iter().chain(&finding.suggestion).map(|edit| edit.span);
        assert!(
            edits.chain([finding.at.span]).all(|span| text.get(span.range()).is_some()),
            "{finding:?}"
        );
    }
    let before = parse(text);
    if before.errors.is_empty() {
        let formatted = format(text).unwrap();
        let after = parse(&formatted);
        assert_eq!(shape::body(&before.body), shape::body(&after.body));
        assert_eq!(before.comments.len(), after.comments.len());
        assert_eq!(format(&formatted).unwrap(), formatted);
    }
});
