//! Checks the unit that runs Alloy.

use super::command_line::CommandLine;
use super::env_file::EnvFile;
use super::unit_file::{UnitFile, Word};
use super::variables::{Variables, known, specify};
use super::{ADMIN_ADDRESS, FLAG, SECRET, SETTING, UnitReport, flags, storage};
use crate::flow::address::{Address, is_loopback};
use crate::{Finding, Location};
use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::secret::is_secret;

/// A unit with its drop-ins.
pub struct Unit(UnitFile);

impl Unit {
    /// The unit's text, then its drop-ins' in the order that they apply.
    pub fn parse<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self(UnitFile::parse(texts))
    }

    /// The keys that it sets, in any section.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.settings.iter().map(|setting| setting.key.as_str())
    }

    /// The first word of a key's last assignment, in any section.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.0.settings.iter().rfind(|setting| setting.key == key).map(|setting| setting.first())
    }

    /// The program of its `ExecStart=`.
    pub fn program(&self) -> Option<&str> {
        self.exec_start().map(|(program, _)| program)
    }

    /// The arguments of its `ExecStart=`, with the variables that `Environment=` sets.
    pub fn command_line(&self) -> CommandLine {
        self.command_line_with(&[], false)
    }

    fn command_line_with(&self, env_files: &[&EnvFile], all_read: bool) -> CommandLine {
        let (_, arguments) = self.exec_start().unwrap_or_default();
        CommandLine::expand(arguments, &self.variables(env_files, all_read))
    }

    fn exec_start(&self) -> Option<(&str, &[Word])> {
        let start = self.0.last("ExecStart")?;
        let program = start.first().trim_start_matches(['@', '-', ':', '+', '!']);
        let names_itself = start.first().strip_suffix(program)?.contains('@');
        Some((program, start.words.get(1 + usize::from(names_itself)..)?))
    }

    pub fn runs_alloy(&self) -> bool {
        let name = self.program().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        name.trim_start_matches("grafana-").starts_with("alloy") && name != "alloy-host"
    }

    /// Its `ExecStart=`, if that starts something else, such as a shell or a container.
    pub fn other_program(&self) -> Option<Location> {
        self.0.last("ExecStart").filter(|_| !self.runs_alloy()).map(|start| start.at)
    }

    /// The paths of its `EnvironmentFile=` settings.
    pub fn env_files(&self) -> Vec<&str> {
        self.0.words("EnvironmentFile").map(|word| word.text.trim_start_matches('-')).collect()
    }

    /// What `Environment=` sets.
    pub fn environment(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.words("Environment").filter_map(|word| word.text.split_once('='))
    }

    /// `env_files` are those that could be read, and `all_read` says that there are no others.
    pub fn check(
        &self,
        env_files: &[&EnvFile],
        all_read: bool,
        loopback_only: bool,
    ) -> Vec<Finding> {
        let mut report = UnitReport::default();
        let line = self.command_line_with(env_files, all_read);
        let subcommand = line.positional.first().map_or("", |word| &word.text);
        if let Some(start) = self.0.last("ExecStart")
            && self.runs_alloy()
            && !["convert", "fmt", "gql", "otel", "tools", "validate"].contains(&subcommand)
        {
            flags::check(&line, &start.at, &mut report);
            storage::check(&self.0, &line, &start.at, &mut report);
            admin_address(&line, loopback_only, &mut report);
        }
        self.settings(&mut report);
        self.secrets(&mut report);
        report.0.findings
    }

    fn variables(&self, env_files: &[&EnvFile], all_read: bool) -> Variables {
        let mut variables = Variables { complete: all_read, ..Variables::default() };
        // systemd sets these itself.
        for name in ["STATE_DIRECTORY", "RUNTIME_DIRECTORY", "CONFIGURATION_DIRECTORY", "HOME"] {
            variables.values.insert(name.to_owned(), "\0".to_owned());
        }
        let own = self.environment().map(|(key, value)| (key, specify(value)));
        let entries = env_files.iter().flat_map(|file| &file.entries);
        let read = entries.map(|entry| (entry.key.as_str(), entry.value.expose().to_owned()));
        variables.values.extend(own.chain(read).map(|(key, value)| (key.to_owned(), value)));
        variables
    }

    fn settings(&self, report: &mut UnitReport) {
        let service = &self.0;
        let mut check = |key, level, is_wrong: &dyn Fn(&str) -> bool, message: &str, help: &str| {
            if let Some(setting) = service.last(key).filter(|setting| is_wrong(setting.first())) {
                report.add(level, SETTING, &setting.at, message, help);
            }
        };
        check(
            "Type",
            Level::Error,
            &|kind| matches!(kind, "notify" | "notify-reload" | "forking"),
            "Alloy neither notifies systemd nor forks, so the start times out and Alloy is killed",
            "use `Type=simple` or `Type=exec`",
        );
        check(
            "WatchdogSec",
            Level::Error,
            &|time| !matches!(time, "0" | "0s" | "infinity"),
            "Alloy never answers systemd's watchdog, so it is killed each time that runs out",
            "remove `WatchdogSec=`",
        );
        check(
            "PrivateNetwork",
            Level::Warning,
            &|_| service.is_on("PrivateNetwork") && self.value("JoinsNamespaceOf").is_none(),
            "with no network, Alloy can neither scrape nor send",
            "remove `PrivateNetwork=`",
        );
        check(
            "ProcSubset",
            Level::Warning,
            &|subset| subset == "pid",
            "this hides the files in /proc that `prometheus.exporter.unix` reads",
            "remove `ProcSubset=`, if the config collects host metrics",
        );
        let allows_clock = service
            .words("SystemCallFilter")
            .any(|word| matches!(word.text.as_str(), "@clock" | "adjtimex" | "@known"));
        let allow_list =
            service.words("SystemCallFilter").next().is_some_and(|w| !w.text.starts_with('~'));
        check(
            "SystemCallFilter",
            Level::Warning,
            &|_| allow_list && !allows_clock && service.last("SystemCallErrorNumber").is_none(),
            "a call outside this list kills Alloy, and `prometheus.exporter.unix` makes one",
            "add `SystemCallErrorNumber=EPERM`",
        );
    }

    fn secrets(&self, report: &mut UnitReport) {
        for word in self.0.words("Environment") {
            let Some((key, value)) = word.text.split_once('=') else { continue };
            // A specifier such as `%d` starts the path of a credential.
            let name = if value.starts_with('%') { "" } else { key };
            if is_secret(name, value) {
                let message =
                    "`Environment=` holds a secret, which any user can read with `systemctl show`";
                let help = "move it to an `EnvironmentFile=` that is root:root 0600";
                report.add(Level::Warning, SECRET, &word.at, message, help);
            }
        }
    }
}

fn admin_address(line: &CommandLine, loopback_only: bool, report: &mut UnitReport) {
    let Some(word) = line.value("server.http.listen-addr") else { return };
    let address = Address::parse(&word.text);
    let is_whole = address.port.is_some() && address.scheme.is_empty() && address.path.is_empty();
    if !is_whole && known(&word.text).is_some() {
        let message = "`--server.http.listen-addr` is not host:port, so Alloy exits at once";
        return report.add(Level::Error, FLAG, &word.at, message, "use 127.0.0.1:12345");
    }
    if known(address.host).is_none_or(is_loopback) {
        return;
    }
    // The peers of a cluster reach each other through this port.
    let usual = if line.is_on("cluster.enabled") { Level::Note } else { Level::Warning };
    report.add(
        if loopback_only { Level::Error } else { usual },
        ADMIN_ADDRESS,
        &word.at,
        "the admin address is off loopback, which opens the UI, reload, profiles and the \
         support bundle to the network",
        "use `--server.http.listen-addr=127.0.0.1:12345`, and a tunnel to reach it",
    );
}
