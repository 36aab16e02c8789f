//! `alloy-host test`.

use std::cell::RefCell;
use std::path::PathBuf;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::Report;
use alloy_host_lint::driver::formats;
use alloy_host_trial::suite::{self, Outcome, Tester};
use alloy_host_trial::{Config, clean_up_on_signals, code};

use super::Format;
use super::r#try::{AlloyArgs, config_of, progress, refusal};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Test files, or directories to search for `*.test.yaml`
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Run only the cases whose name has this in it
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Rewrite each `outputs` that does not hold, and give one to each case that asserts nothing
    #[arg(long)]
    update: bool,
    /// Only print the JSON Schema of a test file
    #[arg(long)]
    schema: bool,
    #[command(flatten)]
    alloy: AlloyArgs,
}

pub fn run(args: &Args, format: Format) -> Report {
    if args.schema {
        let schema = serde_json::from_str::<serde_json::Value>(suite::SCHEMA).ok();
        return Report::default().text(suite::SCHEMA).detail("schema", schema).raw();
    }
    let outcome = match outcome(args) {
        Ok(outcome) => outcome,
        Err(error) if matches!(format, Format::Text | Format::Json) => return refusal(error),
        Err(error) => {
            Outcome { broken: vec![("alloy-host test".to_owned(), error)], ..Outcome::default() }
        }
    };
    let mut diagnostics = outcome.errors();
    let exit = diagnostics.iter().map(code::exit).max().unwrap_or_default();
    let report = Report { exit, changed: !outcome.changes.is_empty(), ..Report::default() };
    match format {
        Format::Junit => report.text(outcome.junit()),
        Format::Github => {
            diagnostics.extend(outcome.unreached());
            report.text(formats::github(&diagnostics))
        }
        _ => Report { diagnostics, changes: outcome.changes.clone(), ..report }
            .text(outcome.text())
            .detail("cases", outcome.cases)
            .detail("coverage", outcome.coverage),
    }
}

fn outcome(args: &Args) -> Result<Outcome, Diagnostic> {
    let files = suite::find(&args.paths)?;
    let only = args.only.as_deref().unwrap_or_default();
    let mut tester = Tester::new(args.alloy.runner()?);
    (tester.only, tester.update) = (only.to_owned(), args.update);
    clean_up_on_signals()?;
    let _spinner = progress("testing", None);
    let outcome = tester.run(&files, &config_of);
    if outcome.cases.is_empty() && outcome.broken.is_empty() {
        let error = Diagnostic::error(
            alloy_host_diagnostic::code::USAGE,
            format!("no case has `{only}` in its name"),
        );
        return Err(error.help("correct `--only`"));
    }
    Ok(outcome)
}

/// Tests the pipelines of `cloud`. Alloy is looked for only once one has tests.
pub fn of_pipelines(alloy: Option<PathBuf>) -> impl Fn(&[PathBuf], &str, &str) -> Vec<Diagnostic> {
    let (alloy, kept) = (AlloyArgs::of(alloy), RefCell::new(None));
    move |files, name, text| {
        let start = || clean_up_on_signals().and_then(|()| alloy.runner()).map(Tester::new);
        match kept.borrow_mut().get_or_insert_with(start) {
            Ok(tester) => {
                tester.run(files, &|_| Ok(Config::text(&format!("<{name}>"), text))).errors()
            }
            Err(error) => vec![error.clone()],
        }
    }
}
