//! Users and groups.

use anyhow::{Context, Result};
use nix::unistd::{Gid, Group, Uid, User};
use serde::{Deserialize, Serialize};

use crate::command::{MINUTE, command, run};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// `None` lets the system choose.
    pub uid: Option<u32>,
    pub group: String,
    pub home: String,
    pub shell: String,
    pub comment: String,
}

pub fn user(name: &str) -> Result<Option<Account>> {
    let found = User::from_name(name).with_context(|| format!("can't look up the user {name}"))?;
    Ok(found.map(|user| Account {
        uid: Some(user.uid.as_raw()),
        group: group_name(user.gid.as_raw()),
        home: user.dir.display().to_string(),
        shell: user.shell.display().to_string(),
        comment: user.gecos.to_string_lossy().into_owned(),
    }))
}

pub fn group(name: &str) -> Result<Option<Group>> {
    Group::from_name(name).with_context(|| format!("can't look up the group {name}"))
}

pub fn is_member(user: &str, group_name: &str) -> Result<bool> {
    Ok(group(group_name)?.is_some_and(|group| group.mem.iter().any(|member| member == user)))
}

/// An id with no account keeps its number as its name.
pub fn user_name(uid: u32) -> String {
    User::from_uid(Uid::from_raw(uid))
        .ok()
        .flatten()
        .map_or_else(|| uid.to_string(), |user| user.name)
}

pub fn group_name(gid: u32) -> String {
    Group::from_gid(Gid::from_raw(gid))
        .ok()
        .flatten()
        .map_or_else(|| gid.to_string(), |group| group.name)
}

pub fn uid(name: &str) -> Result<u32> {
    let known = user(name)?.and_then(|account| account.uid);
    known.or_else(|| name.parse().ok()).with_context(|| format!("there is no user {name}"))
}

pub fn gid(name: &str) -> Result<u32> {
    let known = group(name)?.map(|group| group.gid.as_raw());
    known.or_else(|| name.parse().ok()).with_context(|| format!("there is no group {name}"))
}

fn tool<'a>(program: &str, args: impl IntoIterator<Item = &'a str>) -> Result<()> {
    run(&mut command(program, args), MINUTE).map(drop)
}

pub fn add_group(name: &str, gid: Option<u32>) -> Result<()> {
    if group(name)?.is_some() {
        return Ok(());
    }
    let gid = gid.map(|gid| format!("--gid={gid}"));
    tool("groupadd", gid.as_deref().into_iter().chain(["--system", "--", name]))
}

/// Whether it is somebody's primary group, which groupdel would refuse.
pub fn is_in_use(name: &str) -> Result<bool> {
    let Some(gid) = group(name)?.map(|group| group.gid.to_string()) else { return Ok(false) };
    let users = crate::files::text("/etc/passwd").unwrap_or_default();
    Ok(users.lines().any(|user| user.split(':').nth(3) == Some(&gid)))
}

pub fn remove_group(name: &str) -> Result<()> {
    group(name)?.map_or(Ok(()), |_| tool("groupdel", ["--", name]))
}

pub fn put_user(name: &str, wanted: &Account) -> Result<()> {
    let Account { group, home, shell, comment, .. } = wanted;
    let fields = ["--gid", group, "--shell", shell, "--comment", comment];
    match user(name)? {
        None => {
            let uid = wanted.uid.map(|uid| format!("--uid={uid}"));
            let rest = ["--system", "--no-create-home", "--home-dir", home, "--", name];
            tool("useradd", fields.into_iter().chain(uid.as_deref()).chain(rest))
        }
        Some(found) if (&found.group, &found.home) == (group, home) => Ok(()),
        Some(_) => {
            set_group(name, group).and_then(|()| tool("usermod", ["--home", home, "--", name]))
        }
    }
}

/// This also clears the user's home, or usermod would chown everything in it, across mounts.
fn set_group(name: &str, group: &str) -> Result<()> {
    tool("usermod", ["--gid", group, "--home", "/nonexistent", "--", name])
}

/// The user's group is left, as it may not be ours.
pub fn remove_user(name: &str) -> Result<()> {
    let Some(account) = user(name)? else { return Ok(()) };
    // userdel takes a primary group of the user's name along.
    if account.group == name && group("nogroup")?.is_some() {
        set_group(name, "nogroup")?;
    }
    tool("userdel", ["--", name])
}

pub fn set_member(user: &str, group: &str, member: bool) -> Result<()> {
    if is_member(user, group)? == member {
        return Ok(());
    }
    tool("gpasswd", [if member { "--add" } else { "--delete" }, user, "--", group])
}
