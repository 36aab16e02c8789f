//! What a run does, as data. The receipt stores these types, so their names are a format.

use std::collections::BTreeMap;

use alloy_host_desired::Setting;
use alloy_host_diagnostic::report::ChangeLine;
use alloy_host_host::accounts::Account;
use alloy_host_host::package;
use alloy_host_model::AlloyVersion;
use serde::{Deserialize, Serialize};

/// What each resource was before we first touched it. `Absent` means that we made it.
pub type Found = BTreeMap<Resource, State>;

/// Something on the host that we may change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    /// A file or a symlink.
    File(String),
    /// The secret file. Neither its content nor its hash is ever recorded.
    Secret(String),
    /// The secret file's record. It holds that hash, so it never has a diff.
    Record(String),
    /// Removed only when empty.
    Directory(String),
    /// A directory of Alloy's state, removed with all that is in it.
    Tree(String),
    /// What a directory has in it.
    Contents(String),
    /// Our line in another program's file.
    Setting(Setting),
    Group(String),
    User(String),
    Member {
        user: String,
        group: String,
    },
    Package,
    /// The entry in dnf's or zypper's file that keeps it from upgrading the package.
    Hold(String),
    /// A role that can only monitor, in the PostgreSQL server on this port.
    PostgresRole {
        port: u16,
        name: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Absent,
    Present,
    /// The secret file, with the content that this run brings.
    Rewritten,
    /// Its content is kept under this digest while we may need it.
    File {
        sha256: String,
        access: Access,
    },
    Link {
        target: String,
    },
    Directory(Access),
    /// The names in a directory. A receipt of format 1 has only `Present`.
    Entries(Vec<String>),
    /// A device, a pipe, or a setting that its operator has made. It is never changed.
    Special,
    /// `None` lets the system choose.
    Group {
        gid: Option<u32>,
    },
    User(Account),
    /// `deb` names the kept file that installs it.
    Package {
        version: String,
        deb: String,
    },
    /// Removed but not purged.
    Residue,
    /// Its installation failed, or was cut off.
    Broken,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub user: String,
    pub group: String,
    pub mode: u32,
}

/// Carries both states, so that its undo is another change. Making it twice does no harm.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    #[serde(rename = "thing")]
    pub resource: Resource,
    pub from: State,
    pub to: State,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Change(Change),
    /// Copies a file that has something of the operator's, before a change destroys that.
    Save {
        #[serde(rename = "thing")]
        resource: Resource,
        copy: String,
    },
    /// Only recorded: undo and teardown put the resource back so, whoever changes it.
    Remember(Resource, State),
    /// Puts back what the package's scripts may have changed.
    Restore(Resource, State),
    /// Carries the WAL to a new `state_dir`.
    Move {
        from: String,
        to: String,
    },
    ReloadUnits,
    Service(Verb, String),
    /// Asks the installed binary for its version, and for its word on the new config.
    Validate,
    /// Has the spool deliver what waits for the sinks that it is about to lose.
    Drain,
    EmptyOldQueue,
    /// Gives Alloy's account what a root Alloy has left in this storage directory.
    HandOver(String),
    /// Writes an older agent's read positions for the sources that have none.
    CarryPositions,
    Verify,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Start,
    Restart,
    RestartIfRunning,
    Reload,
    Stop,
}

impl Access {
    pub fn new(user: &str, group: &str, mode: u32) -> Self {
        Self { user: user.to_owned(), group: group.to_owned(), mode }
    }

    pub fn root(mode: u32) -> Self {
        Self::new("root", "root", mode)
    }
}

impl std::fmt::Display for Access {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{} {:04o}", self.user, self.group, self.mode)
    }
}

impl Resource {
    pub fn file(path: &str) -> Self {
        Self::File(path.to_owned())
    }

    pub fn member(user: &str, group: &str) -> Self {
        Self::Member { user: user.to_owned(), group: group.to_owned() }
    }

    pub fn path(&self) -> Option<&str> {
        match self {
            Self::File(path)
            | Self::Secret(path)
            | Self::Record(path)
            | Self::Directory(path)
            | Self::Tree(path)
            | Self::Contents(path) => Some(path),
            Self::Setting(setting) => Some(&setting.file),
            Self::Group(_)
            | Self::User(_)
            | Self::Member { .. }
            | Self::Package
            | Self::Hold(_)
            | Self::PostgresRole { .. } => None,
        }
    }
}

impl std::fmt::Display for Resource {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Group(name) => write!(out, "group {name}"),
            Self::User(name) => write!(out, "user {name}"),
            Self::Member { user, group } => write!(out, "{user} in group {group}"),
            Self::Package => write!(out, "package {}", package::NAME),
            Self::Hold(file) => write!(out, "the hold of {} in {file}", package::NAME),
            Self::PostgresRole { port, name } => {
                write!(out, "role {name} in the PostgreSQL on port {port}")
            }
            other => out.write_str(other.path().unwrap_or_default()),
        }
    }
}

impl State {
    pub fn present(is_present: bool) -> Self {
        if is_present { Self::Present } else { Self::Absent }
    }

