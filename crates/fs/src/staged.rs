//! Replaces a file in one step, so that no reader and no crash sees half of it.

use std::fs::{self, File};
use std::io::{self, Read, Result};
use std::path::{Path, PathBuf};

/// A new file that waits beside its target. Dropping it leaves the target as it was.
pub struct Staged {
    temporary: PathBuf,
    target: PathBuf,
}

impl Staged {
    /// The file starts with mode 0600. `finish` gives it its owner, attributes and mode.
    ///
    /// Its name is fixed, so that the next run finds what a kill left: hold a lock.
    pub fn write(
        target: &Path,
        content: impl Read,
        finish: impl FnOnce(&File) -> Result<()>,
    ) -> Result<Self> {
        Self::create(target, |path| write_new(path, content, finish))
    }

    /// As `write`, for what `make` puts at the path that it is given, such as a link.
    pub fn create(target: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        Self::remove_leftover(target)?;
        Self::at(temporary_of(target), target, make)
    }

    pub(crate) fn at(
        temporary: PathBuf,
        target: &Path,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let staged = Self { temporary, target: target.to_owned() };
        make(&staged.temporary).map(|()| staged)
    }

    /// Removes what a killed run had staged for `target`.
    pub fn remove_leftover(target: &Path) -> Result<()> {
        let leftover = temporary_of(target);
        // Check first, since on a read-only disk even removing an absent file is an error.
        leftover.symlink_metadata().map_or(Ok(()), |_| fs::remove_file(leftover))
    }

    /// Takes the target's place, and is on disk when it returns.
    pub fn commit(mut self) -> Result<()> {
        fs::rename(&self.temporary, &self.target)?;
        self.temporary.clear();
        // Windows can't open a directory to sync it.
        #[cfg(unix)]
        File::open(self.target.with_file_name("."))?.sync_all()?;
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.temporary);
    }
}

/// The temporary name is hidden, and lacks the suffix by which Alloy would load it.
fn temporary_of(target: &Path) -> PathBuf {
    let name = target.file_name().unwrap_or_default().display();
    target.with_file_name(format!(".{name}.alloy-host-new"))
}

pub(crate) fn write_new(
    path: &Path,
    mut content: impl Read,
    finish: impl FnOnce(&File) -> Result<()>,
) -> Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    io::copy(&mut content, &mut file)?;
    finish(&file)?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commit_changes_the_target_and_nothing_is_left_beside_it() {
        let directory = tempfile::tempdir().unwrap();
        let target = directory.path().join("a");
        let state = || (fs::read(&target).unwrap(), directory.path().read_dir().unwrap().count());
        fs::write(&target, "old").unwrap();
        fs::write(temporary_of(&target), "left by a kill").unwrap();

        drop(Staged::write(&target, &b"new"[..], |_| Ok(())).unwrap());
        assert_eq!(state(), (b"old".into(), 1));
        assert!(Staged::write(&target, &b"new"[..], |_| Err(io::Error::other("no"))).is_err());
        assert_eq!(state(), (b"old".into(), 1));
        Staged::write(&target, &b"new"[..], |_| Ok(())).unwrap().commit().unwrap();
        assert_eq!(state(), (b"new".into(), 1));
    }
}
