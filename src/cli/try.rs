//! `alloy-host try`.

#[cfg(target_os = "linux")]
mod on_host;
mod printer;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::code::USAGE;
use alloy_host_diagnostic::report::Report;
use alloy_host_model::load::unreadable;
use alloy_host_preset as preset;
use alloy_host_trial::review::{self, Plans, Request};
use alloy_host_trial::secrets::{self, Secrets};
use alloy_host_trial::suite::{self, Seen, Subject};
use alloy_host_trial::{self as trial, Config, Entrance, Labels, Runner};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use printer::Printer;

use super::Format;
use super::install::{SpecArgs, taken_as_enabled};
use crate::install;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A config, or a directory of them as for `alloy run`. Without it, the one that the spec renders, or else the one that Alloy runs on this host
    #[arg(value_name = "CONFIG", conflicts_with_all = ["files", "assignments"])]
    config: Option<PathBuf>,
    /// The component that reads the sample, or is sent it [default: the only source]
    #[arg(long, value_name = "COMPONENT")]
    at: Option<String>,
    /// The sample; `-` is standard input [default: what the source reads on this host]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Give each input this label, over any that the source gives
    #[arg(long, value_name = "K=V", value_parser = Pair)]
    label: Vec<(String, String)>,
    /// Show what each stage and rule changes
    #[arg(long)]
    stages: bool,
    /// Show only what differs from this config, or from that of this spec file
    #[arg(long, value_name = "OTHER", conflicts_with_all = ["stages", "save"])]
    against: Option<PathBuf>,
    /// Show only the findings and the cost, by metric, label and stream
    #[arg(long, conflicts_with = "save")]
    summary: bool,
    /// Pick the source's target that has this label, or give it to one that would be discovered
    #[arg(long, value_name = "K=V", value_parser = Pair)]
    target: Vec<(String, String)>,
    /// A value of `sys.env`. No other variable is set
    #[arg(long, value_name = "K=V", value_parser = Pair)]
    env: Vec<(String, String)>,
    /// The value of `constants.hostname` [default: this machine's; with `--save`, test-host]
    #[arg(long, value_name = "NAME")]
    hostname: Option<String>,
    /// Lead the sample around a processor
    #[arg(long, value_name = "COMPONENT")]
    skip: Vec<String>,
    /// Take the sample as log lines, though it looks like another kind
    #[arg(long)]
    lines: bool,
    /// Add the sample and its result to this `*.test.yaml` file, as a case
    #[arg(long, value_name = "FILE", conflicts_with = "assignments", requires = "input")]
    save: Option<PathBuf>,
    /// The name of that case
    #[arg(long, requires = "save")]
    name: Option<String>,
    /// Only download the pinned Alloy into your cache, for `try` and `test` to use
    #[arg(long, conflicts_with_all = ["config", "at", "input"])]
    fetch_alloy: bool,
    #[command(flatten)]
    alloy: AlloyArgs,
    #[command(flatten)]
    spec: SpecArgs,
}

#[derive(Debug, clap::Args)]
pub struct AlloyArgs {
    /// The Alloy to run [default: the installed one, else that on PATH, else the fetched one]
    #[arg(long, value_name = "BIN")]
    alloy: Option<PathBuf>,
    /// Give up on an Alloy that makes no progress for this long
    #[arg(long, value_name = "SECONDS", default_value_t = Runner::DEFAULT_TIMEOUT.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
}

impl AlloyArgs {
    pub fn of(alloy: Option<PathBuf>) -> Self {
        Self { alloy, timeout: Runner::DEFAULT_TIMEOUT.as_secs() }
    }

    pub fn runner(&self) -> Result<Runner, Diagnostic> {
        let pinned =
            alloy_host_preset::spec::keys::find("version").and_then(|key| key.default.as_str());
        let binary = trial::find_alloy(self.alloy.as_deref(), pinned.unwrap_or_default())?;
        Ok(Runner::new(binary, Duration::from_secs(self.timeout)))
    }
}

/// Reads `K=V`. Unlike clap's own parsers, it does not quote what it refuses: that may be a token.
#[derive(Clone)]
struct Pair;

impl clap::builder::TypedValueParser for Pair {
    type Value = (String, String);

