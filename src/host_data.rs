//! `plan --data`, and `try` without `--input`: finds out how this host's Alloy runs, and how it will.

use std::path::{Path, PathBuf};

use alloy_host_converge::planned_identity;
use alloy_host_delivery::subject::{Request, Subject};
use alloy_host_desired::{CREDENTIALS, Desired, SecretSource};
use alloy_host_diagnostic::code::USAGE;
use alloy_host_diagnostic::report::Report;
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_host::files;
use alloy_host_host::identity::{Disk, Identity};
use alloy_host_model::load::{read_config, unreadable};
use alloy_host_preset::Rendered;
use alloy_host_runtime::Unit;
use alloy_host_runtime::env_file::EnvFile;
use alloy_host_trial::host::{self, Inventory, Side};
use alloy_host_trial::{
    Account, Config, Entrance, Labels, Runner, clean_up_on_signals, code, find_alloy,
};
use serde_json::json;

/// The file that it names exists only while the service runs, and holds a text only as it stops.
const PAUSE_VARIABLE: &str = "JOURNAL_PAUSE_FILE";

/// The Alloy that runs on this host, or that would at its next start.
pub struct PresentAlloy(Subject);

impl PresentAlloy {
    pub fn find() -> Option<Self> {
        Subject::find(&Request::default()).ok().filter(|it| it.config.is_some()).map(Self)
    }

    /// Its user can often write its config, so that is read with that user's rights.
    pub fn config(&self) -> Result<Config, Diagnostic> {
        let path = self.0.config.as_deref().unwrap_or(Path::new(""));
        if self.0.command.flag("config.format").is_some_and(|format| format != "alloy") {
            return Err(unreadable(path, &"it is not in Alloy's own format"));
        }
        let read =
            Disk::enter(self.0.identity.as_ref(), |disk| read_config(path, |it| disk.path(it)));
        read.and_then(|read| read).map(Config::of).map_err(|error| unreadable(path, &error))
    }

    /// Calls `work` with its user's rights over files, as a config's modules must be read.
    pub fn as_its_user<T: Send>(
        &self,
        work: impl FnOnce() -> Result<T, Diagnostic> + Send,
    ) -> Result<T, Diagnostic> {
        as_user(self.0.identity.as_ref(), work)
    }

    pub fn variables(&self) -> Result<Labels, Diagnostic> {
        let variables = self.0.variables.as_ref().ok_or_else(|| {
            Diagnostic::error(USAGE, "this user can't read the variables that Alloy runs with")
                .help("run as root")
        })?;
        // The temporary Alloy is not given what would change the program that is run.
        let is_passed = |name: &str| name != PAUSE_VARIABLE && !name.starts_with("LD_");
        let passed = variables.iter().filter(|(name, _)| is_passed(name));
        Ok(passed.map(|(name, value)| (name.clone(), value.expose().to_owned())).collect())
    }

    /// A config, run with this Alloy's account and in its working directory.
    pub fn side(
        &self,
        config: &Config,
        entrance: &Entrance,
        runner: &Runner,
    ) -> Result<Side, Diagnostic> {
        let Subject { identity, admin, pid, .. } = &self.0;
        let directory =
            identity.as_ref().map_or_else(|| "/".into(), |it| it.absolute(Path::new("")));
        let inventory = self.as_its_user(|| Inventory::of(config, entrance, directory))?;
        let admin = if pid.is_some() { *admin } else { None };
        Ok(Side { inventory, runner: self.runner(runner), admin })
    }

    pub fn runner(&self, runner: &Runner) -> Runner {
        Runner { account: self.0.identity.as_ref().and_then(account), ..runner.clone() }
    }
}

/// A config that `try` is given. It reads with the service's account, if this host has the service.
/// It gets none of the service's variables, and so none of its secrets.
pub fn given_side(
    config: &Config,
    entrance: &Entrance,
    runner: &Runner,
) -> Result<Side, Diagnostic> {
    let service = PresentAlloy::find().filter(|present| present.0.unit.is_some());
    let runner = service.map_or_else(|| runner.clone(), |service| service.runner(runner));
    Ok(Side {
        inventory: Inventory::of(config, entrance, config.directory())?,
        runner,
        admin: None,
    })
}

fn as_user<T: Send>(
    identity: Option<&Identity>,
    work: impl FnOnce() -> Result<T, Diagnostic> + Send,
) -> Result<T, Diagnostic> {
    Disk::enter(identity, |_| work()).map_err(|error| {
        Diagnostic::error(code::NOT_SAMPLED, format!("can't act as Alloy's user: {error}"))
    })?
}

