//! Reads the host, once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::thread::{Builder, ScopedJoinHandle};

use alloy_host_desired::names::parent;
use alloy_host_desired::{ConfigFile, Desired, JOURNAL_GROUPS, Listener, PACKAGE_BINARY, Source};
use alloy_host_host::files::{self, Ownership, PinnedPath};
use alloy_host_host::machine::{self, Machine};
use alloy_host_host::package::{self, Status, hold};
use alloy_host_host::systemd::{self, ALLOY, Service};
use alloy_host_host::{accounts, postgres, process, sockets};
use alloy_host_runtime::admin::Component;
use anyhow::{Context, Result, anyhow};

use crate::change::{Access, Resource, State};
use crate::credentials::Credentials;
use crate::delivery::EarlyCounters;
use crate::goals::Goals;
use crate::health::{self, Expected, Problem};
use crate::inheritance::Inheritance;
use crate::layout::{self, UnitText};
use crate::observed::{Observed, REPACKED};
use crate::old_queue::OldQueue;
use crate::receipt::{Receipt, Stamp};
use crate::secrets::Secrets;
use crate::{
    authorship, delivery, file_access, kept, markers, replaced, saved, setting, spool, start,
};

/// The goals say what to look at, and rest on what is seen first.
pub fn observe(desired: &Desired, receipt: Receipt) -> Result<(Observed, Goals)> {
    let mut host = Observed { stamps: receipt.stamps.clone(), receipt, ..Observed::default() };
    let was_installed = desired.enabled && host.receipt.spec.is_some();
    let counters = EarlyCounters::ask(if was_installed { desired.admin } else { None });
    // These take most of a run that changes nothing, so they go on side by side.
    let sockets = std::thread::scope(|scope| {
        let services = Builder::new().spawn_scoped(scope, services)?;
        let installed = || package::manager().map_or(Ok(None), |manager| manager.installed());
        let package = Builder::new().spawn_scoped(scope, installed)?;
        let sockets = Builder::new().spawn_scoped(scope, sockets::listeners)?;
        host.machine = Machine::observe();
        (host.service, host.spool) = join(services)??;
        host.package = join(package)??;
        join(sockets)?.context("can't list the sockets")
    })?;
    ownership(&mut host, desired)?;
    inputs(&mut host, desired)?;
    let goals = Goals::new(desired, &host);
    resources(&mut host, &goals)?;
    if host.receipt.written.is_none() {
        host.receipt.written = Some(authorship::presumed_written(desired, &host));
    }
    let keeps_version = matches!(host.state(&Resource::Package), State::Package { version, .. }
        if package::is_release(version, &desired.program.version));
    if let Some(manager) = host.machine.packages
        && host.package.is_some()
        && host.found.contains_key(&Resource::Package)
        && !(goals.wants(&Resource::Package) && keeps_version)
    {
        host.stock_conffiles = manager.stock_conffiles()?;
    }
    if desired.enabled {
        others(&mut host, desired, &sockets)?;
    }
    if desired.enabled && host.is_installed() {
        running(&mut host, desired, &sockets);
        host.delivery = delivery::observe(desired, &host, counters);
    }
    match file_access::observe(desired, &host) {
        Some(blocked) => host.blocked_files = blocked,
        None => host.are_files_unchecked = true,
    }
    running_spool(&mut host, desired);
    if desired.enabled {
        host.inheritance = Inheritance::observe(desired);
    }
    host.old_queue = OldQueue::find(&host.unit, desired);
    Ok((host, goals))
}

fn services() -> Result<(Service, spool::Installed)> {
    let units = [ALLOY, layout::SPOOL, layout::SPOOL_SOCKET];
    let [alloy, service, socket] =
        if systemd::is_running() { systemd::show_all(units)? } else { Default::default() };
    Ok((alloy, spool::Installed::observe([service, socket])))
}

fn running_spool(host: &mut Observed, desired: &Desired) {
    let Some((pid, wanted)) = host.spool.service.pid.zip(desired.spool.as_ref()) else { return };
    let binary = desired.own_binary.as_deref().unwrap_or_default();
    host.spool.is_binary_stale = process::runs(pid, binary) == Some(false);
    let has_old_variable = process::environment(pid).is_some_and(|running| {
        // A variable that the file lacks may come from a drop-in, or from systemd's own environment.
        let is_in_file =
            |key| host.secrets.environment.as_ref().is_some_and(|it| it.get(key).is_some());
        let differs = |key| {
            (is_in_file(key)
                || desired.private_variables.contains_key(key)
                || host.secrets.is_new())
                && host.secrets.differs_in(key, &running, &wanted.service)
        };
        wanted.settings.variables().into_iter().any(differs)
    });
    host.spool.is_secret_stale =
        has_old_variable || host.secrets.credentials.stale(layout::SPOOL).is_some();
}

