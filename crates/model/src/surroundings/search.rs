//! Finds and reads the files near a config, within fixed limits.

use std::path::{Path, PathBuf};

use crate::load;

const MAX_LEVELS_UP: usize = 8;
const MAX_ENTRIES_OF_A_DIRECTORY: usize = 1000;
const MAX_BYTES_OF_SIBLINGS: usize = 256 << 10;
const MAX_FILES_READ: usize = 200;
const MAX_MEGABYTES_OF_A_FILE: usize = 1;

/// The directories, beside those above a config, in which projects keep their Compose files.
const DEPLOYMENT_DIRECTORIES: [&str; 6] =
    ["compose", "deploy", "deployment", "docker", "infra", ".devcontainer"];

pub(super) struct Search {
    /// An absolute path without links.
    pub config: PathBuf,
    /// The config's own directory, and those above it up to the top of its repository.
    pub directories: Vec<PathBuf>,
    pub is_in_repository: bool,
    files_read: usize,
}

impl Search {
    /// `None` if the config is no file on this machine.
    pub(super) fn around(config: &Path) -> Option<Self> {
        let config = config.canonicalize().ok()?;
        let (mut directories, mut is_in_repository) = (Vec::new(), false);
        for directory in config.ancestors().skip(1).take(MAX_LEVELS_UP) {
            if is_open_to_all(directory) {
                break;
            }
            directories.push(directory.to_owned());
            is_in_repository = directory.join(".git").exists();
            if is_in_repository {
                break;
            }
        }
        Some(Self { config, directories, is_in_repository, files_read: 0 })
    }

    /// The files with such a name in `directories`, and in the deployment directories there.
    pub(super) fn nearby_files(&self, is_wanted: fn(&str) -> bool) -> Vec<PathBuf> {
        let is_deployment = |name: &str| DEPLOYMENT_DIRECTORIES.contains(&name);
        let mut files = Vec::new();
        for directory in &self.directories {
            for path in entries(directory, |name| is_wanted(name) || is_deployment(name)) {
                if !is_deployment(file_name(&path)) {
                    files.push(path);
                } else if !self.directories.contains(&path) {
                    files.extend(entries(&path, is_wanted));
                }
            }
        }
        files
    }

    /// The texts of the other configs in the same directory.
    pub(super) fn siblings(&mut self) -> Vec<String> {
        let Some(own) = self.directories.first() else { return Vec::new() };
        let mut paths = entries(own, |name| load::is_alloy_file(Path::new(name)));
        paths.retain(|path| *path != self.config);
        let mut texts: Vec<_> = paths.iter().filter_map(|path| self.read(path)).collect();
        // Each unused component searches all of them.
        if texts.iter().map(String::len).sum::<usize>() > MAX_BYTES_OF_SIBLINGS {
            texts.clear();
        }
        texts
    }

    pub(super) fn read(&mut self, path: &Path) -> Option<String> {
        if self.is_exhausted() {
            return None;
        }
        let file = alloy_host_fs::open_regular(path).ok()?;
        self.files_read += 1;
        let bytes = alloy_host_fs::read_limited(file, MAX_MEGABYTES_OF_A_FILE).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.files_read >= MAX_FILES_READ
    }
}

pub(super) fn entries(directory: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let Ok(entries) = directory.read_dir() else { return Vec::new() };
    let entries = entries.flatten().take(MAX_ENTRIES_OF_A_DIRECTORY);
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.retain(|name| name.to_str().is_some_and(&is_wanted));
    names.sort();
    names.iter().map(|name| directory.join(name)).collect()
}

pub(super) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(super) fn is_yaml(name: &str) -> bool {
    name.ends_with(".yaml") || name.ends_with(".yml")
}

/// Whether a path that is written in `file` names the config, or a directory that holds it.
pub(super) fn leads_to(file: &Path, written: &str, config: &Path) -> bool {
    let relative = written.trim_start_matches("${PWD}/").trim_start_matches("$PWD/");
    // An absolute path, such as `/` for the host's metrics, is one of another machine.
    if relative.is_empty() || Path::new(relative).has_root() {
        return false;
    }
    let path = file.with_file_name(relative).canonicalize();
    path.is_ok_and(|path| config.starts_with(path))
}

/// Anyone can leave a file in a directory such as /tmp, and so hide another user's warnings.
#[cfg(unix)]
fn is_open_to_all(directory: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    directory.metadata().is_ok_and(|metadata| metadata.mode() & 0o1002 == 0o1002)
}

#[cfg(not(unix))]
fn is_open_to_all(_: &Path) -> bool {
    false
}
