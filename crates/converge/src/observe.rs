//! What the host has. Everything is read here, once, so that deciding can be pure.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};

use anyhow::Result;

use super::change::{Access, State, Thing};
use super::desired::Desired;
use super::health::{self, Health};
use super::layout::{self, UnitText};
use super::node::{self, Node};
use super::receipt::{Found, Receipt, Stamp};
use super::running::{self, Running};
use super::secrets::{Pulled, Secrets};
use super::{kept, markers};
use crate::host::dpkg::{self, Control};
use crate::host::files::{self, Ownership, Place};
use crate::host::machine::Machine;
use crate::host::sockets::Listener;
use crate::host::systemd::{self, Service};
use crate::host::{accounts, process};
use crate::render::JOURNAL_GROUPS;
use crate::spec::value::InstallMethod;
use crate::spec::{Checked, Spec};

/// What is needed to say what the host should have.
pub struct Facts {
    pub machine: Machine,
    pub unit: UnitText,
    /// What is ours, by the receipt and by markers.
    pub found: Found,
    /// The part of that which only markers show.
    pub adopted: Found,
    pub journal_groups: Vec<&'static str>,
    pub secrets: Secrets,
    pub node: Node,
    /// Of the package or the manual binary. `None` if it can't be known.
    pub program_digest: Option<String>,
    /// A foreign Alloy's, which are set aside while we run.
    pub adopted_drop_ins: Vec<String>,
    pub stamps: BTreeMap<String, Stamp>,
}

#[derive(Default)]
pub struct Observed {
    pub states: BTreeMap<Thing, State>,
    /// What this user may not look at.
    pub unknown: BTreeSet<Thing>,
    pub package: Option<Control>,
    /// The package's binary is there, as we last saw it.
    pub is_package_intact: bool,
    pub service: Service,
    pub timer: Service,
    /// Looked at only where we edit its config.
    pub node: Service,
    pub listeners: Vec<Listener>,
    /// `None` unless Alloy runs and is wanted.
    pub health: Option<Health>,
    /// The process does not run the installed binary.
    pub is_binary_stale: bool,
    /// The process has other values than the secret file.
    pub is_secret_stale: bool,
    /// Secret files that are still as the last good run left them.
    pub recorded_secrets: BTreeSet<String>,
    /// Found states that can't be restored, as their kept files are gone.
    pub lost: BTreeSet<Thing>,
}

impl Facts {
    pub fn observe(
        checked: &Checked,
        machine: Machine,
        receipt: &Receipt,
        pulled: Option<&Pulled>,
    ) -> Result<Self> {
        let spec = &checked.spec;
        let unit = UnitText::read();
        let mut found = receipt.all_found();
        let mut adopted =
            if found.is_empty() { markers::marked_things(spec, &unit)? } else { Found::new() };
        if !adopted.is_empty()
            && !unit.is_marked()
            && machine.has_systemd
            && systemd::show(systemd::ALLOY)?.is_started()
        {
            // The package's own unit runs what is marked.
            adopted.clear();
        }
        found.extend(adopted.clone());
        let mut facts = Self {
            adopted_drop_ins: adopted_drop_ins(spec, &found),
            journal_groups: JOURNAL_GROUPS
                .into_iter()
                .filter(|name| accounts::gid(name).is_ok())
                .collect(),
            secrets: match Secrets::observe(spec, checked.stored.api_token_set, pulled) {
                Err(_) if !spec.enabled => Secrets::default(),
                secrets => secrets?,
            },
            node: Node::observe(spec),
            program_digest: None,
            stamps: receipt.stamps.clone(),
            machine,
            unit,
            found,
            adopted,
        };
        if spec.enabled {
            facts.program_digest = facts.digest_of_program(checked, receipt);
        }
        Ok(facts)
    }

    /// We have written Alloy's unit, or the old role has.
    pub fn is_installed(&self) -> bool {
        self.found.contains_key(&Thing::file(layout::UNIT))
    }

    pub fn made(&self, thing: &Thing) -> bool {
        self.found.get(thing) == Some(&State::Absent)
    }

