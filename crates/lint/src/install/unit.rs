//! Checks the unit that runs Alloy.

use alloy_host_diagnostic::Level;
use alloy_host_diagnostic::secret::is_secret;
use alloy_host_model::flow::address::{Address, is_loopback};
use alloy_host_runtime::env_file::EnvFile;
use alloy_host_runtime::variables::known;
use alloy_host_runtime::{CommandLine, Unit};

use super::{ADMIN_ADDRESS, FLAG, SECRET, SETTING, UnitReport, flags, storage};
use crate::Finding;

/// `env_files` are those that could be read, and `all_read` says that there are no others.
pub fn check_unit(
    unit: &Unit,
    env_files: &[&EnvFile],
    all_read: bool,
    loopback_only: bool,
) -> Vec<Finding> {
    let mut report = UnitReport::default();
    let line = unit.command_line_with(env_files, all_read);
    let subcommand = line.positional.first().map_or("", |word| &word.text);
    if let Some(start) = unit.file().last("ExecStart")
        && unit.runs_alloy()
        && !["convert", "fmt", "gql", "otel", "tools", "validate"].contains(&subcommand)
    {
        flags::check(&line, &start.at, &mut report);
        storage::check(unit.file(), &line, &start.at, &mut report);
        admin_address(&line, loopback_only, &mut report);
    }
    settings(unit, &mut report);
    secrets(unit, &mut report);
    report.0.findings
}

fn settings(unit: &Unit, report: &mut UnitReport) {
    let service = unit.file();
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
        "Alloy never answers systemd's watchdog, so systemd kills it whenever the timer runs out",
        "remove `WatchdogSec=`",
    );
    check(
        "PrivateNetwork",
        Level::Warning,
        &|_| service.is_on("PrivateNetwork") && unit.value("JoinsNamespaceOf").is_none(),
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

fn secrets(unit: &Unit, report: &mut UnitReport) {
    for word in unit.file().words("Environment") {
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
