//! Fills in a unit's variables and specifiers, as far as they are known.

use rustc_hash::FxHashMap;

use super::env_file::is_key;
use super::unit_file::{Word, words};

/// Stands in a word for text that is known only when the unit starts.
const UNKNOWN: char = '\0';

/// The service's variables. A value may be a secret, so a message quotes no flag's value.
#[derive(Default)]
pub struct Variables {
    pub values: FxHashMap<String, String>,
    /// Whether a variable that is not in `values` is known to be unset.
    pub complete: bool,
}

impl Variables {
    fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).or(self.complete.then_some(""))
    }

    /// `$NAME` alone becomes any number of words, and `${NAME}` stays within its word.
    pub fn expand(&self, word: &Word) -> Option<Vec<Word>> {
        let at_word = |text| Word { text, at: word.at };
        if let Some(name) = word.text.strip_prefix('$').filter(|name| is_key(name.as_bytes())) {
            let split = words(self.get(name)?.char_indices(), 0);
            return Some(split.into_iter().map(|part| at_word(part.text)).collect());
        }
        let specified = specify(&word.text);
        let mut pieces = specified.split("${");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
            text.extend(self.get(name).map_or(vec![UNKNOWN], |value| value.chars().collect()));
            text += rest;
        }
        Some(vec![at_word(text)])
    }
}

/// Fills in the `%` specifiers of a system unit that name a fixed directory.
pub fn specify(text: &str) -> String {
    let mut specified = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '%' {
            specified.push(character);
            continue;
        }
        specified += match characters.next() {
            Some('S') => "/var/lib",
            Some('C') => "/var/cache",
            Some('L') => "/var/log",
            Some('E') => "/etc",
            Some('t') => "/run",
            Some('T') => "/tmp",
            Some('%') | None => "%",
            Some(_) => "\0",
        };
    }
    specified
}

pub fn known(text: &str) -> Option<&str> {
    (!text.contains(UNKNOWN)).then_some(text)
}