    fn digest_of_program(&mut self, checked: &Checked, receipt: &Receipt) -> Option<String> {
        let spec = &checked.spec;
        if spec.install_method != InstallMethod::Manual {
            return Some(super::source::pinned(spec, self.machine.arch()?)?.to_string());
        }
        if let Some(pinned) = &spec.manual_bin_sha256 {
            return Some(pinned.to_string());
        }
        let source = spec.manual_bin_src.as_deref()?;
        let file = super::source::open(source).ok();
        let digest = file.and_then(|mut file| digest(source, &mut file, &mut self.stamps).ok());
        // A source that has gone since it was installed asks for nothing new.
        let named = |stored: &crate::spec::Stored| {
            stored.keys.get("manual_bin_src").is_some_and(|path| path == source)
        };
        digest.or_else(|| {
            receipt
                .spec
                .as_ref()
                .filter(|stored| named(stored))
                .and(self.stamps.get(source)?.sha256.clone())
        })
    }
}

fn adopted_drop_ins(spec: &Spec, found: &Found) -> Vec<String> {
    if spec.adopt && !found.contains_key(&Thing::file(layout::UNIT)) {
        let names =
            files::names(layout::DROP_INS).into_iter().filter(|name| name.ends_with(".conf"));
        let mut paths: BTreeSet<_> =
            names.map(|name| format!("{}/{name}", layout::DROP_INS)).collect();
        paths.extend(saved_drop_ins(found));
        return paths.into_iter().collect();
    }
    saved_drop_ins(found).collect()
}

fn saved_drop_ins(found: &Found) -> impl Iterator<Item = String> {
    found
        .keys()
        .filter_map(Thing::path)
        .filter(|path| path.starts_with(layout::DROP_INS))
        .map(str::to_owned)
}

fn digest(path: &str, file: &mut File, stamps: &mut BTreeMap<String, Stamp>) -> io::Result<String> {
    let now = Stamp::of(&file.metadata()?, None);
    let known = stamps
        .get(path)
        .filter(|then| (then.shape, then.changed_at) == (now.shape, now.changed_at));
    if let Some(digest) = known.and_then(|stamp| stamp.sha256.clone()) {
        return Ok(digest);
    }
    let digest = files::copy_hashing(file, &mut io::sink())?;
    stamps.insert(path.to_owned(), Stamp { sha256: Some(digest.clone()), ..now });
    Ok(digest)
}

impl Observed {
    pub fn observe(
        spec: &Spec,
        facts: &mut Facts,
        desired: &Desired,
        receipt: &Receipt,
        running: Option<Running>,
    ) -> Result<Self> {
        let mut observed = Self::default();
        if facts.machine.dpkg_arch.is_some() {
            observed.package = dpkg::installed()?;
        }
        let binary =
            std::fs::metadata(layout::PACKAGE_BINARY).ok().map(|file| Stamp::of(&file, None).shape);
        let stamp = receipt.stamps.get(layout::PACKAGE_BINARY);
        observed.is_package_intact =
            binary.is_some_and(|shape| stamp.is_none_or(|stamp| stamp.shape == shape));

        let wanted = desired.goals.iter().map(|goal| goal.thing.clone());
        let things: BTreeSet<_> =
            wanted.chain(facts.found.keys().cloned()).chain(layout::touched_by_package()).collect();
        for thing in things {
            match observed.look_at(&thing, &mut facts.stamps, receipt) {
                Ok(state) => drop(observed.states.insert(thing, state)),
                Err(error) if is_denied(&error) => drop(observed.unknown.insert(thing)),
                Err(error) => return Err(error.context(format!("can't look at {thing}"))),
            }
        }
        for (thing, state) in &facts.found {
            if state.kept().is_some_and(|name| !kept::has(name)) {
                observed.lost.insert(thing.clone());
            }
            if let Thing::Secret(path) = thing
                && Secrets::at(path).is_ok_and(|secrets| secrets.writer().is_some())
            {
                observed.recorded_secrets.insert(path.clone());
            }
        }
        if let Some(running) = running {
            observed.look_at_services(spec, facts, running)?;
        }
        Ok(observed)
    }

