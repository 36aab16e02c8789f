//! The systemd units.

use std::io::Write;

use alloy_host_baseline::HOST_LABELS;
use serde_json::json;

use super::{SIGNATURE, UNIT_MARKER, fill, template};
use crate::diagnostic::Diagnostic;
use crate::spec::Spec;
use crate::spec::value::GoDuration;

/// The collectors that ask the kernel over netlink.
const NETLINK_COLLECTORS: [&str; 5] = ["ethtool", "network_route", "qdisc", "tcpstat", "wifi"];

/// These versions panic at their start under `MemoryDenyWriteExecute`.
const EXECUTE_MEMORY: [&str; 3] = ["1.16.", "1.17.", "1.18."];

/// The value types let none of these through; this is the second line of defence.
fn escape(text: &str, out: &mut dyn Write) -> std::io::Result<()> {
    text.chars().try_for_each(|c| match c {
        '%' | '$' => write!(out, "{c}{c}"),
        ' ' | '"' | '\'' | '\\' | ';' | '\0'..='\x1f' => write!(out, "\\x{:02x}", c as u8),
        _ => write!(out, "{c}"),
    })
}

fn marked(unit: String) -> String {
    format!("{UNIT_MARKER}\n{SIGNATURE}\n{unit}")
}

/// `journal_groups` are those that the host has: systemd won't start a unit with an unknown one.
pub fn unit(spec: &Spec, journal_groups: &[&str]) -> Result<String, Diagnostic> {
    let collectors = if spec.host_metrics_enabled { spec.collectors() } else { Vec::new() };
    let mut groups = if spec.logs_enabled { journal_groups.to_vec() } else { Vec::new() };
    for group in &spec.extra_groups {
        groups.extend(Some(&**group).filter(|group| !groups.contains(group)));
    }
    // Components that we did not write may read /proc, /home and the network's state too.
    let runs_others = !spec.extra_config.trim().is_empty() || spec.fleet_url.is_some();
    let values = json!({
        "spec": spec,
        "binary": spec.binary(),
        "state_directory": spec.state_dir.trim_start_matches("/var/lib/"),
        // A percentage must reach systemd as one `%`, and the type admits nothing else.
        "memory_max": spec.memory_max,
        "groups": groups,
        "variables": fleet_variables(spec),
        "stability": super::sinks::stability(spec),
        "reads_machine": spec.host_metrics_enabled || runs_others,
        "needs_netlink": collectors.iter().any(|name| NETLINK_COLLECTORS.contains(name)),
        "executes_memory": EXECUTE_MEMORY.iter().any(|minor| spec.version.starts_with(minor)),
        "needs_clock": collectors.contains(&"timex"),
        "needs_perf": collectors.contains(&"perf"),
    });
    fill(&[template!("units", "alloy.service.tera")], escape, &values).map(marked)
}

/// The host's labels, for the pipelines that Fleet delivers.
fn fleet_variables(spec: &Spec) -> Vec<(&'static str, &str)> {
    let values = HOST_LABELS
        .iter()
        .zip(super::sinks::host_labels(spec))
        .filter(|_| spec.fleet_url.is_some());
    values.filter_map(|(label, value)| Some((label.variable, value?))).collect()
}

/// The service that runs `credentials pull`, and its timer.
pub fn credentials_units(interval: &GoDuration) -> Result<[String; 2], Diagnostic> {
    let seconds = interval.length.as_secs().max(1);
    let values = json!({"seconds": seconds, "jitter": seconds / 10});
    Ok([
        marked(fill(
            &[template!("units", "alloy-host-credentials.service.tera")],
            escape,
            &values,
        )?),
        marked(fill(&[template!("units", "alloy-host-credentials.timer.tera")], escape, &values)?),
    ])
}
