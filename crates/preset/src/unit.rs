//! The systemd units.

use std::io::Write;

use alloy_host_baseline::{HOST_LABELS, LEVEL_VARIABLE, SALT_VARIABLE};
use alloy_host_desired::spool::{SEND_DEADLINE, SEND_DEADLINE_VARIABLE, Sink};
use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::needs::Needs;
use serde_json::json;

use super::sandbox::Sandbox;
use super::withheld::Withheld;
use super::{JOURNAL_GROUPS, SIGNATURE, UNIT_MARKER, fill, template};
use crate::spec::value::{GoDuration, Preset};
use crate::spec::{Spec, connection};

/// These versions panic at their start under `MemoryDenyWriteExecute`.
const EXECUTE_MEMORY: [&str; 3] = ["1.16.", "1.17.", "1.18."];

/// The value types let none of these through; this is the second line of defence.
pub(super) fn escape(text: &str, out: &mut dyn Write) -> std::io::Result<()> {
    text.chars().try_for_each(|c| match c {
        '%' | '$' => write!(out, "{c}{c}"),
        ' ' | '"' | '\'' | '\\' | ';' | '\0'..='\x1f' => write!(out, "\\x{:02x}", c as u8),
        _ => write!(out, "{c}"),
    })
}

pub(super) fn marked(unit: String) -> String {
    format!("{UNIT_MARKER}\n{SIGNATURE}\n{unit}")
}

/// `journal_groups` are those that the host has: systemd won't start a unit with an unknown one.
pub fn unit(
    spec: &Spec,
    needs: &Needs,
    withheld: &Withheld,
    is_secret_optional: bool,
    journal_groups: &[&str],
) -> Result<String, Diagnostic> {
    let sandbox = Sandbox::new(spec, needs);
    let mut groups = if needs.wants_log_groups() { journal_groups.to_vec() } else { Vec::new() };
    for group in &spec.extra_groups {
        // Like Alloy's package, we do without a log group that the host lacks. SUSE has no adm.
        let is_lacking = JOURNAL_GROUPS.contains(&&**group) && !journal_groups.contains(&&**group);
        if !is_lacking && !groups.contains(&&**group) {
            groups.push(group);
        }
    }
    let credentials: Vec<_> =
        withheld.other_credentials(spec).into_iter().map(|it| [it.name, it.path]).collect();
    let values = json!({
        "spec": spec,
        "runs_others": spec.runs_others(),
        "binary": spec.binary(),
        "state_directory": spec.state_dir.trim_start_matches("/var/lib/"),
        // A percentage must reach systemd as one `%`, and the type admits nothing else.
        "memory_max": spec.memory_max,
        "groups": groups,
        "variables": fleet_variables(spec),
        "fleet_poll_seconds": spec.fleet_poll_frequency.length.as_secs(),
        "stability": spec.stability_level,
        "spool": spec.has_spool().then(|| spec.spool_address()),
        "own_binary": spec.own_binary(),
        "has_own_binary": spec.needs_own_binary(),
        // A mount would pin a path that is in plain sight to its present inode.
        "read_mounts": Vec::from_iter(spec.read_paths.iter().filter(|path| sandbox.hides(path))),
        "pause_file": alloy_host_desired::spool::PAUSE_FILE,
        "admin": spec.server_http_addr.get(),
        "withheld": withheld.variables,
        "environment": environment(spec, needs),
        "private_file": (!spec.private_variables().is_empty()).then_some(PRIVATE_FILE),
        "is_secret_optional": is_secret_optional,
        "credentials": credentials,
        "sandbox": sandbox,
        "executes_memory": EXECUTE_MEMORY.iter().any(|minor| spec.version.starts_with(minor)),
    });
    fill(&[template!("units", "alloy.service.tera")], escape, &values).map(marked)
}

/// A whole one. Here a `$` means nothing to systemd, so it does not take `escape`.
pub(super) fn assignment((name, value): (&String, &String)) -> String {
    let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    format!("\"{name}={value}\"")
}

fn environment(spec: &Spec, needs: &Needs) -> Vec<String> {
    // The package's own unit sets it, so configs count on it.
    let reads_name = needs.runs_unseen || needs.variables.iter().any(|read| read.key == "HOSTNAME");
    let name = reads_name.then(|| "HOSTNAME=%H".to_owned());
    // systemd puts the machine's id there.
    let redacts = spec.preset != Preset::None || spec.fleet_url.is_some();
    let salt = redacts.then(|| format!("{SALT_VARIABLE}=%m"));
    let public = spec.public_variables().into_iter().map(assignment);
    name.into_iter().chain(salt).chain(public).collect()
}

/// The host's labels, the URLs and users of the spec, and the spool's URLs, for the pipelines that Fleet delivers.
fn fleet_variables(spec: &Spec) -> Vec<(&'static str, String)> {
    let labels =
        HOST_LABELS.iter().map(|label| label.variable).zip(super::sinks::host_labels(spec));
    let inline = connection::needed(spec).into_iter().map(|it| (it.variable, it.inline));
    let level = [(LEVEL_VARIABLE, Some(spec.redact().as_str()))];
    // `Environment=` would keep the two `$` that escape one.
    let given = labels
        .chain(inline)
        .chain(level)
        .filter_map(|(name, value)| Some((name, value?.replace('$', "%24"))));
    let spool = Sink::ALL.map(|sink| (sink.spool_variable(), sink.url_at(spec.spool_address())));
    match (&spec.fleet_url, spec.has_spool()) {
        (None, _) => Vec::new(),
        (Some(_), false) => given.collect(),
        (Some(_), true) => {
            given.chain(spool).chain([(SEND_DEADLINE_VARIABLE, SEND_DEADLINE.into())]).collect()
        }
    }
}

/// The service that runs `credentials pull`, and its timer.
pub fn credentials_units(spec: &Spec, interval: &GoDuration) -> Result<[String; 2], Diagnostic> {
    let seconds = interval.length.as_secs().max(1);
    let values =
        json!({"seconds": seconds, "jitter": seconds / 10, "own_binary": spec.own_binary()});
    Ok([
        marked(fill(
            &[template!("units", "alloy-host-credentials.service.tera")],
            escape,
            &values,
        )?),
        marked(fill(&[template!("units", "alloy-host-credentials.timer.tera")], escape, &values)?),
    ])
}
