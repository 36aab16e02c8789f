//! `alloy-host cloud`.

use std::path::PathBuf;
use std::time::Duration;

use alloy_host_cloud as cloud;
use alloy_host_cloud::{Destination, HostName, Name, Options, Selection};
use alloy_host_diagnostic::report::Report;
use alloy_host_model::strings::duration;

use super::Format;

const TOKENS: &str = "The organisation's token is read from GRAFANA_CLOUD_ACCESS_POLICY_TOKEN, \
                      and a Vault store's from VAULT_TOKEN.";

#[derive(Debug, clap::Args)]
#[command(after_help = TOKENS)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Show what apply would change, and change nothing
    #[command(after_help = TOKENS)]
    Plan(Stacks),
    /// Mint and rotate credentials, sync pipelines, and act on removed requests
    #[command(after_help = TOKENS)]
    Apply(Stacks),
    /// Show each stack's uid, tokens and stage, and all that removed requests have left
    #[command(after_help = TOKENS)]
    Status(Stacks),
    /// Check the files and print each request's pipelines and host spec, offline
    Render {
        #[command(flatten)]
        stacks: Stacks,
        /// Print only the part of a host's spec that one request gives, as TOML
        #[arg(long)]
        spec: bool,
    },
    /// List the collectors that have registered, with the pipelines that each one matches
    Collectors(Stacks),
    /// Give one host its own read-only way into the secret store, and print its spec
    Enroll(Enroll),
}

#[derive(Debug, clap::Args)]
struct Files {
    /// The platform file
    #[arg(long, value_name = "FILE")]
    platform: PathBuf,
    /// The directory of requests
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// The longest single wait for a rate limit, a server or another run
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = wait)]
    max_wait: Duration,
}

#[derive(Debug, clap::Args)]
struct Stacks {
    #[command(flatten)]
    files: Files,
    /// Only this request; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<Name>,
    /// Leave this request alone; may be repeated
    #[arg(long, value_name = "NAME")]
    skip: Vec<Name>,
    /// The Alloy that runs the pipelines' `tests`, if not the one that `alloy-host test` would find
    #[arg(long, value_name = "BIN")]
    alloy: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
struct Enroll {
    #[command(flatten)]
    files: Files,
    /// The request of the host's stack
    #[arg(long, value_name = "NAME")]
    request: Name,
    /// A name for the host, unique in its stack
    #[arg(long, value_name = "NAME")]
    host: HostName,
    /// The new 0600 file to write the enrolment to: the host's `credentials_file`
    #[arg(long, value_name = "FILE", required_unless_present = "revoke")]
    out: Option<PathBuf>,
    /// With a directory store, where the host sees its own folder of it
    #[arg(long, value_name = "DIR")]
    mounted_at: Option<PathBuf>,
    /// End the host's access instead
    #[arg(long, conflicts_with_all = ["out", "mounted_at"])]
    revoke: bool,
}

#[cfg(not(target_os = "linux"))]
pub fn run(args: &Args, _format: Format) -> Report {
    let Command::Render { stacks, spec } = &args.command else {
        return Report::findings(vec![crate::install::needs_linux()]);
    };
    cloud::render(&stacks.options(), *spec).unwrap_or_else(Report::from)
}

#[cfg(target_os = "linux")]
pub fn run(args: &Args, _format: Format) -> Report {
    let outcome = match &args.command {
        Command::Plan(stacks) => cloud::plan(&stacks.options()),
        Command::Apply(stacks) => cloud::apply(&stacks.options()),
        Command::Status(stacks) => cloud::status(&stacks.options()),
        Command::Render { stacks, spec } => cloud::render(&stacks.options(), *spec),
        Command::Collectors(stacks) => cloud::collectors(&stacks.options()),
        Command::Enroll(Enroll { files, request, host, out: Some(out), mounted_at, .. }) => {
            let destination = Destination { out: out.clone(), mounted_at: mounted_at.clone() };
            cloud::enroll(&files.options(), request, host, &destination)
        }
        Command::Enroll(Enroll { files, request, host, .. }) => {
            cloud::revoke(&files.options(), request, host)
        }
    };
    outcome.unwrap_or_else(Report::from)
}

impl Files {
    fn options(&self) -> Options {
        Options {
            platform_file: self.platform.clone(),
            directory: self.directory.clone(),
            selection: Selection::default(),
            max_wait: self.max_wait,
            test: Box::new(super::test::of_pipelines(None)),
        }
    }
}

impl Stacks {
    fn options(&self) -> Options {
        let [only, skip] = [&self.only, &self.skip].map(|names| names.iter().cloned().collect());
        let test = Box::new(super::test::of_pipelines(self.alloy.clone()));
        Options { selection: Selection { only, skip }, test, ..self.files.options() }
    }
}

fn wait(text: &str) -> Result<Duration, String> {
    let nanoseconds = duration::parse(text).map_err(|fault| fault.message)?;
    nanoseconds.try_into().map(Duration::from_nanos).map_err(|_| "it is negative".to_owned())
}
