//! Credentials are hidden and ordinary lines are not, counted on a seeded set in the real Alloy.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::scene;
use crate::seeded::{Case, cases};
use crate::support::{alloy_binary, without_network};

const HOST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/trial/presets/host.toml");

/// `ROUNDS=50` makes it a long run.
fn seeded() -> Vec<Case> {
    cases(std::env::var("ROUNDS").map_or(1, |count| count.parse().unwrap()))
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn no_credential_in_the_journal_arrives_and_every_other_line_does_whole() {
    let cases = seeded();
    let entries = cases.iter().map(|case| json!({"MESSAGE": case.line}).to_string());
    let journal = Vec::from_iter(entries).join("\n");

    let secrets =
        Tally::of(&cases, &tried(&["-f", HOST, "--at=loki.source.journal.host"], &journal));
    let with_urls = ["-f", HOST, "--set=redact=urls", "--at=loki.source.journal.host"];
    let urls = Tally::of(&cases, &tried(&with_urls, &journal));

    secrets.print("the journal, `secrets`");
    urls.print("the journal, `urls`");
    secrets.assert_is_right();
    assert_eq!((urls.leaked, urls.broken), Default::default());
    assert!(urls.altered.keys().all(|pattern| pattern.contains("://")), "{:#?}", urls.altered);
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn otlp_is_held_to_the_same_in_bodies_and_in_attributes() {
    let cases = seeded();
    let lines = Vec::from_iter(cases.iter().map(|case| json!(case.line)));
    let spans = lines.iter().map(|line| scene::span("case", json!({"error": line}))).collect();

    for (name, request) in
        [("bodies", scene::logs(&lines)), ("attributes", scene::traces(json!({}), spans))]
    {
        let arguments =
            ["-f", HOST, "--set=trace_sampling_ratio=1", "--at=otelcol.receiver.otlp.local"];
        let tally = Tally::of(&cases, &tried(&arguments, &request.to_string()));
        tally.print(&format!("OTLP {name}"));
        tally.assert_is_right();
    }
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn fleets_pipelines_hide_what_their_host_asks_for() {
    let mut render = assert_cmd::cargo::cargo_bin_cmd!("alloy-host");
    render.args(["cloud", "render", "--format=json", "--platform=platform.toml", "requests"]);
    let rendered = render.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cloud"));
    let rendered: Value = serde_json::from_slice(&rendered.unwrap().stdout).unwrap();
    let stacks = rendered["stacks"].as_array().unwrap().iter();
    let pipelines = stacks.flat_map(|stack| stack["pipelines"].as_array().unwrap());
    let mut texts = pipelines.map(|pipeline| pipeline["contents"].as_str().unwrap());
    let config = tempfile::Builder::new().suffix(".alloy").tempfile().unwrap();
    fs::write(&config, texts.find(|text| text.contains("loki.write")).unwrap()).unwrap();

    let line = "GET https://shop.example.com/orders with password=hunter2";
    for (level, expected) in [
        ("", "GET https://shop.example.com/<redacted> with password=<redacted>"),
        ("secrets", "GET https://shop.example.com/orders with password=<redacted>"),
        ("none", line),
    ] {
        let variable = format!("--env=ALLOY_HOST_REDACT={level}");
        let at = "--at=loki.process.host_identity";
        assert_eq!(tried(&[config.path().to_str().unwrap(), at, &variable], line), [expected]);
    }
}

#[test]
#[ignore = "a measurement: run bench/pipeline"]
fn measure_alloys_own_secret_filter() {
    let cases = seeded();
    let config = tempfile::Builder::new().suffix(".alloy").tempfile().unwrap();
    let text = "loki.secretfilter \"a\" {\nforward_to = [loki.echo.a.receiver]\n\
                redact_with = \"<redacted>\"\n}\nloki.echo \"a\" { }\n";
    fs::write(&config, text).unwrap();
    let lines = Vec::from_iter(cases.iter().map(|case| &*case.line)).join("\n");

    let arguments = [config.path().to_str().unwrap(), "--lines", "--at=loki.secretfilter.a"];
    Tally::of(&cases, &tried(&arguments, &lines)).print("loki.secretfilter");
}

/// The text of each output, in the order of the sample.
fn tried(arguments: &[&str], sample: &str) -> Vec<String> {
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, sample).unwrap();
    let mut command = without_network(env!("CARGO_BIN_EXE_alloy-host"));
    command.args(["try", "--format=json", "--timeout=120"]).args(arguments);
    let output = command.arg("--alloy").arg(alloy_binary()).arg("--input").arg(input.path());
    let report: Value = serde_json::from_slice(&output.output().unwrap().stdout).unwrap();
    let outputs = report["outputs"].as_array().unwrap_or_else(|| panic!("{report:#}"));
    let text = |output: &Value| {
        output["line"].as_str().or(output["labels"]["error"].as_str()).unwrap().to_owned()
    };
    outputs.iter().map(text).collect()
}

/// By pattern, what arrived wrong.
type Faults = BTreeMap<&'static str, Vec<String>>;

#[derive(Default)]
struct Tally {
    with_secret: usize,
    ordinary: usize,
    leaked: Faults,
    altered: Faults,
    /// JSON that no longer is, or has lost the field after its message.
    broken: Faults,
}

impl Tally {
    fn of(cases: &[Case], arrived: &[String]) -> Self {
        assert_eq!(arrived.len(), cases.len());
        let mut tally = Self::default();
        for (case, line) in cases.iter().zip(arrived) {
            let note =
                |faults: &mut Faults| faults.entry(case.pattern).or_default().push(line.clone());
            if case.secret.is_some() {
                tally.with_secret += 1;
            } else {
                tally.ordinary += 1;
            }
            if case.shows_in(line) {
                note(&mut tally.leaked);
            }
            if case.secret.is_none() && *line != case.line {
                note(&mut tally.altered);
            }
            if case.is_json && !serde_json::from_str(line).is_ok_and(|it: Value| it["try"] == 2) {
                note(&mut tally.broken);
            }
        }
        tally
    }

    fn print(&self, name: &str) {
        let [leaked, altered, broken] = [&self.leaked, &self.altered, &self.broken]
            .map(|faults| faults.values().map(Vec::len).sum::<usize>());
        let Self { with_secret, ordinary, .. } = self;
        println!(
            "{name}: {leaked} of {with_secret} credentials leaked, {altered} of {ordinary} \
             ordinary lines altered, {broken} lines of JSON broken"
        );
    }

    #[track_caller]
    fn assert_is_right(&self) {
        let Self { leaked, altered, broken, .. } = self;
        assert!(
            leaked.is_empty() && altered.is_empty() && broken.is_empty(),
            "leaked: {leaked:#?}\naltered: {altered:#?}\nbroken: {broken:#?}"
        );
    }
}
