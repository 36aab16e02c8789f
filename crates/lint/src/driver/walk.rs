//! Finds the files that the paths on a command line stand for.

use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;

pub use crate::load::{is_alloy_file, unreadable};

/// The files at any depth under `directory` that are `wanted`, sorted by path.
///
/// Hidden files and what `.gitignore` or `.ignore` names are passed over. A link to a file counts,
/// as it does for Alloy (a mounted ConfigMap is all links); a link to a directory is not followed.
pub fn files_under(
    directory: &Path,
    wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut files = Vec::new();
    // What is found must not depend on who runs it, or on whether `.git` came along.
    let walk = ignore::WalkBuilder::new(directory).git_global(false).require_git(false).build();
    for entry in walk {
        let entry = entry.map_err(|error| unreadable(directory, &error))?;
        let path = entry.path();
        let is_file =
            |kind: std::fs::FileType| kind.is_file() || kind.is_symlink() && !path.is_dir();
        if wanted(path) && entry.file_type().is_some_and(is_file) {
            files.push(path.strip_prefix(".").unwrap_or(path).to_owned());
        }
    }
    files.sort();
    Ok(files)
}
