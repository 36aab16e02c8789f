//! What is ours by its marker alone: on a host of the old role, or after the receipt is lost.

use alloy_host_desired::names::{is_account, is_own_directory, parent};
use alloy_host_desired::spool::{STATE_DIRECTORY, STATE_LINK};
use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_desired::{CONFIG_MARKER, Desired, JOURNAL_GROUPS, OWN_BINARY, Setting};
use alloy_host_host::package::hold;
use alloy_host_host::{accounts, files};

use crate::change::{Found, Resource, State};
use crate::layout::{self, UnitText};
use crate::setting;

const MADE: &str = "Grafana Alloy - alloy-host made this user";
const MADE_GROUP: &str = " and its group";
const MADE_HOME: &str = " and its home";

/// An account can't bear a marker line, so its comment says what we made with it.
pub fn account_comment(made_group: bool, made_home: bool) -> String {
    let part = |is_made, words| if is_made { words } else { "" };
    [MADE, part(made_group, MADE_GROUP), part(made_home, MADE_HOME)].concat()
}

pub fn is_our_account(user: &str) -> bool {
    accounts::user(user).ok().flatten().is_some_and(|account| account.comment.starts_with(MADE))
}

/// The unit's words pass the checks of a spec's, so that no edit of it can widen a removal.
pub fn marked_resources(desired: &Desired, text: &UnitText) -> anyhow::Result<Found> {
    let mut ours = Vec::new();
    let (is_marked, is_old_roles) = (text.is_marked(), text.is_old_roles());
    let unit = if is_marked { text.parse() } else { UnitText::default().parse() };
    let line = unit.command_line();
    if is_marked {
        ours.extend([layout::UNIT, layout::UNIT_LINK].map(Resource::file));
    }
    if is_marked && text.0.contains(PRIVATE_FILE) {
        ours.push(Resource::file(PRIVATE_FILE));
    }
    if UnitText::read(hold::APT_FILE).is_marked() {
        ours.push(Resource::file(hold::APT_FILE));
    }
    if UnitText::read(layout::TIMER_UNIT).is_marked() {
        ours.extend(
            [layout::TIMER_UNIT, layout::TIMER_LINK, layout::PULL_UNIT].map(Resource::file),
        );
    }
    if UnitText::read(layout::SPOOL_UNIT).is_marked() {
        ours.extend(layout::SPOOL_FILES.into_iter().chain([STATE_LINK]).map(Resource::file));
        ours.push(Resource::Tree(STATE_DIRECTORY.into()));
    }
    for text in [layout::SPOOL_UNIT, layout::PULL_UNIT, layout::UNIT].map(UnitText::read) {
        let unit = text.parse();
        let hooks = unit.file().all("ExecStartPost").into_iter().map(|hook| hook.first());
        let mut programs = unit.program().into_iter().chain(hooks);
        if text.is_marked()
            && let Some(copy) = programs.find(|it| it.ends_with(OWN_BINARY))
        {
            ours.extend([Resource::file(copy), Resource::Directory(parent(copy).to_owned())]);
        }
    }
    let is_set =
        |it: &&Setting| files::text(&it.file).is_some_and(|text| setting::is_ours(it, &text));
    ours.extend(desired.settings.iter().filter(is_set).cloned().map(Resource::Setting));

    // What some other unit may use is not ours to take.
    let is_unshared = is_marked || files::metadata(layout::UNIT)?.is_none();
    let config = line.config().unwrap_or(&desired.config.path);
    let bears_marker = |text: String| text.lines().next() == Some(CONFIG_MARKER);
    if is_own_directory(parent(config), "/etc")
        && is_unshared
        && (is_old_roles || files::text(config).is_some_and(bears_marker))
    {
        ours.extend([Resource::file(config), Resource::Directory(parent(config).to_owned())]);
        // An upgrade puts its stock config beside the one that the role wrote.
        if is_old_roles {
            ours.push(Resource::File(format!("{config}.dpkg-dist")));
        }
    }

    let user = unit.value("User").filter(|name| is_account(name)).unwrap_or(&desired.user);
    let account = accounts::user(user)?;
    let comment = account.as_ref().map_or("", |account| &account.comment);
    let made =
        |what| is_old_roles || (is_unshared && comment.starts_with(MADE) && comment.contains(what));
    // The old role took any account that it was given. A person's is not ours to delete.
    if made(MADE) && account.as_ref().and_then(|it| it.uid).is_none_or(|id| (1..1000).contains(&id))
    {
        ours.push(Resource::User(user.to_owned()));
        ours.extend(JOURNAL_GROUPS.map(|group| Resource::member(user, group)));
    }
    if let Some(group) = unit.value("Group").or(account.as_ref().map(|account| &*account.group))
        && is_account(group)
        && made(MADE_GROUP)
        && accounts::gid(group).ok().is_none_or(|gid| (100..1000).contains(&gid))
    {
        ours.push(Resource::Group(group.to_owned()));
    }
    let home = if is_old_roles {
        line.flag("storage.path").and_then(|path| path.strip_suffix("/data"))
    } else {
        account.as_ref().map(|account| &*account.home)
    };
    if let Some(home) = home.filter(|home| is_own_directory(home, "/var/lib") && made(MADE_HOME)) {
        let data = format!("{home}/data");
        ours.extend([
            Resource::Tree(home.to_owned()),
            Resource::Tree(data.clone()),
            Resource::Contents(data),
        ]);
    }
    Ok(ours.into_iter().map(|resource| (resource, State::Absent)).collect())
}
