//! Where resources are: the fixed paths, and what a unit on disk says of the rest.

use std::net::SocketAddr;

use alloy_host_desired::spool::SETTINGS_FILE;
use alloy_host_desired::{JOURNAL_GROUPS, SIGNATURE, UNIT_MARKER};
use alloy_host_host::files;
use alloy_host_host::package::Manager;
use alloy_host_runtime::Unit;
pub use alloy_host_runtime::admin::DEFAULT_ADMIN;

use crate::change::Resource;

pub const UNIT: &str = "/etc/systemd/system/alloy.service";
pub const DROP_INS: &str = "/etc/systemd/system/alloy.service.d";
pub const UNIT_LINK: &str = "/etc/systemd/system/multi-user.target.wants/alloy.service";
pub const TIMER: &str = "alloy-host-credentials.timer";
pub const PULL: &str = "alloy-host-credentials.service";
pub const TIMER_UNIT: &str = "/etc/systemd/system/alloy-host-credentials.timer";
pub const TIMER_LINK: &str = "/etc/systemd/system/timers.target.wants/alloy-host-credentials.timer";
pub const PULL_UNIT: &str = "/etc/systemd/system/alloy-host-credentials.service";
pub const SPOOL: &str = alloy_host_desired::spool::SERVICE;
pub const SPOOL_SOCKET: &str = "alloy-host-spool.socket";
pub const SPOOL_UNIT: &str = "/etc/systemd/system/alloy-host-spool.service";
pub const SPOOL_SOCKET_UNIT: &str = "/etc/systemd/system/alloy-host-spool.socket";
pub const SPOOL_LINK: &str = "/etc/systemd/system/sockets.target.wants/alloy-host-spool.socket";
pub const SPOOL_FILES: [&str; 4] = [SPOOL_LINK, SPOOL_SOCKET_UNIT, SPOOL_UNIT, SETTINGS_FILE];

/// The running program, even once its file has been replaced or removed.
pub const THIS_PROGRAM: &str = "/proc/self/exe";

/// The receipt and the kept files.
pub const RECORDS: &str = "/var/lib/alloy-host";

/// Copies of what the operator wrote. It lies apart from the records, as it outlasts teardown.
pub const SAVED: &str = "/var/lib/alloy-host-saved";

pub const PACKAGE_ACCOUNT: &str = "alloy";
pub const PACKAGE_CONFIG_DIR: &str = "/etc/alloy";
pub const PACKAGE_HOME: &str = "/var/lib/alloy";

/// What the package's installation changes besides the package, in the order to restore it.
pub fn touched_by_package(manager: &dyn Manager) -> Vec<Resource> {
    let mut resources = vec![Resource::Directory(PACKAGE_CONFIG_DIR.into())];
    for conffile in manager.conffiles() {
        let suffixes = [""].iter().chain(manager.spare_suffixes());
        resources.extend(suffixes.map(|suffix| Resource::File(format!("{conffile}{suffix}"))));
    }
    resources.extend([
        Resource::Tree(PACKAGE_HOME.into()),
        Resource::Tree(format!("{PACKAGE_HOME}/data")),
    ]);
    resources.extend(JOURNAL_GROUPS.map(|group| Resource::member(PACKAGE_ACCOUNT, group)));
    resources
        .extend([Resource::User(PACKAGE_ACCOUNT.into()), Resource::Group(PACKAGE_ACCOUNT.into())]);
    resources
}

/// The text of a unit or a drop-in.
#[derive(Clone, Debug, Default)]
pub struct UnitText(pub String);

impl UnitText {
    pub fn read(path: &str) -> Self {
        Self(files::text(path).unwrap_or_default())
    }

    pub fn is_marked(&self) -> bool {
        self.0.lines().next() == Some(UNIT_MARKER)
    }

    pub fn is_old_roles(&self) -> bool {
        self.is_marked() && self.0.lines().nth(1) != Some(SIGNATURE)
    }

    pub fn parse(&self) -> Unit {
        Unit::parse([&*self.0])
    }

    pub fn allowed_listeners(&self) -> Vec<SocketAddr> {
        let unit = self.parse();
        let list = unit.value("X-AllowListeners").unwrap_or_default();
        list.split(',').filter_map(|address| address.parse().ok()).collect()
    }

    /// The variables that it keeps from its service.
    pub fn unset_variables(&self) -> impl Iterator<Item = &str> {
        let lists = self.0.lines().filter_map(|line| line.strip_prefix("UnsetEnvironment="));
        lists.flat_map(str::split_whitespace)
    }

    pub fn admin(&self) -> SocketAddr {
        let line = self.parse().command_line();
        line.flag("server.http.listen-addr").and_then(|it| it.parse().ok()).unwrap_or(DEFAULT_ADMIN)
    }
}
