//! One file for each subcommand of `cloud`. Each gives a report, or the diagnostics that stopped it.

#[cfg(target_os = "linux")]
mod apply;
#[cfg(target_os = "linux")]
mod collectors;
#[cfg(target_os = "linux")]
mod enroll;
mod render;
#[cfg(target_os = "linux")]
mod status;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::{Exit, Report};
pub use render::render;
#[cfg(target_os = "linux")]
pub use {apply::*, collectors::*, enroll::*, status::*};

use crate::code::Code;

/// Ends a command before it has changed anything.
pub struct Refusal(Vec<Diagnostic>);

pub type Outcome = Result<Report, Refusal>;

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<Vec<Diagnostic>> for Refusal {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self(diagnostics)
    }
}

impl From<Refusal> for Report {
    fn from(Refusal(diagnostics): Refusal) -> Self {
        report(diagnostics)
    }
}

/// The report of a run that changed nothing.
fn report(diagnostics: Vec<Diagnostic>) -> Report {
    let is_unreadable =
        |found: &Diagnostic| found.is_error() && Code::of(found).is_some_and(Code::is_unreadable);
    if diagnostics.iter().any(is_unreadable) {
        Report { exit: Exit::Usage, diagnostics, ..Report::default() }
    } else {
        Report::findings(diagnostics)
    }
}

/// Left-aligned columns. Control characters are escaped, as a collector chooses its own name.
fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let printable = |cell: String| cell.replace(char::is_control, "\u{fffd}");
    let rows = rows.map(|row| row.map(printable));
    let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
