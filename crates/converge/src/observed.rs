//! What the host has. With it, the goals, the plan and the gates need not look at the host.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use alloy_host_delivery::judge::Delivery;
use alloy_host_desired::Listener;
use alloy_host_host::machine::{Disk, Machine};
use alloy_host_host::package::Package;
use alloy_host_host::systemd::Service;

use crate::change::{Found, Resource, State};
use crate::file_access::Blocked;
use crate::health::Health;
use crate::inheritance::Inheritance;
use crate::layout::{self, UnitText};
use crate::old_queue::OldQueue;
use crate::receipt::{Receipt, Stamp};
use crate::secrets::{Secrets, Writer};
use crate::{replaced, spool};

/// Starts the kept name of a package that we did not install, and so have no digest of.
pub const REPACKED: &str = "found-";

#[derive(Default)]
pub struct Observed {
    pub machine: Machine,
    pub receipt: Receipt,
    /// What is ours, by the receipt and by markers.
    pub found: Found,
    /// The part of that which only markers show.
    pub adopted: Found,
    /// Found states that can't be restored, as their kept files are gone.
    pub lost: BTreeSet<Resource>,
    pub states: BTreeMap<Resource, State>,
    /// What this user may not look at.
    pub unknown: BTreeSet<Resource>,
    /// The wanted directories that have something in them.
    pub occupied: BTreeSet<String>,
    /// The file system of each directory that a run may write to.
    pub disks: BTreeMap<String, Disk>,
    /// The ids of the further groups that Alloy is to have, where they exist.
    pub groups: BTreeMap<String, u32>,
    pub unit: UnitText,
    pub drop_ins: BTreeMap<String, UnitText>,
    /// Where Alloy is given a directory: the files there that it would load.
    pub loaded_files: Vec<String>,
    pub secrets: Secrets,
    /// Who wrote the secret files that are still as the last good run left them.
    pub secret_writers: BTreeMap<String, Writer>,
    /// The config's directory keeps other users from files that are not ours.
    pub shields_others_files: bool,
    /// The number of the newest directory of saved copies, or 0.
    pub last_saved: u64,

    pub package: Option<Package>,
    /// The files in which apt, dnf and zypper are told to leave the package alone.
    pub hold_files: Vec<&'static str>,
    /// The package's binary is there, as we last saw it.
    pub is_package_intact: bool,
    /// Of the wanted package or binary. `None` if it can't be known.
    pub program_digest: Option<String>,
    pub stamps: BTreeMap<String, Stamp>,
    /// Looked for only where they may be in our way.
    pub stock_conffiles: Vec<String>,
    /// Before our first install: the configs that are there, and an Alloy that runs.
    pub other_configs: Vec<String>,
    pub other_process: Option<String>,

    pub service: Service,
    /// The older agents that the spec replaces, by their units.
    pub replaced: BTreeMap<String, replaced::Agent>,
    /// What Alloy is to take over from an earlier agent's state.
    pub inheritance: Inheritance,
    pub spool: spool::Installed,
    pub old_queue: Option<OldQueue>,
    /// The digest and the size of this program, where a unit is to run a copy of it.
    pub this_program: Option<(String, u64)>,
    /// Which of our timer and the settings' services are started.
    pub started: BTreeSet<String>,
    /// What Alloy needs and others have: each with the address that is bound, and its holder.
    pub taken: Vec<(Listener, SocketAddr, String)>,
    /// Of our Alloy, if it is wanted.
    pub health: Health,
    pub delivery: Delivery,
    /// Where it answers now.
    pub admin: Option<SocketAddr>,
    /// The components that block a start, and that the wanted config has unchanged.
    pub unchanged_failures: Vec<String>,
    /// The files that the config needs of the host, and that Alloy could not use.
    pub blocked_files: Vec<Blocked>,
    /// Only root can try them.
    pub are_files_unchecked: bool,
    pub first_unprivileged_port: u16,
    /// The process does not run the installed binary.
    pub is_binary_stale: bool,
    /// The process has other values than the secret file.
    pub is_secret_stale: bool,
}

impl Observed {
    pub fn state(&self, resource: &Resource) -> &State {
        self.states.get(resource).unwrap_or(&State::Absent)
    }

    /// We have written Alloy's unit, or the old role has.
    pub fn is_installed(&self) -> bool {
        self.found.contains_key(&Resource::file(layout::UNIT))
    }

    pub fn made(&self, resource: &Resource) -> bool {
        self.found.get(resource) == Some(&State::Absent)
    }

    /// The digest of what we last wrote to a file.
    pub fn written(&self, path: &str) -> Option<&String> {
        self.receipt.written.as_ref()?.get(path)
    }

    /// The file is one of the package's config files, and still as the package has it.
    pub fn is_stock(&self, path: &str) -> bool {
        self.stock_conffiles.iter().any(|stock| stock == path)
    }

    /// An earlier run has taken this file away, to put it back at teardown.
    pub fn is_set_aside(&self, resource: &Resource) -> bool {
        let is_found =
            self.receipt.found.get(resource).is_some_and(|state| *state != State::Absent);
        let is_written = resource.path().is_some_and(|path| self.written(path).is_some());
        let is_touched =
            self.receipt.pending_steps().iter().any(|it| it.changed() == Some(resource));
        is_found && !is_written && !is_touched
    }

    /// Somebody has put their own unit in place of ours, so teardown would remove their Alloy.
    pub fn is_taken_over(&self) -> bool {
        self.is_installed()
            && self.receipt.run.is_none()
            && !self.unit.is_marked()
            && self.unit.parse().program().is_some()
    }

    pub fn touched_by_package(&self) -> Vec<Resource> {
        self.machine.packages.map(layout::touched_by_package).unwrap_or_default()
    }
}
