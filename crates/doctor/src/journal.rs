//! Whether Alloy can open the system journal. Its health says only that libsystemd raised no error.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use alloy_host_delivery::readers::{can_open_journal, journal_directories, journals};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::doctor_code::JOURNAL_UNREADABLE;
use alloy_host_host::accounts;
use alloy_host_model::Signal;
use alloy_host_runtime::delivery::Reading;
use alloy_host_runtime::metrics::Counters;

use crate::link::{Link, State};
use alloy_host_delivery::survey::Source;
use alloy_host_host::identity::Identity;

pub fn examine(source: &Source, identity: Option<&Identity>, counters: Option<&Counters>) -> Link {
    let link = |state, detail: &str| Link::new("journal", &source.id, state, detail);
    let directories = match journal_directories(source) {
        Ok(directories) => directories,
        Err(why) => return link(State::Unchecked, why),
    };
    let Some(identity) = identity else {
        return link(State::Unchecked, "Alloy's user is not known");
    };
    let can_open = match can_open_journal(source, identity) {
        Ok(can_open) => can_open,
        Err(why) => return link(State::Unchecked, why),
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
