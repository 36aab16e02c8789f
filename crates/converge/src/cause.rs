//! Finds Alloy's own error in what it printed.

use std::time::SystemTime;

use alloy_host_delivery::crash;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::command::last_lines;
use alloy_host_host::systemd::{self, ALLOY};

use crate::failure::Failure;
use crate::layout::{self, UnitText};

/// One mistake can fail every component that depends on it.
const MAX_LINES: usize = 10;

pub fn from_log(summary: &str, since: SystemTime) -> anyhow::Error {
    let log = systemd::log_since(ALLOY, since);
    let Failure(mut found) = from_text(summary, &log);
    let command = UnitText::read(layout::UNIT).parse().command_line();
    if let Some(storage) = command.flag("storage.path")
        && let Some(cause) = crash::of_state(&found.message, storage)
    {
        found.help = Some(format!("{}: {}", cause.problem, cause.help));
    }
    Failure(found).into()
}

/// It is not redacted.
pub fn from_text(summary: &str, printed: &str) -> Failure {
    let starting = |starts: &[&str]| {
        let lines = printed.lines().filter(|line| starts.iter().any(|it| line.starts_with(it)));
        lines.take(MAX_LINES).collect::<Vec<_>>().join("\n")
    };
    let logged = printed.lines().filter(|line| line.contains("level=error"));
    let cause = [
        starting(&["Error: ", "panic: ", "fatal error: "]),
        last_lines(&logged.collect::<Vec<_>>().join("\n"), MAX_LINES),
        last_lines(printed, MAX_LINES),
    ];
    let cause = cause.into_iter().find(|cause| !cause.is_empty()).unwrap_or_default();
    let error = Diagnostic::error(code::UNHEALTHY, format!("{summary}\n{cause}").trim_end())
        .help("fix the cause, then run again; `journalctl -u alloy` has the whole log");
    Failure(match cause.split_whitespace().find_map(position) {
        Some((file, line, column)) => error.file(file).at(line, column),
        None => error,
    })
}

/// Of `/etc/alloy/config.alloy:12:1:`.
fn position(word: &str) -> Option<(&str, usize, usize)> {
    let (rest, column) = word.strip_suffix(':')?.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':').filter(|(file, _)| file.starts_with('/'))?;
    Some((file, line.parse().ok()?, column.parse().ok()?))
}
