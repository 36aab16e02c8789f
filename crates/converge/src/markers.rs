//! What is ours by its marker alone: on a host of the old role, or after the receipt is lost.

use super::change::{State, Thing};
use super::layout::{self, UnitText};
use super::node;
use super::receipt::Found;
use crate::host::{accounts, files};
use crate::render::{CONFIG_MARKER, JOURNAL_GROUPS};
use crate::spec::Spec;
use crate::spec::value::{Account, ConfigDir, StateDir, Value, parent};

const MADE: &str = "Grafana Alloy - alloy-host made this user";
const MADE_GROUP: &str = " and its group";
const MADE_HOME: &str = " and its home";

/// An account can't bear a marker line, so its comment says what we made with it.
pub fn account_comment(made_group: bool, made_home: bool) -> String {
    format!(
        "{MADE}{}{}",
        if made_group { MADE_GROUP } else { "" },
        if made_home { MADE_HOME } else { "" }
    )
}

/// The unit's word passes the spec's own checks, so that no edit of it can widen a removal.
fn checked<T: Value>(text: Option<&str>) -> Option<T> {
    T::parse(&text?.into()).ok()
}

pub fn marked_things(spec: &Spec, unit: &UnitText) -> anyhow::Result<Found> {
    let mut ours = Vec::new();
    let is_old_roles = unit.is_old_roles();
    let ignored = UnitText::default();
    let unit = if unit.is_marked() { unit } else { &ignored };
    if unit.is_marked() {
        ours.extend([layout::UNIT, layout::UNIT_LINK].map(Thing::file));
    }
    if UnitText::new(&files::text(layout::TIMER_UNIT).unwrap_or_default()).is_marked() {
        ours.extend([layout::TIMER_UNIT, layout::TIMER_LINK, layout::PULL_UNIT].map(Thing::file));
    }
    if let Some(path) = spec
        .node_config
        .as_deref()
        .filter(|path| files::text(path).is_some_and(|text| node::has_our_line(&text)))
    {
        ours.push(Thing::NodeEndpoint(path.to_owned()));
    }

    // A marked config that some other unit may run is not ours to take.
    let is_unused = files::metadata(layout::UNIT)?.is_none();
    let config = unit.config_file().unwrap_or(&spec.config_file);
    if let Some(directory) = checked::<ConfigDir>(Some(parent(config)))
        && (unit.is_marked() || is_unused)
        && (is_old_roles
            || files::text(config).is_some_and(|text| text.lines().next() == Some(CONFIG_MARKER)))
    {
        ours.extend([Thing::file(config), Thing::Directory(directory.to_string())]);
        // An upgrade puts its stock config beside the one that the role wrote.
        ours.extend(is_old_roles.then(|| Thing::File(format!("{config}.dpkg-dist"))));
    }

    let user = checked::<Account>(unit.setting("User")).unwrap_or_else(|| spec.user.clone());
    let account = accounts::user(&user)?;
    let made = |what| match &account {
        _ if is_old_roles => true,
        Some(account) => {
            (unit.is_marked() || is_unused)
                && account.comment.starts_with(MADE)
                && account.comment.contains(what)
        }
        None => false,
    };
    // The old role took any account that it was given. A person's is not ours to delete.
    let is_system = |id: Option<u32>| id.is_none_or(|id| (1..1000).contains(&id));
    if made(MADE) && is_system(account.as_ref().and_then(|account| account.uid)) {
        ours.push(Thing::User(user.to_string()));
        ours.extend(JOURNAL_GROUPS.map(|group| layout::member(&user, group)));
    }
    let group = unit.setting("Group").or(account.as_ref().map(|account| account.group.as_str()));
    if let Some(group) = checked::<Account>(group)
        && made(MADE_GROUP)
        && accounts::gid(&group).ok().is_none_or(|gid| (100..1000).contains(&gid))
    {
        ours.push(Thing::Group(group.to_string()));
    }
    let home = if is_old_roles {
        unit.state_dir()
    } else {
        account.as_ref().map(|account| account.home.as_str())
    };
    if let Some(state) = checked::<StateDir>(home).filter(|_| made(MADE_HOME)) {
        let data = format!("{state}/data");
        ours.extend([
            Thing::Tree(state.to_string()),
            Thing::Tree(data.clone()),
            Thing::Contents(data),
        ]);
    }
    Ok(ours.into_iter().map(|thing| (thing, State::Absent)).collect())
}
