//! Whether the host has each file that the config names, and whether Alloy's user may use it.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use alloy_host_desired::JOURNAL_GROUPS;
use alloy_host_diagnostic::{Diagnostic, Level, code};
use alloy_host_doctor::identity::{Disk, Identity};
use alloy_host_host::{accounts, files, machine};
use alloy_host_model::needs::{FileUse, Need, Usage};
use alloy_host_preset::own::grants::{Sight, grant, sight};
use alloy_host_preset::own::{OwnConfig, with_more};
use alloy_host_preset::sandbox::Sandbox;
use alloy_host_preset::spec::Spec;
use alloy_host_preset::spec::value::{Grant, is_within, parent};
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::{AccessFlags, faccessat};

/// Of a pattern's matches, no more are tried.
const MAX_MATCHES: usize = 200;

/// One path to try.
struct Attempt<'a> {
    need: &'a Need<FileUse>,
    path: PathBuf,
    /// It matches a pattern, whose other matches may be readable.
    is_match: bool,
    /// A path that systemd mounts in a hidden directory, opened: the modes above it do not count.
    mount: Option<(&'a str, File)>,
}

enum Obstacle {
    Missing,
    /// The first path on the way that is closed, and the group that it is open to.
    Denied(PathBuf, Option<String>),
}

/// The account as the unit will have it.
pub fn identity(spec: &Spec, own: &OwnConfig) -> Identity {
    let reads_journal = Sandbox::new(spec, Some(&own.needs)).reads_journal;
    let journal = JOURNAL_GROUPS.into_iter().filter(|_| reads_journal);
    let groups = Vec::from_iter(spec.extra_groups.iter().map(|it| &**it).chain(journal));
    let mut identity =
        Identity::of_unit(&spec.user, &spec.group, &groups.join(" "), &spec.config_dir);
    // The run takes the account out of these.
    for group in JOURNAL_GROUPS.into_iter().filter(|group| !groups.contains(group)) {
        identity.groups.retain(|gid| accounts::gid(group).ok() != Some(*gid));
    }
    identity
}

/// `installed` are the operator's files of the last run. One that is not among the new ones goes.
pub fn gate(spec: &Spec, own: &OwnConfig, installed: &[&str]) -> Vec<Diagnostic> {
    let sandbox = Sandbox::new(spec, Some(&own.needs));
    let (mut attempts, mut found) = (Vec::new(), Vec::new());
    for need in &own.needs.files {
        let Sight::Host(mount) = sight(spec, own, &sandbox, need) else { continue };
        let whole = own.planned.resolve(&need.what.path);
        let is_leaving = |name: &&str| is_within(&own.planned.resolve(name), &whole);
        if installed.iter().any(is_leaving) {
            found.push(finding(spec, need, whole.as_ref(), false, Obstacle::Missing));
            continue;
        }
        attempts.extend(paths(&need.what, &whole).into_iter().map(|(path, is_match)| {
            let mount = mount.and_then(|it| Some((it, File::open(it).ok()?)));
            Attempt { need, path, is_match, mount }
        }));
    }
    if attempts.is_empty() {
        return found;
    }
    let try_all = |_: &Disk| Vec::from_iter(attempts.iter().map(|it| obstacle(it, &sandbox)));
    let tried = machine::is_root().then(|| Disk::enter(Some(&identity(spec, own)), try_all).ok());
    let Some(obstacles) = tried.flatten() else {
        let message = "only root can try the config's files as Alloy's user";
        return [found, vec![Diagnostic::note(code::NOT_CHECKED, message)]].concat();
    };
    let mut met: Vec<_> =
        attempts.iter().zip(obstacles).filter_map(|(it, met)| Some((it, met?))).collect();
    met.dedup_by(|(a, _), (b, _)| std::ptr::eq(a.need, b.need));
    found.extend(
        met.into_iter().map(|(it, met)| finding(spec, it.need, &it.path, it.is_match, met)),
    );
    found
}

/// Each with whether it is only a pattern's match.
fn paths(file: &FileUse, whole: &str) -> Vec<(PathBuf, bool)> {
    let base = match file.usage {
        // Alloy makes it.
        Usage::Written if !Path::new(whole).exists() => parent(whole),
        _ => file.base(whole),
    };
    // A search at any depth could take long, and is left to `doctor`.
    let is_pattern = file.base(whole) != whole && !whole.contains("**");
    let matches = is_pattern.then(|| glob::glob(whole).ok()).flatten().into_iter().flatten();
    let matches = matches.flatten().take(MAX_MATCHES).map(|path| (path, true));
    [(base.into(), false)].into_iter().chain(matches).collect()
}

/// To be called as Alloy's user.
fn obstacle(Attempt { need, path, mount, .. }: &Attempt, sandbox: &Sandbox) -> Option<Obstacle> {
    let locate = |path: &Path| match mount {
        Some((root, opened)) => match path.strip_prefix(root).ok()? {
            below if below == "" => Some(files::path_of(opened)),
            below => Some(files::path_of(opened).join(below)),
        },
        None => Some(path.to_owned()),
    };
    let is_read = !matches!(need.what.usage, Usage::Written | Usage::Socket);
    let last = if is_read { AccessFlags::R_OK } else { AccessFlags::W_OK };
    let mut steps: Vec<_> = path.ancestors().collect();
    steps.reverse();
    steps.into_iter().find_map(|step| {
        let (real, right) = (locate(step)?, if step == path { last } else { AccessFlags::X_OK });
        let denied = faccessat(AT_FDCWD, &real, right, AtFlags::AT_EACCESS).err()?;
        match std::io::Error::from(denied).kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Some(Obstacle::Missing),
            _ if right != AccessFlags::W_OK && sandbox.allows(Grant::AllFiles) => None,
            _ => {
                let opens = |it: &std::fs::Metadata| {
                    it.gid() != 0 && it.mode() >> 3 & right.bits().unsigned_abs() != 0
                };
                let group =
                    real.metadata().ok().filter(opens).map(|it| accounts::group_name(it.gid()));
                Some(Obstacle::Denied(step.to_owned(), group))
            }
        }
    })
}

fn finding(
    spec: &Spec,
    need: &Need<FileUse>,
    path: &Path,
    is_match: bool,
    met: Obstacle,
) -> Diagnostic {
    let (component, usage, shown) = (&need.component, need.what.usage, path.display());
    let verb = if usage == Usage::Written { "writes to" } else { "reads" };
    let (is_error, code, problem, help) = match met {
        Obstacle::Missing => {
            let help = match path.starts_with(&*spec.config_dir) {
                true => "put it beside the config, in the directory that `config_source` names",
                false => "check the path, or put it there first",
            };
            (
                usage != Usage::Watched,
                code::FILE_MISSING,
                "which would not be there".into(),
                help.into(),
            )
        }
        Obstacle::Denied(closed, group) => {
            let (closed, user) = (closed.display(), &spec.user);
            let help = match (group, usage) {
                (Some(group), _) => {
                    format!("set `{}`", with_more("extra_groups", &spec.extra_groups, [group]))
                }
                (None, Usage::Written | Usage::Socket) => {
                    format!("give {closed} to {user}, or to a group of `extra_groups`")
                }
                (None, _) => {
                    format!("set `{}`, or open {closed} to {user}", grant(spec, Grant::AllFiles))
                }
            };
            (!is_match, code::SANDBOX_DENIES, format!("but {closed} is closed to {user}"), help)
        }
    };
    let level = if is_error { Level::Error } else { Level::Warning };
    need.locate(
        Diagnostic::new(level, code, format!("`{component}` {verb} {shown}, {problem}")).help(help),
    )
}
