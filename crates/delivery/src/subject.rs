//! Finds the Alloy to examine: its process, its config, its admin address and its variables.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::code::{SECRET_SYNTAX, USAGE};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_host::command::{MINUTE, command, run};
use alloy_host_host::process;
use alloy_host_host::systemd::{self, ALLOY};
use alloy_host_runtime::CommandLine;
use alloy_host_runtime::admin::DEFAULT_ADMIN;
use alloy_host_runtime::env_file::EnvFile;
use alloy_host_runtime::unit_file::words;

use alloy_host_host::identity::{Identity, read_regular};

pub type Variables = BTreeMap<String, Secret>;

/// What the operator says. All else is found from the running Alloy, or else from its unit.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub config: Option<PathBuf>,
    pub admin: Option<SocketAddr>,
    pub env_file: Option<PathBuf>,
    /// How long to watch counters that leave a doubt. By default, as long as the pipeline needs.
    pub window: Option<std::time::Duration>,
    /// If we have installed Alloy: what it may bind off loopback.
    pub allowed_listeners: Option<Vec<SocketAddr>>,
}

pub struct Subject {
    /// `None` if this Alloy is not `alloy.service`.
    pub unit: Option<Unit>,
    pub pid: Option<i32>,
    pub identity: Option<Identity>,
    pub command: CommandLine,
    pub config: Option<PathBuf>,
    pub admin: Option<SocketAddr>,
    /// What Alloy runs with, or will. `None` if that is not known.
    pub variables: Option<Variables>,
    /// An env file that says otherwise than the running Alloy.
    pub changed_file: Option<String>,
    /// The first line of an env file that systemd loses or garbles.
    pub lost_line: Option<Diagnostic>,
}

impl Subject {
    pub fn find(request: &Request) -> Result<Self, Diagnostic> {
        let is_wanted =
            |command: &CommandLine| request.admin.is_none_or(|it| admin_of(command) == Some(it));
        let unit = Unit::load(ALLOY).filter(|unit| is_wanted(&unit.command()));
        let by_hand = || {
            let mut all = process::running_alloys().into_iter();
            all.find(|pid| command_of(*pid).is_some_and(|command| is_wanted(&command)))
        };
        // The package brings a unit, which one who runs Alloy otherwise never starts.
        let (unit, pid) = match unit {
            Some(unit) if unit.get("ActiveState") != "inactive" => {
                let pid = unit.pid();
                (Some(unit), pid)
            }
            unit => by_hand().map_or((unit, None), |pid| (None, Some(pid))),
        };
        let command = match &unit {
            Some(unit) => unit.command(),
            None => pid.and_then(command_of).unwrap_or_default(),
        };
        let identity = pid.and_then(Identity::of_process).or(unit.as_ref().map(Unit::identity));
        // Any user can start an `alloy run`, and it must not choose where an env file's values go.
        let is_heeded = unit.is_some() || request.env_file.is_none();
        let (found_config, running) = if is_heeded {
            (identity.as_ref().zip(command.config()), pid.and_then(process::environment))
        } else {
            (None, None)
        };
        let changed_file = unit.as_ref().zip(running.as_ref());
        let changed_file =
            changed_file.and_then(|(unit, running)| unit.changed_file(running, |_| true));
        let mut variables = running.or_else(|| unit.as_ref()?.variables());
        if let Some(path) = &request.env_file {
            variables.get_or_insert_default().extend(read_variables(path).map_err(|error| {
                let message = format!("can't read {}: {}", path.display(), error.kind());
                Diagnostic::error(USAGE, message).help("check `--env-file`, or run as root")
            })?);
        }
        let of_unit = unit.iter().flat_map(Unit::env_files).map(Path::new);
        let lost_line = request.env_file.as_deref().into_iter().chain(of_unit).find_map(lost_line);
        Ok(Self {
            lost_line,
            config: (request.config.clone())
                .or(found_config.map(|(identity, path)| identity.absolute(Path::new(path)))),
            admin: request.admin.or(if identity.is_some() { admin_of(&command) } else { None }),
            unit,
            pid,
            identity,
            command,
            variables,
            changed_file,
        })
    }
}

pub fn read_variables(path: &Path) -> std::io::Result<Variables> {
    let entries = EnvFile::parse(&read_regular(path)?).entries;
    Ok(entries.into_iter().map(|entry| (entry.key, entry.value)).collect())
}

fn lost_line(path: &Path) -> Option<Diagnostic> {
    let problems = EnvFile::parse(&read_regular(path).ok()?).problems;
    let mut findings = problems.iter().map(|problem| problem.diagnostic(SECRET_SYNTAX));
    // The line may be one that no setting reads.
    Some(Diagnostic { level: Level::Warning, ..findings.find(Diagnostic::is_error)?.file(path) })
}

