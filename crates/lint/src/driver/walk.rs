//! Finds the files that the paths on a command line stand for.
//!
//! `ignore` has a walk too, but that reads an ignore file of any size and kind, such as /dev/zero.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::load::unreadable;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// An earlier file wins over a later one. The user's
/// global file is not read, so that everyone finds the same files.
const IGNORE_FILES: [&str; 3] = [".ignore", ".gitignore", ".git/info/exclude"];
const MAX_IGNORE_FILE_MEGABYTES: usize = 1;
const MAX_IGNORE_FILE_LINES: usize = 10_000;

/// The files at any depth under `directory` that are `wanted`, sorted by path.
///
/// Hidden files and what `.gitignore` or `.ignore` names are passed over. A link to a file counts,
/// as it does for Alloy (a mounted ConfigMap is all links); a link to a directory is not followed.
pub fn files_under(
    directory: &Path,
    wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let absolute = directory.canonicalize().map_err(|error| unreadable(directory, &error))?;
    let mut walk = Walk { wanted: &wanted, patterns: Vec::new(), files: Vec::new() };
    for above in absolute.ancestors().skip(1) {
        walk.patterns.insert(0, patterns_of(above)?);
    }
    walk.visit(directory, &absolute)?;
    walk.files.sort();
    Ok(walk.files)
}

struct Walk<'a> {
    wanted: &'a dyn Fn(&Path) -> bool,
    /// For each directory from the root down, the patterns of each of its ignore files.
    patterns: Vec<Vec<Gitignore>>,
    files: Vec<PathBuf>,
}

impl Walk<'_> {
    fn visit(&mut self, directory: &Path, absolute: &Path) -> Result<(), Diagnostic> {
        let failed = |error: std::io::Error| unreadable(directory, &error);
        let entries: Result<Vec<_>, _> = directory.read_dir().and_then(Iterator::collect);
        self.patterns.push(patterns_of(absolute)?);
        for entry in entries.map_err(failed)? {
            let (path, kind) = (entry.path(), entry.file_type().map_err(failed)?);
            let is_wanted =
                (self.wanted)(&path) && (kind.is_file() || kind.is_symlink() && !path.is_dir());
            let absolute = absolute.join(entry.file_name());
            if kind.is_dir() && !self.is_ignored(&absolute, true) {
                self.visit(&path, &absolute)?;
            } else if is_wanted && !self.is_ignored(&absolute, false) {
                self.files.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
            }
        }
        self.patterns.pop();
        Ok(())
    }

    fn is_ignored(&self, path: &Path, is_directory: bool) -> bool {
        let of_kind = |kind: usize| self.patterns.iter().rev().map(move |files| &files[kind]);
        let mut matches =
            (0..IGNORE_FILES.len()).flat_map(of_kind).map(|file| file.matched(path, is_directory));
        let is_hidden = path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
        matches.find(|found| !found.is_none()).as_ref().map_or(is_hidden, Match::is_ignore)
    }
}

fn patterns_of(directory: &Path) -> Result<Vec<Gitignore>, Diagnostic> {
    let read = |name: &&str| {
        let path = directory.join(name);
        let refusal = |cause: &dyn std::fmt::Display| {
            unreadable(&path, cause).help(format!(
                "an ignore file is a regular file of up to {MAX_IGNORE_FILE_MEGABYTES} MB: \
                 fix or remove it, or name the files to check"
            ))
        };
        let bytes = alloy_host_fs::open_regular(&path)
            .and_then(|file| alloy_host_fs::read_limited(file, MAX_IGNORE_FILE_MEGABYTES));
        let bytes = match bytes {
            Ok(bytes) => bytes,
            Err(error)
                if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::FileTooLarge)
                    && !path.is_dir() =>
            {
                return Err(refusal(&error));
            }
            Err(_) => return Ok(Gitignore::empty()),
        };
        let mut patterns = GitignoreBuilder::new(directory);
        let text = String::from_utf8_lossy(&bytes);
        if text.lines().count() > MAX_IGNORE_FILE_LINES {
            return Err(refusal(&format!("it has over {MAX_IGNORE_FILE_LINES} lines")));
        }
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Git passes over a bad pattern too.
            let _ = patterns.add_line(None, line);
        }
        patterns.build().map_err(|error| refusal(&error))
    };
    IGNORE_FILES.iter().map(read).collect()
}
