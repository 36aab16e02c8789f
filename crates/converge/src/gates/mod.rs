//! The gates that need the host. Each says what is wrong, and changes nothing.

mod foreign;
mod secret;

use super::assess::Assessment;
use super::change::{Change, State, Step, Thing, Verb};
use super::layout::{self, UnitText};
use super::receipt;
use crate::code;
use crate::diagnostic::{Diagnostic, Level};
use crate::host::machine::{self, Machine};
use crate::host::{accounts, files, sockets};
use crate::render::{self, JOURNAL_GROUPS};
use crate::spec::Spec;
use crate::spec::value::{InstallMethod, is_within};

pub use foreign::taken_over;

/// Room for our records, the account files and dpkg's database.
const LEAST_ROOM: u64 = 2 << 20;

pub fn all(assessment: &Assessment) -> Vec<Diagnostic> {
    let Assessment { checked, facts, .. } = assessment;
    let spec = &checked.spec;
    let mut found = disks(assessment);
    if spec.enabled {
        found.extend(host(spec, &facts.machine));
        found.extend(account(assessment));
        found.extend(secret_file(assessment));
        found.extend(foreign::all(assessment));
        found.extend(ports(assessment));
        found.extend(nested_state(assessment));
        found.extend(spec.node_config.as_ref().and_then(|_| facts.node.refusal()));
    } else if assessment.changes_host() {
        found.extend(systemd(&facts.machine));
    }
    found
}

fn host(spec: &Spec, machine: &Machine) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let needs_package = spec.install_method != InstallMethod::Manual;
    match machine.arch() {
        None => {
            let dpkg = machine
                .dpkg_arch
                .as_ref()
                .map(|arch| format!(", and dpkg is {arch}"))
                .unwrap_or_default();
            let message = format!(
                "the kernel is {}{dpkg}; Alloy is pinned for amd64 and arm64",
                machine.kernel_arch
            );
            found.push(
                Diagnostic::error(code::UNSUPPORTED_ARCH, message)
                    .help("leave the flag off on this host"),
            );
        }
        Some(arch) if needs_package && super::source::pinned(spec, arch).is_none() => {
            let message =
                format!("`sha256` has no digest for {}, which this host is", arch.as_str());
            found.push(
                Diagnostic::error(code::MISSING_KEY, message)
                    .help("add it from the release's SHA256SUMS"),
            );
        }
        Some(_) => {}
    }
    found.extend(systemd(machine));
    if needs_package && machine.dpkg_arch.is_none() {
        let error = Diagnostic::error(
            code::UNSUPPORTED_HOST,
            "this host has no dpkg to install the package with",
        );
        found.push(error.help("set `install_method = \"manual\"` and `manual_bin_src`"));
    }
    found
}

fn systemd(machine: &Machine) -> Option<Diagnostic> {
    (!machine.has_systemd).then(|| {
        Diagnostic::error(code::UNSUPPORTED_HOST, "this host does not run systemd")
            .help("run it on a host that has booted with systemd")
    })
}

fn account(Assessment { checked, facts, observed, .. }: &Assessment) -> Vec<Diagnostic> {
    let spec = &checked.spec;
    let invalid = |key: &str, problem: String, help: &str| {
        checked.layers.locate(
            key,
            Diagnostic::error(code::INVALID_VALUE, format!("`{key}` {problem}")).help(help),
        )
    };
    let is_root = |key: &str, name: &str| {
        invalid(
            key,
            format!("names {name}, which has id 0"),
            "Alloy must not run as root: use alloy",
        )
    };
    let mut found = Vec::new();
    if matches!(observed.state(&Thing::User(spec.user.to_string())), State::User(account) if account.uid == Some(0))
    {
        found.push(is_root("user", &spec.user));
    }
    if *observed.state(&Thing::Group(spec.group.to_string())) == (State::Group { gid: Some(0) }) {
        found.push(is_root("group", &spec.group));
    }
    for group in spec.extra_groups.iter().filter(|group| **group != spec.group) {
        match accounts::gid(group) {
            Ok(0) => found.push(is_root("extra_groups", group)),
            Ok(_) => {}
            Err(_) => found.push(invalid(
                "extra_groups",
                format!("names {group}, which this host lacks"),
                "create the group first, or take it out",
            )),
        }
    }
    for group in JOURNAL_GROUPS
        .iter()
        .filter(|group| spec.logs_enabled && !facts.journal_groups.contains(group))
    {
        let warning = Diagnostic::warning(
            code::JOURNAL_GROUP,
            format!("this host has no group {group}, so Alloy may not see all of the journal"),
        );
        found.push(warning.help("create the group, or set `logs_enabled` to false"));
    }
    found
}

