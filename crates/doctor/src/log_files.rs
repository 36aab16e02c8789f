//! Whether Alloy can read the files of a source. One that it can't leaves the source healthy.

use std::path::Path;

use alloy_host_delivery::readers::{self, Files};
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::FILE_UNREADABLE;
use alloy_host_diagnostic::secret::has_token;
use alloy_host_diagnostic::text::count;
use alloy_host_host::access::Obstacle;
use alloy_host_host::accounts;

use crate::link::{Link, State};
use alloy_host_delivery::running::Running;
use alloy_host_delivery::survey::Source;
use alloy_host_host::identity::Identity;

pub fn examine(source: &Source, identity: Option<&Identity>, running: Option<&Running>) -> Link {
    let link = |state, detail: &str| Link::new("files", &source.id, state, detail);
    let found = |finding| Link::found("files", &source.id, source.place.mark(finding));
    let Some(identity) = identity.filter(|identity| identity.can_be_taken()) else {
        return link(State::Unchecked, "only root can try them, as the user that Alloy runs as");
    };
    let Files { readable, blocked: obstacles } = match readers::files(source, identity, running) {
        Ok(files) => files,
        Err(why) => return link(State::Unchecked, why),
    };
    let total = readable.len() + obstacles.len();
    let user = accounts::user_name(identity.uid);
    let Some((file, obstacle)) = obstacles.first() else {
        return match total {
            0 if source.files.is_empty() => link(State::Unchecked, "its paths are not known"),
            0 => found(
                Diagnostic::warning(FILE_UNREADABLE, format!("{} finds no file", source.id))
                    .help("check its paths; in a `loki.source.file`, a glob needs `file_match`"),
            ),
            _ => link(State::Ok, &format!("the user {user} can read {}", count(total, "file"))),
        };
    };
    let is_written = source.files.iter().all(|pattern| pattern.is_written);
    let show = |path: &Path| {
        let path = path.display().to_string();
        if is_written && !has_token(&path) { path } else { "PATH".into() }
    };
    let (mut message, help) = match obstacle {
        Obstacle::Closed { path, group } => (
            format!("the user {user} may not read {}", show(file)),
            grant(group.as_deref(), &show(path), &user),
        ),
        Obstacle::Hidden | Obstacle::Missing => (
            format!("Alloy's sandbox hides {}", show(file)),
            "add its directory to `key:read_paths`; for an Alloy that is not ours, look for \
             `PrivateTmp`, `ProtectHome` or `InaccessiblePaths` in `systemctl cat alloy`"
                .into(),
        ),
    };
    if total > 1 {
        message += &format!(" ({} of {total} files are unreadable)", obstacles.len());
    }
    found(Diagnostic::error(FILE_UNREADABLE, message).help(help))
}

fn grant(group: Option<&str>, shown: &str, user: &str) -> String {
    match group {
        Some(group) => format!(
            "add \"{group}\" to `key:extra_groups`, and apply; for an Alloy that is not ours, \
             `usermod -aG {group} {user}` and a restart"
        ),
        None => format!(
            "run `setfacl -m u:{user}:rX {shown}`, or give it a group that is in `key:extra_groups`; \
             have log rotation do the same"
        ),
    }
}