    fn parse_ref(
        &self,
        command: &clap::Command,
        option: Option<&clap::Arg>,
        text: &std::ffi::OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let pair = text.to_str().and_then(|text| text.split_once('='));
        let pair = pair.filter(|(key, _)| !key.trim().is_empty());
        pair.map(|(key, value)| (key.trim().to_owned(), value.to_owned())).ok_or_else(|| {
            let name = option.and_then(clap::Arg::get_long).unwrap_or_default();
            let message = format!("`--{name}` takes KEY=VALUE");
            command.clone().error(clap::error::ErrorKind::ValueValidation, message)
        })
    }
}

pub fn config_of(subject: &Subject) -> Result<Config, Diagnostic> {
    match subject {
        Subject::Config(path) => Config::read(path),
        Subject::Spec(files) => rendered(&SpecArgs::of(files)),
    }
}

fn rendered(spec: &SpecArgs) -> Result<Config, Diagnostic> {
    let checked = install::check(&spec.request(taken_as_enabled())?)?;
    if let Some(error) = checked.diagnostics.iter().find(|found| found.is_error()) {
        return Err(error.clone());
    }
    if !checked.spec.enabled {
        return Err(Diagnostic::error(USAGE, "this spec renders no config")
            .help("add `--set enabled=true`"));
    }
    let files = install::own_files(&checked, false)?;
    Ok(crate::to_try::to_try(&preset::Rendered::new(&checked, files, &preset::JOURNAL_GROUPS)?))
}

pub fn refusal(error: Diagnostic) -> Report {
    Report { exit: trial::code::exit(&error), ..Report::findings(vec![error]) }
}

pub fn run(args: &Args, format: Format) -> Report {
    #[cfg(target_os = "linux")]
    if args.fetch_alloy {
        return args.spec.run(taken_as_enabled(), crate::fetch_alloy::run);
    }
    attempt(args, format).unwrap_or_else(|error| refusal(error).detail("outputs", [(); 0]))
}

fn attempt(args: &Args, format: Format) -> Result<Report, Diagnostic> {
    if args.fetch_alloy {
        let error = Diagnostic::error(USAGE, "`--fetch-alloy` needs Linux");
        return Err(error.help("install Alloy, and put it on PATH"));
    }
    let needs_input = args.input.as_ref().is_some_and(|it| it == "-") || args.save.is_some();
    if needs_input && args.spec.files().iter().any(|file| file == "-") {
        let message = "the spec can't come from standard input with `--input -` or `--save`";
        return Err(Diagnostic::error(USAGE, message).help("put the spec in a file"));
    }
    let config = match &args.config {
        Some(path) => Some(Config::read(path)?),
        None if args.spec.is_given() => Some(rendered(&args.spec)?),
        None if args.save.is_some() => {
            let error =
                Diagnostic::error(USAGE, "`--save` needs the config that the test is about");
            return Err(error.help("name it, or give a spec with `-f`"));
        }
        None => None,
    };
    let against = args.against.as_deref().map(|path| config_of(&subject(path))).transpose()?;
    match (config, &args.input) {
        (Some(config), Some(input)) => {
            with_input(args, format, input, args.entrance(&config)?, |entrance| {
                Ok((Plans::of(&config, against.as_ref(), entrance)?, args.alloy.runner()?))
            })
        }
        #[cfg(target_os = "linux")]
        (config, _) => on_host::attempt(args, format, config, against.as_ref()),
        #[cfg(not(target_os = "linux"))]
        _ => Err(Diagnostic::error(
            USAGE,
            "only on Linux can the config or the sample come from the host",
        )
        .help("name a config, and give a sample with `--input`")),
    }
}

impl Args {
    fn entrance(&self, config: &Config) -> Result<Entrance, Diagnostic> {
        let test_hostname =
            if self.save.is_some() { Some(suite::HOSTNAME.to_owned()) } else { None };
        Ok(Entrance {
            at: self.at.clone().map_or_else(|| trial::only_source(config), Ok)?,
            target: self.target.iter().cloned().collect(),
            env: self.env.iter().cloned().collect(),
            skip: self.skip.clone(),
            hostname: self.hostname.clone().or(test_hostname),
        })
    }
}

fn unwritable(error: io::Error) -> Diagnostic {
    Diagnostic::error(USAGE, format!("can't write the result: {error}"))
}

/// A closed pipe is no error: the reader has seen enough.
fn finish(report: Report, printed: io::Result<()>) -> Result<Report, Diagnostic> {
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(unwritable(error)),
        _ => Ok(Report { is_printed: true, ..report }),
    }
}

