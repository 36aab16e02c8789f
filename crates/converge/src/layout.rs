//! Where things are: the fixed paths, and what a unit on disk says of the rest.

use std::net::{Ipv4Addr, SocketAddr};

use super::change::Thing;
use crate::render::{SIGNATURE, UNIT_MARKER};

pub const UNIT: &str = "/etc/systemd/system/alloy.service";
pub const DROP_INS: &str = "/etc/systemd/system/alloy.service.d";
pub const UNIT_LINK: &str = "/etc/systemd/system/multi-user.target.wants/alloy.service";
pub const TIMER: &str = "alloy-host-credentials.timer";
pub const PULL: &str = "alloy-host-credentials.service";
pub const TIMER_UNIT: &str = "/etc/systemd/system/alloy-host-credentials.timer";
pub const TIMER_LINK: &str = "/etc/systemd/system/timers.target.wants/alloy-host-credentials.timer";
pub const PULL_UNIT: &str = "/etc/systemd/system/alloy-host-credentials.service";

pub const PACKAGE_BINARY: &str = "/usr/bin/alloy";
pub const PACKAGE_ACCOUNT: &str = "alloy";
pub const PACKAGE_CONFIG_DIR: &str = "/etc/alloy";
pub const PACKAGE_HOME: &str = "/var/lib/alloy";
pub const CONFFILES: [&str; 2] = ["/etc/alloy/config.alloy", "/etc/default/alloy"];

pub const DEFAULT_ADMIN: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 12345);

pub fn member(user: &str, group: &str) -> Thing {
    Thing::Member { user: user.to_owned(), group: group.to_owned() }
}

/// What dpkg and the package's scripts change besides the package, in the order to restore it.
pub fn touched_by_package() -> Vec<Thing> {
    let mut things = vec![Thing::Directory(PACKAGE_CONFIG_DIR.into())];
    for conffile in CONFFILES {
        things.extend([Thing::file(conffile), Thing::File(format!("{conffile}.dpkg-dist"))]);
    }
    things.extend([Thing::Tree(PACKAGE_HOME.into()), Thing::Tree(format!("{PACKAGE_HOME}/data"))]);
    things.extend(crate::render::JOURNAL_GROUPS.map(|group| member(PACKAGE_ACCOUNT, group)));
    things.extend([Thing::User(PACKAGE_ACCOUNT.into()), Thing::Group(PACKAGE_ACCOUNT.into())]);
    things
}

/// The text of a unit or a drop-in.
#[derive(Clone, Debug, Default)]
pub struct UnitText(String);

impl UnitText {
    pub fn new(text: &str) -> Self {
        Self(text.replace("\\\n", " "))
    }

    pub fn read() -> Self {
        Self::new(&crate::host::files::text(UNIT).unwrap_or_default())
    }

    pub fn is_marked(&self) -> bool {
        self.0.lines().next() == Some(UNIT_MARKER)
    }

    pub fn is_old_roles(&self) -> bool {
        self.is_marked() && self.0.lines().nth(1) != Some(SIGNATURE)
    }

    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.0.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
        lines
            .filter_map(|line| line.split_once('='))
            .map(|(name, value)| (name.trim(), value.trim()))
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings().filter(|(found, _)| *found == name).last().map(|(_, value)| value)
    }

    fn command(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.setting("ExecStart").unwrap_or_default().split_whitespace()
    }

    fn flag(&self, name: &str) -> Option<&str> {
        self.command().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn binary(&self) -> Option<&str> {
        self.command().next()
    }

    pub fn config_file(&self) -> Option<&str> {
        self.command().skip(1).filter(|word| word.starts_with('/')).last()
    }

    pub fn state_dir(&self) -> Option<&str> {
        self.flag("--storage.path")?.strip_suffix("/data")
    }

    pub fn admin(&self) -> SocketAddr {
        self.flag("--server.http.listen-addr")
            .and_then(|address| address.parse().ok())
            .unwrap_or(DEFAULT_ADMIN)
    }
}