    /// The name of the kept file that this state needs.
    pub fn kept(&self) -> Option<&str> {
        match self {
            Self::File { sha256: name, .. } | Self::Package { deb: name, .. } => Some(name),
            _ => None,
        }
    }

    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::File { access, .. } | Self::Directory(access) => Some(access),
            _ => None,
        }
    }
}

impl Change {
    /// The newer and the older release, if it replaces the package with an older one.
    pub fn downgrade(&self) -> Option<(AlloyVersion, AlloyVersion)> {
        let release = |state: &State| match state {
            State::Package { version, .. } => package::release(version).parse().ok(),
            _ => None,
        };
        release(&self.from).zip(release(&self.to)).filter(|(from, to)| to < from)
    }

    fn action(&self) -> &'static str {
        let is_enablement = self.resource.path().is_some_and(|path| path.contains(".wants/"));
        match (&self.resource, &self.from, &self.to) {
            (Resource::File(_), _, State::Absent) if is_enablement => "disable",
            (Resource::File(_), ..) if is_enablement => "enable",
            (Resource::Setting(_), ..) => "write",
            (Resource::Contents(_), _, State::Entries(_)) => "clean",
            (Resource::Contents(_), ..) => "empty",
            (_, _, State::Absent | State::Residue) => "remove",
            (Resource::Package, ..) if self.downgrade().is_some() => "downgrade",
            (Resource::Package, ..) => "install",
            (Resource::Member { .. } | Resource::Hold(_), ..) => "add",
            (_, State::File { .. }, State::File { .. }) if self.from.kept() == self.to.kept() => {
                "chmod"
            }
            (Resource::File(_) | Resource::Secret(_) | Resource::Record(_), ..) => "write",
            (_, State::Absent, _) => "create",
            (Resource::User(_), ..) => "change",
            _ => "chmod",
        }
    }
}

impl Step {
    /// How a report shows it, without a diff. `None` for one that is only a means.
    pub fn line(&self) -> Option<ChangeLine> {
        let (action, target) = match self {
            Self::Change(change) => match &change.to {
                State::Package { version, .. } => {
                    (change.action(), format!("{} {version}", change.resource))
                }
                _ => (change.action(), change.resource.to_string()),
            },
            Self::Move { from, to } => ("move", format!("{from} to {to}")),
            Self::HandOver(storage) => ("chown", format!("root's files in {storage}")),
            Self::Service(Verb::Start, unit) => ("start", unit.clone()),
            Self::Service(Verb::Restart | Verb::RestartIfRunning, unit) => {
                ("restart", unit.clone())
            }
            Self::Service(Verb::Reload, unit) => ("reload", unit.clone()),
            Self::Service(Verb::Stop, unit) => ("stop", unit.clone()),
            Self::Save { .. }
            | Self::Remember(..)
            | Self::Restore(..)
            | Self::ReloadUnits
            | Self::Validate
            | Self::Drain
            | Self::EmptyOldQueue
            | Self::CarryPositions
            | Self::Verify => return None,
        };
        Some(ChangeLine { action, target, diff: None })
    }

    /// What a resource was before this step.
    pub fn before(&self) -> Option<(&Resource, &State)> {
        match self {
            Self::Change(Change { resource, from: state, .. })
            | Self::Remember(resource, state) => Some((resource, state)),
            _ => None,
        }
    }

    pub fn changed(&self) -> Option<&Resource> {
        match self {
            Self::Change(change) => Some(&change.resource),
            _ => None,
        }
    }

    /// The receipt has it before it is made. The others leave nothing to undo.
    pub fn is_journalled(&self) -> bool {
        matches!(self, Self::Change(_) | Self::Remember(..) | Self::Move { .. } | Self::Service(..))
    }

    pub fn starts(&self, unit: &str) -> bool {
        matches!(self, Self::Service(Verb::Start | Verb::Restart, started) if started == unit)
    }

    pub fn writes_secret(&self) -> bool {
        matches!(self.changed(), Some(Resource::Secret(_)))
    }

    pub fn saves_secret(&self) -> bool {
        matches!(self, Self::Save { resource: Resource::Secret(_), .. })
    }

    /// Deleted state can't be brought back, so such steps come after the commit.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Change(Change { resource, to: State::Absent | State::Entries(_), .. })
            if matches!(resource, Resource::Tree(_) | Resource::Contents(_) | Resource::Directory(_)))
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self, self.line()) {
            (_, Some(line)) => write!(out, "{} {}", line.action, line.target),
            (Self::Save { resource, copy }, _) => write!(out, "copy {resource} to {copy}"),
            (Self::Remember(resource, _), _) => write!(out, "save {resource}"),
            (Self::Restore(resource, _), _) => write!(out, "restore {resource}"),
            (Self::Validate, _) => out.write_str("validate the config"),
            (Self::Drain, _) => out.write_str("deliver what waits in the spool"),
            (Self::EmptyOldQueue, _) => out.write_str("empty Alloy's OTLP queue"),
            (Self::CarryPositions, _) => out.write_str("carry the read positions over"),
            (Self::Verify, _) => out.write_str("see Alloy stay healthy"),
            _ => out.write_str("reload systemd"),
        }
    }
}
