//! Comments that silence a rule: `// alloy-host: ignore CODE, CODE -- why`, or `ignore-file`.

use alloy_host_diagnostic::Level;
use alloy_host_model::Config;
use alloy_host_syntax::{Edit, Location, Span, Statement};
use rustc_hash::FxHashMap;

use super::{UNUSED_SILENCER, codes, finding, help_for_code};
use crate::Finding;

const MARKER: &str = "alloy-host:";

const WHOLE_FILE: Span = Span { start: 0, end: u32::MAX };

pub struct Silencer<'a> {
    comment: Location,
    /// The findings that start here are silenced.
    scope: Span,
    /// Empty if the comment is malformed.
    codes: Vec<&'a str>,
    /// What to delete to remove the comment, with its line if nothing else stands there.
    removal: Option<Span>,
}

impl<'a> Silencer<'a> {
    /// `statement` gives the end of the statement that starts at an offset.
    fn read(
        text: &'a str,
        comment: Location,
        next: usize,
        statement: impl Fn(usize) -> Option<u32>,
    ) -> Option<Self> {
        let words = comment.span.text(text).trim_start_matches(['/', '*', '#', ';']).trim_start();
        let words = words.strip_prefix(MARKER)?.trim_end_matches("*/");
        let words = words.split_once("--").map_or(words, |(words, _reason)| words);
        let mut words = words
            .split([' ', '\t', '\r', '\n', ',', '[', ']', '(', ')'])
            .filter(|it| !it.is_empty());
        let verb = words
            .next()
            .filter(|verb| verb.starts_with("ignore") || verb.starts_with("disable"))?;

        let (start, end) = (comment.span.start as usize, comment.span.end as usize);
        let before = text[..start].trim_end_matches([' ', '\t', '\u{feff}']);
        let is_alone = before.is_empty() || before.ends_with('\n');
        let first = if is_alone { next } else { line_start(text, start) };
        let token = text.len() - text[first..].trim_start_matches('\u{feff}').trim_start().len();
        let scope = Span::new(line_start(text, token), line_end(text, token));
        let scope = Span { end: scope.end.max(statement(token).unwrap_or(0)), ..scope };
        let after = &text[end..line_end(text, end)];
        let removal = if is_alone && after.trim().is_empty() {
            Span::new(line_start(text, start), text.len().min(end + after.len() + 1))
        } else {
            Span::new(before.len(), start + comment.span.text(text).trim_end().len())
        };
        let codes = match verb {
            "ignore" | "ignore-file" => words.collect(),
            _ => Vec::new(),
        };
        Some(Self {
            comment,
            scope: if verb == "ignore-file" { WHOLE_FILE } else { scope },
            codes,
            removal: Some(removal),
        })
    }
}

fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |found| found + 1)
}

fn line_end(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |found| at + found)
}

/// Visits each comment, last first, with the offset of the next text that is no comment.
fn with_next(text: &str, comments: &[Span], mut visit: impl FnMut(Span, usize)) {
    let (mut next, mut following) = (text.len(), text.len());
    for comment in comments.iter().rev() {
        let gap = &text[comment.end as usize..following];
        if !gap.trim_start().is_empty() {
            next = following - gap.trim_start().len();
        }
        visit(*comment, next);
        following = comment.start as usize;
    }
}

/// The silencers of a config, at the places that its findings have.
pub fn in_config<'a>(config: &Config<'a>) -> Vec<Silencer<'a>> {
    let mut silencers = Vec::new();
    // A finding counts only real files, and points into the string of an `import.string`.
    let mut real = Vec::new();
    for (index, file) in (0..).zip(config.files()) {
        let place = |span| config.in_host(Location { file: index, span });
        let host = place(Span::default()).file;
        let count = real.iter().max().map_or(0, |last| last + 1);
        real.push(if host == index { count } else { real[host as usize] });
        let tree = &file.tree;
        if !tree.comments.iter().any(|comment| comment.text(tree.text).contains(MARKER)) {
            continue;
        }
        with_next(tree.text, &tree.comments, |span, next| {
            let comment = Location { file: real[index as usize], span };
            let read =
                Silencer::read(tree.text, comment, next, |at| statement_end(&tree.body, at as u32));
            let Some(mut silencer) = read else { return };
            if host != index {
                let end = silencer.scope.end.min(tree.text.len() as u32);
                silencer.comment = comment.with(place(span).span);
                silencer.scope = place(Span { end, ..silencer.scope }).span;
                silencer.removal = None;
            }
            silencers.push(silencer);
        });
    }
    silencers
}

