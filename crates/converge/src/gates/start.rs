//! What is known to keep the new config from starting as asked.

use alloy_host_desired::Listener;
use alloy_host_desired::names::parent;
use alloy_host_diagnostic::{Diagnostic, code};

use super::Case;
use crate::change::{Step, Verb};
use crate::file_access::Blocked;

pub fn all(case: Case) -> Vec<Diagnostic> {
    let mut found = privileged_ports(case);
    // In a reload, a component that runs keeps what it has read.
    if case.load().is_some_and(|verb| verb != Verb::Reload) {
        found.extend(obstacles(case));
    }
    found
}

fn privileged_ports(Case { desired, host, .. }: Case) -> Vec<Diagnostic> {
    let mut units = host.drop_ins.values().map(|text| &text.0).chain([&desired.unit]);
    if units.any(|text| text.contains("CAP_NET_BIND_SERVICE")) {
        return Vec::new();
    }
    let first = host.first_unprivileged_port;
    let refusal = |Listener { owner, address, .. }: &Listener| {
        let address = address.filter(|address| (1..first).contains(&address.port()))?;
        let message =
            format!("`{owner}` listens on {address}, and Alloy may bind no port below {first}");
        Some(
            Diagnostic::error(code::PORT_DENIED, message)
                .help("use a higher port, or name the address in `key:allow_listeners`"),
        )
    };
    desired.listeners.iter().filter_map(refusal).collect()
}

fn missing_files(Case { host, .. }: Case) -> Vec<Diagnostic> {
    let refusal = |file: &Blocked| {
        let (id, path) = (&file.need.component, file.path.display());
        let message = format!("{id} reads {path}, which does not exist, so Alloy could not start");
        Diagnostic::error(code::WOULD_NOT_START, message)
            .file(&file.path)
            .help("put the file there, or take the component out")
    };
    host.blocked_files.iter().filter(|file| file.blocks_start()).map(refusal).collect()
}

/// Why a new process would exit at once, though the one that runs goes on.
pub fn obstacles(case @ Case { desired, host, steps, .. }: Case) -> Vec<Diagnostic> {
    let mut found = missing_files(case);
    // A new secret, module or data file may be just what it lacks.
    let config = &desired.config;
    let is_loaded =
        |path: &str| path == config.path || parent(path) == config.path && path.ends_with(".alloy");
    let mut written = steps.iter().filter_map(|step| step.changed()?.path());
    let has_new_data = written.any(|path| config.files.contains_key(path) && !is_loaded(path));
    if found.is_empty()
        && !has_new_data
        && !host.is_secret_stale
        && !steps.iter().any(Step::writes_secret)
    {
        found.extend(host.unchanged_failures.iter().map(|id| {
            let message =
                format!("{id} is unhealthy, so Alloy would not start again; it is left running");
            let help =
                "`alloy-host status` shows the cause; to go on all the same, stop Alloy first";
            Diagnostic::error(code::WOULD_NOT_START, message).help(help)
        }));
    }
    found
}
