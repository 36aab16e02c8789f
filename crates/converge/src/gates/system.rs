//! Whether this machine can run Alloy as asked: its kind, accounts, ports and disks.

use alloy_host_desired::names::{is_within, parent};
use alloy_host_desired::{JOURNAL_GROUPS, PACKAGE_BINARY, Program, Source};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::arch::Arch;
use alloy_host_host::machine::Disk;
use alloy_host_host::package::Manager;
use alloy_host_model::needs::{Need, Privilege};

use super::Case;
use crate::change::{Change, Resource, State, Step};
use crate::health::Problem;
use crate::layout;

/// Room for our records, the account files and the package database.
const LEAST_ROOM: u64 = 2 << 20;

pub fn machine(case @ Case { desired, host, .. }: Case) -> Vec<Diagnostic> {
    let (machine, is_package) = (&host.machine, desired.program.is_package());
    let mut found = Vec::new();
    match machine.arch() {
        None => {
            let packages = machine.packages.zip(machine.package_arch.as_ref());
            let packages = packages.map(|(it, arch)| format!(", and {} is {arch}", it.name()));
            let (kernel, packages) = (&machine.kernel_arch, packages.unwrap_or_default());
            let message =
                format!("the kernel is {kernel}{packages}; Alloy is pinned for amd64 and arm64");
            let error = Diagnostic::error(code::UNSUPPORTED_ARCH, message);
            found.push(error.help("leave the flag off on this host"));
        }
        Some(arch) if is_package => {
            found.extend(machine.packages.and_then(|manager| package(case, manager, arch)));
        }
        Some(_) => {}
    }
    if is_package && machine.package_arch.is_none() {
        let message = "this host has no package manager that we know";
        let error = Diagnostic::error(code::UNSUPPORTED_HOST, message);
        found.push(error.help("set `key:install_method = \"manual\"` and `key:manual_bin_src`"));
    }
    found
}

fn package(
    Case { desired, host, steps, .. }: Case,
    manager: &dyn Manager,
    arch: Arch,
) -> Option<Diagnostic> {
    let Program { source, version, .. } = &desired.program;
    let ours = manager.format();
    if let Source::Package { format, .. } = source
        && *format != ours
    {
        let message =
            format!("`key:install_method` is {format}, but this host uses {}", manager.name());
        let help = format!("set it to {ours}, and `key:{ours}_path` to Alloy's .{ours}");
        return Some(Diagnostic::error(code::UNSUPPORTED_HOST, message).help(help));
    }
    // A package that the host already has is not downloaded.
    let installs = steps.iter().any(|step| step.changed() == Some(&Resource::Package));
    (installs && host.program_digest.is_none()).then(|| {
        let asset = manager.asset(version, arch.as_str());
        let message = format!("`key:sha256` has no digest for {asset}, and none is built in");
        let sums =
            format!("https://github.com/grafana/alloy/releases/download/v{version}/SHA256SUMS");
        Diagnostic::error(code::MISSING_KEY, message).help(format!("copy it from {sums}"))
    })
}

pub fn systemd(Case { desired, host, .. }: Case) -> Vec<Diagnostic> {
    let error = Diagnostic::error(code::UNSUPPORTED_HOST, "this host does not run systemd");
    let help =
        "run it on a host that has booted with systemd; for an image, set `key:start = false`";
    let is_image = desired.enabled && desired.stays_stopped;
    Vec::from_iter((!host.machine.has_systemd && !is_image).then(|| error.help(help)))
}

pub fn account(case @ Case { desired, host, .. }: Case) -> Vec<Diagnostic> {
    let is_root = |key, name: &str| {
        let help = "Alloy must not run as root: use alloy";
        case.invalid(key, &format!("names {name}, which has id 0"), help)
    };
    let mut found = Vec::new();
    if matches!(host.state(&Resource::User(desired.user.clone())), State::User(it) if it.uid == Some(0))
    {
        found.push(is_root("user", &desired.user));
    }
    if *host.state(&Resource::Group(desired.group.clone())) == (State::Group { gid: Some(0) }) {
        found.push(is_root("group", &desired.group));
    }
    for group in desired.extra_groups.iter().filter(|group| **group != desired.group) {
        let help = "create the group first, or take it out";
        found.extend(match host.groups.get(group) {
            Some(0) => Some(is_root("extra_groups", group)),
            Some(_) => None,
            None if JOURNAL_GROUPS.contains(&group.as_str()) => None,
            None => Some(case.invalid(
                "extra_groups",
                &format!("names {group}, which this host lacks"),
                help,
            )),
        });
    }
    // The journal's files belong to the first of these. Some systems have no second.
    let [group, _] = JOURNAL_GROUPS;
    if desired.needs.reads_journal && !host.groups.contains_key(group) {
        let message =
            format!("this host has no group {group}, so Alloy may not see all of the journal");
        let warning = Diagnostic::warning(code::JOURNAL_GROUP, message);
        found.push(warning.help("create the group, or set `key:logs_enabled` to false"));
    }
    found
}

