//! Remote write sends from a WAL. If that breaks, Alloy stays healthy, counts no lost sample, and
//! sends nothing more.

use std::path::{Path, PathBuf};

use alloy_host_backend::fault::span;
use alloy_host_diagnostic::doctor_code::WAL_BROKEN;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::machine;
use alloy_host_model::Signal;
use alloy_host_model::components::Measure;
use alloy_host_runtime::delivery::{Reading, facts_of};
use jiff::Timestamp;

use crate::judge::{Cause, Delivery, Evidence};

/// A sample gets from the WAL to its queue at once, so a lag of this many seconds is a stall.
const MAX_LAG: u64 = 3;
/// A disk with fewer free bytes than this is taken to be full.
const LEAST_ROOM: u64 = 1 << 20;

pub(crate) fn judge(evidence: &Evidence, open_files: &[PathBuf], delivery: &mut Delivery) {
    let running = evidence.alloy.running;
    for id in running.components.keys().filter(|id| facts_of(id).measures(Measure::NewestGiven)) {
        let reading = Reading::new(&running.counters, id, Signal::Metrics);
        let has_errors = reading.sum(Measure::WalErrors) > 0;
        let has_complained = || {
            evidence
                .complaints_of(id)
                .any(|it| it.is_error && it.status.is_none() && evidence.is_recent(it))
        };
        let last = last_delivery(reading);
        if has_errors && is_disk_full(evidence, id) {
            let message =
                format!("{id} can't store samples, as the disk of its WAL is full; {last}");
            let help = "free some space, then run `alloy-host apply`, which restarts Alloy";
            delivery.add(
                id,
                Cause::FullDisk,
                Diagnostic::error(code::DISK_FULL, message).help(help),
            );
            continue;
        }
        let message = if has_lost_segment(evidence, id, open_files) {
            format!("the WAL of {id} has been deleted, so it will stop sending; {last}")
        } else if is_stalled(reading) && (has_errors || has_complained()) {
            format!("the WAL of {id} is damaged, so it sends no samples; {last}")
        } else {
            continue;
        };
        let help = "run `alloy-host apply`, which restarts Alloy";
        delivery.add(id, Cause::BrokenWal, Diagnostic::error(WAL_BROKEN, message).help(help));
    }
}

/// Samples go into the WAL, and an endpoint's empty queue gets none of them.
fn is_stalled(reading: Reading) -> bool {
    let given = reading.sum(Measure::NewestGiven);
    reading.endpoints().into_iter().map(|name| reading.of_endpoint(name)).any(|endpoint| {
        endpoint.sum(Measure::Waiting) == 0
            && given.saturating_sub(endpoint.sum(Measure::NewestQueued)) > MAX_LAG
    })
}

fn last_delivery(reading: Reading) -> String {
    match reading.newest_sent().and_then(|seconds| i64::try_from(seconds).ok()) {
        Some(at @ 1..) => {
            format!(
                "the last sample that it sent is {} old",
                span(Timestamp::now().as_second() - at)
            )
        }
        _ => "it has sent no sample yet".into(),
    }
}

/// The directory as Alloy sees it, which may be a mount of its own.
fn directory(evidence: &Evidence, id: &str) -> Option<String> {
    let (pid, storage) = (evidence.alloy.pid?, evidence.alloy.storage?);
    let base = if storage.starts_with('/') { "root" } else { "cwd/" };
    Some(format!("/proc/{pid}/{base}{storage}/{id}/wal"))
}

fn is_disk_full(evidence: &Evidence, id: &str) -> bool {
    let room = directory(evidence, id).and_then(|path| machine::unreserved_room(&path));
    room.is_some_and(|bytes| bytes < LEAST_ROOM)
}

/// Alloy writes to a segment that has been deleted. It deletes old ones itself, but never the newest.
fn has_lost_segment(evidence: &Evidence, id: &str, open_files: &[PathBuf]) -> bool {
    let own = Path::new(id).join("wal");
    let deleted = open_files.iter().filter_map(|path| {
        let name = path.file_name()?.to_str()?.strip_suffix(" (deleted)")?;
        path.parent()?.ends_with(&own).then(|| name.parse::<u64>().ok())?
    });
    let Some((deleted, directory)) = deleted.max().zip(directory(evidence, id)) else {
        return false;
    };
    let names = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let newest = names.filter_map(|entry| entry.file_name().to_str()?.parse::<u64>().ok()).max();
    newest.is_none_or(|newest| newest <= deleted)
}

#[cfg(test)]
mod tests {
    use alloy_host_runtime::metrics::Counters;

    use super::*;

    #[test]
    fn only_an_empty_queue_that_lags_behind_the_wal_is_stalled() {
        let id = "prometheus.remote_write.a";
        for (given, queued, pending, expected) in
            [(100, 100, 0, false), (100, 99, 0, false), (100, 40, 9, false), (100, 40, 0, true)]
        {
            let counters = Counters::parse(&format!(
                "prometheus_remote_storage_highest_timestamp_in_seconds{{component_id=\"{id}\"}} {given}\n\
                 prometheus_remote_storage_queue_highest_timestamp_seconds{{component_id=\"{id}\",url=\"a\"}} {queued}\n\
                 prometheus_remote_storage_samples_pending{{component_id=\"{id}\",url=\"a\"}} {pending}\n"
            ));
            let stalled = is_stalled(Reading::new(&counters, id, Signal::Metrics));
            assert_eq!(stalled, expected, "{given}, {queued}, {pending}");
        }
    }
}
