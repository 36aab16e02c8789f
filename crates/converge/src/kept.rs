//! The packages and file contents that we may need, to go forward or back. Only root can read them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek};

use alloy_host_host::files::{self, Ownership, PinnedPath};
use alloy_host_host::{package, tree};
use anyhow::{Context, Result};
use nix::fcntl::{AT_FDCWD, AtFlags};

use crate::change::{Resource, State};
use crate::receipt::Receipt;

const DIRECTORY: &str = "/var/lib/alloy-host/kept";

pub fn path(name: &str) -> String {
    format!("{DIRECTORY}/{name}")
}

/// One of the operator's files, by the digest that the stored spec has for it.
pub fn read(sha256: &str) -> Option<Vec<u8>> {
    std::fs::read(path(sha256)).ok().filter(|bytes| files::sha256(bytes) == sha256)
}

pub fn has(name: &str) -> bool {
    std::path::Path::new(&path(name)).is_file()
}

/// Whether it is there and still has the digest that it is named by.
pub fn is_whole(sha256: &str) -> bool {
    File::open(path(sha256)).and_then(|it| files::sha256_of(&it)).is_ok_and(|it| it == sha256)
}

fn pin(name: &str) -> io::Result<PinnedPath> {
    tree::make_directory(DIRECTORY, Ownership { mode: 0o700, ..Ownership::PRIVATE }, false)?;
    PinnedPath::open(&path(name))
}

pub fn keep(name: &str, content: impl Read) -> Result<()> {
    let written = pin(name).and_then(|pinned| pinned.write(content, Ownership::PRIVATE));
    written.with_context(|| format!("can't write to {DIRECTORY}"))
}

/// Gives a name to a file that has none, or copies it if it lies on another file system.
pub fn keep_unnamed(name: &str, mut file: &File) -> Result<()> {
    file.sync_all()?;
    let link = |staged: &std::path::Path| {
        let source = files::path_of(file);
        Ok(nix::unistd::linkat(AT_FDCWD, &source, AT_FDCWD, staged, AtFlags::AT_SYMLINK_FOLLOW)?)
    };
    if pin(name).and_then(|pinned| pinned.replace(link)).is_ok() {
        return Ok(());
    }
    file.rewind()?;
    keep(name, file)
}

/// Keeps what is needed to bring `resource` back to the state that it has now.
pub fn save(resource: &Resource, state: &State, receipt: &Receipt) -> Result<()> {
    let Some(name) = state.kept().filter(|name| !has(name)) else { return Ok(()) };
    match resource.path() {
        Some(path) => keep(name, PinnedPath::open(path)?.open_file()?),
        None => {
            pin(name)?;
            let found = receipt.all_found();
            package::manager()
                .context("there is no package manager")?
                .repack(&path(name), &|conffile| {
                    found.get(&Resource::file(conffile))?.kept().map(path)
                })
        }
    }
}

pub fn drop_all_but(needed: &BTreeSet<&str>) -> Result<()> {
    for name in files::names(DIRECTORY).iter().filter(|name| !needed.contains(name.as_str())) {
        tree::remove(&path(name), true).with_context(|| format!("can't clean {DIRECTORY}"))?;
    }
    Ok(())
}
