//! Whether Alloy can open the system journal. Its health says only that libsystemd raised no error.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::JOURNAL_UNREADABLE;
use alloy_host_host::accounts;
use alloy_host_model::Signal;
use alloy_host_runtime::delivery::Reading;
use alloy_host_runtime::metrics::Counters;

use crate::link::{Link, State};
use crate::survey::Source;
use alloy_host_host::identity::{Disk, Identity};

const USUAL: [&str; 2] = ["/var/log/journal", "/run/log/journal"];

pub fn examine(source: &Source, identity: Option<&Identity>, counters: Option<&Counters>) -> Link {
    let link = |state, detail: &str| Link::new("journal", &source.id, state, detail);
    let directories = match &source.directory {
        None => USUAL.to_vec(),
        Some(Ok(directory)) => vec![directory.expose()],
        Some(Err(why)) => return link(State::Unchecked, why),
    };
    let Some(identity) = identity else {
        return link(State::Unchecked, "Alloy's user is not known");
    };
    let in_sandbox = |disk: &Disk| {
        let files: Vec<_> = directories.iter().flat_map(|it| journals(&disk.path(it))).collect();
        files.iter().any(|file| std::fs::File::open(file).is_ok())
    };
    let can_open = match identity.can_be_taken().then(|| Disk::enter(Some(identity), in_sandbox)) {
        Some(Ok(can_open)) => can_open,
        _ => return link(State::Unchecked, "only root can try it as Alloy's user"),
    };
    let user = accounts::user_name(identity.uid);
    if can_open {
        let lines = counters.map(|it| Reading::new(it, &source.id, Signal::Logs).tally().passed);
        let read = lines.map(|lines| format!("; lines read: {lines}")).unwrap_or_default();
        return link(State::Ok, &format!("the user {user} can open it{read}"));
    }
    let on_host = directories.iter().flat_map(|directory| journals(Path::new(directory)));
    let group = on_host.filter_map(|file| file.metadata().ok()).map(|file| file.gid()).next();
    let (message, help): (String, String) = match group {
        None if source.directory.is_some() => (
            "there is no journal in the source's `path`".into(),
            "remove `path` (`key:logs_journal_path` in a spec), or fix it".into(),
        ),
        None => (
            "journald keeps no journal on this host".into(),
            "set `Storage=auto` in /etc/systemd/journald.conf, and restart systemd-journald".into(),
        ),
        Some(gid) if identity.groups.contains(&gid) || identity.uid == 0 => (
            "Alloy's sandbox, or a directory's mode, hides the journal".into(),
            "look for `InaccessiblePaths` or `TemporaryFileSystem` in `systemctl cat alloy`".into(),
        ),
        Some(_) => (
            format!("the user {user} may not read the journal"),
            format!(
                "run `alloy-host apply`; for an Alloy that is not ours, `usermod -aG \
                 systemd-journal {user}` and a restart"
            ),
        ),
    };
    let finding = Diagnostic::error(JOURNAL_UNREADABLE, message).help(help);
    Link::found("journal", &source.id, source.place.mark(finding))
}

/// The journals in a directory and in its machines' folders. A user's own holds no daemon's lines.
fn journals(directory: &Path) -> Vec<PathBuf> {
    let entries = |directory: &Path| -> Vec<PathBuf> {
        let listed = std::fs::read_dir(directory).into_iter().flatten().flatten();
        listed.map(|entry| entry.path()).collect()
    };
    let top = entries(directory);
    let mut all: Vec<_> = top.iter().flat_map(|folder| entries(folder)).collect();
    all.extend(top);
    all.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".journal") && !name.starts_with("user-") && path.is_file()
    });
    all
}
