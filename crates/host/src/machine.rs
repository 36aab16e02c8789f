//! What kind of machine this is, and the room on its disks.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::statvfs::{FsFlags, statvfs};

use crate::arch::Arch;
use crate::package::{self, Manager};
use crate::systemd;

#[derive(Clone, Default)]
pub struct Machine {
    /// As `uname -m` prints it.
    pub kernel_arch: String,
    pub packages: Option<&'static dyn Manager>,
    /// What the package manager installs for.
    pub package_arch: Option<String>,
    pub has_systemd: bool,
    /// The sysctl `kernel.perf_event_paranoid`.
    pub perf_event_paranoid: Option<i32>,
}

impl Machine {
    pub fn observe() -> Self {
        let kernel =
            nix::sys::utsname::uname().map(|name| name.machine().to_string_lossy().into_owned());
        let packages = package::manager();
        Self {
            kernel_arch: kernel.unwrap_or_default(),
            packages,
            package_arch: packages.and_then(|manager| manager.architecture().ok()),
            has_systemd: systemd::is_running(),
            perf_event_paranoid: std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid")
                .ok()
                .and_then(|text| text.trim().parse().ok()),
        }
    }

    /// `None` for a 32-bit system on a 64-bit kernel, as for any unsupported processor.
    pub fn arch(&self) -> Option<Arch> {
        let arch = Arch::from_machine(&self.kernel_arch)?;
        self.package_arch.as_ref().is_none_or(|theirs| theirs == arch.as_str()).then_some(arch)
    }
}

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

#[derive(Clone, Debug)]
pub struct Disk {
    /// The nearest directory that exists.
    pub path: String,
    pub device: u64,
    pub free: u64,
    pub is_read_only: bool,
}

/// The file system that `path` is on, or would be.
pub fn disk(path: &str) -> Option<Disk> {
    let directory = Path::new(path).ancestors().find(|directory| directory.is_dir())?;
    let found = statvfs(directory).ok()?;
    let has_inodes = found.files() == 0 || found.files_free() > 0;
    // Root may use the reserved blocks.
    let free =
        if has_inodes { found.blocks_free().saturating_mul(found.fragment_size()) } else { 0 };
    let is_read_only = found.flags().contains(FsFlags::ST_RDONLY);
    let device = directory.metadata().ok()?.dev();
    Some(Disk { path: directory.display().to_string(), device, free, is_read_only })
}

/// The bytes that an account other than root may still write in a directory.
pub fn unreserved_room(directory: &str) -> Option<u64> {
    let found = statvfs(directory).ok()?;
    let has_inodes = found.files() == 0 || found.files_available() > 0;
    Some(if has_inodes {
        found.blocks_available().saturating_mul(found.fragment_size())
    } else {
        0
    })
}
