//! The result of a run of tests, and its output formats.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::report::ChangeLine;
use alloy_host_diagnostic::text::count;
use serde::Serialize;

use super::coverage::Coverage;
use crate::code;
use crate::plan::Place;

#[derive(Debug, Default)]
pub struct Outcome {
    pub cases: Vec<Verdict>,
    /// The files whose cases could not be run, each with the cause.
    pub broken: Vec<(String, Diagnostic)>,
    pub coverage: Coverage,
    pub changes: Vec<ChangeLine>,
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub ok: bool,
    #[serde(skip)]
    pub failure: Option<Diagnostic>,
}

impl Outcome {
    /// An error that many cases share is listed once.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let failures = self.cases.iter().filter_map(|case| case.failure.as_ref());
        let mut seen = std::collections::HashSet::new();
        let all = self.broken.iter().map(|(_, error)| error).chain(failures);
        all.filter(|error| seen.insert((&error.message, &error.file, error.line)))
            .cloned()
            .collect()
    }

    /// A note for each step that no case reached.
    pub fn unreached(&self) -> impl Iterator<Item = Diagnostic> {
        let note = |at: &Place| {
            at.mark(Diagnostic::note(code::UNREACHED, format!("no case reaches {}", at.title())))
        };
        self.coverage.unreached.iter().map(note)
    }

    pub fn text(&self) -> String {
        let Coverage { steps, unreached, without_effect } = &self.coverage;
        let mut text = String::new();
        for (title, places) in
            [("No case reaches:", unreached), ("No case is changed or dropped by:", without_effect)]
        {
            if !places.is_empty() {
                text += &format!("{title}\n");
                text.extend(places.iter().map(|place| {
                    format!("  {}\n", place.locate().replace(char::is_control, "\u{fffd}"))
                }));
            }
        }
        let passed = self.cases.iter().filter(|case| case.ok).count();
        let broken = Some(self.broken.len())
            .filter(|files| *files > 0)
            .map(|files| format!(", {} not run", count(files, "file")));
        let (failed, reached) = (self.cases.len() - passed, steps - unreached.len());
        text + &format!(
            "{passed} passed, {failed} failed{}; {reached} of {} reached\n",
            broken.unwrap_or_default(),
            count(*steps, "step")
        )
    }

    pub fn junit(&self) -> String {
        let broken = self.broken.iter().map(|(file, error)| {
            (file.as_str(), file.as_str(), error.line.unwrap_or(1), Some(error))
        });
        let cases = self
            .cases
            .iter()
            .map(|case| (case.file.as_str(), case.name.as_str(), case.line, case.failure.as_ref()));
        let mut all: Vec<Row> = cases.chain(broken).collect();
        all.sort_by_key(|(file, ..)| *file);
        let mut xml =
            format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites{}>\n", counts(&all));
        for suite in all.chunk_by(|a, b| a.0 == b.0) {
            let file = escape(suite[0].0);
            xml += &format!("  <testsuite name=\"{file}\"{}>\n", counts(suite));
            for (_, name, line, failure) in suite {
                xml += &format!(
                    "    <testcase name=\"{}\" classname=\"{file}\" file=\"{file}\" line=\"{line}\"",
                    escape(name)
                );
                xml += &failure.map_or("/>\n".to_owned(), |error| {
                    let (kind, title) = (kind(error), escape(error.message.lines().next().unwrap_or_default()));
                    let body = escape(&format!("{}\n{}", error.message, error.help.as_deref().unwrap_or_default()));
                    format!(">\n      <{kind} type=\"{}\" message=\"{title}\">{body}</{kind}>\n    </testcase>\n", error.code)
                });
            }
            xml += "  </testsuite>\n";
        }
        xml + "</testsuites>\n"
    }
}

/// A case's file, name, line and failure.
type Row<'a> = (&'a str, &'a str, usize, Option<&'a Diagnostic>);

/// To JUnit, a failure is a wrong result, and an error is a case that could not be run.
fn kind(error: &Diagnostic) -> &'static str {
    if error.code == code::TEST_FAILED { "failure" } else { "error" }
}

fn counts(rows: &[Row]) -> String {
    let of =
        |wanted| rows.iter().filter(|row| row.3.is_some_and(|error| kind(error) == wanted)).count();
    format!(" tests=\"{}\" failures=\"{}\" errors=\"{}\"", rows.len(), of("failure"), of("error"))
}

fn escape(text: &str) -> String {
    let is_illegal =
        |c: char| c.is_control() && !"\n\t".contains(c) || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(is_illegal, "\u{fffd}")
}
