//! The OTLP queue in which `buffer = "disk"` kept its data before there was a spool.

mod bolt;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use alloy_host_desired::{CONFIG_MARKER, Desired};
use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::systemd::{self, ALLOY};
use alloy_host_host::{files, progress, signals, tree};
use anyhow::Result;

use crate::failure::Failure;
use crate::layout::UnitText;

const BLOCK: &str = "otelcol.storage.file \"buffer\"";
const DIRECTORY: &str = "otelcol.storage.file.buffer";
/// Longer than its exporter waits between two tries.
const STALL_LIMIT: Duration = Duration::from_secs(50);
const LIMIT: Duration = Duration::from_secs(600);
/// More comes in until Alloy has stopped, and a stop may leave the last of that.
const STOPS: usize = 3;

/// The numbers of the requests that wait, by the name of each signal's file.
type Waiting = BTreeMap<String, BTreeSet<u64>>;

pub struct OldQueue {
    directory: String,
}

impl OldQueue {
    /// `None` unless our Alloy's config has it, and the wanted one does not.
    pub fn find(unit: &UnitText, desired: &Desired) -> Option<Self> {
        let line = unit.is_marked().then(|| unit.parse().command_line())?;
        let directory = format!("{}/{DIRECTORY}", line.flag("storage.path")?);
        files::metadata(&directory).ok()??;
        let config = line.config()?;
        let paths = files::names(config).into_iter().map(|name| format!("{config}/{name}"));
        let mut texts = paths.chain([config.to_owned()]).filter_map(|path| files::text(&path));
        let is_ours = texts.any(|text| text.starts_with(CONFIG_MARKER) && text.contains(BLOCK));
        let mut wanted = desired.config.files.values().map(|it| String::from_utf8_lossy(&it.bytes));
        (is_ours && !wanted.any(|text| text.contains(BLOCK))).then_some(Self { directory })
    }

    fn waiting(&self) -> Result<Waiting, Diagnostic> {
        let of_file = |name: String| {
            let path = format!("{}/{name}", self.directory);
            // Alloy may be writing, and then reuses the pages that we are about to read.
            let keys = (0..5).find_map(|_| bolt::keys(&path)).ok_or_else(|| {
                self.refusal(&format!("{path} can't be read, and may hold data"), "check the file")
            })?;
            Ok((name, keys.iter().filter_map(|key| key.parse().ok()).collect()))
        };
        let names = files::names(&self.directory).into_iter();
        names.filter(|name| name.starts_with("exporter_")).map(of_file).collect()
    }

    fn refusal(&self, message: &str, fix: &str) -> Diagnostic {
        let help =
            format!("{fix}; to drop that data instead, stop Alloy and remove {}", self.directory);
        Diagnostic::error(code::OLD_QUEUE, message).help(help)
    }

    /// For `plan`.
    pub fn warning(&self) -> Option<Diagnostic> {
        let requests = requests(&self.waiting().ok()?)?;
        let message =
            format!("Alloy's OTLP queue holds {requests}; `apply` first waits for their delivery");
        Some(Diagnostic::warning(code::BACKLOG, message))
    }

    /// Waits until Alloy has delivered all that waits now.
    pub fn await_delivery(&self, is_running: bool) -> Result<(), Diagnostic> {
        let _spinner = progress::spinner("waiting for Alloy to empty its OTLP queue".into());
        let (started, mut moved, mut due) = (Instant::now(), Instant::now(), self.waiting()?);
        while let Some(left) = requests(&due) {
            if !is_running {
                let message = format!("Alloy's OTLP queue holds {left}, and Alloy does not run");
                return Err(
                    self.refusal(&message, "run `systemctl start alloy`, and then this again")
                );
            }
            let is_over = moved.elapsed() > STALL_LIMIT || started.elapsed() > LIMIT;
            if is_over || signals::pause(Duration::from_millis(500)).is_err() {
                let message =
                    format!("Alloy's OTLP queue still holds {left} that the backend has not taken");
                return Err(self.refusal(&message, "run this again once the backend takes data"));
            }
            let now = self.waiting()?;
            for (name, numbers) in &mut due {
                let before = numbers.len();
                numbers.retain(|number| now.get(name).is_some_and(|now| now.contains(number)));
                if numbers.len() < before {
                    moved = Instant::now();
                }
            }
        }
        Ok(())
    }

    /// With Alloy stopped: sees that nothing is left, and removes the files.
    pub fn empty(&self) -> Result<()> {
        for _ in 0..STOPS {
            if requests(&self.waiting().map_err(Failure)?).is_none() {
                return Ok(tree::remove(&self.directory, true).map(drop)?);
            }
            systemd::restart(ALLOY)?;
            let delivered = self.await_delivery(true);
            systemd::stop(ALLOY)?;
            delivered.map_err(Failure)?;
        }
        let message = "Alloy's OTLP queue is never empty when Alloy stops";
        Err(Failure(self.refusal(message, "run this again at a quieter time")).into())
    }
}

/// `None` if there are none.
fn requests(waiting: &Waiting) -> Option<String> {
    let number: usize = waiting.values().map(BTreeSet::len).sum();
    (number > 0).then(|| count(number, "request"))
}
