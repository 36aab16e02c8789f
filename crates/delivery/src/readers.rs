//! Whether a source can read its files or its journal. One that can't stays healthy.

use std::path::{Path, PathBuf};

use alloy_host_host::access::{self, Attempt, Obstacle};
use alloy_host_host::glob::Match;
use alloy_host_host::identity::{Disk, Identity};

use crate::running::Running;
use crate::settings::Unknown;
use crate::survey::Source;

const USUAL_JOURNALS: [&str; 2] = ["/var/log/journal", "/run/log/journal"];

/// The files that a source's patterns match on the host.
#[derive(Debug, Default)]
pub struct Files {
    pub readable: Vec<PathBuf>,
    pub blocked: Vec<(PathBuf, Obstacle)>,
}

/// With `running`, the files that Alloy says it follows count too, whatever gave it their paths.
pub fn files(
    source: &Source,
    identity: &Identity,
    running: Option<&Running>,
) -> Result<Files, Unknown> {
    let mut matches = Vec::new();
    // They are looked for as root: a file that Alloy can't even find is the one to report.
    for pattern in &source.files {
        matches.extend(pattern.matches(identity).ok_or("its patterns take too long to search")?);
    }
    for target in running.and_then(|running| running.debug_info(&source.id)).unwrap_or_default() {
        let path = target.get("path").map(|path| identity.absolute(path.as_ref()));
        if let Some(path) = path.filter(|path| path.is_file()) {
            matches.push(Match { path, listed_directories: 0 });
        }
    }
    matches.sort_by(|a, b| a.path.cmp(&b.path));
    matches.dedup_by(|a, b| a.path == b.path);
    let attempts: Vec<_> = matches.iter().map(Attempt::read_match).collect();
    let obstacles =
        access::obstacles(identity, &attempts).ok_or("can't take on Alloy's user to try them")?;
    let mut files = Files::default();
    for (Match { path, .. }, obstacle) in matches.into_iter().zip(obstacles) {
        match obstacle {
            None => files.readable.push(path),
            // It has been rotated away meanwhile.
            Some(Obstacle::Missing) => {}
            Some(obstacle) => files.blocked.push((path, obstacle)),
        }
    }
    Ok(files)
}

/// The directories in which a journal source looks.
pub fn journal_directories(source: &Source) -> Result<Vec<&str>, Unknown> {
    match &source.directory {
        None => Ok(USUAL_JOURNALS.to_vec()),
        Some(Ok(directory)) => Ok(vec![directory.expose()]),
        Some(Err(why)) => Err(why),
    }
}

pub fn can_open_journal(source: &Source, identity: &Identity) -> Result<bool, Unknown> {
    const NEEDS_ROOT: Unknown = "only root can try it as Alloy's user";
    let directories = journal_directories(source)?;
    if !identity.can_be_taken() {
        return Err(NEEDS_ROOT);
    }
    let try_all = |disk: &Disk| {
        let mut files = directories.iter().flat_map(|directory| journals(&disk.path(directory)));
        files.any(|file| std::fs::File::open(file).is_ok())
    };
    Disk::enter(Some(identity), try_all).map_err(|_| NEEDS_ROOT)
}

/// The journals in a directory and in its machines' folders. A user's own holds no daemon's lines.
pub fn journals(directory: &Path) -> Vec<PathBuf> {
    let entries = |directory: &Path| -> Vec<PathBuf> {
        let listed = std::fs::read_dir(directory).into_iter().flatten().flatten();
        listed.map(|entry| entry.path()).collect()
    };
    let top = entries(directory);
    let mut all: Vec<_> = top.iter().flat_map(|folder| entries(folder)).collect();
    all.extend(top);
    all.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".journal") && !name.starts_with("user-") && path.is_file()
    });
    all
}