    pub fn state(&self, thing: &Thing) -> &State {
        self.states.get(thing).unwrap_or(&State::Absent)
    }

    fn look_at_services(&mut self, spec: &Spec, facts: &Facts, running: Running) -> Result<()> {
        (self.service, self.listeners) = running.wait()?;
        if *self.state(&Thing::file(layout::TIMER_UNIT)) != State::Absent {
            self.timer = running::show(layout::TIMER)?;
        }
        if self.states.keys().any(|thing| matches!(thing, Thing::NodeEndpoint(_))) {
            self.node = running::show(node::UNIT)?;
        }
        if let Some(pid) = self.service.pid.filter(|_| spec.enabled && facts.is_installed()) {
            self.is_binary_stale = process::runs(pid, spec.binary()) == Some(false);
            let differ = facts.secrets.differ_from(process::environment(pid).as_ref());
            self.is_secret_stale = differ.unwrap_or_else(|| facts.secrets.differs_from_record());
            self.health =
                Some(health::look(&health::Expectation::of(spec), &self.service, &self.listeners));
        }
        Ok(())
    }

    fn look_at(
        &self,
        thing: &Thing,
        stamps: &mut BTreeMap<String, Stamp>,
        receipt: &Receipt,
    ) -> Result<State> {
        Ok(match thing {
            Thing::File(path)
            | Thing::Record(path)
            | Thing::Directory(path)
            | Thing::Tree(path) => entry(path, stamps)?,
            Thing::Secret(path) => State::present(files::metadata(path)?.is_some()),
            Thing::Contents(path) => {
                let is_directory = files::metadata(path)?.is_some_and(|found| found.is_dir());
                State::present(is_directory && std::fs::read_dir(path)?.next().is_some())
            }
            Thing::NodeEndpoint(path) => {
                State::present(files::text(path).is_some_and(|text| node::has_our_line(&text)))
            }
            Thing::Group(name) => accounts::group(name)?
                .map_or(State::Absent, |group| State::Group { gid: Some(group.gid.as_raw()) }),
            Thing::User(name) => accounts::user(name)?.map_or(State::Absent, State::User),
            Thing::Member { user, group } => State::present(accounts::is_member(user, group)?),
            Thing::Package => self.package_state(receipt),
        })
    }

    fn package_state(&self, receipt: &Receipt) -> State {
        let Some(package) = &self.package else { return State::Absent };
        let version = package.field("Version").to_owned();
        match package.status() {
            "config-files" => State::Residue,
            "installed" | "triggers-pending" | "triggers-awaited" => {
                let ours = receipt.package.as_ref().filter(|(installed, _)| *installed == version);
                let deb =
                    ours.map_or_else(|| format!("{REPACKED}{version}.deb"), |(_, deb)| deb.clone());
                State::Package { version, deb }
            }
            _ => State::Broken,
        }
    }
}

/// Starts the kept name of a package that we did not install, and so have no digest of.
pub const REPACKED: &str = "found-";

fn is_denied(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

fn access(found: &Metadata) -> Access {
    let Ownership { uid, gid, mode } = Ownership::of(found);
    Access { user: accounts::user_name(uid), group: accounts::group_name(gid), mode }
}

fn entry(path: &str, stamps: &mut BTreeMap<String, Stamp>) -> io::Result<State> {
    let Some(place) = Place::find(path)? else { return Ok(State::Absent) };
    let Some(found) = place.metadata()? else { return Ok(State::Absent) };
    Ok(if found.is_symlink() {
        State::Link { target: std::fs::read_link(place.path())?.display().to_string() }
    } else if found.is_dir() {
        State::Directory(access(&found))
    } else if found.is_file() {
        State::File {
            sha256: digest(path, &mut place.open_file()?, stamps)?,
            access: access(&found),
        }
    } else {
        State::Special
    })
}
