//! Gives a user's file new text, and keeps all else about it.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{Error, Read, Result};
use std::path::Path;

use crate::staged::{Staged, write_new};

/// New text that waits beside its file. Dropping it leaves the file as it was.
pub struct Rewrite(Staged);

impl Rewrite {
    /// `old` is what the caller read. A symbolic link stays one, and its target gets the text.
    pub fn stage(path: &Path, old: &[u8], new: &[u8]) -> Result<Self> {
        let target = path.canonicalize()?;
        if !target.is_file() {
            return Err(Error::other("it is not a regular file"));
        }
        // Renaming asks only the directory, so ask the file too whether it may be written.
        let original = File::options().read(true).write(true).open(&target)?;
        let mut current = Vec::new();
        (&original).take(old.len() as u64 + 1).read_to_end(&mut current)?;
        if current != old {
            return Err(Error::other("it has been edited since it was read"));
        }
        // No lock keeps two runs apart, so each has names of its own.
        let name = format!(".alloy-host-{:016x}", RandomState::new().hash_one(&target));
        let temporary = target.with_file_name(name);
        let write = |path: &Path| write_new(path, new, |file| copy_metadata(&original, file));
        Staged::at(temporary, &target, write).map(Self)
    }

    pub fn commit(self) -> Result<()> {
        self.0.commit()
    }
}

fn copy_metadata(from: &File, to: &File) -> Result<()> {
    let metadata = from.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        if metadata.nlink() > 1 {
            return Err(Error::other("it has other hard links, which would keep the old text"));
        }
        fchown(to, Some(metadata.uid()), Some(metadata.gid()))
            .map_err(|error| Error::other(format!("its owner can't be kept: {error}")))?;
    }
    crate::copy_attributes(from, to)?;
    to.set_permissions(metadata.permissions())
}
