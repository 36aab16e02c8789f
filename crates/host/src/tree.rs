//! Walks a directory that the service's user controls. No link is followed, and no mount crossed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::fcntl::AtFlags;
use nix::libc::{O_DIRECTORY, O_PATH};
use nix::unistd::{Gid, Uid, fchownat};
use walkdir::WalkDir;

use crate::files::{Ownership, PinnedPath, if_present, open_with, path_of};

/// Each level holds two descriptors open.
const MAX_DEPTH: usize = 200;

/// A bind mount has its parent's device number, so only the mount's id tells it apart.
fn mount_of(file: &File) -> io::Result<String> {
    let info = fs::read_to_string(format!("/proc/self/fdinfo/{}", file.as_raw_fd()))?;
    let id = info.lines().find(|line| line.starts_with("mnt_id:"));
    id.map(str::to_owned).ok_or_else(|| io::Error::other("the kernel does not name mounts"))
}

struct Walk<'a> {
    mount: String,
    /// Gets each entry after those within it, with a descriptor that pins it.
    visit: &'a dyn Fn(&Path, &File) -> io::Result<()>,
    /// Mounts, and directories that lie too deep.
    passed_over: Vec<String>,
}

impl Walk<'_> {
    fn entry(&mut self, path: &Path, shown: String, depth: usize, visit: bool) -> io::Result<()> {
        let Some(entry) = if_present(open_with(path, O_PATH))? else { return Ok(()) };
        if depth > MAX_DEPTH || mount_of(&entry)? != self.mount {
            self.passed_over.push(shown);
            return Ok(());
        }
        if entry.metadata()?.is_dir() {
            for child in fs::read_dir(path_of(&entry))? {
                let name = child?.file_name();
                let shown = format!("{shown}/{}", name.display());
                self.entry(&path_of(&entry).join(name), shown, depth + 1, true)?;
            }
        }
        if visit { (self.visit)(path, &entry) } else { Ok(()) }
    }
}

fn remove_entry(path: &Path, entry: &File) -> io::Result<()> {
    let removed =
        if entry.metadata()?.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) };
    match if_present(removed) {
        Err(error) if error.kind() != ErrorKind::DirectoryNotEmpty => Err(error),
        _ => Ok(()),
    }
}

/// Removes what is in `path`, and with `itself` that too. Returns what it had to leave.
pub fn remove(path: &str, itself: bool) -> io::Result<Vec<String>> {
    let Some(place) = PinnedPath::find(path)? else { return Ok(Vec::new()) };
    let mut walk =
        Walk { mount: mount_of(&place.directory)?, visit: &remove_entry, passed_over: Vec::new() };
    walk.entry(&place.path(), path.to_owned(), 0, itself)?;
    place.sync()?;
    Ok(walk.passed_over)
}

/// Removes all that is in `path` but these names. Returns what it had to leave.
pub fn remove_all_but(path: &str, names: &[String]) -> io::Result<Vec<String>> {
    if !crate::files::metadata(path)?.is_some_and(|found| found.is_dir()) {
        return Ok(Vec::new());
    }
    let others = crate::files::names(path).into_iter().filter(|name| !names.contains(name));
    let left = others.map(|name| remove(&format!("{path}/{name}"), true));
    Ok(left.collect::<io::Result<Vec<_>>>()?.concat())
}

/// Returns whether the directory is gone.
pub fn remove_if_empty(path: &str) -> io::Result<bool> {
    let Some(place) = PinnedPath::find(path)? else { return Ok(true) };
    match place.metadata()? {
        None => return Ok(true),
        Some(found) if !found.is_dir() => return Ok(false),
        Some(_) => {}
    }
    match fs::remove_dir(place.path()) {
        Ok(()) => place.sync().map(|()| true),
        Err(error)
            if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::ResourceBusy) =>
        {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

/// With `recursive`, what the old owner had in it goes to the new one. Nobody else's files do,
/// so a planted hard link gains nothing.
pub fn make_directory(path: &str, wanted: Ownership, recursive: bool) -> io::Result<()> {
    let place = PinnedPath::open(path)?;
    if place.metadata()?.is_none() {
        fs::create_dir(place.path())?;
        place.sync()?;
    }
    let directory = open_with(&place.path(), O_DIRECTORY)?;
    let old = Ownership::of(&directory.metadata()?);
    if recursive && old.uid != 0 && (old.uid, old.gid) != (wanted.uid, wanted.gid) {
        let hand_over = |_: &Path, entry: &File| {
            if entry.metadata()?.uid() == old.uid {
                let (uid, gid) = (Uid::from_raw(wanted.uid), Gid::from_raw(wanted.gid));
                fchownat(entry, "", Some(uid), Some(gid), AtFlags::AT_EMPTY_PATH)?;
            }
            Ok(())
        };
        let mut walk =
            Walk { mount: mount_of(&directory)?, visit: &hand_over, passed_over: Vec::new() };
        walk.entry(&place.path(), path.to_owned(), 0, false)?;
    }
    if old != wanted {
        wanted.give(&directory)?;
    }
    Ok(())
}

/// Gives what root owns at and below `path` to an account. A file with a second name stays root's,
/// so a planted hard link gains nothing.
pub fn hand_over_from_root(path: &str, uid: u32, gid: u32) -> io::Result<()> {
    let Some(place) = PinnedPath::find(path)? else { return Ok(()) };
    let hand_over = |_: &Path, entry: &File| {
        if can_leave_root(&entry.metadata()?) {
            let (uid, gid) = (Uid::from_raw(uid), Gid::from_raw(gid));
            fchownat(entry, "", Some(uid), Some(gid), AtFlags::AT_EMPTY_PATH)?;
        }
        Ok(())
    };
    let mut walk =
        Walk { mount: mount_of(&place.directory)?, visit: &hand_over, passed_over: Vec::new() };
    walk.entry(&place.path(), path.to_owned(), 0, true)
}

/// Whether [`hand_over_from_root`] would change the owner of a file there.
pub fn has_roots_files(path: &str) -> bool {
    let entries = WalkDir::new(path).follow_root_links(false).same_file_system(true).into_iter();
    let mut files = entries.flatten().filter_map(|entry| entry.metadata().ok());
    files.any(|file| file.is_file() && can_leave_root(&file))
}

fn can_leave_root(file: &fs::Metadata) -> bool {
    file.uid() == 0 && (file.is_dir() || (file.is_file() && file.nlink() == 1))
}

/// Moves a directory onto an empty or absent one. Returns whether that could be done.
pub fn relocate(from: &str, to: &str) -> io::Result<bool> {
    let (Some(from), Some(to)) = (PinnedPath::find(from)?, PinnedPath::find(to)?) else {
        return Ok(false);
    };
    if !from.metadata()?.is_some_and(|found| found.is_dir()) {
        return Ok(false);
    }
    match fs::rename(from.path(), to.path()).map_err(|error| (error.kind(), error)) {
        Ok(()) => from.sync().and(to.sync()).map(|()| true),
        Err((
            ErrorKind::CrossesDevices | ErrorKind::ResourceBusy | ErrorKind::DirectoryNotEmpty,
            _,
        )) => Ok(false),
        Err((_, error)) => Err(error),
    }
}
