//! Fills a profile's pipeline in: `values.NAME`, `baseline.SIGNAL`, and the limits of each scrape.
//!
//! This works on the tree, so a value is only ever a string, and Go templates in the text are safe.

use std::collections::BTreeMap;

use alloy_host_baseline::Baseline;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_syntax::{self as syntax, Edit, ExprKind, Lines, Path, Span, Statement, quote};

use super::sinks::{self, SIGNALS};
use crate::code::Code;
use crate::input::names::choices;
use crate::input::request::Values;

pub struct Expanded {
    pub text: String,
    /// For each line of `text`, the line of the profile's that it came from. Ours have none.
    pub origins: Vec<usize>,
}

struct Expander<'a> {
    contents: &'a str,
    baseline: &'a Baseline<'a>,
    values: &'a Values<'a>,
    lines: Lines<'a>,
    edits: Vec<Edit>,
    /// The components of each signal that is used.
    sections: BTreeMap<String, String>,
    errors: Vec<Diagnostic>,
}

/// The errors' lines are those of `contents`.
pub fn expand(
    contents: &str,
    baseline: &Baseline,
    values: &Values,
) -> Result<Expanded, Vec<Diagnostic>> {
    let file = syntax::parse(contents);
    if !file.errors.is_empty() {
        return Err(file
            .errors
            .iter()
            .map(|error| error.diagnostic(contents.as_bytes()))
            .collect());
    }
    let mut expander = Expander {
        contents,
        baseline,
        values,
        lines: Lines::new(contents),
        edits: Vec::new(),
        sections: BTreeMap::new(),
        errors: Vec::new(),
    };
    expander.body(&file.body);
    if !expander.errors.is_empty() {
        return Err(expander.errors);
    }
    let mut expanded = Expanded { text: String::new(), origins: vec![1] };
    let mut done = 0;
    for Edit { span, text } in &expander.edits {
        expanded.push(contents.get(done..span.range().start).unwrap_or_default(), 1);
        expanded.push(text, 0);
        done = span.range().end;
    }
    expanded.push(contents.get(done..).unwrap_or_default().trim_end(), 1);
    expanded.text += "\n\n";
    expanded.text.extend(expander.sections.into_values());
    Ok(expanded)
}

impl Expanded {
    /// Each line break in `text` moves the origin on by `step`.
    fn push(&mut self, text: &str, step: usize) {
        self.text += text;
        for _ in text.matches('\n') {
            self.origins.push(self.origins.last().map_or(1, |line| line + step));
        }
    }
}

impl Expander<'_> {
    /// Makes the edits in the order of the text.
    fn body(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Attribute(attribute) => attribute.value.walk(&mut |expr| {
                    if let ExprKind::Path(path) = &expr.kind {
                        self.reference(path);
                    }
                }),
                Statement::Block(block) => {
                    self.body(&block.body);
                    if block.name.as_str() == "prometheus.scrape" {
                        self.limit(block);
                    }
                }
            }
        }
    }

    fn reference(&mut self, path: &Path) {
        let replacement = match path.as_str().split_once('.') {
            Some(("values", name)) => (self.values.get(name).map(|value| quote(value)))
                .ok_or_else(|| choices(name, self.values.keys().copied())),
            Some(("baseline", signal)) => sinks::section(self.baseline, signal, self.contents)
                .map(|section| {
                    self.sections.insert(signal.to_owned(), section.text);
                    section.input
                })
                .ok_or_else(|| choices(signal, SIGNALS.into_iter())),
            _ => return,
        };
        match replacement {
            Ok(text) => self.edits.push(Edit { span: path.span, text }),
            Err(help) => {
                let error = Code::UnknownKey.error(format!("there is no `{}`", path.as_str()));
                self.errors.push(error.help(help).line(self.lines.position(path.span.start).0));
            }
        }
    }

    /// Adds the profile's limits to a scrape. A limit that the scrape sets itself is kept.
    fn limit(&mut self, scrape: &syntax::Block) {
        let limits = self.baseline.scrape_limits().into_iter();
        let lacking = limits.filter(|(name, _)| scrape.attribute(name).is_none());
        let text: String = lacking.map(|(name, limit)| format!("\n{name} = {limit}")).collect();
        let brace = scrape.span.range().end - 1;
        self.edits.push(Edit { span: Span::new(brace, brace), text: text + "\n" });
    }
}
