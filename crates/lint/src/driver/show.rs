//! Turns findings into diagnostics that show their line, and no secret.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::mask::Mask;
use alloy_host_model::Source;
use alloy_host_syntax::{self as syntax, Lines};

use crate::{Finding, Outcome};

/// The most bytes of a line that are shown.
const MAX_SHOWN: usize = 400;

pub fn diagnostics(outcome: &Outcome, sources: &[Source]) -> Vec<Diagnostic> {
    let files = outcome.files(sources);
    let mut diagnostics = Vec::with_capacity(outcome.findings.len());
    for findings in outcome.findings.chunk_by(|a, b| a.at.file == b.at.file) {
        let Some(file) = files.get(findings[0].at.file as usize) else { continue };
        let lines = Lines::new(file.bytes);
        let mask = syntax::decode(file.bytes).ok().map(|text| (text, Mask::new(text)));
        for finding in findings {
            let plain = finding.diagnostic(file.name, &lines);
            diagnostics.push(match &mask {
                Some((text, mask)) => with_line(plain, finding, text, &lines, mask),
                None => plain,
            });
        }
    }
    diagnostics
}

fn with_line(
    plain: Diagnostic,
    finding: &Finding,
    text: &str,
    lines: &Lines,
    mask: &Mask,
) -> Diagnostic {
    let (marked, line) = (finding.at.span.range(), lines.span(plain.line.unwrap_or(1)).range());
    let line = line.start..text.floor_char_boundary(line.end.min(line.start + MAX_SHOWN));
    let (shown, mark) = mask.line(line.clone(), marked.clone());
    let around = marked.start.saturating_sub(MAX_SHOWN).max(line.start)..marked.end.max(line.end);
    let masked = Diagnostic {
        message: mask.message(&plain.message, &around, &shown),
        help: plain.help.as_ref().map(|help| mask.message(help, &around, &shown)),
        ..plain
    };
    if marked.start > line.end { masked } else { masked.excerpt(shown, mark) }
}
