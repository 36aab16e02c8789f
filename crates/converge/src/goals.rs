//! A `Desired` as the resources that the host should have. With the flag off, there are none.

use std::collections::{BTreeMap, BTreeSet};

use alloy_host_desired::names::parent;
use alloy_host_desired::spool::{SETTINGS_FILE, STATE_DIRECTORY, STATE_LINK};
use alloy_host_desired::variables::{PRIVATE_FILE, private_file};
use alloy_host_desired::{CONFIG_MARKER, Desired, JOURNAL_GROUPS, SecretSource, UNIT_MARKER};
use alloy_host_host::accounts::Account;
use alloy_host_host::files::sha256;
use alloy_host_host::package::hold;

use crate::change::{Access, Resource, State};
use crate::observed::Observed;
use crate::secrets::Writer;
use crate::{layout, replaced};

const PLACEHOLDER: &str =
    "// This empty file keeps rpm from bringing back the package's own config.";

#[derive(Clone, Debug)]
pub enum Want {
    Exactly(State),
    /// So, if it is absent or we made it. One that we found is left as it is.
    Usable(State),
    /// Whatever it is. What it was at first is still recorded.
    Tracked,
}

/// The order in which resources are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Account,
    Directories,
    Program,
    Files,
    /// Alloy's unit comes after its config, so a new unit never meets half a config.
    Unit,
    /// Once Alloy is seen to be healthy.
    Afterwards,
}

#[derive(Clone, Debug)]
pub struct Goal {
    pub phase: Phase,
    pub resource: Resource,
    pub want: Want,
}

#[derive(Default)]
pub struct Goals {
    /// In the order in which they were added.
    all: Vec<Goal>,
    /// Whether each wanted resource is wanted absent.
    is_absent: BTreeMap<Resource, bool>,
    paths: BTreeSet<String>,
    /// The contents of our files, by digest.
    pub contents: BTreeMap<String, Vec<u8>>,
}

impl Goals {
    pub fn new(desired: &Desired, host: &Observed) -> Self {
        let mut goals = Self::default();
        if desired.enabled {
            goals.account(desired, host);
            goals.directories(desired, host);
            goals.program(desired, host);
            goals.spool(desired, host);
            goals.files(desired, host);
            goals.replaced_agents(desired, host);
        }
        goals
    }

    pub fn iter(&self) -> impl Iterator<Item = &Goal> {
        self.all.iter()
    }

    pub fn wants(&self, resource: &Resource) -> bool {
        self.is_absent.contains_key(resource)
    }

    pub fn wants_absent(&self, resource: &Resource) -> bool {
        self.is_absent.get(resource) == Some(&true)
    }

    fn add(&mut self, phase: Phase, resource: Resource, want: Want) {
        if let Some(path) = resource.path() {
            if !matches!(resource, Resource::Setting(_) | Resource::Contents(_)) {
                self.directory(parent(path));
            }
            self.paths.insert(path.to_owned());
        }
        *self.is_absent.entry(resource.clone()).or_default() |=
            matches!(want, Want::Exactly(State::Absent));
        self.all.push(Goal { phase, resource, want });
    }

    fn directory(&mut self, path: &str) {
        if path != "/" && !self.paths.contains(path) {
            let plain = Want::Usable(State::Directory(Access::root(0o755)));
            self.add(Phase::Directories, Resource::Directory(path.to_owned()), plain);
        }
    }

    fn file(&mut self, phase: Phase, resource: Resource, bytes: &[u8], access: Access) {
        let sha256 = sha256(bytes);
        self.contents.insert(sha256.clone(), bytes.to_vec());
        self.add(phase, resource, Want::Exactly(State::File { sha256, access }));
    }

    fn unit(&mut self, path: &str, text: &str, link: Option<&str>) {
        let phase = if path == layout::UNIT { Phase::Unit } else { Phase::Files };
        self.file(phase, Resource::file(path), text.as_bytes(), Access::root(0o644));
        if let Some(link) = link {
            let target = State::Link { target: path.to_owned() };
            self.add(phase, Resource::file(link), Want::Exactly(target));
        }
    }

