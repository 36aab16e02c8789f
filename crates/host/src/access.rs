//! Whether Alloy may use a file, with its user, its groups and its sandbox.
//!
//! The gates ask this of the Alloy that a run is about to start, and `doctor` of the one that runs.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::{AccessFlags, faccessat};

use crate::accounts;
use crate::glob::Match;
use crate::identity::{Disk, Identity};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Missing,
    /// The sandbox has something else there than the host has, or nothing.
    Hidden,
    /// The mode of this file or directory keeps Alloy out. `group` is one that would let it in.
    Closed {
        path: PathBuf,
        group: Option<String>,
    },
}

/// One use of one file, with what root sees of it on the host.
pub struct Attempt {
    pub path: PathBuf,
    /// Each directory on the way and then the file, first as written and then with no links.
    steps: Vec<PathStep>,
}

struct PathStep {
    path: PathBuf,
    right: AccessFlags,
    on_host: Option<Inode>,
}

type Inode = (u64, u64);

fn inode(path: &Path) -> Option<Inode> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

impl Attempt {
    pub fn read(path: &Path) -> Self {
        Self::new(path, AccessFlags::R_OK, 0)
    }

    pub fn write(path: &Path) -> Self {
        Self::new(path, AccessFlags::W_OK, 0)
    }

    pub fn read_match(found: &Match) -> Self {
        Self::new(&found.path, AccessFlags::R_OK, found.listed_directories)
    }

    fn new(path: &Path, right: AccessFlags, listed_directories: usize) -> Self {
        let mut steps = way_to(path, right, listed_directories);
        // An absolute link would lead our look out of the sandbox, so its target is tried as well.
        if let Ok(real) = path.canonicalize()
            && real != path
        {
            steps.extend(way_to(&real, right, 0));
        }
        Self { path: path.to_owned(), steps }
    }

    fn obstacle(&self, disk: &Disk, identity: &Identity) -> Option<Obstacle> {
        for PathStep { path, right, on_host } in &self.steps {
            if identity.is_above_mount(path, &self.path) {
                continue;
            }
            if on_host.is_none() {
                return Some(Obstacle::Missing);
            }
            let inside = disk.path(path);
            let is_same = inode(&inside).is_none_or(|seen| Some(seen) == *on_host);
            let result = faccessat(AT_FDCWD, &inside, *right, AtFlags::AT_EACCESS);
            match result.map_err(|errno| io::Error::from(errno).kind()) {
                // A directory on the way may be the sandbox's own, with the wanted one mounted in it.
                Ok(()) if is_same || right.contains(AccessFlags::X_OK) => {}
                // It has been rotated away since root looked.
                Err(ErrorKind::NotFound) if path.try_exists().is_ok_and(|exists| !exists) => {
                    return Some(Obstacle::Missing);
                }
                Err(ErrorKind::PermissionDenied) if is_same => {
                    if !identity.ignores_modes || *right == AccessFlags::W_OK {
                        let group = opening_group(&inside, *right);
                        return Some(Obstacle::Closed { path: path.clone(), group });
                    }
                }
                Err(ErrorKind::ReadOnlyFilesystem) => {
                    return Some(Obstacle::Closed { path: path.clone(), group: None });
                }
                _ => return Some(Obstacle::Hidden),
            }
        }
        None
    }
}

fn way_to(file: &Path, right: AccessFlags, listed_directories: usize) -> Vec<PathStep> {
    let step = |(height, path): (usize, &Path)| {
        let right = match height {
            0 => right,
            _ if height <= listed_directories => AccessFlags::R_OK | AccessFlags::X_OK,
            _ => AccessFlags::X_OK,
        };
        PathStep { path: path.to_owned(), right, on_host: inode(path) }
    };
    let mut steps: Vec<_> = file.ancestors().enumerate().map(step).collect();
    steps.reverse();
    steps
}

/// A group outlasts log rotation, which an ACL on the file does not. Root's group is never offered.
fn opening_group(path: &Path, right: AccessFlags) -> Option<String> {
    let (file, needed) = (path.metadata().ok()?, right.bits().unsigned_abs() << 3);
    (file.gid() != 0 && file.mode() & needed == needed).then(|| accounts::group_name(file.gid()))
}

/// What stops each attempt, in their order. `None` unless we are root, and so can act as Alloy.
pub fn obstacles(identity: &Identity, attempts: &[Attempt]) -> Option<Vec<Option<Obstacle>>> {
    if attempts.is_empty() {
        return Some(Vec::new());
    }
    if !identity.can_be_taken() {
        return None;
    }
    let try_all = |disk: &Disk| attempts.iter().map(|it| it.obstacle(disk, identity)).collect();
    Disk::enter(Some(identity), try_all).ok()
}
