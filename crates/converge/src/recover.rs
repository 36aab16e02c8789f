//! Runs before each start of Alloy. A run that was cut off may have written half of a config, on
//! which Alloy would fail to start. This puts the last whole config back.

use std::collections::BTreeMap;
use std::time::Duration;

use alloy_host_desired::names::is_within;
use alloy_host_desired::variables::PRIVATE_FILE;
use alloy_host_host::lock::{Held, HostLock};
use anyhow::{Context, Result};

use crate::change::{Change, Resource, State, Step};
use crate::layout;
use crate::make::{Tools, make};
use crate::observe::entry;
use crate::receipt::{Loaded, Receipt};

/// Returns how many files it has put back. The run stays on record, for the next `apply` to finish.
pub fn restore_config(directory: &str) -> Result<usize> {
    if interrupted().is_none() {
        return Ok(0);
    }
    let _lock = match HostLock::take(Duration::ZERO) {
        // That run is still at work, and is the one that starts Alloy.
        Err(error) if error.is::<Held>() => return Ok(0),
        lock => lock?,
    };
    let Some(receipt) = interrupted() else { return Ok(0) };
    let is_made = |path: &str, state: &State| {
        entry(path, &mut BTreeMap::new()).is_ok_and(|now| now.kept() == state.kept())
    };
    let earlier = earlier_files(receipt.pending_steps(), directory, is_made);
    for (resource, state) in &earlier {
        make(resource, state, &Tools::default())
            .with_context(|| format!("can't restore {resource}"))?;
    }
    Ok(earlier.len())
}

/// The receipt, if it has an unfinished run and a finished one before that.
fn interrupted() -> Option<Receipt> {
    let receipt = Loaded::read().ok()?.receipt()?.clone();
    (receipt.run.is_some() && receipt.spec.is_some()).then_some(receipt)
}

/// The states that Alloy's inputs had before the run. It is empty if the run has changed them all,
/// and the unit too.
fn earlier_files<'a>(
    steps: &'a [Step],
    directory: &str,
    is_made: impl Fn(&str, &State) -> bool,
) -> BTreeMap<&'a Resource, &'a State> {
    let (mut earlier, mut wanted) = (BTreeMap::new(), BTreeMap::new());
    for step in steps {
        let Step::Change(Change { resource, from, to }) = step else { continue };
        match resource {
            Resource::File(path) if path == layout::UNIT => drop(wanted.insert(path, to)),
            Resource::File(path) if is_within(path, directory) || path == PRIVATE_FILE => {
                earlier.entry(resource).or_insert(from);
                wanted.insert(path, to);
            }
            // A secret file that the run has added does the old config no harm.
            Resource::Secret(_) if *from == State::Present => drop(earlier.insert(resource, from)),
            _ => {}
        }
    }
    if wanted.iter().all(|(path, state)| is_made(path, state)) {
        earlier.clear();
    }
    earlier
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{self, CONFIG, file};

    #[test]
    fn only_a_config_and_a_unit_that_are_not_all_written_go_back() {
        let mut desired = model::desired();
        desired.config.files.insert(CONFIG.into(), file("// two"));
        desired.config.files.insert("/etc/alloy/b.alloy".into(), file("// b"));
        desired.unit += "Nice=1\n";
        let steps = model::steps(&desired, &model::installed());
        let restored = |unwritten: &str| {
            let earlier = earlier_files(&steps, "/etc/alloy", |path, _| path != unwritten);
            Vec::from_iter(earlier.keys().filter_map(|resource| resource.path()))
        };

        assert_eq!(restored(CONFIG), ["/etc/alloy/b.alloy", CONFIG]);
        assert_eq!(restored(layout::UNIT), ["/etc/alloy/b.alloy", CONFIG]);
        assert!(restored("").is_empty());
    }
}