    fn account(&mut self, desired: &Desired, host: &Observed) {
        let Desired { user, group, .. } = desired;
        let account = State::User(Account {
            uid: None,
            group: group.clone(),
            home: desired.state_dir.clone(),
            shell: "/usr/sbin/nologin".into(),
            comment: String::new(),
        });
        let mut add = |resource, want| self.add(Phase::Account, resource, want);
        add(Resource::Group(group.clone()), Want::Usable(State::Group { gid: None }));
        add(Resource::User(user.clone()), Want::Usable(account));
        for group in JOURNAL_GROUPS.into_iter().filter(|group| host.groups.contains_key(*group)) {
            // An account that we did not make keeps the groups that it had.
            if desired.needs.wants_log_groups() {
                add(Resource::member(user, group), Want::Exactly(State::Present));
            } else if host.made(&Resource::User(user.clone())) {
                add(Resource::member(user, group), Want::Exactly(State::Absent));
            }
        }
        for port in &desired.postgres_ports {
            let role = Resource::PostgresRole { port: *port, name: user.clone() };
            add(role, Want::Exactly(State::Present));
        }
    }

    fn directories(&mut self, desired: &Desired, host: &Observed) {
        let mode = if host.shields_others_files { 0o750 } else { 0o755 };
        let config = State::Directory(Access::new("root", &desired.group, mode));
        let state = State::Directory(Access::new(&desired.user, &desired.group, 0o750));
        let mut add = |resource, want| self.add(Phase::Directories, resource, want);
        add(Resource::Directory(desired.config.directory.clone()), Want::Exactly(config));
        add(Resource::Tree(desired.state_dir.clone()), Want::Exactly(state.clone()));
        // With a spool it is one of the unit's state directories, whose owner and mode systemd sets.
        let data = if desired.spool.is_some() { Want::Exactly(state) } else { Want::Usable(state) };
        add(Resource::Tree(desired.data_dir()), data);
        add(Resource::Contents(desired.data_dir()), Want::Tracked);
        // A library in Alloy makes this in its home, at every start.
        add(Resource::Tree(format!("{}/.cache", desired.state_dir)), Want::Tracked);
    }

    fn program(&mut self, Desired { program, .. }: &Desired, host: &Observed) {
        let digest = host.program_digest.clone().unwrap_or_default();
        if program.is_package() {
            self.directory(layout::PACKAGE_CONFIG_DIR);
            let package = State::Package { version: program.version.clone(), deb: digest };
            self.add(Phase::Program, Resource::Package, Want::Exactly(package));
            self.hold(host);
        } else {
            let binary = State::File { sha256: digest, access: Access::root(0o755) };
            self.add(Phase::Program, Resource::file(&program.binary), Want::Exactly(binary));
        }
    }

    /// An upgrade of the whole system would replace the package, and restart Alloy unchecked.
    fn hold(&mut self, host: &Observed) {
        for file in host.hold_files.iter().copied() {
            if file == hold::APT_FILE {
                self.unit(file, &format!("{UNIT_MARKER}\n{}", hold::APT_PIN), None);
            } else {
                self.add(Phase::Files, Resource::Hold(file.into()), Want::Exactly(State::Present));
            }
        }
    }

    /// An agent is disabled by removing the links that enable it.
    fn replaced_agents(&mut self, desired: &Desired, host: &Observed) {
        let mut links = BTreeSet::from_iter(host.found.keys().filter_map(Resource::path));
        links.extend(host.replaced.values().flat_map(|unit| &unit.links).map(String::as_str));
        for link in links.into_iter().filter(|path| replaced::is_link(path, desired)) {
            self.add(Phase::Unit, Resource::file(link), Want::Exactly(State::Absent));
        }
    }

    /// With the copy of this program that it runs, as the timer's service does.
    fn spool(&mut self, desired: &Desired, host: &Observed) {
        if let Some((path, (sha256, _))) =
            desired.own_binary.as_ref().zip(host.this_program.clone())
        {
            let copy = State::File { sha256, access: Access::root(0o755) };
            self.add(Phase::Files, Resource::file(path), Want::Exactly(copy));
        }
        let Some(spool) = &desired.spool else { return };
        // systemd refuses to use this one if others may enter it.
        let private = Want::Usable(State::Directory(Access::root(0o700)));
        self.add(Phase::Directories, Resource::Directory(parent(STATE_DIRECTORY).into()), private);
        self.add(Phase::Files, Resource::Tree(STATE_DIRECTORY.into()), Want::Tracked);
        self.add(Phase::Files, Resource::file(STATE_LINK), Want::Tracked);
        self.unit(SETTINGS_FILE, &spool.settings_text, None);
        self.unit(layout::SPOOL_UNIT, &spool.service, None);
        self.unit(layout::SPOOL_SOCKET_UNIT, &spool.socket, Some(layout::SPOOL_LINK));
    }