/// `prepare` is given the entrance once the secrets of a case that is to be saved are replaced.
fn with_input(
    args: &Args,
    format: Format,
    input: &Path,
    mut entrance: Entrance,
    prepare: impl FnOnce(&Entrance) -> Result<(Plans, Runner), Diagnostic>,
) -> Result<Report, Diagnostic> {
    let secrets = &Secrets::of(&[&entrance.env], "");
    let mut labels: Labels = args.label.iter().cloned().collect();
    let (name, mut sample, length) = open(input)?;
    let mut kept = args.save.as_ref().map(|_| keep(&mut sample)).transpose()?;
    // The run is that of the saved case, so that the case holds without the secrets.
    let replaced = kept.as_mut().map_or(0, |sample| {
        secrets::replace(&mut [&mut entrance.env, &mut entrance.target, &mut labels], sample)
    });
    let (plans, runner) = prepare(&entrance).map_err(|error| secrets.mask_diagnostic(error))?;
    trial::clean_up_on_signals()?;
    let request = Request {
        runner: &runner,
        entrance: &entrance,
        labels: &labels,
        stages: args.stages,
        lines: args.lines,
        is_text: args.save.is_some(),
    };

    let mut printer = Printer::new(args, format, secrets).map_err(unwritable)?;
    let (mut printed, mut journeys) = (Ok(()), Vec::new());
    let bar = progress("trying", length);
    let whole = kept.as_deref().unwrap_or_default().as_bytes().chain(sample);
    let summary =
        review::run(&request, plans, &name, BufReader::with_capacity(64 << 10, whole), |part| {
            bar.set_position(part.bytes_read as u64);
            if kept.is_some() {
                journeys.extend(part.journeys.clone());
            }
            printed = bar.suspend(|| printer.part(part));
            if printed.is_ok() || kept.is_some() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
    let summary = summary.map_err(|error| secrets.mask_diagnostic(error))?;
    drop(bar);

    let findings = summary.diagnostics.iter().map(|found| secrets.mask_diagnostic(found.clone()));
    let mut report = Report::findings(findings.chain(replaced_note(replaced)).collect());
    if let Some((path, input)) = args.save.as_ref().zip(kept.as_deref()) {
        let subject = args
            .config
            .clone()
            .map_or_else(|| Subject::Spec(args.spec.files().to_vec()), Subject::Config);
        let seen = Seen {
            name: args.name.as_deref(),
            subject,
            entrance: &entrance,
            labels: &labels,
            input,
            journeys: &journeys,
        };
        report.changes.push(suite::save(path, &seen)?);
        report.changed = true;
    }
    let printed = printed.and_then(|()| printer.end(&mut report, &summary));
    finish(report, printed)
}

fn replaced_note(secrets: usize) -> Option<Diagnostic> {
    let message = format!(
        "this ran and is saved with a harmless word in the place of {}",
        alloy_host_diagnostic::text::count(secrets, "secret")
    );
    let help = "if a stage needs a secret's shape, put a made-up one into the file, and run `alloy-host test --update`";
    (secrets > 0).then(|| Diagnostic::note(trial::code::ASSUMED, message).help(help))
}

/// On a terminal only, until it is dropped. Without a number of bytes, it is a spinner.
pub fn progress(message: &'static str, bytes: Option<u64>) -> ProgressBar {
    let template = bytes.map_or("{spinner} {msg}", |_| "{msg} {wide_bar} {bytes}/{total_bytes}");
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(bytes.unwrap_or_default()).with_style(style).with_message(message);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.with_finish(ProgressFinish::AndClear)
}

fn subject(path: &Path) -> Subject {
    match path.extension().and_then(|suffix| suffix.to_str()) {
        Some("toml" | "yaml" | "yml" | "json") => Subject::Spec(vec![path.to_owned()]),
        _ => Subject::Config(path.to_owned()),
    }
}

/// Its name, its bytes and, of a regular file, their number.
type Input = (String, Box<dyn Read>, Option<u64>);

fn open(path: &Path) -> Result<Input, Diagnostic> {
    if path == "-" {
        return Ok(("standard input".to_owned(), Box::new(io::stdin()), None));
    }
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    let length = file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
    Ok((path.display().to_string(), Box::new(file), length))
}

/// The whole of a sample that is to be saved.
fn keep(sample: &mut dyn Read) -> Result<String, Diagnostic> {
    let text = alloy_host_fs::read_limited(sample, 1)
        .and_then(|bytes| String::from_utf8(bytes).map_err(io::Error::other));
    text.map_err(|error| {
        Diagnostic::error(trial::code::BAD_SAMPLE, format!("can't save the sample: {error}"))
            .help("save a few lines of it, or write a case with `input_file` and run `alloy-host test --update`")
    })
}
