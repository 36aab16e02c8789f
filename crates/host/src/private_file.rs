//! Reads a file that only root should be able to, with what is needed to judge that.

use std::io::{self, ErrorKind};
use std::path::Path;

use nix::libc::O_PATH;

use crate::files::{self, Ownership, PinnedPath};

/// It has no `Debug`, as it holds secrets.
#[derive(Clone, Default)]
pub enum PrivateFile {
    #[default]
    Missing,
    Link,
    NotRegular,
    Regular {
        ownership: Ownership,
        /// `None` if this user may not read it.
        bytes: Option<Vec<u8>>,
    },
}

impl PrivateFile {
    /// The mode and the content come from one descriptor, so they are of the same file.
    pub fn read(path: &str) -> io::Result<Self> {
        let Some(place) = PinnedPath::find(path)? else { return Ok(Self::Missing) };
        let Some(pinned) = files::if_present(files::open_with(&place.path(), O_PATH))? else {
            return Ok(Self::Missing);
        };
        let found = pinned.metadata()?;
        if !found.is_file() {
            return Ok(if found.is_symlink() { Self::Link } else { Self::NotRegular });
        }
        let bytes = match std::fs::File::open(files::path_of(&pinned)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => None,
            file => Some(files::read_limited(&file?)?),
        };
        Ok(Self::Regular { ownership: Ownership::of(&found), bytes })
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Regular { bytes, .. } => bytes.as_deref(),
            _ => None,
        }
    }
}

/// The directories above `path`, nearest first.
pub fn parents(path: &str) -> Vec<(String, Ownership)> {
    let describe = |parent: &Path| {
        Some((parent.display().to_string(), Ownership::of(&parent.metadata().ok()?)))
    };
    Path::new(path).ancestors().skip(1).filter_map(describe).collect()
}
