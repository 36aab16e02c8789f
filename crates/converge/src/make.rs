//! Brings one thing to one state. Doing so twice does no harm.

use std::fs::{self, File};
use std::io;

use anyhow::{Context, Result, bail};

use super::change::{Access, State, Thing};
use super::{kept, node};
use crate::host::dpkg::{self, Dpkg};
use crate::host::files::{self, Ownership, Place};
use crate::host::{accounts, tree};

const PREVIOUS: &str = "old";

/// What making needs besides the kept files.
#[derive(Default)]
pub struct Means<'a> {
    pub dpkg: Option<Dpkg>,
    pub secret: Option<&'a [u8]>,
}

/// Returns what a removal had to leave.
pub fn make(thing: &Thing, state: &State, means: &Means) -> Result<Vec<String>> {
    match (thing, state) {
        (Thing::Tree(path), State::Absent) => return Ok(tree::remove(path, true)?),
        (Thing::Contents(path), State::Absent) => return Ok(tree::remove(path, false)?),
        (Thing::Directory(path), State::Absent) => {
            return Ok(if tree::remove_if_empty(path)? { Vec::new() } else { vec![path.clone()] });
        }
        (Thing::Directory(path) | Thing::Tree(path), State::Directory(access)) => {
            tree::make_directory(path, ownership(access)?, matches!(thing, Thing::Tree(_)))?;
        }
        (Thing::File(path) | Thing::Record(path), _) => file(path, state)?,
        (Thing::Secret(path), _) => secret(&Place::open(path)?, state, means.secret)?,
        (Thing::NodeEndpoint(path), _) => endpoint(path, *state == State::Present)?,
        (Thing::Group(name), State::Group { gid }) => accounts::add_group(name, *gid)?,
        (Thing::Group(name), _) if accounts::is_in_use(name)? => {
            return Ok(vec![thing.to_string()]);
        }
        (Thing::Group(name), _) => accounts::remove_group(name)?,
        (Thing::User(name), State::User(account)) => accounts::put_user(name, account)?,
        (Thing::User(name), _) => accounts::remove_user(name)?,
        (Thing::Member { user, group }, _) => {
            accounts::set_member(user, group, *state == State::Present)?
        }
        (Thing::Package, _) => package(state, means.dpkg.as_ref().context("dpkg is not locked")?)?,
        // Something else stands where a directory would, and we never changed it.
        (Thing::Directory(_) | Thing::Tree(_) | Thing::Contents(_), _) => {}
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
        State::Absent => Place::find(path)?.map_or(Ok(()), |place| place.remove())?,
        State::Link { target } => Place::open(path)?.link_to(target)?,
        State::File { sha256, access } => {
            let (place, wanted) = (Place::open(path)?, ownership(access)?);
            let has_content = |mut file: &File| {
                files::copy_hashing(&mut file, &mut io::sink())
                    .is_ok_and(|digest| digest == *sha256)
            };
            match place.open_file().ok().filter(has_content) {
                Some(file) if Ownership::of(&file.metadata()?) == wanted => {}
                Some(file) => wanted.give(&file)?,
                None => place.write(
                    &mut File::open(kept::path(sha256)).context("its kept copy is gone")?,
                    wanted,
                )?,
            }
        }
        _ => {}
    }
    Ok(())
}

/// The old version waits beside the file, as private as it was, until the run ends.
fn secret(place: &Place, state: &State, wanted: Option<&[u8]>) -> Result<()> {
    let previous = place.beside(PREVIOUS);
    let has_previous = fs::symlink_metadata(&previous).is_ok();
    if *state == State::Present {
        if has_previous {
            place.replace(|draft| fs::hard_link(&previous, draft))?;
            // A rename onto the same file does nothing, and leaves the draft.
            place.drop_draft()?;
        }
        return Ok(());
    }
    if !has_previous && place.metadata()?.is_some() {
        fs::hard_link(place.path(), &previous)?;
    }
    match (state, wanted) {
        (State::Absent, _) => place.remove()?,
        (_, Some(mut wanted)) => place.write(&mut wanted, Ownership::PRIVATE)?,
        (_, None) => bail!("there is nothing to write to it"),
    }
    Ok(())
}

fn endpoint(path: &str, is_wanted: bool) -> Result<()> {
    let place = Place::open(path)?;
    let file = place.open_file()?;
    let text = String::from_utf8(files::read_limited(&file)?).ok().context("it is not UTF-8")?;
    let edited = match is_wanted {
        true => {
            node::with_endpoint(&text).context("it has changed, and has no place for the key")?
        }
        false => node::without_endpoint(&text),
    };
    if edited != text {
        place.write(&mut edited.as_bytes(), Ownership::of(&file.metadata()?))?;
    }
    Ok(())
}

fn package(state: &State, dpkg: &Dpkg) -> Result<()> {
    match state {
        State::Package { deb, .. } => dpkg.install(&kept::path(deb)),
        State::Absent | State::Residue if dpkg::installed()?.is_some() => {
            dpkg.remove(*state == State::Absent)
        }
        _ => Ok(()),
    }
}

fn place_of(thing: &Thing) -> Result<Option<Place>> {
    Ok(thing.path().map(Place::find).transpose()?.flatten())
}

/// Removes what a killed write left beside a file.
pub fn drop_draft(thing: &Thing) -> Result<()> {
    Ok(place_of(thing)?.map_or(Ok(()), |place| place.drop_draft())?)
}

/// Removes the old secret, once no undo can need it.
pub fn tidy(thing: &Thing) -> Result<()> {
    let place = place_of(thing)?.filter(|_| matches!(thing, Thing::Secret(_)));
    Ok(place.map_or(Ok(()), |place| files::unlink(&place.beside(PREVIOUS)))?)
}
