//! The values that a host keeps secret. Pasted into a config, they have no name or shape to tell them by.

use std::collections::BTreeSet;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::shapes::embedded_secrets;
use alloy_host_diagnostic::secret::{REDACTED, is_secret};
use alloy_host_runtime::env_file::EnvFile;

/// A shorter value would be found all over any text.
const SHORTEST: usize = 4;

/// It has no `Debug`, as it holds secrets.
#[derive(Clone, Default)]
pub struct KnownSecrets {
    /// Each value, in each spelling that a config may have for it.
    all: BTreeSet<String>,
    /// Those that are credentials by their name or their shape. The others may be URLs or ports.
    credentials: BTreeSet<String>,
}

impl KnownSecrets {
    pub fn add(&mut self, name: &str, value: &str) {
        let is_credential = is_secret(name, value);
        let passwords = embedded_secrets(value).into_iter().filter_map(|range| value.get(range));
        let parts = value.lines().map(str::trim).chain(passwords);
        for part in parts.filter(|part| part.len() >= SHORTEST) {
            let in_a_string = part.replace('\\', r"\\").replace('"', "\\\"");
            let in_a_unit = in_a_string.replace('%', "%%");
            let spellings = [part.to_owned(), in_a_string, in_a_unit];
            if is_credential {
                self.credentials.extend(spellings.clone());
            }
            self.all.extend(spellings);
        }
    }

    pub fn add_file(&mut self, file: &EnvFile) {
        for entry in &file.entries {
            self.add(&entry.key, entry.value.expose());
        }
    }

    pub fn has_credential(&self, text: &str) -> bool {
        self.credentials.iter().any(|value| text.contains(value))
    }

    pub fn hide(&self, text: &str) -> String {
        without(text, &self.all)
    }

    /// As `hide`, but the lines of `ours` stay whole: a word there may equal a value by chance.
    pub fn hide_beside(&self, text: &str, ours: &str) -> String {
        let ours = BTreeSet::from_iter(ours.lines());
        let shown = |line: &str| {
            if ours.contains(line.trim_end_matches('\n')) {
                line.to_owned()
            } else {
                self.hide(line)
            }
        };
        text.split_inclusive('\n').map(shown).collect()
    }

    /// One that shows a line of a file may quote any value. The others keep their URLs and ports.
    pub fn hide_in(&self, found: &mut Diagnostic) {
        let values = if found.excerpt.is_some() { &self.all } else { &self.credentials };
        found.message = without(&found.message, values);
        found.help = found.help.as_deref().map(|help| without(help, values));
        if let Some(excerpt) = &mut found.excerpt {
            // The width stays, so that the mark does.
            for range in places(&excerpt.text, values) {
                excerpt.text.replace_range(range.clone(), &"*".repeat(range.len()));
            }
        }
    }
}

fn places(text: &str, values: &BTreeSet<String>) -> Vec<std::ops::Range<usize>> {
    let matches = values.iter().flat_map(|value| text.match_indices(value.as_str()));
    let mut places: Vec<_> = matches.map(|(start, value)| start..start + value.len()).collect();
    places.sort_by_key(|place| place.start);
    places.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    places
}

fn without(text: &str, values: &BTreeSet<String>) -> String {
    let mut shown = text.to_owned();
    for place in places(text, values).into_iter().rev() {
        shown.replace_range(place, REDACTED);
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_in_each_spelling_and_in_part() {
        let mut known = KnownSecrets::default();
        known.add("A", "quo\"te\\d%");
        known.add("DSN", "postgres://ops:inner-word@db/shop");
        known.add("PEM", "first-line\nsecond-line");
        known.add("OVERLAPS", "line-and-more");
        known.add("SHORT", "x");
        for (text, shown) in [
            (r#"x = "quo\"te\\d%""#, r#"x = "<redacted>""#),
            (r#"Environment="A=quo\"te\\d%%""#, r#"Environment="A=<redacted>""#),
            ("x = inner-word", "x = <redacted>"),
            ("é second-line-and-more é", "é <redacted> é"),
        ] {
            assert_eq!(known.hide(text), shown);
        }
        assert!(known.has_credential("inner-word") && !known.has_credential("first-line"));
        assert_eq!(
            known.hide_beside("first-line\na first-line", "first-line"),
            "first-line\na <redacted>"
        );
    }
}
