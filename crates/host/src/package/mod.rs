//! The `alloy` package, behind one interface for every package manager.

mod dpkg;
mod dpkg_repack;
mod fcntl_lock;
pub mod hold;
mod rpm;
mod rpm_file;
mod rpm_repack;

use std::fs::File;
use std::time::Duration;

use anyhow::Result;
pub use dpkg::Dpkg;

pub const NAME: &str = "alloy";

/// A host's manager is the first of these that it has and has used: Debian offers rpm, and EPEL dpkg.
const MANAGERS: &[&dyn Manager] = &[&Dpkg, &rpm::Rpm];

pub fn manager() -> Option<&'static dyn Manager> {
    MANAGERS.iter().copied().find(|it| crate::command::exists(it.name()) && it.is_in_use())
}

pub fn is_conffile(path: &str) -> bool {
    MANAGERS.iter().any(|manager| manager.conffiles().contains(&path))
}

/// A package that is installed, or in a file.
#[derive(Clone, Debug, Default)]
pub struct Package {
    pub name: String,
    /// With its revision: `1.19.2-1`.
    pub version: String,
    /// In Debian's words: `amd64`, `arm64`, `all`.
    pub arch: String,
    /// In bytes, once it is installed.
    pub size: u64,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Installed,
    /// Removed, but its conffiles are still on record.
    Residue,
    /// Its installation failed, or was cut off.
    Broken,
}

/// The version of Alloy in a package of this version.
pub fn release(version: &str) -> &str {
    version.strip_suffix("-1").unwrap_or(version)
}

pub fn is_release(version: &str, wanted: &str) -> bool {
    version == wanted || release(version) == wanted
}

pub trait Manager: Sync {
    /// Its program.
    fn name(&self) -> &'static str;
    /// The directory of its database.
    fn database(&self) -> &'static str;
    /// The files of the package that an operator may edit.
    fn conffiles(&self) -> &'static [&'static str];
    /// The suffixes of the copies that it leaves beside an edited conffile.
    fn spare_suffixes(&self) -> &'static [&'static str];
    /// The suffix of its package files.
    fn format(&self) -> &'static str;
    /// The name of a release's file. `arch` is in Debian's words.
    fn asset(&self, version: &str, arch: &str) -> String {
        format!("{NAME}-{version}-1.{arch}.{}", self.format())
    }

    /// Whether it has installed anything.
    fn is_in_use(&self) -> bool;
    /// What it installs for, in Debian's words.
    fn architecture(&self) -> Result<String>;
    fn installed(&self) -> Result<Option<Package>>;
    /// The conffiles that are as the package has them.
    fn stock_conffiles(&self) -> Result<Vec<String>>;
    fn inspect(&self, file: &File) -> Result<Package>;

    /// Waits for its other users to end, and keeps them out while the result is open.
    fn lock(&self, timeout: Duration) -> Result<File>;
    /// Keeps edited conffiles. The package's scripts must not start or stop Alloy.
    fn install(&self, file: &str) -> Result<()>;
    fn remove(&self, purge: bool) -> Result<()>;
    /// Removes what an installation of this file has left, if it was cut off.
    fn remove_leftovers(&self, _file: &str) -> Result<()> {
        Ok(())
    }
    /// Builds a package from the installed one, to go back to one that we did not install.
    /// `original` names a file that holds what a conffile was before we wrote to it.
    fn repack(&self, output: &str, original: &dyn Fn(&str) -> Option<String>) -> Result<()>;
}
