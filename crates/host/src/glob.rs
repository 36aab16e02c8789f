//! Finds the files that a pattern names, as Alloy's file sources do.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

/// A search gives up after this many directory entries.
const MAX_ENTRIES: usize = 100_000;

pub struct Match {
    pub path: PathBuf,
    /// How many of the directories above it must be listed to find it.
    pub listed_directories: usize,
}

pub fn has_wildcard(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '[', '{'])
}

/// The regular files that match an absolute pattern. `None` if the search is over its limit.
pub fn matches(pattern: &Path, excluded: &[PathBuf]) -> Option<Vec<Match>> {
    let base = pattern.ancestors().find(|path| !has_wildcard(path))?;
    let depth = if pattern.to_string_lossy().contains("**") {
        usize::MAX
    } else {
        pattern.components().count() - base.components().count()
    };
    let wanted = matcher(pattern);
    let excluded: Vec<_> = excluded.iter().filter_map(|pattern| matcher(pattern)).collect();
    let mut found = Vec::new();
    let entries = WalkDir::new(base).follow_links(true).max_depth(depth).into_iter().flatten();
    for (index, entry) in entries.enumerate() {
        if index == MAX_ENTRIES {
            return None;
        }
        let path = entry.path();
        if entry.file_type().is_file()
            && (depth == 0 || wanted.as_ref().is_some_and(|glob| glob.is_match(path)))
            && !excluded.iter().any(|glob| glob.is_match(path))
        {
            found.push(Match { path: path.to_owned(), listed_directories: entry.depth() });
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Some(found)
}

fn matcher(pattern: &Path) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(pattern.to_str()?).literal_separator(true).build().ok()?;
    Some(glob.compile_matcher())
}
