//! Finds what free text gives under a secret's name: `password=…`, `"api_key": "…"`, `--token …`.

use std::ops::Range;

use super::names::{names_secret, stands_for_secret};

/// The words that may stand before the credential in an `Authorization` header.
pub const SCHEMES: [&str; 6] = ["Bearer", "Basic", "Token", "Digest", "Negotiate", "ApiKey"];

/// The ranges are in order, and do not overlap.
pub fn assigned_secrets(text: &str) -> Vec<Range<usize>> {
    after_signs(text, &['=', ':', ' '])
}

/// Only those of a command line, for a text whose assignments are read in another way.
pub fn flag_secrets(text: &str) -> Vec<Range<usize>> {
    after_signs(text, &[' '])
}

fn after_signs(text: &str, signs: &[char]) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for (sign, _) in text.match_indices(signs) {
        if found.last().is_none_or(|last| last.end <= sign)
            && let Some(value) = value_after(text, sign)
            && !stands_for_secret(&text[value.clone()])
        {
            found.push(value);
        }
    }
    found
}

fn value_after(text: &str, sign: usize) -> Option<Range<usize>> {
    let (before, after) = (&text[..sign], &text[sign + 1..]);
    let is_flag = text[sign..].starts_with(' ');
    let front = if is_flag { before } else { before.trim_end_matches([' ', '"', '\'', '\\']) };
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let name = &front[front.trim_end_matches(is_name).len()..];
    if !names_secret(name) || is_flag && (!name.starts_with("--") || after.starts_with('-')) {
        return None;
    }
    // `token= next=1` gives none, while `token = x` does.
    let is_tight = text[sign..].starts_with('=') && !before.ends_with(' ');
    let value = if is_tight { after } else { after.trim_start_matches([' ', '\t']) };
    let start = text.len() - value.len();
    if let Some(quote) = ["\\\"", "\"", "'", "`"].into_iter().find(|it| value.starts_with(it)) {
        let start = start + quote.len();
        return Some(start..start + quoted_length(&text[start..], quote));
    }
    let scheme = SCHEMES.iter().find_map(|it| value.strip_prefix(it)?.strip_prefix(' '));
    let value = scheme.unwrap_or(value);
    let word = value.split(|c: char| c.is_whitespace() || "\"&".contains(c)).next()?;
    // In `invalid token: signature is wrong`, a sentence goes on.
    let is_word = word.trim_end_matches([':', ',', '.']).chars().all(char::is_alphabetic);
    let goes_on = value[word.len()..].starts_with(' ') || word.starts_with('/');
    let is_prose = text[sign..].starts_with(": ") && scheme.is_none() && is_word && goes_on;
    let start = text.len() - value.len();
    (!is_prose).then(|| start..start + word.len())
}

/// A string that is not closed ends with its line.
fn quoted_length(text: &str, quote: &str) -> usize {
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        if character == '\n' || !is_escaped && text[at..].starts_with(quote) {
            return at;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text.len()
}
