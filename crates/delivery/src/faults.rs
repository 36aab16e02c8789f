//! The failures that components count for themselves, and the limit on open files. Neither makes a
//! component unhealthy.

use std::collections::BTreeMap;

use alloy_host_diagnostic::doctor_code::{COMPONENT_FAILING, TOO_MANY_FILES};
use alloy_host_diagnostic::{Diagnostic, Level};
use alloy_host_model::Signal;
use alloy_host_model::components::Measure;
use alloy_host_runtime::delivery::{Reading, facts_of};

use crate::judge::{Cause, Delivery, Evidence};

/// A port scan makes a parser fail once or twice, which is no loss of data.
const LEAST_FAILURES: u64 = 3;

pub(crate) fn judge(evidence: &Evidence, delivery: &mut Delivery) {
    let running = evidence.alloy.running;
    for id in running.components.keys() {
        let facts = facts_of(id);
        // The finding about its WAL says more.
        if facts.metrics.is_empty() || delivery.findings.iter().any(|it| it.component == *id) {
            continue;
        }
        let (mut faults, mut passed) = (BTreeMap::new(), 0);
        for signal in Signal::ALL {
            let reading = Reading::new(&running.counters, id, signal);
            passed = passed.max(reading.sum(Measure::Passed));
            faults.extend(reading.faults());
            if facts.is_source()
                && let refused @ 1.. = reading.sum(Measure::Failed)
            {
                faults.insert("items were refused", refused);
            }
        }
        let Some((what, failed)) = faults.into_iter().max_by_key(|(_, count)| *count) else {
            continue;
        };
        let passed = (facts.is_source() && facts.measures(Measure::Passed)).then_some(passed);
        let last = evidence.complaints_of(id).next();
        let level = if last.is_some_and(|it| evidence.is_outdated(it)) {
            Level::Note
        } else {
            level(failed, passed, last.is_some_and(|it| evidence.is_recent(it)))
        };
        let others = passed.map(|count| format!(", and {count} passed")).unwrap_or_default();
        let message = format!("in {id}, {failed} {what} since Alloy started{others}");
        let name = id.rsplit('/').next().unwrap_or(id);
        let help = format!(
            "check its settings against what it is sent; `journalctl -u alloy --grep {name}` has \
             each failure"
        );
        delivery.add(
            id,
            Cause::ComponentFaults,
            Diagnostic::new(level, COMPONENT_FAILING, message).help(help),
        );
    }
}

/// `passed` is `None` for a component that does not count its successes.
fn level(failed: u64, passed: Option<u64>, is_recent: bool) -> Level {
    match passed {
        Some(0) if failed >= LEAST_FAILURES => Level::Error,
        Some(passed) if is_recent && failed >= LEAST_FAILURES && failed >= passed => Level::Error,
        _ if is_recent => Level::Warning,
        _ => Level::Note,
    }
}

/// At its limit Alloy can open no log, no segment and no connection.
pub(crate) fn open_files(open: usize, limit: usize) -> Option<Diagnostic> {
    // It opens and closes a few all the time.
    let level = if open.saturating_add(4) >= limit {
        Level::Error
    } else if open >= limit / 10 * 9 {
        Level::Warning
    } else {
        return None;
    };
    let message = format!("Alloy has {open} files open, and its limit is {limit}");
    let help = "narrow the patterns of its file sources, or raise `LimitNOFILE=` in a drop-in";
    Some(Diagnostic::new(level, TOO_MANY_FILES, message).help(help))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_an_error_only_while_they_are_most_of_the_data() {
        for (failed, passed, is_recent, expected) in [
            (20, Some(0), false, Level::Error),
            (20, Some(5), true, Level::Error),
            (20, Some(5), false, Level::Note),
            (20, Some(500), true, Level::Warning),
            (1, Some(0), true, Level::Warning),
            (20, None, true, Level::Warning),
        ] {
            assert_eq!(level(failed, passed, is_recent), expected, "{failed} of {passed:?}");
        }
    }

    #[test]
    fn open_files_are_held_against_the_limit() {
        let level = |open| open_files(open, 1000).map(|found| found.level);
        assert_eq!([899, 900, 998].map(level), [None, Some(Level::Warning), Some(Level::Error)]);
    }
}
