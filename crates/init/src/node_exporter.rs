//! node_exporter's collectors and their settings, as a `prometheus.exporter.unix`.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::process::CommandExt;

use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::command::{MINUTE, command, finish};
use alloy_host_preset::spec::value::{Collector, Value};
use alloy_host_syntax::quote;

use crate::discover::Service;
use crate::draft::Draft;
use crate::{grants, services};

#[derive(Clone, Copy)]
enum Type {
    Text,
    Switch,
    /// The flag may be repeated.
    List,
}

/// Each flag after `--collector.`, with its block and its argument in Alloy.
const SETTINGS: [(&str, &str, &str, Type); 39] = [
    ("arp.device-exclude", "arp", "device_exclude", Type::Text),
    ("arp.device-include", "arp", "device_include", Type::Text),
    ("bcache.priorityStats", "bcache", "priority_stats", Type::Switch),
    ("cpu.guest", "cpu", "guest", Type::Switch),
    ("cpu.info", "cpu", "info", Type::Switch),
    ("cpu.info.bugs-include", "cpu", "bugs_include", Type::Text),
    ("cpu.info.flags-include", "cpu", "flags_include", Type::Text),
    ("diskstats.device-exclude", "disk", "device_exclude", Type::Text),
    ("diskstats.device-include", "disk", "device_include", Type::Text),
    ("diskstats.ignored-devices", "disk", "device_exclude", Type::Text),
    ("ethtool.device-exclude", "ethtool", "device_exclude", Type::Text),
    ("ethtool.device-include", "ethtool", "device_include", Type::Text),
    ("ethtool.metrics-include", "ethtool", "metrics_include", Type::Text),
    ("filesystem.fs-types-exclude", "filesystem", "fs_types_exclude", Type::Text),
    ("filesystem.ignored-fs-types", "filesystem", "fs_types_exclude", Type::Text),
    ("filesystem.ignored-mount-points", "filesystem", "mount_points_exclude", Type::Text),
    ("filesystem.mount-points-exclude", "filesystem", "mount_points_exclude", Type::Text),
    ("filesystem.mount-timeout", "filesystem", "mount_timeout", Type::Text),
    ("hwmon.chip-exclude", "hwmon", "chip_exclude", Type::Text),
    ("hwmon.chip-include", "hwmon", "chip_include", Type::Text),
    ("netclass.ignore-invalid-speed", "netclass", "ignore_invalid_speed_device", Type::Switch),
    ("netclass.ignored-devices", "netclass", "ignored_devices", Type::Text),
    ("netdev.address-info", "netdev", "address_info", Type::Switch),
    ("netdev.device-exclude", "netdev", "device_exclude", Type::Text),
    ("netdev.device-include", "netdev", "device_include", Type::Text),
    ("netstat.fields", "netstat", "fields", Type::Text),
    ("ntp.server", "ntp", "server", Type::Text),
    ("ntp.server-is-local", "ntp", "server_is_local", Type::Switch),
    ("powersupply.ignored-supplies", "powersupply", "ignored_supplies", Type::Text),
    ("sysctl.include", "sysctl", "include", Type::List),
    ("sysctl.include-info", "sysctl", "include_info", Type::List),
    ("systemd.enable-restarts-metrics", "systemd", "enable_restarts", Type::Switch),
    ("systemd.enable-start-time-metrics", "systemd", "start_time", Type::Switch),
    ("systemd.enable-task-metrics", "systemd", "task_metrics", Type::Switch),
    ("systemd.unit-exclude", "systemd", "unit_exclude", Type::Text),
    ("systemd.unit-include", "systemd", "unit_include", Type::Text),
    ("tapestats.ignored-devices", "tapestats", "ignored_devices", Type::Text),
    ("textfile.directory", "textfile", "directory", Type::Text),
    ("vmstat.fields", "vmstat", "fields", Type::Text),
];

/// Distributions build node_exporter with other defaults for these.
const PATCHED_DEFAULTS: [&str; 4] = [
    "filesystem.mount-points-exclude",
    "netdev.device-exclude",
    "systemd.unit-exclude",
    "textfile.directory",
];

