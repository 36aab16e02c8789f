//! Runs rules on a config, and holds what they found.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::{Config, Source};
use alloy_host_syntax::{Edit, Lines, Location};

use crate::{Finding, Report, Rule};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Sorted by file and place. A finding in an `import.string` points into that string.
    pub findings: Vec<Finding>,
    /// The name and the bytes of each file that `import.file` brought in.
    pub imported: Vec<(String, Vec<u8>)>,
    /// False if a source did not parse: then only syntax errors were looked for.
    pub rules_ran: bool,
}

impl Outcome {
    /// The files that a finding's `at.file` indexes: the linted sources, then their imports.
    pub fn files<'a>(&'a self, sources: &[Source<'a>]) -> Vec<Source<'a>> {
        let imported = self.imported.iter().map(|(name, bytes)| Source::new(name, bytes));
        sources.iter().copied().chain(imported).collect()
    }

    /// The findings with their files, lines and columns, but without excerpts.
    pub fn diagnostics(&self, sources: &[Source]) -> Vec<Diagnostic> {
        let files = self.files(sources);
        let mut diagnostics = Vec::with_capacity(self.findings.len());
        for findings in self.findings.chunk_by(|a, b| a.at.file == b.at.file) {
            let Some(file) = files.get(findings[0].at.file as usize) else { continue };
            let lines = Lines::new(file.bytes);
            diagnostics.extend(findings.iter().map(|found| found.diagnostic(file.name, &lines)));
        }
        diagnostics
    }
}

/// The syntax errors, and if the sources have none, what the rules find.
pub fn check<'r>(config: &Config, rules: impl IntoIterator<Item = &'r Rule>) -> Outcome {
    let (given, _) = config.given_and_imported();
    if given.iter().all(|file| file.tree.errors.is_empty()) {
        check_despite_syntax_errors(config, rules)
    } else {
        Outcome { rules_ran: false, ..check_despite_syntax_errors(config, []) }
    }
}

/// Runs the rules even if a file has syntax errors, as an editor needs. A finding about a damaged
/// block may be only a result of the damage.
pub fn check_despite_syntax_errors<'r>(
    config: &Config,
    rules: impl IntoIterator<Item = &'r Rule>,
) -> Outcome {
    let mut report = Report::default();
    for (index, file) in (0..).zip(config.files()) {
        report.findings.extend(file.tree.errors.iter().map(|error| Finding::syntax(index, error)));
    }
    let imported = config.given_and_imported().1;
    // The rules are a chain of lists, which a `for` loop steps through slowly.
    rules.into_iter().for_each(|it| report.run(it.code, |report| (it.check)(config, report)));
    let mut findings = report.findings;
    findings.iter_mut().for_each(|finding| keep_comments(config, finding));
    if !imported.is_empty() {
        findings.iter_mut().for_each(|finding| move_to_real_file(config, finding));
    }
    findings.sort_by_key(|finding| (finding.at.file, finding.at.span.start));
    findings.dedup();
    let on_disk = imported.iter().filter(|file| file.host.is_none());
    let imported = on_disk.map(|file| (file.name.to_owned(), file.bytes.to_vec())).collect();
    Outcome { findings, imported, rules_ran: true }
}

/// Withdraws a fix or a suggestion that would delete a comment.
fn keep_comments(config: &Config, finding: &mut Finding) {
    let Some(file) = config.files().get(finding.at.file as usize) else { return };
    let comments = &file.tree.comments;
    let deletes_comment = |Edit { span, .. }: &Edit| {
        let next = comments.get(comments.partition_point(|comment| comment.start < span.start));
        next.is_some_and(|comment| comment.start < span.end)
    };
    if finding.fix.iter().any(deletes_comment) {
        finding.fix.clear();
    }
    finding.suggestion.take_if(|edit| deletes_comment(edit));
}

/// Callers know only files, so a finding in an `import.string` must point into that string.
fn move_to_real_file(config: &Config, finding: &mut Finding) {
    let at = config.in_host(finding.at);
    if at.file != finding.at.file {
        // An edit would have to be escaped for the string that holds it.
        finding.withdraw_edits();
    }
    let strings = config.files()[..at.file as usize].iter().filter(|file| file.host.is_some());
    finding.at = Location { file: at.file - strings.count() as u32, span: at.span };
}
