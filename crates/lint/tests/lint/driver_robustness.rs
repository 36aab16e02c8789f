//! No input makes the driver or the graph panic or run away.

use alloy_host_diagnostic::secret::mask;
use alloy_host_lint::driver;
use alloy_host_lint::driver::{Settings, show};
use alloy_host_model::flow::draw::Drawing;
use alloy_host_model::{Options, Source, analyse};
use alloy_host_runtime::Unit;
use alloy_host_runtime::env_file::EnvFile;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

const SAMPLES: [&str; 5] = [
    include_str!("kinds/addresses.txt"),
    include_str!("kinds/labels.txt"),
    include_str!("kinds/required.txt"),
    include_str!("kinds/security.txt"),
    include_str!("kinds/wiring.txt"),
];

const PIECES: &[&str] = &[
    "é",
    "“",
    "\"",
    "\\",
    "`",
    "'",
    "\n",
    "\r",
    " ",
    "$",
    "${",
    "}",
    "{",
    "[",
    "]",
    "(",
    ")",
    "|",
    "=",
    ":",
    "@",
    "://",
    "/",
    "%",
    "<",
    ".*",
    "-",
    "?",
    ",",
    "#",
    "password",
    "?token=",
    "Bearer ",
    "-----BEGIN PRIVATE KEY-----",
    "// alloy-host: ignore dead-end\n",
    "[Service]\n",
    "ExecStart=/alloy run ",
    "--storage.path=",
    "Environment=",
];

/// The codes of all that is found.
fn lint(text: &str) -> Vec<&'static str> {
    let sources = [Source::new("a", text)];
    let options = Options { required_labels: vec!["team".into()], ..Options::default() };
    let outcome = analyse(&sources, &options, |config| {
        Drawing::of(config).text();
        driver::check(config, &Settings::default())
    });
    show::diagnostics(&outcome, &sources).iter().map(|found| found.code).collect()
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_config_is_linted(
        case in select(SAMPLES.iter().flat_map(|file| file.split("// ---")).collect::<Vec<_>>()),
        edits in prop::collection::vec((any::<Index>(), select(PIECES)), 1..4),
    ) {
        let mut text = format!("//\"{case}");
        for (place, piece) in edits {
            // Mostly within a string, so that it still parses and the rules run.
            let quotes: Vec<_> = text.match_indices('"').map(|(at, _)| at).collect();
            text.insert_str(*place.get(&quotes), piece);
        }
        lint(&text);
    }

    #[test]
    fn any_text_is_masked_and_read(pieces in prop::collection::vec(select(PIECES), 0..16)) {
        let text = pieces.concat();
        lint(&text);
        mask::masked(&text);
        let unit = format!("[Service]\nExecStart=/alloy run {text}");
        alloy_host_lint::install::check_unit(&Unit::parse([unit.as_str()]), &[&EnvFile::parse(text.as_bytes())], true, true);
    }
}

#[test]
fn declares_that_double_at_each_level_are_cut_short() {
    let level =
        |n: usize| format!("declare \"d{n}\" {{\nd{0} \"a\" {{ }}\nd{0} \"b\" {{ }}\n}}\n", n + 1);
    let text = (0..60).map(level).collect::<String>() + "declare \"d60\" { }\nd0 \"top\" { }\n";

    let found = alloy_host_lint::lint(&[Source::new("a", &text)], &Options::default()).findings;

    assert_eq!(found, []);
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let link = |n: usize| {
        let next = format!("[loki.process.p{}.receiver]", n + 1);
        format!(
            "loki.process \"p{n}\" {{\nforward_to = {next}\nstage.json {{ expressions = {{a = \
             \"\"}} }}\nstage.output {{ source = \"a\" }}\n}}\n"
        )
    };
    let text = (0..3000).map(link).collect::<String>()
        + "loki.source.journal \"j\" { forward_to = [loki.process.p0.receiver] }\n\
           loki.process \"p3000\" {\nforward_to = []\nstage.output { source = \"b\" }\n}\n";

    assert_eq!(lint(&text), ["dead-end"]);
}
