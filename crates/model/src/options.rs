//! How a config will be run, and what is asked of it.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::catalogue::{self, Stability};
use super::load::Planned;

/// The default is Alloy's own, and reads no file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub caller: Caller,
    pub stability: Stability,
    pub community: bool,
    pub alloy_version: Option<AlloyVersion>,
    /// Report what going from `alloy_version` to this one means.
    pub upgrade_to: Option<AlloyVersion>,
    pub policy: Option<Policy>,
    /// The sources may refer to components and declares that stand elsewhere.
    pub partial: bool,
    /// The other files of a source's directory are configs of their own.
    pub each_file: bool,
    /// The sources are a module's body, as a Fleet Management pipeline is.
    pub module: bool,
    /// Follow `import.file` on this machine's disk.
    pub read_imports: bool,
    /// The config is not on disk yet. Imports look here first, and `module_path` is known.
    pub planned: Option<Arc<Planned>>,
    /// The variables that Alloy will be given, where they are known.
    pub env_keys: Option<BTreeSet<String>>,
    /// Labels that all metrics, logs and traces must be given before they leave.
    pub required_labels: Vec<String>,
}

impl Options {
    /// Whether Alloy may know names and values that the catalogue lacks.
    pub fn is_newer_than_catalogue(&self) -> bool {
        self.alloy_version
            .is_some_and(|version| (version.major, version.minor) > catalogue::VERSION)
    }

    /// The versions before and after the upgrade, if one is asked about.
    pub fn upgrade(&self) -> Option<(AlloyVersion, AlloyVersion)> {
        self.alloy_version.zip(self.upgrade_to)
    }
}

/// Who asks about a config. That decides what may be assumed, and which advice can be followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Caller {
    /// Nothing is assumed about where the config runs.
    #[default]
    Other,
    /// `lint` or the editor. The files around the config may show where it runs.
    Lint,
    /// The config will run on a Linux host, whatever lies around it.
    Installer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Nothing may listen off loopback.
    Loopback,
}

/// A release of Alloy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct AlloyVersion {
    pub major: u32,
    pub minor: u32,
    /// Without one, the last patch is meant.
    pub patch: Option<u32>,
}

impl AlloyVersion {
    /// Whether it is that release, or a later one.
    pub fn includes(self, release: Self) -> bool {
        let rank = |it: Self| (it.major, it.minor, it.patch.unwrap_or(u32::MAX));
        rank(self) >= rank(release)
    }
}

impl fmt::Display for AlloyVersion {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(out, ".{patch}"))
    }
}

impl FromStr for AlloyVersion {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // A candidate's or a package's suffix says nothing of the names that it has.
        let release = text.trim().split(['-', '+', '~']).next().unwrap_or_default();
        let mut parts = release.strip_prefix('v').unwrap_or(release).split('.').map(str::parse);
        match (parts.next(), parts.next()) {
            // An Alloy that was built without a version says 0.0.0.
            (Some(Ok(major @ 1..)), Some(Ok(minor))) => {
                Ok(Self { major, minor, patch: parts.next().and_then(Result::ok) })
            }
            _ => Err("expected a version of Alloy, such as 1.19 or 1.19.2"),
        }
    }
}
