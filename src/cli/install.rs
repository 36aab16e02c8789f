//! The commands that take a spec.

use std::path::PathBuf;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::Report;
use alloy_host_preset as preset;
use alloy_host_preset::spec::{Document, Request, Spec};
use alloy_host_runtime::env_file::EnvFile;

use crate::install;

#[derive(Debug, clap::Args)]
pub struct SpecArgs {
    /// A spec in TOML, YAML or JSON; `-` is standard input. Repeat it to layer files. Without one,
    /// the base is the spec last applied on this host
    #[arg(short, long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Set one key, over any file. `KEY.FIELD=VALUE` sets one field of a table, and `KEY-=FIELD` removes one
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<String>,
}

impl SpecArgs {
    pub fn of(files: &[PathBuf]) -> Self {
        Self { files: files.to_vec(), assignments: Vec::new() }
    }

    pub fn is_given(&self) -> bool {
        !self.files.is_empty() || !self.assignments.is_empty()
    }

    pub fn of_assignments(assignments: &[String]) -> Self {
        Self { files: Vec::new(), assignments: assignments.to_vec() }
    }

    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Runs `command`, unless a file can't be read.
    pub fn run(
        &self,
        base: Request,
        command: impl FnOnce(&Request) -> Result<Report, Diagnostic>,
    ) -> Report {
        self.request(base).map_or_else(Report::usage, |request| {
            let report = command(&request).unwrap_or_else(|error| Report::refused(vec![error]));
            Report { spelling: request.spelling(), ..report }
        })
    }

    pub fn request(&self, base: Request) -> Result<Request, Diagnostic> {
        let split = |assignment: &String| match assignment.split_once('=') {
            Some((key, value)) => Ok((key.trim().to_owned(), value.to_owned())),
            // Not quoted back: it may be a token.
            None => Err(Diagnostic::error(
                alloy_host_diagnostic::code::USAGE,
                "`--set` takes KEY=VALUE",
            )
            .help("write it as `--set region=eu-west`")),
        };
        self.assignments.iter().map(split).collect::<Result<_, _>>().and_then(|assignments| {
            let documents =
                self.files.iter().map(|path| Document::open(path)).collect::<Result<_, _>>()?;
            Ok(Request { documents, assignments, ..base })
        })
    }
}

pub fn taken_as_enabled() -> Request {
    Request { assumed: Some(true), ..Request::default() }
}

#[derive(Debug, clap::Args)]
pub struct PreflightArgs {
    #[command(flatten)]
    spec: SpecArgs,
    /// Also probe each endpoint with its credentials. The probes store no data
    #[arg(long)]
    online: bool,
}

pub fn preflight(args: &PreflightArgs) -> Report {
    args.spec.run(taken_as_enabled(), |request| install::preflight(request, args.online))
}

#[derive(Debug, clap::Args)]
pub struct PlanArgs {
    #[command(flatten)]
    spec: SpecArgs,
    /// Also show what the change does to this host's series and log streams, by a sample of its sources
    #[arg(long)]
    data: bool,
    /// The Alloy that runs that sample [default: the installed one]
    #[arg(long, value_name = "BIN", requires = "data")]
    alloy: Option<PathBuf>,
}

pub fn plan(PlanArgs { spec, data, alloy }: &PlanArgs) -> Report {
    if *data {
        return spec
            .run(Request::default(), |request| install::plan_with_data(request, alloy.as_deref()));
    }
    spec.run(Request::default(), install::plan)
}

pub fn status() -> Report {
    install::status().unwrap_or_else(|error| Report::findings(vec![error]))
}

/// The text form leaves the diffs to `plan`.
pub fn apply(spec: &SpecArgs, forced: Option<bool>, format: super::Format) -> Report {
    let mut report = spec.run(Request { forced, ..Request::default() }, install::apply);
    if format == super::Format::Text {
        report.changes.iter_mut().for_each(|change| change.diff = None);
    }
    report
}

#[derive(Debug, clap::Args)]
pub struct RenderArgs {
    /// Which file to print
    #[arg(value_enum)]
    what: Rendered,
    #[command(flatten)]
    spec: SpecArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Rendered {
    Config,
    Unit,
    Alerts,
}

pub fn render(args: &RenderArgs) -> Report {
    let render = |request: &Request| {
        let checked = install::check(request)?;
        let (spec, mut diagnostics) = (&checked.spec, checked.diagnostics.clone());
        if !checked.is_valid() || !spec.enabled {
            return Ok(Report::findings(diagnostics));
        }
        let files = install::own_files(&checked, false)?;
        let rendered = preset::Rendered::new(&checked, files, &preset::JOURNAL_GROUPS)?;
        diagnostics.extend(rendered.findings(&checked));
        let known = preset::known_secrets(spec, &readable_secret_file(spec));
        diagnostics.iter_mut().for_each(|found| known.hide_in(found));
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(Report::findings(diagnostics));
        }
        let text = match args.what {
            Rendered::Config => rendered.shown_config(&known),
            Rendered::Unit => rendered.unit,
            Rendered::Alerts => {
                let alerts = preset::alerts::alerts(spec)?;
                diagnostics.extend(alerts.left_out);
                alerts.text
            }
        };
        Ok(Report::findings(diagnostics).detail("content", &text).text(text))
    };
    let report =
        |request: &Request| render(request).or_else(|error| Ok(Report::findings(vec![error])));
    args.spec.run(taken_as_enabled(), report).raw()
}

/// It is empty unless the file is here and this user may read it.
fn readable_secret_file(spec: &Spec) -> EnvFile {
    let file = alloy_host_fs::open_regular(spec.secret_file.as_ref());
    EnvFile::parse(&file.and_then(|file| alloy_host_fs::read_limited(file, 8)).unwrap_or_default())
}
