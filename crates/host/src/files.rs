//! Files, reached through an open directory so that nobody can swap a link in on the way.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use alloy_host_fs::Staged;
use nix::libc::{O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_PATH};
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ownership {
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
}

impl Ownership {
    pub const PRIVATE: Self = Self { uid: 0, gid: 0, mode: 0o600 };

    pub fn of(metadata: &Metadata) -> Self {
        Self { uid: metadata.uid(), gid: metadata.gid(), mode: metadata.mode() & 0o7777 }
    }

    pub fn give(self, file: &File) -> io::Result<()> {
        fchown(file, Some(self.uid), Some(self.gid))?;
        file.set_permissions(Permissions::from_mode(self.mode))
    }
}

/// A path that names an open file, wherever that has moved since.
pub fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Never follows a last link, and never blocks on a pipe.
pub fn open_with(path: &Path, flags: i32) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(flags | O_NOFOLLOW | O_NONBLOCK).open(path)
}

pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// A name in an open directory.
pub struct PinnedPath {
    pub directory: File,
    name: String,
}

impl PinnedPath {
    /// Follows only links that root made, in root's directories.
    pub fn open(path: &str) -> io::Result<Self> {
        let (parents, name) = path.rsplit_once('/').ok_or(ErrorKind::InvalidInput)?;
        let enter = |path: &Path, flags| {
            OpenOptions::new().read(true).custom_flags(O_PATH | O_DIRECTORY | flags).open(path)
        };
        let mut directory = enter(Path::new("/"), 0)?;
        for part in parents.split('/').filter(|part| !part.is_empty()) {
            let next = path_of(&directory).join(part);
            let found = fs::symlink_metadata(&next)?;
            directory = if !found.is_symlink() {
                enter(&next, O_NOFOLLOW)?
            } else if found.uid() == 0 && directory.metadata()?.uid() == 0 {
                enter(&next, 0)?
            } else {
                let message = format!("`{part}` is a symlink that another user controls");
                return Err(io::Error::new(ErrorKind::InvalidData, message));
            };
        }
        Ok(Self { directory, name: name.to_owned() })
    }

    /// `None` if its directory does not exist.
    pub fn find(path: &str) -> io::Result<Option<Self>> {
        if_present(Self::open(path))
    }

    pub fn path(&self) -> PathBuf {
        path_of(&self.directory).join(&self.name)
    }

    /// A hidden neighbour. Its name is fixed, so the next run finds what a kill left.
    pub fn beside(&self, purpose: &str) -> PathBuf {
        path_of(&self.directory).join(format!(".{}.alloy-host-{purpose}", self.name))
    }

    pub fn metadata(&self) -> io::Result<Option<Metadata>> {
        if_present(fs::symlink_metadata(self.path()))
    }

    pub fn open_file(&self) -> io::Result<File> {
        let file = open_with(&self.path(), 0)?;
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::new(ErrorKind::InvalidData, "it is not a regular file"))
        }
    }

    /// Writes the file atomically. It is on disk when this returns.
    pub fn write(&self, content: impl Read, ownership: Ownership) -> io::Result<()> {
        Staged::write(&self.path(), content, |file| ownership.give(file))?.commit()
    }

    /// As `write`, for another program's file: it keeps its owner, mode, ACL and attributes.
    pub fn rewrite(&self, old: &File, content: impl Read) -> io::Result<()> {
        let Ownership { uid, gid, mode } = Ownership::of(&old.metadata()?);
        let as_old = |new: &File| {
            fchown(new, Some(uid), Some(gid))?;
            alloy_host_fs::copy_attributes(old, new)?;
            new.set_permissions(Permissions::from_mode(mode))
        };
        Staged::write(&self.path(), content, as_old)?.commit()
    }

    /// As `write`, for what `make` puts at the path that it is given.
    pub fn replace(&self, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        Staged::create(&self.path(), make)?.commit()
    }

    /// Removes what a killed write left beside it.
    pub fn remove_leftover(&self) -> io::Result<()> {
        Staged::remove_leftover(&self.path())
    }

    pub fn remove(&self) -> io::Result<()> {
        unlink(&self.path())?;
        self.sync()
    }

    pub fn sync(&self) -> io::Result<()> {
        File::open(path_of(&self.directory))?.sync_all()
    }
}

/// This checks first, since on a read-only disk even removing an absent file is an error.
pub fn unlink(path: &Path) -> io::Result<()> {
    match if_present(fs::symlink_metadata(path))? {
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}

pub fn metadata(path: &str) -> io::Result<Option<Metadata>> {
    PinnedPath::find(path)?.map_or(Ok(None), |place| place.metadata())
}

pub fn read_limited(file: &File) -> io::Result<Vec<u8>> {
    alloy_host_fs::read_limited(file, 8)
}

/// A regular file's text, if there is one that we can read.
pub fn text(path: &str) -> Option<String> {
    let bytes = read_limited(&PinnedPath::open(path).ok()?.open_file().ok()?).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The names in a directory, sorted; none if it can't be read.
pub fn names(directory: &str) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn sha256_of(mut file: &File) -> io::Result<String> {
    copy_hashing(&mut file, &mut io::sink())
}

/// Copies in constant memory, and returns the digest of what went through.
pub fn copy_hashing(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 128 << 10];
    loop {
        let chunk = match from.read(&mut buffer) {
            Ok(0) => return Ok(hex::encode(hasher.finalize())),
            Ok(length) => &buffer[..length],
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        hasher.update(chunk);
        to.write_all(chunk)?;
    }
}