/// What systemd says of a service. It may hold secrets.
pub struct Unit(String);

impl Unit {
    pub fn load(name: &str) -> Option<Self> {
        let properties = "--property=LoadState,ActiveState,SubState,MainPID,NRestarts,ExecStart,\
                          Environment,EnvironmentFiles,User,Group,SupplementaryGroups,\
                          WorkingDirectory,UnsetEnvironment";
        let show = || run(&mut command("systemctl", ["show", properties, name]), MINUTE).ok();
        let unit = Self(systemd::is_running().then(show)??);
        (unit.get("LoadState") != "not-found").then_some(unit)
    }

    fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn get<'a>(&'a self, name: &'a str) -> &'a str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn pid(&self) -> Option<i32> {
        self.get("MainPID").parse().ok().filter(|pid| *pid > 0)
    }

    pub fn identity(&self) -> Identity {
        let [user, group, more, directory] =
            ["User", "Group", "SupplementaryGroups", "WorkingDirectory"].map(|name| self.get(name));
        Identity::of_unit(user, group, more, directory.trim_start_matches(['!', '-']))
    }

    pub fn env_files(&self) -> impl Iterator<Item = &str> {
        self.all("EnvironmentFiles").filter_map(|line| Some(line.rsplit_once(" (")?.0))
    }

    pub fn variables(&self) -> Option<Variables> {
        let assignments = words(self.get("Environment").char_indices(), 0);
        let pairs = assignments.iter().filter_map(|word| word.text.split_once('='));
        let mut variables: Variables =
            pairs.map(|(key, value)| (key.to_owned(), Secret::new(value))).collect();
        for path in self.env_files() {
            match read_variables(Path::new(path)) {
                Ok(read) => variables.extend(read),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) => return None,
            }
        }
        variables.retain(|key, _| !self.get("UnsetEnvironment").split(' ').any(|it| it == key));
        Some(variables)
    }

    /// One that gives a variable that `matters` another value than the process has.
    pub fn changed_file(
        &self,
        running: &Variables,
        matters: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let wanted = self.variables()?;
        let differs = |path: &&str| {
            let keys = read_variables(Path::new(path)).unwrap_or_default().into_keys();
            keys.into_iter().any(|key| matters(&key) && wanted.get(&key) != running.get(&key))
        };
        self.env_files().find(differs).map(str::to_owned)
    }

    /// Its command line, with the variables not yet filled in.
    pub fn exec_start(&self) -> &str {
        let mut fields = self.get("ExecStart").split(" ; ");
        fields.find_map(|field| field.strip_prefix("argv[]=")).unwrap_or_default()
    }

    /// The running process's, or else the one that the next start will run.
    fn command(&self) -> CommandLine {
        self.pid().and_then(command_of).unwrap_or_else(|| {
            let variables = self.variables().unwrap_or_default();
            let pairs = variables.iter().map(|(key, value)| (&**key, value.expose()));
            CommandLine::of_exec_start(self.exec_start(), pairs)
        })
    }
}

/// `None` unless the process is an `alloy run`.
fn command_of(pid: i32) -> Option<CommandLine> {
    let bytes = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let line = CommandLine::of_process(String::from_utf8_lossy(&bytes).split_terminator('\0'));
    line.is_run().then_some(line)
}

fn admin_of(command: &CommandLine) -> Option<SocketAddr> {
    if !command.is_run() {
        return None;
    }
    let given = command.flag("server.http.listen-addr");
    given.map_or(Some(DEFAULT_ADMIN), admin_address)
}

/// Where to reach a server that listens on `text`, which may be a URL too.
pub fn admin_address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.trim_start_matches("http://").trim_end_matches('/').rsplit_once(':')?;
    let ip: IpAddr = match host.trim_matches(['[', ']']) {
        "" | "localhost" | "0.0.0.0" => Ipv4Addr::LOCALHOST.into(),
        "::" => Ipv6Addr::LOCALHOST.into(),
        address => address.parse().ok()?,
    };
    Some(SocketAddr::new(ip, port.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_config_and_the_address_are_found_in_any_spelling() {
        for (line, admin) in [
            ("alloy run /c", "127.0.0.1:12345"),
            ("alloy run --disable-reporting /c --storage.path /d", "127.0.0.1:12345"),
            ("alloy run --server.http.listen-addr :80 /c", "127.0.0.1:80"),
            ("alloy run /c --server.http.listen-addr=[::]:80", "[::1]:80"),
        ] {
            let command = CommandLine::of_process(line.split(' '));
            assert_eq!((command.config(), admin_of(&command)), (Some("/c"), admin.parse().ok()));
        }
    }
}
