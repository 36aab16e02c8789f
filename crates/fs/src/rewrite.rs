//! Replaces a file's text in one step, so that Alloy never reads half of it.

use std::fs::File;
use std::io::{Error, Result, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;

/// The most that Linux allows, for the list of a file's attributes and for each value.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
const ACL: &str = "system.posix_acl_access";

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
        copy_attributes(&original, file)?;
        file.set_permissions(metadata.permissions())?;
        file.sync_all()?;
        Ok(Self { staged: staged.into_temp_path(), target })
    }

    pub fn commit(self) -> Result<()> {
        self.staged.persist(&self.target).map_err(|failure| failure.error)
    }
}

/// Who may read a file can rest on its ACL or its SELinux label, which are extended attributes.
fn copy_attributes(from: &File, to: &File) -> Result<()> {
    // A new file inherits its directory's default ACL, which the old one may not have had.
    match fremovexattr(to, ACL) {
        Ok(()) | Err(Errno::NODATA | Errno::NOTSUP) => {}
        Err(error) => return Err(error.into()),
    }
    let (mut names, mut value) = (vec![0; MAX_ATTRIBUTE_BYTES], vec![0; MAX_ATTRIBUTE_BYTES]);
    let length = match flistxattr(from, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        length => length?,
    };
    // These two are the kernel's seals on the old text.
    let is_kept = |name: &&[u8]| !matches!(*name, b"" | b"security.ima" | b"security.evm");
    for name in names[..length].split(|byte| *byte == 0).filter(is_kept) {
        let length = fgetxattr(from, name, &mut value[..])?;
        fsetxattr(to, name, &value[..length], XattrFlags::empty()).map_err(|error| {
            Error::other(format!("its attribute {} can't be kept: {error}", name.escape_ascii()))
        })?;
    }
    Ok(())
}
