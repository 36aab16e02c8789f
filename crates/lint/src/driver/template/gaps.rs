//! What could not be checked in a template. One finding says all of it.

use std::collections::BTreeMap;

use alloy_host_diagnostic::Level;
use alloy_host_jinja::{Rendering, Skipped};
use alloy_host_syntax::Span;

use super::at;
use crate::Finding;
use crate::driver::NOT_LINTED;

#[derive(Default)]
pub struct Gaps {
    /// Whether a missing variable is worth a word: it is if the user has given variables.
    names_variables: bool,
    skipped: BTreeMap<Skipped, Span>,
    /// A value that stands for whole statements, or that keeps the config from parsing.
    unknown_code: Option<Span>,
    pub unexplored: Option<Span>,
    pub hit_limit: bool,
}

impl Gaps {
    pub fn new(names_variables: bool) -> Self {
        Self { names_variables, ..Self::default() }
    }

    pub fn add(&mut self, rendering: &Rendering, unknown_code: Option<Span>) {
        for (what, place) in &rendering.skipped {
            if self.names_variables || !matches!(what, Skipped::Variable(_)) {
                self.skipped.entry(what.clone()).or_insert(*place);
            }
        }
        self.unknown_code = self.unknown_code.or(unknown_code);
    }

    pub fn finding(&self, unread_files: &[String]) -> Option<Finding> {
        const MAX_NAMED: usize = 6;
        if self.hit_limit {
            let message = "this template passes the limit of work or of nesting, so it was not \
                           checked in full";
            let help = "look for a macro that calls itself, or for a very long loop";
            return Some(at(NOT_LINTED, Level::Warning, Span::default(), message, help));
        }
        let mut gaps = Vec::new();
        for (what, place) in &self.skipped {
            let name = match what {
                Skipped::Tag(tag) => format!("`{{% {tag} %}}`"),
                Skipped::Call(name) => format!("`{name}()`"),
                Skipped::Variable(name) => format!("`{name}`"),
            };
            gaps.push((*place, name));
        }
        if let Some(place) = self.unknown_code
            && !gaps.iter().any(|(other, _)| place.contains(other.start))
        {
            gaps.push((place, "Alloy code that a variable holds".to_owned()));
        }
        gaps.extend(self.unexplored.map(|place| (place, "some of the many branches".to_owned())));
        gaps.sort();
        gaps.extend(
            unread_files.iter().map(|name| (Span::default(), format!("the role's {name}"))),
        );
        let place = gaps.first()?.0;
        let mut names: Vec<_> = gaps.iter().take(MAX_NAMED).map(|(_, name)| name.clone()).collect();
        if gaps.len() > MAX_NAMED {
            names.push(format!("and {} more", gaps.len() - MAX_NAMED));
        }
        let message = format!("passed over what can't be evaluated here: {}", names.join(", "));
        let help = "give variables with `--vars FILE`; to check all of it, put \
                    `validate: alloy-host lint %s` in the task";
        Some(at(NOT_LINTED, Level::Note, place, &message, help))
    }
}