    /// Alloy loads every `.alloy` file of a directory, so those that are not the config's go: what is
    /// there, what we have set aside, and what the package brings. The plan takes back our own.
    fn strays(&mut self, desired: &Desired, host: &Observed) {
        let config = &desired.config;
        let mut paths = BTreeSet::from_iter(host.loaded_files.iter().map(String::as_str));
        paths.extend(host.found.keys().filter_map(|resource| match resource {
            Resource::File(path) => Some(path.as_str()),
            _ => None,
        }));
        paths.retain(|path| !host.made(&Resource::file(path)));
        let manager = if desired.program.is_package() { host.machine.packages } else { None };
        paths.extend(manager.iter().flat_map(|manager| manager.conffiles()));
        for path in paths {
            let is_loaded = parent(path) == config.path && path.ends_with(".alloy");
            if !is_loaded || config.files.contains_key(path) {
                continue;
            }
            // rpm brings a missing config file back at each upgrade, but leaves a changed one alone.
            if manager.is_some_and(|it| it.format() == "rpm" && it.conffiles().contains(&path)) {
                let text = format!("{CONFIG_MARKER}\n{PLACEHOLDER}\n");
                let access = Access::new("root", &desired.group, 0o644);
                self.file(Phase::Files, Resource::file(path), text.as_bytes(), access);
            } else {
                self.add(Phase::Files, Resource::file(path), Want::Exactly(State::Absent));
            }
        }
    }

    fn files(&mut self, desired: &Desired, host: &Observed) {
        if let Some(secret) = &desired.secret {
            let file = Resource::Secret(secret.path.clone());
            if host.secrets.must_be_written() {
                self.add(Phase::Files, file, Want::Exactly(State::Rewritten));
            } else if !matches!(secret.source, SecretSource::Host)
                || host.secrets.file.bytes() == Some(b"")
                || host.secrets.writer() == Some(Writer::Inventory)
            {
                self.add(Phase::Files, file, Want::Usable(State::Present));
            }
            let record = Resource::Record(format!("{}.sha256", secret.path));
            match host.secrets.wanted_record(&secret.source) {
                Some(text) => {
                    self.file(Phase::Afterwards, record, text.as_bytes(), Access::root(0o600))
                }
                None => self.add(Phase::Afterwards, record, Want::Usable(State::Absent)),
            }
        }
        if !desired.private_variables.is_empty() {
            let text = private_file(&desired.private_variables);
            self.file(
                Phase::Files,
                Resource::file(PRIVATE_FILE),
                text.as_bytes(),
                Access::root(0o600),
            );
        }
        for (path, file) in &desired.config.files {
            // A secret may have been pasted into the part of it that the operator wrote.
            let has_secret = file.mode & 0o004 != 0
                && host.secrets.known.has_credential(&desired.config.inline_text);
            let access =
                Access::new("root", &desired.group, if has_secret { 0o640 } else { file.mode });
            self.file(Phase::Files, Resource::file(path), &file.bytes, access);
        }
        self.strays(desired, host);
        // An adopted Alloy's drop-ins are set aside while we run.
        let mut drop_ins = BTreeSet::from_iter(host.found.keys().filter_map(Resource::path));
        if desired.adopt && !host.is_installed() {
            drop_ins.extend(host.drop_ins.keys().map(String::as_str));
        }
        for path in drop_ins.into_iter().filter(|path| parent(path) == layout::DROP_INS) {
            let resource = Resource::file(path);
            // `systemctl edit` always takes the same name, so a later drop-in may have it too.
            let is_new = host.is_set_aside(&resource) && host.drop_ins.contains_key(path);
            let want = if is_new { Want::Tracked } else { Want::Exactly(State::Absent) };
            self.add(Phase::Files, resource, want);
        }
        self.unit(layout::UNIT, &desired.unit, Some(layout::UNIT_LINK));
        if let Some([service, timer]) = &desired.pull_units {
            self.unit(layout::PULL_UNIT, service, None);
            self.unit(layout::TIMER_UNIT, timer, Some(layout::TIMER_LINK));
        }
        for setting in &desired.settings {
            self.add(
                Phase::Afterwards,
                Resource::Setting(setting.clone()),
                Want::Exactly(State::Present),
            );
        }
    }
}
