//! The packages and file contents that we may need, to go forward or back. Only root can read them.

use std::fs::File;
use std::io::{self, Read, Seek};

use anyhow::{Context, Result};
use nix::fcntl::{AT_FDCWD, AtFlags};

use super::change::{State, Thing};
use super::receipt::{Found, Receipt};
use crate::host::files::{self, Ownership, Place};
use crate::host::{repack, tree};

const DIRECTORY: &str = "/var/lib/alloy-host/kept";

pub fn path(name: &str) -> String {
    format!("{DIRECTORY}/{name}")
}

pub fn has(name: &str) -> bool {
    std::path::Path::new(&path(name)).is_file()
}

/// Whether it is there and still has the digest that it is named by.
pub fn is_whole(sha256: &str) -> bool {
    let digest = File::open(path(sha256))
        .and_then(|mut file| files::copy_hashing(&mut file, &mut io::sink()));
    digest.is_ok_and(|digest| digest == sha256)
}

fn place(name: &str) -> io::Result<Place> {
    tree::make_directory(DIRECTORY, Ownership { mode: 0o700, ..Ownership::PRIVATE }, false)?;
    Place::open(&path(name))
}

pub fn keep(name: &str, content: &mut dyn Read) -> Result<()> {
    let written = place(name).and_then(|place| place.write(content, Ownership::PRIVATE));
    written.with_context(|| format!("can't write to {DIRECTORY}"))
}

/// Gives a name to a file that has none, or copies it if it lies on another file system.
pub fn keep_unnamed(name: &str, mut file: &File) -> Result<()> {
    file.sync_all()?;
    let link = |draft: &std::path::Path| {
        let source = files::path_of(file);
        Ok(nix::unistd::linkat(AT_FDCWD, &source, AT_FDCWD, draft, AtFlags::AT_SYMLINK_FOLLOW)?)
    };
    if place(name).and_then(|place| place.replace(link)).is_ok() {
        return Ok(());
    }
    file.rewind()?;
    keep(name, &mut file)
}

/// Keeps what is needed to bring `thing` back to the state that it has now.
pub fn save(thing: &Thing, state: &State, found: &Found) -> Result<()> {
    let Some(name) = state.kept().filter(|name| !has(name)) else { return Ok(()) };
    match thing.path() {
        Some(path) => keep(name, &mut Place::open(path)?.open_file()?),
        None => {
            place(name)?;
            repack::repack(&path(name), &|conffile| {
                found.get(&Thing::file(conffile))?.kept().map(path)
            })
        }
    }
}

pub fn drop_all_but(receipt: &Receipt) -> Result<()> {
    let pending = receipt.pending_steps().iter().filter_map(|step| Some(step.before()?.1));
    let mut needed: Vec<_> =
        receipt.found.values().chain(pending).filter_map(State::kept).collect();
    needed.extend(receipt.package.as_ref().map(|(_, deb)| deb.as_str()));
    for name in files::names(DIRECTORY).iter().filter(|name| !needed.contains(&name.as_str())) {
        tree::remove(&path(name), true).with_context(|| format!("can't clean {DIRECTORY}"))?;
    }
    Ok(())
}