fn running(host: &mut Observed, desired: &Desired, sockets: &[sockets::Listener]) {
    // The run may be about to move the admin server.
    let admin =
        if host.unit.0 == desired.unit { None } else { Expected::of_unit(&host.unit).admin };
    let expected = Expected { admin: admin.or(desired.admin), ..Expected::of(desired) };
    host.health = health::look(&expected, &host.service, sockets);
    host.admin = expected.admin;
    let Some(pid) = host.service.pid else { return };
    host.is_binary_stale = process::runs(pid, &desired.program.binary) == Some(false);
    host.is_secret_stale = host.secrets.differ_from(process::environment(pid).as_ref(), &host.unit)
        || host.secrets.credentials.stale(ALLOY).is_some();
    for problem in &mut host.health.problems {
        if matches!(problem, Problem::Starting) && start::hangs(pid, desired.timeouts.start) {
            *problem = Problem::NotReady("it hangs in its start".into());
        }
        if let Some(id) = problem.blocks_start().map(Component::full_id)
            && keeps_component(desired, &id)
        {
            host.unchanged_failures.push(id);
        }
    }
}

/// Whether the new config has a component just as the installed one does.
pub fn keeps_component(desired: &Desired, id: &str) -> bool {
    let is_unchanged = |(path, new): (&String, &ConfigFile)| {
        let old = block_of(&files::text(path).unwrap_or_default(), id);
        old.is_some() && old == block_of(&String::from_utf8_lossy(&new.bytes), id)
    };
    desired.config.files.iter().any(is_unchanged)
}

/// The text of a component, or of the module that it is in.
fn block_of(config: &str, id: &str) -> Option<String> {
    let (kind, label) = id.split('/').next()?.rsplit_once('.')?;
    let file = alloy_host_syntax::parse(config);
    let mut blocks = file.body.iter().filter_map(|statement| statement.as_block());
    let block = blocks
        .find(|it| it.name.as_str() == kind && it.label.is_some_and(|it| it.text == label))?;
    Some(block.span.text(config).to_owned())
}

fn join<T>(thread: ScopedJoinHandle<T>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread ended early"))
}

fn ownership(host: &mut Observed, desired: &Desired) -> Result<()> {
    host.unit = UnitText::read(layout::UNIT);
    host.found = host.receipt.all_found();
    // Under the package's own unit, what is marked is in another's use.
    if host.found.is_empty() && (host.unit.is_marked() || !host.service.is_started()) {
        host.adopted = markers::marked_resources(desired, &host.unit)?;
        host.found = host.adopted.clone();
    }
    for (resource, state) in &host.found {
        if state.kept().is_some_and(|name| !kept::has(name)) {
            host.lost.insert(resource.clone());
        }
    }
    authorship::note_secret_writers(host);
    Ok(())
}

/// What the goals rest on.
fn inputs(host: &mut Observed, desired: &Desired) -> Result<()> {
    match desired.secret.as_ref().map(Secrets::observe) {
        Some(secrets) if desired.enabled || secrets.is_ok() => host.secrets = secrets?,
        _ => {}
    }
    let pid = if host.is_installed() { host.service.pid } else { None };
    let of_spool = desired.spool.as_ref().map_or(&[][..], |spool| &spool.credentials);
    host.secrets.credentials = Credentials::observe([
        (ALLOY, pid, &desired.credentials),
        (layout::SPOOL, host.spool.service.pid, of_spool),
    ])?;
    host.secrets.learn(&desired.private_variables);
    host.shields_others_files = authorship::shields_others_files(desired, host);
    host.hold_files = host.machine.packages.map(|it| hold::files(it.format())).unwrap_or_default();
    if host.machine.has_systemd {
        host.replaced = replaced::observe(desired)?;
    }
    host.last_saved = saved::last_number();
    if desired.own_binary.is_some() {
        let mut look = || {
            let file = File::open(layout::THIS_PROGRAM)?;
            let sha256 = digest(&this_programs_path(), &file, &mut host.stamps)?;
            io::Result::Ok((sha256, file.metadata()?.len()))
        };
        host.this_program = Some(look().context("can't read this program's own file")?);
    }
    if desired.config.path == desired.config.directory {
        let paths = paths_in(&desired.config.directory, ".alloy");
        host.loaded_files = paths.filter(|path| !std::path::Path::new(path).is_dir()).collect();
    }
    let groups = JOURNAL_GROUPS.into_iter().chain(desired.extra_groups.iter().map(String::as_str));
    host.groups = groups.filter_map(|it| Some((it.to_owned(), accounts::gid(it).ok()?))).collect();
    let elsewhere = host.service.drop_ins.iter().filter(|it| !it.starts_with(layout::DROP_INS));
    let drop_ins = paths_in(layout::DROP_INS, ".conf").chain(elsewhere.cloned());
    host.drop_ins = drop_ins.map(|path| (path.clone(), UnitText::read(&path))).collect();
    host.program_digest = desired.enabled.then(|| program_digest(host, desired)).flatten();
    let binary = std::fs::metadata(PACKAGE_BINARY).ok().map(|file| Stamp::of(&file, None).shape);
    let stamp = host.receipt.stamps.get(PACKAGE_BINARY);
    host.is_package_intact = binary.is_some_and(|it| stamp.is_none_or(|stamp| stamp.shape == it));
    Ok(())
}

