//! Regular expressions that must match a whole text, as those of relabel rules must.
//!
//! Compiling one costs more than linting a whole file, so the usual ones are matched by hand.

use super::Graph;
use crate::strings::re2;

/// What compiling costs, in a graph's steps.
const COMPILE_STEPS: usize = 2000;

/// Text, and then perhaps anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice<'a> {
    pub start: &'a str,
    /// How many characters must follow at least, or `None` if none may.
    pub rest: Option<usize>,
}

impl<'a> Choice<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let tails = [(".*", 0), ("(.*)", 0), (".+", 1), ("(.+)", 1)];
        let open = tails.iter().find_map(|(tail, least)| Some((text.strip_suffix(tail)?, *least)));
        let (start, rest) = open.map_or((text, None), |(start, least)| (start, Some(least)));
        let is_plain = |byte: u8| !br"\.+*?()|[]{}^$".contains(&byte);
        start.bytes().all(is_plain).then_some(Self { start, rest })
    }

    pub fn matches(self, text: &str) -> bool {
        let rest = text.strip_prefix(self.start);
        rest.is_some_and(|rest| self.rest.map_or(rest.is_empty(), |least| rest.len() >= least))
    }

    pub fn overlaps(self, other: Self) -> bool {
        let covers = |a: Self, b: Self| match b.rest {
            None => a.matches(b.start),
            Some(_) => a.rest.is_some() && b.start.starts_with(a.start),
        };
        covers(self, other) || covers(other, self)
    }
}

/// The pattern without its anchors, and without parentheses around all of it.
pub fn bare(pattern: &str) -> &str {
    let inner = pattern.strip_prefix('^').unwrap_or(pattern);
    let inner = inner.strip_suffix('$').filter(|rest| !rest.ends_with('\\')).unwrap_or(inner);
    let opened = inner.strip_prefix("(?:").or(inner.strip_prefix('('));
    let group = opened.and_then(|rest| rest.strip_suffix(')'));
    group.filter(|group| !group.contains(['(', ')']) && !group.starts_with('?')).unwrap_or(inner)
}

/// The alternatives of a pattern, if all of them are simple.
pub fn choices(pattern: &str) -> Option<impl Iterator<Item = Choice<'_>> + Clone> {
    let all = bare(pattern).split('|').map(Choice::parse);
    all.clone().all(|choice| choice.is_some()).then(|| all.flatten())
}

pub fn matches_everything(pattern: &str) -> bool {
    matches!(bare(pattern), ".*" | ".*?")
}

/// `None` if the pattern is invalid, or the rule can afford no more.
pub fn matches(graph: Graph, pattern: &str, text: &str) -> Option<bool> {
    if !graph.spend(1 + pattern.len() / 8) {
        return None;
    }
    if let Some(mut choices) = choices(pattern) {
        return Some(choices.any(|choice| choice.matches(text)));
    }
    if starts_otherwise(bare(pattern), text) {
        return Some(false);
    }
    let regex = graph.spend(COMPILE_STEPS).then(|| re2::to_regex(&format!("^(?s:{pattern})$")));
    Some(regex??.is_match(text))
}

/// Whether each alternative needs a start that the text lacks.
fn starts_otherwise(pattern: &str, text: &str) -> bool {
    // Splitting at a `|` within a group only adds alternatives, which can only make this false.
    pattern.split('|').all(|choice| {
        let plain = choice.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (start, rest) = choice.split_at(plain.unwrap_or(choice.len()));
        let optional = usize::from(rest.starts_with(['?', '*', '{']));
        !text.starts_with(&start[..start.len().saturating_sub(optional)])
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::{Options, Source, analyse};

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::with_cases(400)
        })]

        #[test]
        fn the_short_cuts_agree_with_the_regex(
            pattern in r"(a|b|ab|\||\(|\)|\.\*|\.\+|\?|\^|\$|\(\?:){0,6}",
            text in "[ab]{0,3}",
        ) {
            if re2::check(&pattern).is_ok() {
                let regex = re2::to_regex(&format!("^(?s:{pattern})$")).unwrap();
                let ours = analyse(&[Source::new("", "")], &Options::default(), |config| {
                    matches(Graph::of(config), &pattern, &text)
                });
                prop_assert_eq!(ours, Some(regex.is_match(&text)));
            }
        }
    }
}
