//! Reads the last lines of files and of the journal, with the rights of Alloy's account.

use std::collections::BTreeSet;
use std::io::Read;
use std::process::Stdio;

use alloy_host_diagnostic::Diagnostic;

use super::Side;
use super::sampler::{Batch, Fetched, Sampler, records};
use super::targets::Found;
use crate::alloy::command_as;
use crate::item::{Item, Labels};
use crate::plan::Reads;
use crate::sample::Record;
use crate::{Result, code};

const FILE_LINES: usize = 500;
/// No more than this of a file's end is looked at.
const FILE_BYTES: usize = 512 << 10;
const JOURNAL_ENTRIES: usize = 1000;
const MAX_OUTPUT: u64 = 16 << 20;

/// Runs a program as Alloy's account for up to 10 s. Returns what it printed, if it succeeded.
fn output_as(side: &Side, words: &[&str]) -> Option<Vec<u8>> {
    let mut command = command_as(side.runner.account.as_ref(), "/usr/bin/timeout");
    command.args(["--signal=KILL", "10"]).args(words).current_dir("/");
    command.env_clear().env("PATH", "/usr/bin:/bin");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (mut child, mut bytes) = (command.spawn().ok()?, Vec::new());
    let read = child.stdout.take()?.take(MAX_OUTPUT).read_to_end(&mut bytes);
    let has_succeeded = child.wait().ok()?.success() || bytes.len() as u64 == MAX_OUTPUT;
    if read.is_ok() && has_succeeded { Some(bytes) } else { None }
}

/// The whole lines among the bytes. Alloy waits for the end of a line, too.
fn whole_lines(bytes: &[u8], is_cut_at_start: bool) -> Vec<String> {
    let text = String::from_utf8_lossy(bytes);
    let lines = text.split_inclusive('\n').skip(usize::from(is_cut_at_start));
    lines.filter(|line| line.ends_with('\n')).map(str::to_owned).collect()
}

impl Sampler<'_> {
    pub fn sample_files(
        &mut self,
        side: &Side,
        found: &Found,
        targets: &BTreeSet<&Labels>,
    ) -> Result<Vec<Batch>> {
        let id = &found.source.id;
        if found.source.real.is_some() {
            let message =
                format!("{id} reads compressed or encoded files, whose last lines can't be taken");
            let error = Diagnostic::error(code::BAD_SAMPLE, message)
                .help("give such a file with `--input`");
            return Err(found.plan.nodes[0].place.mark(error));
        }
        let mut batches = Vec::new();
        for target in targets {
            let Some(written) = target.get("__path__") else { continue };
            let path = found.plan.directory.join(written).to_string_lossy().into_owned();
            // Reading a pipe or a device would take the data away from Alloy.
            let is_readable = output_as(side, &["test", "-f", &path, "-a", "-r", &path]).is_some();
            let read = || {
                let Some(bytes) =
                    output_as(side, &["tail", "-c", &FILE_BYTES.to_string(), "--", &path])
                else {
                    return Ok(Fetched::Failed(String::new()));
                };
                let lines = whole_lines(&bytes, bytes.len() == FILE_BYTES);
                Ok(Fetched::Text(lines[lines.len().saturating_sub(FILE_LINES)..].concat()))
            };
            let origin = format!("file {path}");
            let fetched = if is_readable {
                self.fetch(origin.clone(), read)?
            } else {
                Fetched::Failed(String::new())
            };
            match fetched {
                Fetched::Text(text) => batches.push(Batch {
                    records: records(written, Reads::Lines, &text)?,
                    origin,
                    target: (*target).clone(),
                    scrapes_per_minute: 0.0,
                }),
                Fetched::Failed(_) => {
                    self.warn(found, format!("{id} gets nothing from {written}: it is not a file that Alloy's user can read"));
                }
                Fetched::Skipped => self.warn_of_size(found),
            }
        }
        Ok(batches)
    }

    /// Each side reads what the `matches` of both select, and its own source then picks from that.
    pub fn sample_journal(&mut self, side: &Side, found: &Found) -> Result<Batch> {
        let directory = found.source.setting("path");
        let mut entries = BTreeSet::new();
        let queries =
            self.journal_queries.clone().into_iter().filter(|(path, _)| path == directory);
        for (_, matches) in queries {
            let (until, lines) = (
                format!("--until=@{}", self.now.as_microsecond() as f64 / 1e6),
                format!("--lines={JOURNAL_ENTRIES}"),
            );
            let mut words = vec![
                "journalctl",
                "--output=json",
                "--all",
                "--quiet",
                "--reverse",
                &until,
                &lines,
            ];
            if !directory.is_empty() {
                words.extend(["--directory", directory]);
            }
            words.push("--");
            words.extend(
                matches.split_whitespace().filter(|it| it.contains('=') && !it.starts_with('/')),
            );
            let read = || {
                Ok(match output_as(side, &words) {
                    Some(bytes) => Fetched::Text(whole_lines(&bytes, false).concat()),
                    None => Fetched::Failed(String::new()),
                })
            };
            let id = &found.source.id;
            match self.fetch(format!("journal {:?} {words:?}", side.runner.account), read)? {
                Fetched::Text(text) => {
                    let items = records("the journal", Reads::Journal, &text)?
                        .into_iter()
                        .flat_map(|it| it.items);
                    entries.extend(items.map(|item| (item.timestamp, item.details)));
                }
                Fetched::Failed(_) => self
                    .warn(found, format!("{id} gets nothing: Alloy's user can't read the journal")),
                Fetched::Skipped => self.warn_of_size(found),
            }
        }
        let record = |(line, (timestamp, details)): (usize, (_, Labels))| {
            let item = Item {
                line: details.get("MESSAGE").cloned(),
                timestamp,
                details,
                ..Item::default()
            };
            Record { line, items: vec![item], request: None }
        };
        let records = (1..).zip(entries).map(record).collect();
        Ok(Batch {
            origin: format!("journal {directory}"),
            target: Labels::new(),
            records,
            scrapes_per_minute: 0.0,
        })
    }
}