pub fn replace(exporter: &Service, draft: &mut Draft) {
    let unit = &exporter.unit;
    if !draft.is_on("metrics_enabled") {
        let message = format!("{unit} is left running, as metrics have no backend");
        draft.remarks.push(Diagnostic::note(code::NOT_CONVERTED, message));
        return;
    }
    let body = arguments(exporter, &help_of(exporter), &mut draft.remarks);
    let job = draft.text("host_job").unwrap_or("integrations/node_exporter");
    let scrape = services::scrape("node", "prometheus.exporter.unix.node", job, draft);
    let text = format!(
        "// What {unit} collected.\nprometheus.exporter.unix \"node\" {{\n{body}}}\n\n{scrape}"
    );
    draft.add_file("node", &text);
    draft.set_default("host_metrics_enabled", false, "node.alloy collects them instead.");
    draft.add("replaces", unit.as_str(), grants::REPLACES);
    if exporter.identity.ignores_modes {
        grants::keep_rights(&exporter.identity, draft);
    }
    draft.sources.push(format!("node_exporter, {unit}"));
    let message = format!(
        "Alloy pushes what {unit} served, so a Prometheus that scrapes it will see it down"
    );
    let help =
        "remove that scrape; to keep its labels, set `job` in node.alloy, and `key:instance_id`";
    draft.remarks.push(Diagnostic::warning(code::NOT_CONVERTED, message).help(help));
}

/// Only the program knows its defaults. It is asked as its own user.
fn help_of(exporter: &Service) -> String {
    let running = exporter.pid.and_then(|pid| std::fs::read_link(format!("/proc/{pid}/exe")).ok());
    let running = running.filter(|path| path.is_file()).map(|path| path.display().to_string());
    let Some(program) = running.or(exporter.arguments.first().cloned()) else {
        return String::new();
    };
    let mut help = command(&program, ["--help"]);
    help.uid(exporter.identity.uid).gid(exporter.identity.gid);
    finish(&mut help, MINUTE).map(|it| it.stdout + &it.stderr).unwrap_or_default()
}

/// The body of the component.
fn arguments(exporter: &Service, help: &str, remarks: &mut Vec<Diagnostic>) -> String {
    let words: Vec<_> = help.split_whitespace().collect();
    let mut defaults = BTreeSet::new();
    for phrase in words.windows(4) {
        if let [name, "collector", "(default:", state] = phrase
            && state.starts_with("enabled")
        {
            defaults.insert(*name);
        }
    }
    let knows_defaults = !defaults.is_empty() || exporter.is_on("collector.disable-defaults");
    let mut enabled =
        if exporter.is_on("collector.disable-defaults") { BTreeSet::new() } else { defaults };
    let mut disabled = BTreeSet::new();
    let mut blocks: BTreeMap<&str, BTreeMap<&str, Vec<String>>> = BTreeMap::new();
    let mut lists = BTreeSet::new();
    let mut left_out = |flag: &str| {
        let message = format!("Alloy has no match for --{flag} of {}", exporter.unit);
        remarks.push(Diagnostic::warning(code::NOT_CONVERTED, message));
    };
    for (flag, value) in exporter.flags() {
        let is_on = !flag.starts_with("no-") && value != Some("false");
        let Some(name) = flag.trim_start_matches("no-").strip_prefix("collector.") else {
            if flag.starts_with("path.") {
                left_out(flag);
            }
            continue;
        };
        if let Some((_, block, argument, kind)) = SETTINGS.iter().find(|setting| setting.0 == name)
        {
            let values = blocks.entry(block).or_default().entry(argument).or_default();
            match kind {
                Type::Text => *values = vec![quote(value.unwrap_or_default())],
                Type::Switch => *values = vec![is_on.to_string()],
                Type::List => {
                    values.push(quote(value.unwrap_or_default()));
                    lists.insert(*argument);
                }
            }
        } else if name.contains('.') {
            left_out(flag);
        } else if !is_on {
            enabled.remove(name);
            disabled.insert(name);
        } else if name != "disable-defaults" {
            enabled.insert(name);
        }
    }
    for name in enabled.extract_if(.., |name| Collector::parse(&(*name).into()).is_err()) {
        left_out(&format!("collector.{name}"));
    }
    for (flag, block, argument, _) in SETTINGS.iter().filter(|it| PATCHED_DEFAULTS.contains(&it.0))
    {
        let prefix = format!("--collector.{flag}=");
        let written = words.iter().find_map(|word| word.strip_prefix(&prefix));
        let default = written.and_then(|text| serde_json::from_str::<String>(text).ok());
        if let Some(default) = default.filter(|text| !text.is_empty())
            && enabled.contains(block)
            && let settings = blocks.entry(block).or_default()
            && !settings.contains_key("device_include")
        {
            settings.entry(argument).or_insert(vec![quote(&default)]);
        }
    }

    // This is on by default in node_exporter, and off in Alloy.
    if enabled.contains("cpu") || (!knows_defaults && !disabled.contains("cpu")) {
        blocks.entry("cpu").or_default().entry("guest").or_insert(vec!["true".into()]);
    }

    let mut body = if knows_defaults {
        list("set_collectors", &enabled)
    } else {
        list("enable_collectors", &enabled) + &list("disable_collectors", &disabled)
    };
    for (block, settings) in blocks {
        body += &format!("\n{block} {{\n");
        for (argument, values) in settings {
            let value = values.join(", ");
            let value = if lists.contains(argument) { format!("[{value}]") } else { value };
            body += &format!("{argument} = {value}\n");
        }
        body += "}\n";
    }
    body
}

