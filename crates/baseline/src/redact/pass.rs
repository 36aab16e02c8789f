//! A search for secrets, written once, and its pattern for each of Alloy's three ways to replace.
//!
//! The patterns are Go's, and have no groups of their own. Go has no look-ahead, so an exception is
//! a form that matches first and hides nothing.

use std::collections::BTreeSet;

use alloy_host_diagnostic::secret::REDACTED;
use regex_syntax::escape;

#[derive(Clone)]
pub enum Form {
    /// What stands before and after the secret stays.
    Hide {
        before: String,
        secret: String,
        after: String,
    },
    Keep(String),
    /// Forms with the same start. The first that matches counts.
    After(String, Vec<Form>),
}

pub fn hide(before: &str, secret: &str, after: &str) -> Form {
    Form::Hide { before: before.into(), secret: secret.into(), after: after.into() }
}

#[derive(Clone)]
pub struct Pass {
    pub forms: Vec<Form>,
    pub replacement: &'static str,
    /// What each pattern starts with: one of the switches, or nothing.
    pub switch: &'static str,
}

impl Pass {
    pub fn new(switch: &'static str, forms: Vec<Form>) -> Self {
        Self { forms, replacement: REDACTED, switch }
    }

    /// The pattern for `stage.replace`, which replaces each group that takes part in a match.
    pub fn with_secrets_in_groups(&self) -> String {
        fn pattern(forms: &[Form]) -> String {
            any(forms.iter().map(|form| match form {
                Form::Hide { before, secret, after } => format!("{before}({secret}){after}"),
                Form::Keep(text) => text.clone(),
                Form::After(start, forms) => format!("{start}{}", pattern(forms)),
            }))
        }
        format!("{}{}", self.switch, pattern(&self.forms))
    }

    /// The pattern for OTTL and relabelling. They replace a whole match, so the groups are what stays.
    pub fn with_the_rest_in_groups(&self, groups: &mut Groups) -> String {
        format!("{}{}", self.switch, groups.pattern(&self.forms))
    }

    pub fn without_exceptions(mut self) -> Self {
        fn strip(forms: &mut Vec<Form>) {
            forms.retain_mut(|form| match form {
                Form::Hide { .. } => true,
                Form::Keep(_) => false,
                Form::After(_, forms) => {
                    strip(forms);
                    !forms.is_empty()
                }
            });
        }
        strip(&mut self.forms);
        self
    }
}

/// The references to a pattern's groups, by where their text stands.
#[derive(Default)]
pub struct Groups {
    pub count: usize,
    pub before: String,
    pub kept: String,
    pub after: String,
}

impl Groups {
    fn pattern(&mut self, forms: &[Form]) -> String {
        any(forms.iter().map(|form| match form {
            Form::Hide { before, secret, after } => {
                let before = group(before, &mut self.count, &mut self.before);
                format!("{before}(?:{secret}){}", group(after, &mut self.count, &mut self.after))
            }
            Form::Keep(text) => group(text, &mut self.count, &mut self.kept),
            Form::After(start, forms) => {
                group(start, &mut self.count, &mut self.before) + &self.pattern(forms)
            }
        }))
    }
}

fn group(pattern: &str, count: &mut usize, references: &mut String) -> String {
    if pattern.is_empty() {
        return String::new();
    }
    *count += 1;
    *references += &format!("${{{count}}}");
    format!("({pattern})")
}

/// What a text must hold for a pass to find anything in it.
#[derive(Clone)]
pub struct Hint {
    pub text: String,
    /// A pattern for what follows, where the text alone is common.
    pub then: &'static str,
}

pub fn hints<'a>(texts: impl IntoIterator<Item = &'a str>, then: &'static str) -> Vec<Hint> {
    texts.into_iter().map(|text| Hint { text: text.into(), then }).collect()
}

/// Passes that run in this order, on a text that has one of the hints.
pub struct Search {
    pub hints: Vec<Hint>,
    pub passes: Vec<Pass>,
    /// Go finds a pattern that starts with fixed text as fast as it would find the hint.
    pub is_quick: bool,
}

impl Search {
    pub fn quick(hints: Vec<Hint>, passes: Vec<Pass>) -> Self {
        Self { hints, passes, is_quick: true }
    }

    pub fn slow(hints: Vec<Hint>, passes: Vec<Pass>) -> Self {
        Self { hints, passes, is_quick: false }
    }
}

/// The hints' texts, less each that holds another.
pub fn least_hints(searches: &[Search]) -> BTreeSet<&str> {
    let all = || searches.iter().flat_map(|search| &search.hints).map(|hint| &*hint.text);
    let holds_another = |text: &str| all().any(|other| other != text && text.contains(other));
    all().filter(|text| !text.is_empty() && !holds_another(text)).collect()
}

/// A pattern that every hinted text matches, and a few more. Go tries each alternative at each
/// byte, so one class of all first letters stands before them.
pub fn hint_pattern(searches: &[Search]) -> String {
    let hints = least_hints(searches);
    let (long, short): (Vec<_>, Vec<_>) = hints.iter().partition(|text| text.len() > 3);
    let parts = long.iter().filter_map(|text: &&&str| text.split_at_checked(1));
    let (firsts, rests): (BTreeSet<_>, BTreeSet<_>) =
        parts.map(|(first, rest)| (escape(first), escape(rest))).unzip();
    let long = format!("[{}]{}", String::from_iter(firsts), any(rests));
    any(short.into_iter().map(|text| escape(text)).chain([long]))
}

pub fn any(patterns: impl IntoIterator<Item = String>) -> String {
    format!("(?:{})", Vec::from_iter(patterns).join("|"))
}

/// One of these texts. In order, Go finds what they have in common.
pub fn any_text<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    any(BTreeSet::from_iter(texts).into_iter().rev().map(escape))
}