/// From level 3, Debian's and Ubuntu's kernels keep perf events from all but `CAP_SYS_ADMIN`.
pub fn perf_events(case @ Case { desired, host, .. }: Case) -> Vec<Diagnostic> {
    let Some(paranoia @ 3..) = host.machine.perf_event_paranoid else { return Vec::new() };
    if host.drop_ins.values().any(|text| text.0.contains("CAP_SYS_ADMIN")) {
        return Vec::new();
    }
    // An image may boot on another kernel, and a new secret must not wait for this.
    let is_refused = case.changes_config_or_program() && !desired.stays_stopped;
    let level = if is_refused { Level::Error } else { Level::Warning };
    let finding = |need: &Need<Privilege>| {
        let message = format!(
            "`{}` needs perf events, which kernel.perf_event_paranoid = {paranoia} denies to Alloy",
            need.component
        );
        let help = "write `kernel.perf_event_paranoid = 2` to a file in /etc/sysctl.d, and run `sysctl --system`";
        need.locate(Diagnostic::new(level, code::SANDBOX_DENIES, message).help(help))
    };
    let needs = desired.needs.privileges.iter();
    needs.filter(|need| need.what == Privilege::PerfEvents).map(finding).collect()
}

pub fn ports(case @ Case { host, .. }: Case) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (wanted, address, holder) in &host.taken {
        let message = format!(
            "{holder} listens on {address}, which Alloy needs for {}",
            wanted.marked_owner()
        );
        let help = "stop it, or give one of the two another port";
        found.push(Diagnostic::error(code::PORT_IN_USE, message).help(help));
    }
    // A run that starts Alloy judges its sockets afterwards.
    let open = host.health.problems.iter().filter(|it| matches!(it, Problem::Open(_)));
    if case.load().is_none() {
        found.extend(open.map(|problem| problem.diagnostic(false)));
    }
    found
}

/// The old directory is removed afterwards, and would take the new one along.
pub fn nested_state(case @ Case { desired, host, goals, .. }: Case) -> Vec<Diagnostic> {
    let new = &desired.state_dir;
    let old = host.found.keys().find(|resource| {
        matches!(resource, Resource::Tree(old) if is_within(new, old) || is_within(old, new))
            && host.made(resource)
            && !goals.wants(resource)
    });
    Vec::from_iter(old.map(|old| {
        let problem = format!("is {new}, and the earlier {old} lies within it or around it");
        case.invalid("state_dir", &problem, "move to a separate directory first, or tear down")
    }))
}

pub fn disks(case @ Case { host, steps, .. }: Case) -> Vec<Diagnostic> {
    let database = host.machine.packages.map_or("/etc", |manager| manager.database());
    let written = steps.iter().flat_map(|step| match step {
        Step::Change(Change { resource: Resource::Package, .. }) => {
            vec![parent(PACKAGE_BINARY), database, "/etc", layout::RECORDS]
        }
        Step::Change(change) => {
            vec![change.resource.path().map_or("/etc", parent), layout::RECORDS]
        }
        Step::Service(..) => vec![layout::RECORDS],
        _ => Vec::new(),
    });
    let mut disks: Vec<_> = written.filter_map(|path| host.disks.get(path)).collect();
    // One line for each file system will do.
    disks.sort_by_key(|disk| (disk.device, disk.is_read_only, &disk.path));
    disks.dedup_by_key(|disk| (disk.device, disk.is_read_only));
    // The copy of this program is kept for the run too, and so is the one that it replaces.
    let own_size = match &host.this_program {
        Some((_, size)) if case.writes_own_binary() => 3 * size,
        _ => 0,
    };
    let directories = [layout::RECORDS, case.desired.own_binary.as_deref().map_or("", parent)];
    let size = |disk: &Disk| {
        let is_on_it =
            |path| host.disks.get(path).is_some_and(|it: &Disk| it.device == disk.device);
        if directories.into_iter().any(is_on_it) { own_size } else { 0 }
    };
    disks.into_iter().filter_map(|disk| room(disk, size(disk))).collect()
}

/// Why `size` more bytes can't be written.
pub fn room(Disk { path, free, is_read_only, .. }: &Disk, size: u64) -> Option<Diagnostic> {
    let needed = size.saturating_add(LEAST_ROOM);
    let (code, problem, help) = if *is_read_only {
        (code::DISK_READ_ONLY, "is on a read-only file system".into(), "mount it read-write")
    } else if *free < needed {
        let problem = format!("has {} kB free, and this run needs {} kB", free >> 10, needed >> 10);
        (code::DISK_FULL, problem, "free some space")
    } else {
        return None;
    };
    Some(Diagnostic::error(code, format!("{path} {problem}")).file(path).help(help))
}
