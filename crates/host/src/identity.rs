//! Reads files as Alloy would: with its user, its groups and its view of the disk.
//!
//! Alloy's user can often write its config. If root read the files that a config names, that user
//! could have any file sent to any server.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::libc::O_PATH;
use nix::sys::statfs::{PROC_SUPER_MAGIC, fstatfs};
use nix::unistd::{User, geteuid, getgrouplist, setfsgid, setfsuid, setgroups};

use crate::{accounts, files};

const NOBODY: u32 = 65534;
/// CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH.
const READS_ANY_FILE: u64 = 0b110;

pub struct Identity {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
    /// It has a capability to read any file.
    pub ignores_modes: bool,
    /// The root of its sandbox.
    root: Option<File>,
    directory: PathBuf,
    /// Files that it will find once they are installed, by their paths. They may be secrets.
    planned: BTreeMap<String, Vec<u8>>,
    /// What its unit will mount into a hidden directory. Root has opened each that exists.
    mounts: Vec<(PathBuf, Option<File>)>,
}

impl Identity {
    pub fn of_process(pid: i32) -> Option<Self> {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let ids = |name: &str| -> Option<Vec<u32>> {
            let line = status.lines().find_map(|line| line.strip_prefix(name))?;
            line.split_whitespace().map(|id| id.parse().ok()).collect()
        };
        let capabilities = status.lines().find_map(|line| line.strip_prefix("CapEff:"))?;
        Some(Self {
            ignores_modes: u64::from_str_radix(capabilities.trim(), 16).ok()? & READS_ANY_FILE != 0,
            uid: *ids("Uid:")?.first()?,
            gid: *ids("Gid:")?.first()?,
            groups: ids("Groups:")?,
            root: File::open(format!("/proc/{pid}/root")).ok(),
            directory: std::fs::read_link(format!("/proc/{pid}/cwd")).unwrap_or("/".into()),
            planned: BTreeMap::new(),
            mounts: Vec::new(),
        })
    }

    /// What a unit with these settings will run as. A user that systemd makes up is `nobody`.
    pub fn of_unit(user: &str, group: &str, more_groups: &str, directory: &str) -> Self {
        let uid = if user.is_empty() { 0 } else { accounts::uid(user).unwrap_or(NOBODY) };
        let account = User::from_uid(uid.into()).ok().flatten();
        let own_group = account.as_ref().map_or(NOBODY, |account| account.gid.as_raw());
        let gid = accounts::gid(group).unwrap_or(own_group);
        let name = account.and_then(|account| std::ffi::CString::new(account.name).ok());
        let listed = name.and_then(|name| getgrouplist(&name, gid.into()).ok());
        let more = more_groups.split_whitespace().filter_map(|name| accounts::gid(name).ok());
        let groups = listed.into_iter().flatten().map(|gid| gid.as_raw()).chain(more).collect();
        Self {
            uid,
            gid,
            groups,
            ignores_modes: uid == 0,
            root: None,
            directory: Path::new("/").join(directory),
            planned: BTreeMap::new(),
            mounts: Vec::new(),
        }
    }

    /// The same user, groups and capability, with the host's own view of the disk.
    pub fn with_same_rights(&self) -> Self {
        Self {
            groups: self.groups.clone(),
            root: None,
            directory: self.directory.clone(),
            planned: BTreeMap::new(),
            mounts: Vec::new(),
            ..*self
        }
    }

    pub fn with_planned(self, planned: BTreeMap<String, Vec<u8>>) -> Self {
        Self { planned, ..self }
    }

    pub fn with_mounts(self, paths: &[String]) -> Self {
        let open = |path: &String| File::options().read(true).custom_flags(O_PATH).open(path).ok();
        Self { mounts: paths.iter().map(|path| (path.into(), open(path))).collect(), ..self }
    }

    /// The modes of the directories above a mount don't count for a file in it.
    pub(crate) fn is_above_mount(&self, directory: &Path, file: &Path) -> bool {
        let mut mounts = self.mounts.iter().map(|(mount, _)| mount);
        mounts.any(|mount| {
            file.starts_with(mount) && mount != directory && mount.starts_with(directory)
        })
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.directory.join(path)
    }

    /// Whether [`Disk::enter`] has all of Alloy's rights.
    pub fn can_be_taken(&self) -> bool {
        geteuid().is_root()
    }

    /// The user and the group are this thread's alone. The further groups are the process's, whose
    /// other threads are root and gain nothing by them.
    fn take(&self) -> io::Result<()> {
        setgroups(&Vec::from_iter(self.groups.iter().map(|gid| (*gid).into())))?;
        let (uid, gid) = (self.uid.into(), self.gid.into());
        // Each gives the earlier id, and no error.
        let ids = || (setfsgid(gid), setfsuid(uid));
        ids();
        if ids() == (gid, uid) { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }
}

/// The disk as Alloy sees it. One exists only in a thread that has given up root's rights over files.
pub struct Disk<'a>(Option<&'a Identity>);

impl<'a> Disk<'a> {
    /// With no identity, or without root, the work is done with this user's rights.
    pub fn enter<R: Send>(
        identity: Option<&'a Identity>,
        work: impl FnOnce(&Self) -> R + Send,
    ) -> io::Result<R> {
        std::thread::scope(|scope| {
            // As deep as the main thread's, for the analysis.
            let thread = std::thread::Builder::new().stack_size(8 << 20);
            let thread = thread.spawn_scoped(scope, move || {
                if let Some(identity) = identity
                    && identity.can_be_taken()
                {
                    identity.take()?;
                }
                Ok(work(&Self(identity)))
            });
            thread?.join().map_err(|_| io::ErrorKind::Other)?
        })
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let Some(identity) = self.0 else { return path.as_ref().to_owned() };
        let path = identity.absolute(path.as_ref());
        for (mount, opened) in &identity.mounts {
            let Some(opened) = opened else { continue };
            match path.strip_prefix(mount) {
                Ok(below) if below == "" => return files::path_of(opened),
                Ok(below) => return files::path_of(opened).join(below),
                Err(_) => {}
            }
        }
        match (&identity.root, path.strip_prefix("/")) {
            (Some(root), Ok(below)) => files::path_of(root).join(below),
            _ => path,
        }
    }

    pub fn read(&self, path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        if let Some(identity) = self.0
            && let Some(absolute) = identity.absolute(path.as_ref()).to_str()
            && let Some((_, bytes)) = identity
                .planned
                .iter()
                .find(|(planned, _)| Path::new(planned) == Path::new(absolute))
        {
            return Ok(bytes.clone());
        }
        read_regular(&self.path(path))
    }
}

/// Never waits on a pipe or a device.
pub fn read_regular(path: &Path) -> io::Result<Vec<u8>> {
    let file = alloy_host_fs::open_regular(path)?;
    // /proc goes by the capabilities that a `Disk` still has, and not by its user alone.
    match fstatfs(&file)?.filesystem_type() {
        PROC_SUPER_MAGIC => Err(io::ErrorKind::PermissionDenied.into()),
        _ => files::read_limited(&file),
    }
}