fn ports(Assessment { checked, facts, observed, steps, .. }: &Assessment) -> Vec<Diagnostic> {
    let spec = &checked.spec;
    let own = match facts.is_installed() || spec.adopt {
        true => sockets::of_service(&observed.listeners, &observed.service),
        false => Vec::new(),
    };
    let mut found = Vec::new();
    let extra = render::extra_listeners(spec).into_iter().map(|address| ("extra_config", address));
    for (key, address) in spec.listeners().into_iter().chain(extra) {
        if let Some(other) =
            observed.listeners.iter().find(|other| other.blocks(address) && !own.contains(other))
        {
            let message = format!(
                "{} listens on {}, which Alloy needs for `{key}`",
                other.holder(),
                other.address
            );
            let help = if key == "otlp_grpc_port" {
                "stop it, or move it to another port".into()
            } else {
                format!("stop it, or change `{key}`")
            };
            found.push(Diagnostic::error(code::PORT_IN_USE, message).help(help));
        }
    }
    // A run that starts Alloy judges its sockets afterwards.
    let is_left_running = !steps
        .iter()
        .any(|step| matches!(step, Step::Service(Verb::Start | Verb::Restart | Verb::Reload, _)));
    if let Some(message) = observed
        .health
        .as_ref()
        .and_then(|health| health.open_listeners())
        .filter(|_| is_left_running)
    {
        let help = "look for it in a drop-in (`systemctl cat alloy`) or a Fleet pipeline, then restart Alloy";
        found.push(Diagnostic::error(code::NOT_LOOPBACK, message).help(help));
    }
    found
}

/// The old directory is removed afterwards, and would take the new one along.
fn nested_state(Assessment { checked, facts, desired, .. }: &Assessment) -> Option<Diagnostic> {
    let new = &checked.spec.state_dir;
    let is_nested = |old: &str| is_within(new, old) || is_within(old, new);
    let old = facts.found.keys().find(|thing| {
        matches!(thing, Thing::Tree(old) if is_nested(old))
            && facts.made(thing)
            && !desired.wants(thing)
    })?;
    let message =
        format!("`state_dir` is {new}, and the earlier {old} lies within it or around it");
    let error = Diagnostic::error(code::INVALID_VALUE, message)
        .help("move to a separate directory first, or tear down");
    Some(checked.layers.locate("state_dir", error))
}

fn disks(Assessment { steps, .. }: &Assessment) -> Vec<Diagnostic> {
    let written = |step: &Step| match step {
        Step::Change(Change { thing: Thing::Package, .. }) => {
            vec!["/usr/bin".to_owned(), "/var/lib/dpkg".into(), "/etc".into()]
        }
        Step::Change(change) => {
            vec![change.thing.path().map_or("/etc", crate::spec::value::parent).to_owned()]
        }
        Step::Service(..) => vec![receipt::DIRECTORY.to_owned()],
        _ => Vec::new(),
    };
    let mut paths: Vec<_> = steps.iter().flat_map(written).collect();
    paths.extend(paths.first().map(|_| receipt::DIRECTORY.to_owned()));
    paths.sort();
    let mut found: Vec<_> = paths.iter().filter_map(|path| room(path, 0)).collect();
    // One line for each file system will do.
    found.dedup_by_key(|diagnostic| {
        (diagnostic.code, diagnostic.file.as_ref().map(machine::device))
    });
    found
}

/// Whether `size` more bytes can be written at `path`.
pub fn room(path: &str, size: u64) -> Option<Diagnostic> {
    let disk = machine::disk(path)?;
    let needed = size.saturating_add(LEAST_ROOM);
    let refusal = if disk.is_read_only {
        Diagnostic::error(
            code::DISK_READ_ONLY,
            format!("{} is on a read-only file system", disk.path),
        )
        .help("mount it read-write")
    } else if disk.free < needed {
        let message = format!(
            "{} has {} kB free, and this run needs {} kB",
            disk.path,
            disk.free >> 10,
            needed >> 10
        );
        Diagnostic::error(code::DISK_FULL, message).help("free some space")
    } else {
        return None;
    };
    Some(refusal.file(disk.path))
}

/// The drop-ins that set something which our unit sets too.
pub fn drop_ins(
    Assessment { facts, desired, observed, .. }: &Assessment,
    level: Level,
) -> Vec<Diagnostic> {
    let ours = UnitText::new(&desired.unit);
    // These add to our values, and replace none.
    let adds = |name: &str| ["After", "Wants", "Documentation", "Description"].contains(&name);
    let on_disk = files::names(layout::DROP_INS).into_iter().filter(|name| name.ends_with(".conf"));
    let mut paths: Vec<_> = on_disk.map(|name| format!("{}/{name}", layout::DROP_INS)).collect();
    paths.extend(
        observed
            .service
            .drop_ins
            .iter()
            .filter(|path| !path.starts_with(layout::DROP_INS))
            .cloned(),
    );
    paths.retain(|path| !facts.adopted_drop_ins.contains(path));
    let overriding = |path: String| {
        let text = UnitText::new(&files::text(&path)?);
        let mut names: Vec<_> = text
            .settings()
            .map(|(name, _)| name)
            .filter(|name| ours.setting(name).is_some() && !adds(name))
            .collect();
        names.dedup();
        let message = format!("a drop-in overrides {} of our unit", names.join(", "));
        let help = "remove it, then run `systemctl daemon-reload` and restart Alloy";
        (!names.is_empty())
            .then(|| Diagnostic::new(level, code::DROP_IN, message).file(&path).help(help))
    };
    paths.into_iter().filter_map(overriding).collect()
}

pub fn secret_file(assessment: &Assessment) -> Vec<Diagnostic> {
    secret::all(&assessment.checked, &assessment.facts.secrets)
}
