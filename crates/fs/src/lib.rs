//! Bounded reads and atomic writes, on any system.

mod attributes;
mod rewrite;
mod staged;

use std::fs::File;
use std::io::{Error, ErrorKind, Read, Result};
use std::path::Path;

pub use attributes::copy_attributes;
pub use rewrite::Rewrite;
pub use staged::Staged;

/// All of `input`, or `FileTooLarge` as soon as it passes the limit. It may be endless.
pub fn read_limited(input: impl Read, megabytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take((megabytes << 20) as u64 + 1).read_to_end(&mut bytes)? > megabytes << 20 {
        return Err(Error::new(ErrorKind::FileTooLarge, format!("it is over {megabytes} MB")));
    }
    Ok(bytes)
}

/// Refuses a pipe or a device as `InvalidInput`, and never waits on one.
pub fn open_regular(path: &Path) -> Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, nix::libc::O_NONBLOCK);
    let file = options.read(true).open(path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(Error::new(ErrorKind::InvalidInput, "it is not a regular file"))
    }
}
