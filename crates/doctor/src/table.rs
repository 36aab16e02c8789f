//! An examination as a report: the findings with their fixes, a table, and a verdict a signal.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::code::NOT_CHECKED;
use alloy_host_diagnostic::report::Report;
use alloy_host_diagnostic::text::count;

use crate::examine::{Count, Examination, Series};
use crate::link::{Chain, Link, State};

pub fn report(Examination { chains, series, counts_since, spool }: &Examination) -> Report {
    let links = || chains.iter().flat_map(|chain| &chain.links);
    let mut findings: Vec<Diagnostic> = Vec::new();
    for finding in links().filter_map(|link| link.finding.as_ref()) {
        if !findings.contains(finding) {
            findings.push(finding.clone());
        }
    }
    let unchecked = links().filter(|link| link.state == State::Unchecked).count();
    if unchecked > 0 && !nix::unistd::geteuid().is_root() {
        let message = format!("{} could not be checked", count(unchecked, "link"));
        let help =
            "only root can read Alloy's credentials, and try the journal and log files as its user";
        findings.push(Diagnostic::note(NOT_CHECKED, message).help(help));
    }
    let mut parts: Vec<_> = chains.iter().map(table).collect();
    parts.extend(series_table(series));
    parts.push(chains.iter().map(verdict).collect());
    // Names come from a config and from Alloy, and must not drive the terminal.
    let text = parts.join("\n").replace(|c: char| c.is_control() && c != '\n', "\u{fffd}");
    let report = Report::findings(findings).text(text).detail("chains", chains);
    report.detail("series", series).detail("counts_since", counts_since).detail("spool", spool)
}

fn table(chain: &Chain) -> String {
    let mut text = format!("{}\n", chain.name);
    for links in chain.links.chunk_by(|a, b| a.subject == b.subject) {
        text.extend(links.first().map(|link| format!("  {}\n", link.subject)));
        for Link { state, link, detail, .. } in links {
            text += &format!("    {:<10} {link:<12} {detail}\n", state.name());
        }
    }
    text
}

fn series_table(Series { sources, sinks }: &Series) -> Option<String> {
    let row = |Count { component, series }: &Count, remark: &str| match series {
        Some(series) => format!("  {series:>8}  {component}{remark}\n"),
        None => format!("  {:>8}  {component}\n", "unknown"),
    };
    let sources = sources.iter().map(|count| row(count, ""));
    let rows: String = sources.chain(sinks.iter().map(|count| row(count, " (active)"))).collect();
    (!rows.is_empty()).then(|| format!("series\n{rows}"))
}

fn verdict(chain: &Chain) -> String {
    let number = |state| chain.links.iter().filter(|link| link.state == state).count();
    let verdict = match &chain.first_broken {
        Some(Link { link, subject, .. }) => format!("broken at {link}: {subject}"),
        None => {
            let mut verdict = "no broken link".to_owned();
            if let warnings @ 1.. = number(State::Warning) {
                verdict += &format!(", {}", count(warnings, "warning"));
            }
            if let unchecked @ 1.. = number(State::Unchecked) {
                verdict += &format!(", {unchecked} unchecked");
            }
            verdict
        }
    };
    format!("{:<9} {verdict}\n", chain.name)
}
