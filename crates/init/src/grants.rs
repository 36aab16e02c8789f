//! Opens the sandbox as far as the old agent's rights went, and as far as the new config needs.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use alloy_host_desired::{Desired, JOURNAL_GROUPS};
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::access::{self, Attempt, Obstacle};
use alloy_host_host::glob;
use alloy_host_host::identity::Identity;
use alloy_host_lint::rules::load::stability;
use alloy_host_model::needs::{FileUse, Usage};
use alloy_host_model::{Options, Source, analyse};
use alloy_host_preset as preset;

use crate::draft::Draft;
use crate::old_alloy::further_groups;

pub const REPLACES: &str = "Stopped and disabled as Alloy starts. Teardown brings them back.";
pub const POSITIONS: &str = "Alloy goes on from these positions, so no line is sent twice.";
const ALL_FILES: &str = "`all-files` lets Alloy read files whatever their mode. Prefer `extra_groups` where a group will do.";

/// No more than this many of a pattern's matches are tried.
const MAX_MATCHES: usize = 1000;
/// One grant may uncover the need for another, such as a closed file in a closed directory.
const MAX_ROUNDS: usize = 8;

pub fn keep_rights(identity: &Identity, draft: &mut Draft) {
    for group in further_groups(identity) {
        draft.add("extra_groups", group, "");
    }
    if identity.ignores_modes {
        draft.add("sandbox_allow", "all-files", ALL_FILES);
    }
}

/// `[::]` and `0.0.0.0` mean the same to `allow_listeners`, so one of them is written.
pub fn allow_listener(mut address: SocketAddr, draft: &mut Draft) -> bool {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::UNSPECIFIED.into());
    }
    draft.add(
        "allow_listeners",
        address.to_string(),
        "These are open to the network, as they were.",
    )
}

/// The keys of `sys.env` in the draft's files.
pub fn read_variables(draft: &Draft) -> BTreeSet<String> {
    let sources: Vec<_> =
        draft.files.iter().map(|(name, bytes)| Source::new(name, bytes)).collect();
    analyse(&sources, &Options::default(), |config| {
        config.env_reads().iter().map(|read| read.key.clone()).collect()
    })
}

/// The variables that `apply` would ask for, and that the spec does not give.
pub fn unset_variables(draft: &mut Draft) -> Vec<String> {
    draft.set_default("preset", "none", "");
    let Ok(rendered) = draft.check().and_then(|checked| draft.render(&checked)) else {
        return Vec::new();
    };
    let keys = rendered.secret.keys.into_iter().filter(|key| key.instead == Some("environment"));
    keys.map(|key| key.name).filter(|name| !draft.has_variable(name)).collect()
}

pub fn add_all(draft: &mut Draft) -> Result<(), Diagnostic> {
    let mut levels = ["public-preview", "experimental"].into_iter();
    for _ in 0..MAX_ROUNDS {
        let checked = draft.check()?;
        let rendered = draft.render(&checked)?;
        let mut has_grown = false;
        for grant in preset::missing_grants(&checked.spec, &rendered.config) {
            has_grown |= match (grant.key, grant.item.parse()) {
                ("allow_listeners", Ok(address)) => allow_listener(address, draft),
                _ => draft.add(grant.key, grant.item, ""),
            };
        }
        if rendered.config.findings.iter().any(|found| found.code == stability::RULE.code)
            && let Some(level) = levels.next()
        {
            has_grown |= draft.replace("stability_level", level, "");
        }
        if !has_grown && !open_files(&preset::desired(&checked, &rendered)?, draft) {
            break;
        }
    }
    Ok(())
}

/// Returns whether it has granted anything. What no old agent could read stays closed.
fn open_files(desired: &Desired, draft: &mut Draft) -> bool {
    let mut groups: Vec<_> = desired.extra_groups.iter().map(String::as_str).collect();
    if desired.needs.wants_log_groups() {
        groups.extend(JOURNAL_GROUPS);
    }
    let mut new = Identity::of_unit(&desired.user, &desired.group, &groups.join(" "), "/");
    new.ignores_modes |= desired.sandbox.reads_any_file;
    let new = new.with_mounts(&desired.sandbox.mounts);

    let mut has_grown = false;
    let needs = desired.config.host_files.iter();
    for (need, attempt) in
        needs.flat_map(|need| attempts(&need.what).into_iter().map(move |it| (need, it)))
    {
        let obstacle =
            |identity| access::obstacles(identity, std::slice::from_ref(&attempt))?.pop()?;
        let Some(Obstacle::Closed { path, group }) = obstacle(&new) else { continue };
        let old = &draft.old_identities;
        if !old.is_empty() && old.iter().all(|identity| obstacle(identity).is_some()) {
            continue;
        }
        if let Some(group) = group {
            has_grown |= draft.add("extra_groups", group, "");
        } else if need.what.usage != Usage::Socket
            && draft.add("sandbox_allow", "all-files", ALL_FILES)
        {
            let message =
                format!("no group opens {} to Alloy, so it may read every file", path.display());
            let help = "to do with less, give that file a group for `key:extra_groups`, and empty `key:sandbox_allow`";
            draft.remarks.push(Diagnostic::warning(code::SANDBOX_DENIES, message).help(help));
            has_grown = true;
        }
    }
    has_grown
}

fn attempts(file: &FileUse) -> Vec<Attempt> {
    let (whole, base) = (Path::new(&file.path), file.base(&file.path));
    match file.usage {
        Usage::Written => Vec::new(),
        Usage::Socket => vec![Attempt::write(whole)],
        _ if base == file.path => vec![Attempt::read(whole)],
        _ => {
            let matches = glob::matches(whole, &[]).unwrap_or_default();
            let matches = matches.iter().take(MAX_MATCHES).map(Attempt::read_match);
            matches.chain([Attempt::read(base.as_ref())]).collect()
        }
    }
}
