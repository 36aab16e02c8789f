//! Whether Alloy can read the files of a source. One that it can't leaves the source healthy.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::FILE_UNREADABLE;
use alloy_host_diagnostic::secret::has_token;
use alloy_host_diagnostic::text::count;
use alloy_host_fs::open_regular;
use alloy_host_host::accounts;

use crate::identity::{Disk, Identity};
use crate::link::{Link, State};
use crate::running::Running;
use crate::survey::Source;

pub const KINDS: [&str; 2] = ["loki.source.file", "otelcol.receiver.filelog"];

/// By its path on the host.
enum Obstacle {
    /// The unit's sandbox has something else there, or nothing.
    Sandbox(PathBuf),
    /// The mode of the file, or of a directory on the way.
    Mode(PathBuf),
}

pub fn examine(source: &Source, identity: Option<&Identity>, running: Option<&Running>) -> Link {
    let link = |state, detail: &str| Link::new("files", &source.id, state, detail);
    let found = |finding| Link::found("files", &source.id, source.place.mark(finding));
    let Some(identity) = identity.filter(|identity| identity.can_be_taken()) else {
        return link(State::Unchecked, "only root can try them, as the user that Alloy runs as");
    };
    // As root, on the host: a file that Alloy can't even find is the one to report.
    let matches = source.files.iter().map(|pattern| pattern.matches(identity));
    let Some(mut files) = matches.collect::<Option<Vec<_>>>().map(|all| all.concat()) else {
        return link(State::Unchecked, "its patterns take too long to search");
    };
    let tailed = running.into_iter().flat_map(|running| running.debug_info(&source.id));
    let tailed =
        tailed.flatten().filter_map(|target| Some(identity.absolute(target.get("path")?.as_ref())));
    files.extend(tailed.filter(|path| path.is_file()).map(|path| (path, 0)));
    let total = files.iter().map(|(path, _)| path).collect::<BTreeSet<_>>().len();

    let obstacles = Disk::enter(Some(identity), |disk| {
        let blocked =
            files.iter().filter_map(|(path, listed)| Some((path, obstacle(disk, path, *listed)?)));
        let holds =
            |(_, it): &(_, Obstacle)| !(identity.ignores_modes && matches!(it, Obstacle::Mode(_)));
        blocked.filter(holds).collect::<BTreeMap<_, _>>()
    });
    let Ok(obstacles) = obstacles else {
        return link(State::Unchecked, "can't take on Alloy's user to try them");
    };
    let user = accounts::user_name(identity.uid);
    let Some((file, obstacle)) = obstacles.first_key_value() else {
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
        Obstacle::Sandbox(at) => (
            format!("Alloy's sandbox hides {}", show(file)),
            format!(
                "keep the log under /var/log, or see what covers {} in `systemctl cat alloy`: \
                 `PrivateTmp`, `ProtectHome` or `InaccessiblePaths`",
                show(at)
            ),
        ),
        Obstacle::Mode(at) => {
            (format!("the user {user} may not read {}", show(file)), grant(at, &show(at), &user))
        }
    };
    if total > 1 {
        message += &format!(" ({} of {total} files are unreadable)", obstacles.len());
    }
    found(Diagnostic::error(FILE_UNREADABLE, message).help(help))
}

/// A glob also has to list the last `listed` directories of the path.
fn obstacle(disk: &Disk, file: &Path, listed: usize) -> Option<Obstacle> {
    let is_denied = |error: std::io::Error| error.kind() == ErrorKind::PermissionDenied;
    // Through a descriptor, an absolute link would lead out of the sandbox.
    let real = file.canonicalize().ok();
    let downwards =
        |path: &Path| Vec::from_iter(path.ancestors().map(Path::to_owned)).into_iter().rev();
    for step in [file].into_iter().chain(real.as_deref()).flat_map(downwards) {
        match (step.metadata(), disk.path(&step).metadata()) {
            (Ok(outside), Ok(inside))
                if (outside.dev(), outside.ino()) == (inside.dev(), inside.ino()) => {}
            (Ok(_), _) => return Some(Obstacle::Sandbox(step)),
            (Err(error), _) => {
                // It may have been rotated away meanwhile.
                return is_denied(error)
                    .then(|| Obstacle::Mode(step.parent().unwrap_or(&step).into()));
            }
        }
    }
    let mut directories = file.ancestors().skip(1).take(listed);
    let unlisted = directories.find(|it| disk.path(it).read_dir().is_err_and(is_denied));
    let unread = || open_regular(&disk.path(file)).is_err_and(is_denied).then_some(file);
    unlisted.or_else(unread).map(|at| Obstacle::Mode(at.into()))
}

/// A group outlasts log rotation, which an ACL on the file does not.
fn grant(at: &Path, shown: &str, user: &str) -> String {
    let needed = if at.is_dir() { 0o050 } else { 0o040 };
    let found = at.metadata().ok().filter(|it| it.gid() != 0 && it.mode() & needed == needed);
    match found.map(|it| accounts::group_name(it.gid())) {
        Some(group) => format!(
            "add \"{group}\" to `extra_groups`, and apply; for an Alloy that is not ours, \
             `usermod -aG {group} {user}` and a restart"
        ),
        None => format!(
            "run `setfacl -m u:{user}:rX {shown}`, or give it a group that is in `extra_groups`; \
             have log rotation do the same"
        ),
    }
}
