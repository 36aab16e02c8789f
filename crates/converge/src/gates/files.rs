//! The host must have each file that the config names, and Alloy's user must be able to use it.

use alloy_host_desired::names::is_volatile;
use alloy_host_desired::{Desired, with_more};
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_host::access::Obstacle;
use alloy_host_model::needs::{FileUse, Need, Usage};

use super::Case;
use crate::file_access::Blocked;

pub fn all(Case { desired, host, .. }: Case) -> Vec<Diagnostic> {
    if host.are_files_unchecked {
        let message = "only root can try the config's files as Alloy's user";
        return vec![Diagnostic::note(code::NOT_CHECKED, message)];
    }
    // A component that follows its file is unhealthy without it, which is reported by itself.
    let is_unhealthy = |file: &&Blocked| {
        file.is_standing && file.blocks_start() && file.need.what.usage == Usage::Followed
    };
    let files = host.blocked_files.iter().filter(|file| !is_unhealthy(file));
    let mut found: Vec<_> = files.map(|file| finding(desired, file)).collect();
    found.extend(desired.config.host_files.iter().filter_map(lost_at_reboot));
    found
}

/// Another program may put it back at each boot, so this is no refusal.
fn lost_at_reboot(need: &Need<FileUse>) -> Option<Diagnostic> {
    let FileUse { path, usage, .. } = &need.what;
    if !matches!(usage, Usage::Required | Usage::Followed) || !is_volatile(path) {
        return None;
    }
    let message = format!(
        "`{}` reads {path}, which a reboot removes, and Alloy can't start without it",
        need.component
    );
    let help = "keep it in a directory that lasts, or have it made before alloy.service starts";
    Some(need.locate(Diagnostic::warning(code::WOULD_NOT_START, message).help(help)))
}

fn finding(desired: &Desired, file: &Blocked) -> Diagnostic {
    let (component, usage) = (&file.need.component, file.need.what.usage);
    let (is_error, code, problem, help) = match &file.obstacle {
        Obstacle::Missing | Obstacle::Hidden => {
            let problem = if file.is_standing && file.blocks_start() {
                "which is gone, so Alloy will fail to start next time"
            } else {
                "which would not be there"
            };
            let help = if file.path.starts_with(&desired.config.directory) {
                "put it beside the config, in the directory that `key:config_source` names"
            } else {
                "check the path, or put it there first"
            };
            (usage != Usage::Watched, code::FILE_MISSING, problem.to_owned(), help.to_owned())
        }
        Obstacle::Closed { path, group } => {
            let (closed, user) = (path.display(), &desired.user);
            let help = match (group, usage) {
                (Some(group), _) => {
                    let key = with_more("extra_groups", &desired.extra_groups, [group.clone()]);
                    format!("set `key:{key}`")
                }
                (None, Usage::Written | Usage::Socket) => {
                    format!("give {closed} to {user}, or to a group of `key:extra_groups`")
                }
                (None, _) => {
                    let key =
                        with_more("sandbox_allow", &desired.sandbox.allowed, ["all-files".into()]);
                    format!("set `key:{key}`, or open {closed} to {user}")
                }
            };
            let problem = format!("but {closed} is closed to {user}");
            (!file.is_match, code::SANDBOX_DENIES, problem, help)
        }
    };
    let level = if is_error && !file.is_standing { Level::Error } else { Level::Warning };
    let verb = if usage == Usage::Written { "writes to" } else { "reads" };
    let message = format!("`{component}` {verb} {}, {problem}", file.path.display());
    file.need.locate(Diagnostic::new(level, code, message).help(help))
}