/// The large files of a run, whose stamps the receipt keeps.
pub fn stamped_paths(desired: &Desired) -> Vec<String> {
    let own = desired.own_binary.iter().flat_map(|copy| [copy.clone(), this_programs_path()]);
    desired.program.paths().map(String::from).chain(own).collect()
}

fn this_programs_path() -> String {
    std::fs::read_link(layout::THIS_PROGRAM).unwrap_or_default().display().to_string()
}

fn paths_in<'a>(directory: &'a str, suffix: &'a str) -> impl Iterator<Item = String> + 'a {
    let names = files::names(directory).into_iter().filter(move |name| name.ends_with(suffix));
    names.map(move |name| format!("{directory}/{name}"))
}

fn program_digest(host: &mut Observed, Desired { program, .. }: &Desired) -> Option<String> {
    let mut kind = host.machine.arch()?.as_str().to_owned();
    if program.is_package() {
        kind = format!("{kind}.{}", host.machine.packages?.format());
    }
    let pinned = program.sha256.get(&kind).cloned();
    let (Source::Binary(source), None) = (&program.source, &pinned) else { return pinned };
    match alloy_host_fs::open_regular(source.as_ref()) {
        Ok(file) => digest(source, &file, &mut host.stamps).ok(),
        // One that has gone since it was installed asks for nothing new. No other has a stamp.
        Err(_) => host.stamps.get(source)?.sha256.clone(),
    }
}

fn digest(path: &str, file: &File, stamps: &mut BTreeMap<String, Stamp>) -> io::Result<String> {
    let now = Stamp::of(&file.metadata()?, None);
    let known =
        stamps.get(path).filter(|it| (it.shape, it.changed_at) == (now.shape, now.changed_at));
    if let Some(digest) = known.and_then(|stamp| stamp.sha256.clone()) {
        return Ok(digest);
    }
    let digest = files::sha256_of(file)?;
    stamps.insert(path.to_owned(), Stamp { sha256: Some(digest.clone()), ..now });
    Ok(digest)
}

fn resources(host: &mut Observed, goals: &Goals) -> Result<()> {
    let wanted = goals.iter().map(|goal| &goal.resource);
    let resources: BTreeSet<_> =
        wanted.chain(host.found.keys()).cloned().chain(host.touched_by_package()).collect();
    let mut directories = BTreeSet::from(["/etc", parent(PACKAGE_BINARY), layout::RECORDS]);
    directories.extend(host.machine.packages.map(|manager| manager.database()));
    directories.extend(resources.iter().filter_map(Resource::path).map(parent));
    let disk = |path: &str| Some((path.to_owned(), machine::disk(path)?));
    host.disks = directories.into_iter().filter_map(disk).collect();
    for resource in resources {
        let unit = match &resource {
            Resource::Setting(setting) => Some(&*setting.unit),
            Resource::File(path) if path == layout::TIMER_UNIT => Some(layout::TIMER),
            _ => None,
        };
        if let Some(unit) = unit
            && host.machine.has_systemd
            && systemd::show(unit)?.is_started()
        {
            host.started.insert(unit.to_owned());
        }
        match state(host, &resource) {
            Ok(state) => drop(host.states.insert(resource, state)),
            Err(error) if is_denied(&error) => drop(host.unknown.insert(resource)),
            Err(error) => return Err(error.context(format!("can't look at {resource}"))),
        }
    }
    Ok(())
}

fn is_denied(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == ErrorKind::PermissionDenied)
}

