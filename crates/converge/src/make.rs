//! Brings one resource to one state. Doing so twice does no harm.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::time::Duration;

use alloy_host_desired::Setting;
use alloy_host_host::files::{self, Ownership, PinnedPath};
use alloy_host_host::package::{self, Manager, hold};
use alloy_host_host::{accounts, postgres, selinux, tree};
use anyhow::{Context, Result, bail};

use crate::change::{Access, Change, Resource, State, Step};
use crate::{kept, setting};

const PREVIOUS: &str = "old";

/// What making needs besides the kept files.
#[derive(Default)]
pub struct Tools {
    /// With its lock.
    packages: Option<(&'static dyn Manager, File)>,
    pub secret: Option<Vec<u8>>,
}

impl Tools {
    /// Takes the package manager's lock, if making or undoing these steps calls it.
    pub fn lock_for(&mut self, steps: &[Step], timeout: Duration) -> Result<()> {
        let calls = |step: &Step| matches!(step, Step::Change(Change { resource: Resource::Package, to, .. }) if *to != State::Broken);
        if self.packages.is_none() && steps.iter().any(calls) {
            let manager = package::manager().context("there is no package manager")?;
            self.packages = Some((manager, manager.lock(timeout)?));
        }
        Ok(())
    }
}

/// Returns what a removal had to leave.
pub fn make(resource: &Resource, state: &State, tools: &Tools) -> Result<Vec<String>> {
    match (resource, state) {
        (Resource::Tree(path), State::Absent) => return Ok(tree::remove(path, true)?),
        (Resource::Contents(path), State::Absent) => return Ok(tree::remove(path, false)?),
        (Resource::Contents(path), State::Entries(names)) => {
            return Ok(tree::remove_all_but(path, names)?);
        }
        (Resource::Directory(path), State::Absent) => {
            return Ok(if tree::remove_if_empty(path)? { Vec::new() } else { vec![path.clone()] });
        }
        (Resource::Directory(path) | Resource::Tree(path), State::Directory(access)) => {
            tree::make_directory(path, ownership(access)?, matches!(resource, Resource::Tree(_)))?;
        }
        (Resource::File(path) | Resource::Record(path), _) => file(path, state)?,
        (Resource::Secret(path), _) => {
            secret(&PinnedPath::open(path)?, state, tools.secret.as_deref())?
        }
        (Resource::Setting(setting), _) => edit(setting, *state == State::Present)?,
        (Resource::Group(name), State::Group { gid }) => accounts::add_group(name, *gid)?,
        (Resource::Group(name), _) if accounts::is_in_use(name)? => {
            return Ok(vec![resource.to_string()]);
        }
        (Resource::Group(name), _) => accounts::remove_group(name)?,
        (Resource::User(name), State::User(account)) => accounts::put_user(name, account)?,
        (Resource::User(name), _) => accounts::remove_user(name)?,
        (Resource::Member { user, group }, _) => {
            accounts::set_member(user, group, *state == State::Present)?
        }
        (Resource::Package, _) => package(state, tools)?,
        (Resource::Hold(file), _) => hold::set(file, *state == State::Present)?,
        (Resource::PostgresRole { port, name }, _) => {
            postgres::set_role(*port, name, *state == State::Present)?
        }
        // Something else stands where a directory would, and we never changed it.
        (Resource::Directory(_) | Resource::Tree(_) | Resource::Contents(_), _) => {}
    }
    if let Some(path) = resource.path()
        && *state != State::Absent
    {
        selinux::restore_label(path, matches!(resource, Resource::Tree(_)))?;
    }
    Ok(Vec::new())
}

fn ownership(access: &Access) -> Result<Ownership> {
    Ok(Ownership {
        uid: accounts::uid(&access.user)?,
        gid: accounts::gid(&access.group)?,
        mode: access.mode,
    })
}

fn file(path: &str, state: &State) -> Result<()> {
    match state {
        State::Absent => PinnedPath::find(path)?.map_or(Ok(()), |pinned| pinned.remove())?,
        State::Link { target } => PinnedPath::open(path)?.replace(|it| symlink(target, it))?,
        State::File { sha256, access } => {
            let (pinned, wanted) = (PinnedPath::open(path)?, ownership(access)?);
            let has_content = |it: &File| files::sha256_of(it).is_ok_and(|it| it == *sha256);
            match pinned.open_file().ok().filter(has_content) {
                Some(file) if Ownership::of(&file.metadata()?) == wanted => {}
                Some(file) => wanted.give(&file)?,
                None => pinned.write(
                    File::open(kept::path(sha256)).context("its kept copy is gone")?,
                    wanted,
                )?,
            }
        }
        _ => {}
    }
    Ok(())
}

/// The old version waits beside the file, as private as it was, until the run ends.
fn secret(pinned: &PinnedPath, state: &State, wanted: Option<&[u8]>) -> Result<()> {
    let previous = pinned.beside(PREVIOUS);
    let has_previous = fs::symlink_metadata(&previous).is_ok();
    if *state == State::Present {
        if has_previous {
            pinned.replace(|staged| fs::hard_link(&previous, staged))?;
            // A rename onto the same file does nothing, and leaves the new name.
            pinned.remove_leftover()?;
        }
        return Ok(());
    }
    if !has_previous && pinned.metadata()?.is_some() {
        fs::hard_link(pinned.path(), &previous)?;
    }
    match (state, wanted) {
        (State::Absent, _) => pinned.remove()?,
        (_, Some(wanted)) => pinned.write(wanted, Ownership::PRIVATE)?,
        (_, None) => bail!("there is nothing to write to it"),
    }
    Ok(())
}

fn edit(setting: &Setting, is_wanted: bool) -> Result<()> {
    let pinned = PinnedPath::open(&setting.file)?;
    let file = pinned.open_file()?;
    let text = String::from_utf8(files::read_limited(&file)?).ok().context("it is not UTF-8")?;
    let edited = if is_wanted {
        setting::add(setting, &text).context("it has no place for the key")?
    } else {
        setting::remove(setting, &text)
    };
    if edited != text {
        pinned.rewrite(&file, edited.as_bytes())?;
    }
    Ok(())
}

fn package(state: &State, tools: &Tools) -> Result<()> {
    let (manager, _) = tools.packages.as_ref().context("the package manager is not locked")?;
    match state {
        State::Package { deb, .. } => manager.install(&kept::path(deb)),
        State::Absent | State::Residue if manager.installed()?.is_some() => {
            manager.remove(*state == State::Absent)
        }
        _ => Ok(()),
    }
}

fn pin(resource: &Resource) -> Result<Option<PinnedPath>> {
    Ok(resource.path().map(PinnedPath::find).transpose()?.flatten())
}

/// Removes what a step has left beside its files, if it was cut off.
pub fn remove_leftovers(step: &Step, tools: &Tools) -> Result<()> {
    let Step::Change(Change { resource, from, to }) = step else { return Ok(()) };
    if let (Resource::Package, Some((manager, _))) = (resource, &tools.packages) {
        let files = [from, to].into_iter().filter_map(State::kept).filter(|name| kept::has(name));
        return files.map(kept::path).try_for_each(|file| manager.remove_leftovers(&file));
    }
    Ok(pin(resource)?.map_or(Ok(()), |pinned| pinned.remove_leftover())?)
}

/// Removes the old secret, once no undo can need it.
pub fn tidy(resource: &Resource) -> Result<()> {
    if matches!(resource, Resource::Secret(_))
        && let Some(pinned) = pin(resource)?
    {
        files::unlink(&pinned.beside(PREVIOUS))?;
    }
    Ok(())
}