fn list(argument: &str, names: &BTreeSet<&str>) -> String {
    if names.is_empty() {
        return String::new();
    }
    let quoted: Vec<_> = names.iter().map(|name| quote(name) + ",").collect();
    let rows: Vec<_> = quoted.chunks(8).map(|row| row.join(" ")).collect();
    format!("{argument} = [\n{}\n]\n", rows.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::discover::example;

    const HELP: &str = r#"
      --collector.netdev.device-exclude="^lo\\d$"
      --collector.textfile.directory="/var/lib/a"
      --[no-]collector.cpu    Enable the cpu collector (default: enabled).
      --[no-]collector.netdev Enable the netdev collector (default:
                              enabled).
      --[no-]collector.textfile  Enable the textfile collector (default: enabled).
      --[no-]collector.wifi   Enable the wifi collector (default: disabled)."#;

    #[test]
    fn the_flags_go_over_the_builds_own_defaults() {
        let exporter = example(
            "node_exporter --no-collector.cpu --collector.processes --collector.novel \
             --collector.textfile.directory /srv/b --web.listen-address=:1",
        );
        let mut remarks = Vec::new();

        let body = arguments(&exporter, HELP, &mut remarks);

        let expected = "set_collectors = [\n\"netdev\", \"processes\", \"textfile\",\n]\n\n\
                        netdev {\ndevice_exclude = \"^lo\\\\d$\"\n}\n\ntextfile {\ndirectory = \"/srv/b\"\n}\n";
        assert_eq!(body, expected);
        assert_eq!(remarks[0].message, "Alloy has no match for --collector.novel of old.service");
    }

    #[test]
    fn alloy_takes_every_setting_of_the_table() {
        for (flag, .., kind) in SETTINGS {
            let value = if matches!(kind, Type::Switch) { "" } else { "=5s" };
            let body = arguments(
                &example(&format!("node_exporter --collector.{flag}{value}")),
                "",
                &mut Vec::new(),
            );
            let config = format!("prometheus.exporter.unix \"a\" {{\n{body}}}\n");
            let sources = [alloy_host_model::Source::new("a.alloy", &config)];
            let findings =
                alloy_host_lint::lint(&sources, &Default::default()).diagnostics(&sources);
            assert!(!findings.iter().any(Diagnostic::is_error), "{flag}: {findings:?}");
        }
    }
}