/// `None` without root, where all is done with this user's own rights.
fn account(identity: &Identity) -> Option<Account> {
    let Identity { uid, gid, groups, ignores_modes, .. } = identity;
    let account =
        Account { uid: *uid, gid: *gid, groups: groups.clone(), reads_any_file: *ignores_modes };
    if identity.can_be_taken() { Some(account) } else { None }
}

/// Adds to a plan what it does to the data. If that can't be told, the plan stands, with a warning.
pub fn add_to_plan(
    mut report: Report,
    desired: &Desired,
    rendered: &Rendered,
    alloy: Option<&Path>,
) -> Report {
    match compare(desired, rendered, alloy) {
        Ok((change, found)) => {
            report.diagnostics.extend(found);
            report.text += &change.text();
            report
                .detail("data", json!({"series": change.series, "streams": change.streams}))
                .detail("data_details", &change)
                .detail("differences", &change.differences)
                .detail("cost_before", &change.costs[0])
                .detail("cost", &change.costs[1])
        }
        Err(cause) => {
            let message = format!("can't tell what this does to the data: {}", cause.message);
            report.diagnostics.push(Diagnostic {
                level: Level::Warning,
                message,
                excerpt: None,
                ..cause
            });
            report.detail("data", ())
        }
    }
}

fn compare(
    desired: &Desired,
    rendered: &Rendered,
    alloy: Option<&Path>,
) -> Result<(host::DataChange, Vec<Diagnostic>), Diagnostic> {
    // Never the running process's own program: any user can start one, and it is given the new secrets.
    let binary = match desired.program.paths().map(Path::new).find(|path| path.is_file()) {
        Some(path) if alloy.is_none() => path.to_owned(),
        _ => find_alloy(alloy, &desired.program.version)?,
    };
    let runner = Runner::new(binary, Runner::DEFAULT_TIMEOUT);
    clean_up_on_signals()?;
    let _spinner = alloy_host_host::progress::spinner("sampling this host's data".to_owned());
    let before = match PresentAlloy::find() {
        Some(present) => {
            let entrance = Entrance { env: present.variables()?, ..Entrance::default() };
            Some(present.side(&present.config()?, &entrance, &runner)?)
        }
        None => None,
    };
    let after =
        if desired.enabled { Some(planned_side(desired, rendered, &runner)?) } else { None };
    host::plan_data(before.as_ref(), after.as_ref())
}

fn planned_side(
    desired: &Desired,
    rendered: &Rendered,
    runner: &Runner,
) -> Result<Side, Diagnostic> {
    let entrance = Entrance { env: planned_variables(desired), ..Entrance::default() };
    let config = crate::to_try::to_try(rendered).with_staged_files();
    let identity = planned_identity(desired);
    let directory = PathBuf::from(&desired.config.directory);
    let inventory = as_user(Some(&identity), || Inventory::of(&config, &entrance, directory))?;
    Ok(Side {
        inventory,
        runner: Runner { account: account(&identity), ..runner.clone() },
        admin: None,
    })
}

/// What systemd will give Alloy at its next start.
fn planned_variables(desired: &Desired) -> Labels {
    let unit = Unit::parse([desired.unit.as_str()]);
    let line_of = |path| files::text(path).unwrap_or_default().trim().to_owned();
    let mut env = Labels::new();
    for (name, value) in unit.environment() {
        let value = match value {
            "%m" => line_of("/etc/machine-id"),
            "%H" => nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned(),
            _ => value.replace("%%", "%"),
        };
        env.insert(name.to_owned(), value);
    }
    if !desired.credentials.is_empty() {
        env.insert("CREDENTIALS_DIRECTORY".to_owned(), CREDENTIALS.to_owned());
    }
    let mut secrets = desired.private_variables.clone();
    if let Some(file) = &desired.secret {
        let text = match &file.source {
            SecretSource::Inventory(Some(text)) => text.expose().to_owned(),
            _ => files::text(&file.path).unwrap_or_default(),
        };
        secrets.extend(
            EnvFile::parse(text.as_bytes()).entries.into_iter().map(|it| (it.key, it.value)),
        );
        if let SecretSource::Amendment { set, removed } = &file.source {
            secrets.retain(|name, _| {
                !removed.contains(name) || desired.private_variables.contains_key(name)
            });
            secrets.extend(set.clone());
        }
    }
    env.extend(secrets.into_iter().map(|(name, value)| (name, value.expose().to_owned())));
    for name in unit.file().words("UnsetEnvironment") {
        env.remove(&name.text);
    }
    env.remove(PAUSE_VARIABLE);
    env
}
