//! Arguments in, text or JSON out. No decisions.

mod cloud;
mod credentials;
mod describe;
mod doctor;
mod explain;
mod fleet_hook;
mod fmt;
mod graph;
mod init;
mod install;
mod lint;
mod lsp;
pub mod output;
#[cfg(test)]
mod reference;
mod spool;
mod test;
mod r#try;
mod unit_hook;

use std::io::Write;
use std::process::ExitCode;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::{Exit, Report, Spelling};
use alloy_host_preset::spec::spelling;
use clap::{Parser, Subcommand, ValueEnum};

const EXIT_CODES: &str = "\
0  done, or nothing found
1  refused, or findings; nothing was changed
2  wrong usage, or an input that can't be read
3  failed while changing something; the report says what was undone and what stands";

/// Installs, checks and removes Grafana Alloy on a Linux host, and lints and formats its configs
#[derive(Debug, Parser)]
#[command(name = "alloy-host", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How to print the result; sarif is for `lint`, junit for `test`, github for both, mermaid and dot for `graph`
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    /// How messages write the keys of a spec: as a file does, or as one of the two roles does. By default, as the files of `-f` do
    #[arg(long, global = true, value_enum, hide = true, env = "ALLOY_HOST_SPELLING")]
    spelling: Option<SpellingName>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum SpellingName {
    Toml,
    Yaml,
    #[value(name = "grafana_alloy")]
    GrafanaAlloy,
    Alloy,
}

impl From<SpellingName> for Spelling {
    fn from(name: SpellingName) -> Self {
        match name {
            SpellingName::Toml => Self::Toml,
            SpellingName::Yaml => Self::Yaml,
            SpellingName::GrafanaAlloy => Self::Inventory,
            SpellingName::Alloy => Self::AlloyRole,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
    Junit,
    Mermaid,
    Dot,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Start here: write a spec and a config from what this host runs. Changes nothing else
    Init(init::Args),
    /// Run every gate and report every failure at once. Changes nothing
    Preflight(install::PreflightArgs),
    /// Show what `apply` would change, with diffs. Changes nothing
    Plan(install::PlanArgs),
    /// Install Alloy where `enabled` is true, and take it off where it is false
    Apply(install::SpecArgs),
    /// Take Alloy off: `apply` with `enabled = false`
    Teardown(install::SpecArgs),
    /// Show what is installed, what has drifted and whether it is healthy. Exits 1 if anything is off
    Status,
    /// Print the config, the unit, or Prometheus rules that alert on the hosts. Needs no root, host or secret
    Render(install::RenderArgs),
    /// Say why telemetry does not arrive
    Doctor(doctor::Args),
    /// Find mistakes in Alloy configs, units and env files
    Lint(lint::Args),
    /// Format Alloy configs
    Fmt(fmt::Args),
    /// Show how data flows through a config
    Graph(graph::Args),
    /// Show what a pipeline makes of sample data, in the real Alloy
    Try(Box<r#try::Args>),
    /// Run the cases of `*.test.yaml` files through the real Alloy
    Test(test::Args),
    /// Run the language server on standard input and output
    Lsp(lsp::Args),
    /// Provision pipelines and credentials for Grafana Cloud stacks
    Cloud(cloud::Args),
    /// Fetch this host's credentials from the secret store
    Credentials(credentials::Args),
    /// The service behind `buffer = "disk"`. Its unit starts it
    Spool(spool::Args),
    /// What Alloy's unit runs around Alloy where `fleet_url` is set
    #[command(hide = true, subcommand)]
    FleetHook(fleet_hook::Hook),
    /// What Alloy's unit runs as root around Alloy
    #[command(hide = true, subcommand)]
    UnitHook(unit_hook::Hook),
    /// Explain a gate, a lint rule, a spec key or an Alloy component; without a name, list them
    Explain(explain::Args),
    /// Print the JSON Schema of the spec
    Schema,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

/// Runs the command line, and returns its exit code.
pub fn main() -> ExitCode {
    let (report, format) = match Cli::try_parse() {
        Ok(cli) => {
            let mut report = run(&cli);
            report.spelling = cli.spelling.map_or(report.spelling, Spelling::from);
            spelling::spell(&mut report);
            if matches!(cli.command, Command::Status | Command::Doctor(_)) {
                spelling::spell_details(&mut report);
            }
            (report, cli.format)
        }
        Err(error) if error.use_stderr() && wants_json() => {
            let message = error.render().to_string();
            let usage = Diagnostic::error(
                alloy_host_diagnostic::code::USAGE,
                message.trim_start_matches("error: ").trim(),
            );
            (Report::usage(usage.help("see `alloy-host --help`")), Format::Json)
        }
        Err(error) => {
            let _ = error.print();
            let exit = if error.use_stderr() { Exit::Usage } else { Exit::Done };
            return ExitCode::from(exit as u8);
        }
    };
    match output::print(&report, format) {
        Err(error) if report.exit == Exit::Done => {
            let _ = writeln!(std::io::stderr(), "error: can't write the result: {error}");
            ExitCode::from(if report.changed { Exit::Failed } else { Exit::Usage } as u8)
        }
        _ => ExitCode::from(report.exit as u8),
    }
}

fn run(Cli { command, format, .. }: &Cli) -> Report {
    let format = *format;
    let only_for = match (format, command) {
        (Format::Text | Format::Json, _)
        | (Format::Sarif | Format::Github, Command::Lint(_))
        | (Format::Junit | Format::Github, Command::Test(_))
        | (Format::Mermaid | Format::Dot, Command::Graph(_)) => None,
        (Format::Sarif, _) => Some("lint"),
        (Format::Github, _) => Some("lint` or `test"),
        (Format::Junit, _) => Some("test"),
        (Format::Mermaid | Format::Dot, _) => Some("graph"),
    };
    if let Some(name) = only_for {
        let usage = Diagnostic::error(
            alloy_host_diagnostic::code::USAGE,
            format!("only `{name}` prints that format"),
        );
        return Report::usage(usage.help("use `--format text` or `--format json`"));
    }
    match command {
        Command::Init(args) => init::run(args, format),
        Command::Preflight(args) => install::preflight(args),
        Command::Plan(args) => install::plan(args),
        Command::Apply(spec) => install::apply(spec, None, format),
        Command::Teardown(spec) => install::apply(spec, Some(false), format),
        Command::Status => install::status(),
        Command::Render(args) => install::render(args),
        Command::Explain(args) => explain::run(args),
        Command::Schema => describe::schema(),
        Command::Completions { shell } => describe::completions(*shell),
        Command::Man => describe::man(),
        Command::Doctor(args) => doctor::run(args, format),
        Command::Lint(args) => lint::run(args, format),
        Command::Fmt(args) => fmt::run(args, format),
        Command::Graph(args) => graph::run(args, format),
        Command::Try(args) => r#try::run(args, format),
        Command::Test(args) => test::run(args, format),
        Command::Lsp(args) => lsp::run(args, format),
        Command::Cloud(args) => cloud::run(args, format),
        Command::Spool(args) => spool::run(args),
        Command::FleetHook(hook) => fleet_hook::run(hook),
        Command::UnitHook(hook) => unit_hook::run(hook),
        Command::Credentials(args) => credentials::run(args, format),
    }
}

/// A usage error is JSON too, though the arguments did not parse.
fn wants_json() -> bool {
    let args: Vec<_> = std::env::args_os().collect();
    args.iter().any(|arg| arg == "--format=json")
        || args.windows(2).any(|pair| pair[0] == "--format" && pair[1] == "json")
}
