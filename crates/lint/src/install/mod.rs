//! The rest of an install: Alloy's systemd unit and its env file.

mod flags;
mod storage;
mod unit;

use alloy_host_diagnostic::{Level, Topic};
use alloy_host_syntax::Location;
pub use unit::check_unit;

use crate::Report;

pub const FLAG: &str = "unit-flag";
const STORAGE: &str = "unit-storage";
const ADMIN_ADDRESS: &str = "unit-admin-address";
const SETTING: &str = "unit-setting";
const SECRET: &str = "unit-secret";
pub const ENV_SYNTAX: &str = "env-syntax";

pub const TOPICS: &[Topic] = &[
    Topic {
        code: FLAG,
        why: "`alloy run` exits at once on a flag that it lacks, on a bad value, and unless it is \
              given exactly one path. It has no `--config.file` and no `--config.expand-env`.",
    },
    Topic {
        code: STORAGE,
        why: "Alloy keeps unsent samples and its place in each log under `--storage.path`. The \
              unit's sandbox must let it write there, and the path should outlive a reboot.",
    },
    Topic {
        code: ADMIN_ADDRESS,
        why: "By default Alloy's admin port asks for no login, and serves the config's values, \
              reload, profiles and a support bundle. It belongs on loopback.",
    },
    Topic {
        code: SETTING,
        why: "Some settings of a unit get Alloy killed, or hide what it collects. It never \
              notifies systemd, and its host metrics need /proc, the network and the `adjtimex` call.",
    },
    Topic {
        code: SECRET,
        why: "Every user can read a unit's `Environment=` with `systemctl show`. systemd reads an \
              `EnvironmentFile=` as root, so that file can be closed to all others.",
    },
    Topic {
        code: ENV_SYNTAX,
        why: "systemd is no shell. In an env file it takes no `export`, no trailing comment and \
              no `$NAME`, and it logs a line that it refuses together with its value.",
    },
];

/// A report that takes findings under several codes.
#[derive(Default)]
struct UnitReport(Report);

impl UnitReport {
    fn add(
        &mut self,
        level: Level,
        code: &'static str,
        at: &Location,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.0.code = code;
        self.0.add(level, *at, message).help(help);
    }
}
