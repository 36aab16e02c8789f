//! What differs between Alloy's releases.

mod not_in_version;
mod pinned;
mod upgrade_breaks;
mod upgrade_changes_behaviour;
mod upgrade_changes_default;
mod upgrade_deprecates;

use alloy_host_model::history::Use;
use alloy_host_model::{AlloyVersion, Config, history};

pub use self::pinned::for_pinned_image;
use crate::Rule;

pub const RULES: &[Rule] = &[not_in_version::RULE];

/// The report of an upgrade. They say nothing without `Options::upgrade_to`.
pub const UPGRADE: &[Rule] = &[
    upgrade_breaks::RULE,
    upgrade_changes_behaviour::RULE,
    upgrade_changes_default::RULE,
    upgrade_deprecates::RULE,
];

/// Visits each use with the versions before and after the upgrade, if one is asked about.
fn visit_upgrade(config: &Config, mut visit: impl FnMut(&Use, AlloyVersion, AlloyVersion)) {
    if let Some((from, to)) = config.options.upgrade() {
        history::visit_uses(config, &[from, to], &mut |used| visit(used, from, to));
    }
}

/// The release between the two versions that changed one aspect of a name. For a downgrade, it is
/// the target.
fn changed_in<T: PartialEq>(
    used: &Use,
    (from, to): (AlloyVersion, AlloyVersion),
    aspect: impl Fn(Option<&'static history::State>) -> T,
) -> AlloyVersion {
    let release = used.name.and_then(|name| name.last_change(to, aspect));
    release.filter(|release| !from.includes(*release)).unwrap_or(to)
}
