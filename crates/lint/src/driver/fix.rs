//! Makes the safe fixes, in memory, until none is left.

use alloy_host_model::Source;
use alloy_host_syntax::Edit;

use crate::{Finding, Outcome};

/// One fix may uncover another, and a parse reports only so many errors.
const MAX_PASSES: usize = 32;

/// The files' new contents. `None` if there is nothing to fix, or the fixes never come to an end.
///
/// A result always parses, and has no fix left.
pub fn apply_all(sources: &[Source], lint: impl Fn(&[Source]) -> Outcome) -> Option<Vec<Vec<u8>>> {
    let mut texts: Vec<_> = sources.iter().map(|source| source.bytes.to_vec()).collect();
    for pass in 0..MAX_PASSES {
        let now: Vec<_> =
            sources.iter().zip(&texts).map(|(it, text)| Source::new(it.name, text)).collect();
        let findings = lint(&now).findings;
        let own = || findings.iter().filter(|finding| (finding.at.file as usize) < sources.len());
        if own().all(|finding| finding.fix.is_empty()) {
            let parses = own().all(|finding| finding.code != "syntax");
            return if pass > 0 && parses { Some(texts) } else { None };
        }
        for of_file in findings.chunk_by(|a, b| a.at.file == b.at.file) {
            if let Some(text) = texts.get_mut(of_file[0].at.file as usize) {
                *text = edited(text, of_file)?;
            }
        }
    }
    None
}

/// A fix that touches an earlier one waits for the next pass.
fn edited(text: &[u8], findings: &[Finding]) -> Option<Vec<u8>> {
    let mut fixes: Vec<Vec<&Edit>> = findings.iter().map(|it| it.fix.iter().collect()).collect();
    fixes.retain(|edits| !edits.is_empty());
    fixes.iter_mut().for_each(|edits| edits.sort_by_key(|edit| edit.span));
    fixes.sort_by_key(|edits| edits[0].span);
    let (mut new, mut done) = (Vec::with_capacity(text.len()), None);
    for edits in fixes {
        if done.is_some_and(|done| edits[0].span.start as usize <= done) {
            continue;
        }
        for edit in edits {
            new.extend(text.get(done.unwrap_or(0)..edit.span.start as usize)?);
            new.extend(edit.text.as_bytes());
            done = Some(edit.span.end as usize);
        }
    }
    new.extend(text.get(done.unwrap_or(0)..)?);
    Some(new)
}

#[cfg(test)]
mod tests {
    use alloy_host_diagnostic::Level;
    use alloy_host_syntax::{Location, Span};

    use super::*;
    use crate::driver::finding;

    /// Reports `code` on every text that `fix` has an answer for.
    fn settled(
        text: &str,
        fix: impl Fn(&[u8]) -> Option<(&'static str, Option<&'static str>)>,
    ) -> Option<Vec<Vec<u8>>> {
        apply_all(&[Source::new("a", text)], |sources| {
            let finding = fix(sources[0].bytes).map(|(code, new)| Finding {
                fix: Vec::from_iter(
                    new.map(|text| Edit { span: Span::new(0, 1), text: text.into() }),
                ),
                ..finding(code, Level::Warning, Location::default(), "", "")
            });
            Outcome { findings: Vec::from_iter(finding), ..Outcome::default() }
        })
    }

    #[test]
    fn only_fixes_that_settle_and_parse_are_kept() {
        let chain =
            |text: &[u8]| [(b"a", "b"), (b"b", "c")].into_iter().find(|(old, _)| *old == text);
        assert_eq!(
            settled("a", |text| Some(("rule", Some(chain(text)?.1)))),
            Some(vec![b"c".to_vec()])
        );
        assert_eq!(
            settled("a", |text| Some(("rule", Some(if text == b"a" { "b" } else { "a" })))),
            None
        );
        assert_eq!(
            settled("a", |text| Some(if text == b"a" {
                ("rule", Some("b"))
            } else {
                ("syntax", None)
            })),
            None
        );
    }
}
