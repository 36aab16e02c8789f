//! Replaces a file's text in one step, so that Alloy never reads half of it.

use std::fs::File;
use std::io::{Error, Result, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

/// New text that waits beside its file. Dropping it leaves the file as it was.
pub struct Rewrite {
    staged: tempfile::TempPath,
    target: PathBuf,
}

impl Rewrite {
    /// `old` is what the caller read. A symbolic link stays one, and its target gets the text.
    pub fn stage(path: &Path, old: &[u8], new: &[u8]) -> Result<Self> {
        let target = path.canonicalize()?;
        if !target.is_file() {
            return Err(Error::other("it is not a regular file"));
        }
        // Renaming asks only the directory, so ask the file too whether it may be written.
        let original = File::options().read(true).write(true).open(&target)?;
        let metadata = original.metadata()?;
        if metadata.nlink() > 1 {
            return Err(Error::other("it has other hard links, which would keep the old text"));
        }
        if super::read(&original)? != old {
            return Err(Error::other("it has been edited since it was read"));
        }
        // Hidden, and without the suffix by which Alloy would load it.
        let mut staged = tempfile::Builder::new()
            .prefix(".alloy-host-")
            .tempfile_in(target.parent().unwrap_or(&target))?;
        staged.write_all(new)?;
        let file = staged.as_file();
        fchown(file, Some(metadata.uid()), Some(metadata.gid()))
            .map_err(|error| Error::other(format!("its owner can't be kept: {error}")))?;
        file.set_permissions(metadata.permissions())?;
        file.sync_all()?;
        Ok(Self { staged: staged.into_temp_path(), target })
    }

    pub fn commit(self) -> Result<()> {
        self.staged.persist(&self.target).map_err(|failure| failure.error)
    }
}