fn state(host: &mut Observed, resource: &Resource) -> Result<State> {
    Ok(match resource {
        Resource::File(path)
        | Resource::Record(path)
        | Resource::Directory(path)
        | Resource::Tree(path) => entry(path, &mut host.stamps)?,
        Resource::Secret(path) => State::present(files::metadata(path)?.is_some()),
        Resource::Contents(path) => {
            let is_directory = files::metadata(path)?.is_some_and(|found| found.is_dir());
            if is_directory && std::fs::read_dir(path)?.next().is_some() {
                State::Entries(files::names(path))
            } else {
                State::Absent
            }
        }
        Resource::Setting(it) => match files::text(&it.file).unwrap_or_default() {
            text if setting::is_ours(it, &text) => State::Present,
            text if setting::is_set(it, &text) => State::Special,
            _ => State::Absent,
        },
        Resource::Group(name) => accounts::group(name)?
            .map_or(State::Absent, |group| State::Group { gid: Some(group.gid.as_raw()) }),
        Resource::User(name) => accounts::user(name)?.map_or(State::Absent, State::User),
        Resource::Member { user, group } => State::present(accounts::is_member(user, group)?),
        Resource::Hold(file) => State::present(hold::is_held(file)),
        // A server that is down can't be asked, and must not hold up a run.
        Resource::PostgresRole { port, name } => {
            postgres::has_role(*port, name).map_or(State::Special, State::present)
        }
        Resource::Package => {
            match host.package.as_ref().map(|it| (it.status, it.version.clone())) {
                None => State::Absent,
                Some((Status::Residue, _)) => State::Residue,
                Some((Status::Broken, _)) => State::Broken,
                Some((Status::Installed, version)) => {
                    let ours = host.receipt.package.clone().filter(|(ours, _)| *ours == version);
                    let deb =
                        ours.map_or_else(|| format!("{REPACKED}{version}.deb"), |(_, deb)| deb);
                    State::Package { version, deb }
                }
            }
        }
    })
}

pub fn entry(path: &str, stamps: &mut BTreeMap<String, Stamp>) -> io::Result<State> {
    let Some(pinned) = PinnedPath::find(path)? else { return Ok(State::Absent) };
    let Some(found) = pinned.metadata()? else { return Ok(State::Absent) };
    let Ownership { uid, gid, mode } = Ownership::of(&found);
    let access = Access { user: accounts::user_name(uid), group: accounts::group_name(gid), mode };
    Ok(if found.is_symlink() {
        State::Link { target: std::fs::read_link(pinned.path())?.display().to_string() }
    } else if found.is_dir() {
        State::Directory(access)
    } else if found.is_file() {
        State::File { sha256: digest(path, &pinned.open_file()?, stamps)?, access }
    } else {
        State::Special
    })
}

/// What others have where we would go.
fn others(host: &mut Observed, desired: &Desired, sockets: &[sockets::Listener]) -> Result<()> {
    let directories = [&desired.config.directory, &desired.state_dir];
    let is_occupied = |path: &&String| files::names(path).iter().any(|name| name != "lost+found");
    host.occupied = directories.into_iter().filter(is_occupied).cloned().collect();

    let conffiles = host.machine.packages.map_or(&[][..], |manager| manager.conffiles());
    if !host.is_installed() {
        let directories = [layout::PACKAGE_CONFIG_DIR, &desired.config.directory];
        let configs = directories.into_iter().flat_map(|it| paths_in(it, ".alloy"));
        let configs = configs.chain(conffiles.iter().map(|path| path.to_string()));
        host.other_configs = configs.filter(|path| files::text(path).is_some()).collect();
        // A chroot sees the processes of the machine that it is on.
        if host.machine.has_systemd {
            host.other_process = process::running_alloys().first().copied().map(process::describe);
        }
    }
    let is_next = |path: &&str| {
        (desired.config.files.contains_key(*path) || parent(path) == desired.config.path)
            && !host.found.contains_key(&Resource::file(path))
    };
    if let Some(manager) = host.machine.packages
        && host.package.is_some()
        && (!host.is_installed() || conffiles.iter().any(is_next))
    {
        host.stock_conffiles = manager.stock_conffiles()?;
    }

    host.first_unprivileged_port = sockets::first_unprivileged_port();

    // The run stops these before Alloy binds anything.
    let mut leaving = Vec::from_iter(host.replaced.values().map(|agent| &agent.service));
    if host.is_installed() || desired.adopt {
        leaving.push(&host.service);
    }
    let own: Vec<_> = leaving.into_iter().flat_map(|it| sockets::of_service(sockets, it)).collect();
    for wanted in &desired.listeners {
        let blocks = |it: &&sockets::Listener| {
            wanted.address.is_some_and(|address| it.blocks(wanted.protocol, address))
        };
        let other = sockets.iter().filter(blocks).find(|socket| !own.contains(socket));
        host.taken.extend(other.map(|other| (wanted.clone(), other.address, other.holder())));
    }
    let held = if host.spool.socket.is_started() { host.spool.address } else { None };
    if let Some(address) = desired.spool.as_ref().map(|spool| spool.settings.address)
        && held != Some(address)
        && let Some(other) = sockets.iter().find(|socket| socket.blocks("tcp", address))
        && !own.contains(other)
    {
        host.taken.push((Listener::tcp("spool_port", address), other.address, other.holder()));
    }
    Ok(())
}