fn statement_end(body: &[Statement], at: u32) -> Option<u32> {
    let statement = body.get(body.partition_point(|statement| statement.span().end <= at))?;
    if statement.span().start == at {
        return Some(statement.span().end);
    }
    statement_end(&statement.as_block()?.body, at)
}

/// The silencers of a unit, whose comments are whole lines.
pub fn in_unit(file: u32, text: &str) -> Vec<Silencer<'_>> {
    let (mut comments, mut start) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with(['#', ';']) {
            let indent = line.len() - line.trim_start().len();
            comments.push(Span::new(start + indent, start + line.trim_end().len()));
        }
        start += line.len();
    }
    let setting_end = |at: usize| {
        let mut lines = text[at..].split_inclusive('\n');
        let continued: usize =
            lines.by_ref().take_while(|it| it.trim_end().ends_with('\\')).map(str::len).sum();
        Some(line_end(text, at + continued) as u32)
    };
    let mut silencers = Vec::new();
    with_next(text, &comments, |span, next| {
        silencers.extend(Silencer::read(text, Location { file, span }, next, setting_end));
    });
    silencers
}

/// Takes out what is silenced, and adds a finding for each code that `could_fire` and did not.
pub fn apply(
    silencers: &[Silencer],
    findings: &mut Vec<Finding>,
    could_fire: impl Fn(&str) -> bool,
) {
    if silencers.is_empty() {
        return;
    }
    let mut starts = FxHashMap::<_, Vec<u32>>::default();
    for finding in findings.iter().filter(|finding| finding.code != "syntax") {
        starts.entry((finding.at.file, finding.code)).or_default().push(finding.at.span.start);
    }
    starts.values_mut().for_each(|starts| starts.sort_unstable());
    let mut scopes = FxHashMap::<_, Vec<Span>>::default();
    let mut unused = Vec::new();
    for silencer in silencers {
        let mut unused_codes = Vec::new();
        for code in &silencer.codes {
            let key = (silencer.comment.file, *code);
            let starts = starts.get(&key).map_or(&[][..], Vec::as_slice);
            let first = starts.get(starts.partition_point(|start| *start < silencer.scope.start));
            if first.is_some_and(|start| silencer.scope.contains(*start)) {
                scopes.entry(key).or_default().push(silencer.scope);
            } else if could_fire(code) {
                unused_codes.push(*code);
            }
        }
        unused.extend(unused_silencer(silencer, &unused_codes));
    }
    for scopes in scopes.values_mut() {
        // Scopes nest or stand apart, so the outermost are enough.
        scopes.sort_unstable_by_key(|scope| (scope.start, u32::MAX - scope.end));
        scopes.dedup_by(|inner, outer| inner.end <= outer.end);
    }
    findings.retain(|finding| {
        let scopes = scopes.get(&(finding.at.file, finding.code)).map_or(&[][..], Vec::as_slice);
        let scope = scopes.get(scopes.partition_point(|scope| scope.end < finding.at.span.start));
        !scope.is_some_and(|scope| scope.contains(finding.at.span.start))
    });
    findings.extend(unused);
    findings.sort_by_key(|finding| (finding.at.file, finding.at.span.start));
}

fn unused_silencer(silencer: &Silencer, unused_codes: &[&str]) -> Option<Finding> {
    let unknown = unused_codes.iter().find(|code| codes().all(|topic| topic.code != **code));
    let mut fix = Vec::new();
    let (message, help) = match unknown {
        Some(code) => (format!("there is no rule `{code}` to silence"), help_for_code(code)),
        None if silencer.codes.is_empty() => (
            "this comment silences nothing".to_owned(),
            format!("write `{MARKER} ignore CODE`, or `{MARKER} ignore-file CODE`"),
        ),
        None => {
            let is_all = unused_codes.len() == silencer.codes.len();
            if is_all && let Some(span) = silencer.removal {
                fix.push(Edit { span, text: String::new() });
            }
            let help =
                if is_all { "remove the comment" } else { "remove that code from the comment" };
            (format!("there is no `{}` here to silence", unused_codes.first()?), help.to_owned())
        }
    };
    Some(Finding {
        fix,
        ..finding(UNUSED_SILENCER, Level::Warning, silencer.comment, &message, &help)
    })
}
