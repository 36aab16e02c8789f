//! `alloy-host lint`.

use std::path::PathBuf;

use alloy_host_diagnostic::report::{Exit, Report};
use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_lint::driver;
use alloy_host_lint::driver::inputs::Kind;
use alloy_host_lint::driver::settings::{Code, Deny, PolicyName, RuleLevel};
use alloy_host_lint::driver::{Request, Settings, Summary, formats};
use alloy_host_model::AlloyVersion;
use alloy_host_model::catalogue::Stability;

use super::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files, or directories to search; `-` is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Take the files of a directory singly, and not as one config
    #[arg(long)]
    each_file: bool,
    /// Let a config refer to components that stand elsewhere
    #[arg(long)]
    partial: bool,
    /// Take a config as a module's body, as a Fleet Management pipeline is
    #[arg(long)]
    module: bool,
    /// Make the safe fixes; standard input is then written to standard output
    #[arg(long)]
    fix: bool,
    /// What makes the exit code 1 [default: errors]
    #[arg(long, value_name = "LEVEL")]
    deny: Option<Deny>,
    /// Turn a rule off
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    ignore: Vec<Code>,
    /// Hold the config to a policy
    #[arg(long)]
    policy: Option<PolicyName>,
    /// Prove that all metrics, logs and traces get this label before they leave
    #[arg(long, alias = "required-labels", value_name = "LABEL", value_delimiter = ',')]
    require_label: Vec<String>,
    /// Lint this systemd env file, and require every `sys.env` key to be in it
    #[arg(long, value_name = "FILE")]
    env_file: Vec<PathBuf>,
    /// Render Jinja templates with the variables in this YAML or JSON file; a later file wins
    #[arg(long, value_name = "FILE")]
    vars: Vec<PathBuf>,
    /// generally-available, public-preview or experimental, as Alloy is run
    #[arg(long, visible_alias = "stability.level", value_name = "LEVEL")]
    stability_level: Option<Stability>,
    /// Allow community components
    #[arg(long, visible_alias = "feature.community-components.enabled", value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    community_components: Option<bool>,
    /// The Alloy that will run it: a name that this release lacks is an error
    #[arg(long, value_name = "VERSION")]
    alloy_version: Option<AlloyVersion>,
    /// Also report what going from `--alloy-version` to this release removes or changes
    #[arg(long, value_name = "VERSION")]
    upgrade_to: Option<AlloyVersion>,
    /// What the named files are, if their suffix and their first line don't tell
    #[arg(long)]
    kind: Option<Kind>,
    /// The path that standard input is reported under, and finds its settings and imports by
    #[arg(long, value_name = "PATH")]
    stdin_filename: Option<String>,
    /// Read these settings, and not the nearest alloy-host.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read no alloy-host.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

pub fn run(args: &Args, format: Format) -> Report {
    let summary = match request(args) {
        Ok(request) => driver::run(&request),
        Err(error) => Summary { exit: Exit::Usage, diagnostics: vec![error], ..Summary::default() },
    };
    let closing = closing_line(&summary, args.fix);
    let Summary { exit, diagnostics, files, changes, fixed_input, .. } = summary;
    let report = Report { exit, changed: !changes.is_empty(), ..Report::default() };
    let why = |code: &str| driver::codes().find(|topic| topic.code == code).map(|topic| topic.why);
    match format {
        Format::Sarif => return report.text(formats::sarif(&diagnostics, why)),
        Format::Github => return report.text(formats::github(&diagnostics)),
        _ => {}
    }
    let report = Report { diagnostics, changes, ..report }.detail("files", files);
    match fixed_input.and_then(|bytes| String::from_utf8(bytes).ok()) {
        Some(text) if format == Format::Json => report.detail("text", text),
        Some(text) => report.text(text).raw(),
        None => report.text(closing),
    }
}

fn request(args: &Args) -> Result<Request, Diagnostic> {
    if args.fix && args.paths.len() > 1 && args.paths.iter().any(|path| path == "-") {
        let usage = Diagnostic::error("usage", "with `--fix`, `-` can't be given with other paths");
        return Err(usage.help("fix standard input in a run of its own"));
    }
    let flags = Settings {
        stability_level: args.stability_level,
        community_components: args.community_components,
        alloy_version: args.alloy_version,
        upgrade_to: args.upgrade_to,
        policy: args.policy,
        deny: args.deny,
        each_file: args.each_file.then_some(true),
        partial: args.partial.then_some(true),
        module: args.module.then_some(true),
        required_labels: args.require_label.clone(),
        vars: Vec::new(),
        rules: args.ignore.iter().map(|code| (*code, RuleLevel::Off)).collect(),
    };
    let settings = match &args.config {
        Some(path) => Some(Settings::read(path)?),
        None if args.no_config => Some(Settings::default()),
        None => None,
    };
    Ok(Request {
        paths: args.paths.clone(),
        kind: args.kind,
        stdin_name: args.stdin_filename.clone(),
        env_files: args.env_file.clone(),
        vars: args.vars.clone(),
        fix: args.fix,
        flags,
        settings,
    })
}

fn closing_line(summary: &Summary, fixed: bool) -> String {
    let counted = |(level, noun)| {
        let number = summary.diagnostics.iter().filter(|it| it.level == level).count();
        if number > 0 { Some(count(number, noun)) } else { None }
    };
    let levels = [(Level::Error, "error"), (Level::Warning, "warning"), (Level::Note, "note")];
    let counts: Vec<_> = levels.into_iter().filter_map(counted).collect();
    let found = if counts.is_empty() { "no problems".to_owned() } else { counts.join(", ") };
    let fixes = match (summary.fixable, fixed) {
        (0, _) => String::new(),
        (number, false) => format!("; `--fix` fixes {number}"),
        (_, true) => "; a config is fixed only if it then parses".to_owned(),
    };
    format!("{found} in {}{fixes}\n", count(summary.files, "file"))
}
