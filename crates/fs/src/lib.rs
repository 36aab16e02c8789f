//! Bounded reads and atomic writes, on any system.

mod attributes;
mod rewrite;
mod staged;

use std::io::{Error, ErrorKind, Read, Result};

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
