//! Prints a report as text or JSON.

use std::io::Write;

use alloy_host_diagnostic::report::{ChangeLine, Report};
use alloy_host_diagnostic::{Diagnostic, Excerpt, Level};
use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};

use super::Format;

/// A closed pipe is the reader's choice, and no error.
pub fn print(report: &Report, format: Format) -> std::io::Result<()> {
    if report.is_printed {
        return Ok(());
    }
    match write(report, format) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn write(report: &Report, format: Format) -> std::io::Result<()> {
    let mut plain = std::io::stdout();
    if format == Format::Json {
        return writeln!(plain, "{}", report.to_json());
    }
    let mut findings = String::new();
    for diagnostic in &report.diagnostics {
        findings += &styled(diagnostic);
        findings += "\n\n";
    }
    findings.extend(report.changes.iter().map(change));
    if report.raw {
        anstream::stderr().write_all(findings.as_bytes())?;
    } else {
        anstream::stdout().write_all(findings.as_bytes())?;
    }
    plain.write_all(report.text.as_bytes())?;
    plain.flush()
}

/// With colours, which `anstream` strips where they don't belong.
pub fn styled(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.level {
        Level::Error => annotate_snippets::Level::ERROR,
        Level::Warning => annotate_snippets::Level::WARNING,
        Level::Note => annotate_snippets::Level::NOTE,
    };
    let Diagnostic { code, message, help, file, line, column, excerpt, .. } = diagnostic;
    let mut group = Group::with_title(level.primary_title(message).id(*code));
    let help = help.as_deref().map(printable);
    if let (Some(file), Some(line), Some(excerpt)) = (file, line, excerpt) {
        let mark = AnnotationKind::Primary.span(whole_characters(excerpt));
        let source = Snippet::source(&excerpt.text).path(file).line_start(*line);
        group = group.element(source.annotation(mark));
        group = group.elements(help.map(|help| annotate_snippets::Level::HELP.message(help)));
        return Renderer::styled().render(&[group]);
    }
    // The renderer would draw an empty gutter.
    let mut text = Renderer::styled().render(&[group]);
    if let Some(file) = file {
        let position: String =
            [line, column].into_iter().flatten().map(|at| format!(":{at}")).collect();
        text += &format!("\n \x1b[1;94m-->\x1b[0m {}{position}", printable(file));
    }
    text.extend(help.map(|help| format!("\n  \x1b[1;94m=\x1b[0m \x1b[1mhelp\x1b[0m: {help}")));
    text
}

/// The renderer panics on a range that is out of bounds or splits a character.
fn whole_characters(Excerpt { text, marked }: &Excerpt) -> std::ops::Range<usize> {
    let start = text.floor_char_boundary(marked.start);
    start..text.ceil_char_boundary(marked.end).max(start)
}

fn change(change: &ChangeLine) -> String {
    let mut text = format!("\x1b[1m{:<9}\x1b[0m {}\n", change.action, printable(&change.target));
    for line in change.diff.iter().flat_map(|diff| diff.lines()) {
        let colour = match line.as_bytes().first() {
            Some(b'+') => "32",
            Some(b'-') => "31",
            Some(b'@') => "36",
            _ => "0",
        };
        text += &format!("    \x1b[{colour}m{}\x1b[0m\n", printable(line));
    }
    text
}

/// Text from a file must not drive the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
