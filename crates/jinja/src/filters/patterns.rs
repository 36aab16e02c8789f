//! Filters with regular expressions. A pattern that needs backtracking gives no result.

use regex::{Captures, Regex, RegexBuilder};

use super::Arguments;
use crate::value::{MAX_SIZE, Value};

const MAX_PATTERN_BYTES: usize = 1000;
const MAX_COMPILED_BYTES: usize = 256 << 10;
/// The most `steps` that one search may take.
const MAX_STEPS: usize = 4_000_000;

/// At worst, each match in a text reads the rest of it, with each state of the pattern.
fn steps(text_bytes: usize, pattern: &str) -> usize {
    // A count, as in `a{100}`, multiplies the states.
    let counts = pattern.split('{').skip(1).filter_map(|rest| {
        let (counts, _) = rest.split_once('}')?;
        counts.split(',').filter_map(|count| count.trim().parse::<usize>().ok()).max()
    });
    let states = counts.fold(pattern.len(), |states, count| states.saturating_mul(count.max(1)));
    states.saturating_mul(text_bytes).saturating_mul(text_bytes)
}

/// The work of one search with a pattern that is among the arguments, in bytes handled.
pub fn cost(input: &Value, arguments: &Arguments) -> usize {
    const COMPILING: usize = 8_000;
    const STEPS_OF_A_BYTE: usize = 8;
    let patterns = arguments.values().filter_map(Value::as_str);
    let most = patterns.map(|pattern| steps(input.size(), pattern)).max().unwrap_or(0);
    COMPILING + most.min(MAX_STEPS) / STEPS_OF_A_BYTE
}

pub fn filter(name: &str, input: &Value, arguments: &Arguments) -> Option<Value> {
    if !name.starts_with("regex_") {
        return None;
    }
    let text = input.to_text()?;
    match name {
        "regex_escape" => {
            let mut escaped = String::new();
            for character in text.chars() {
                if "()[]{}?*+-|^$\\.&~# \t\n\r".contains(character) {
                    escaped.push('\\');
                }
                escaped.push(character);
            }
            Some(Value::text(escaped))
        }
        "regex_search" => {
            let found = compile(&text, arguments)?.find(&text);
            Some(found.map_or(Value::None, |found| Value::text(found.as_str())))
        }
        "regex_replace" => {
            let (regex, replacement) =
                (compile(&text, arguments)?, arguments.text(1, "replacement", "")?);
            let (mut replaced, mut done) = (String::new(), 0);
            for groups in regex.captures_iter(&text) {
                let whole = groups.get(0)?;
                replaced += &text[done..whole.start()];
                expand(replacement, &groups, &mut replaced)?;
                done = whole.end();
                // Python finds an empty match right after another match, and this crate does not.
                if !whole.is_empty()
                    && regex.find_at(&text, done).is_some_and(|it| it.end() == done)
                {
                    return None;
                }
            }
            Some(Value::text(replaced + &text[done..]))
        }
        _ => None,
    }
}

/// The pattern that is the first argument, for a search in `text`.
pub fn compile(text: &str, arguments: &Arguments) -> Option<Regex> {
    let pattern = arguments.get(0, "pattern")?.as_str()?;
    if steps(text.len().max(1), pattern) > MAX_STEPS || pattern.len() > MAX_PATTERN_BYTES {
        return None;
    }
    RegexBuilder::new(pattern)
        .case_insensitive(arguments.flag(usize::MAX, "ignorecase", false)?)
        .multi_line(arguments.flag(usize::MAX, "multiline", false)?)
        .size_limit(MAX_COMPILED_BYTES)
        .build()
        .ok()
}

/// Adds a replacement in Python's syntax, with `\1` or `\g<name>` for a group.
fn expand(mut replacement: &str, groups: &Captures, out: &mut String) -> Option<()> {
    while let Some((before, after)) = replacement.split_once('\\') {
        *out += before;
        let (text, rest) = match after.strip_prefix("g<") {
            Some(named) => {
                let (name, rest) = named.split_once('>')?;
                let group = name.parse().map_or_else(|_| groups.name(name), |it| groups.get(it));
                (group.map_or("", |group| group.as_str()), rest)
            }
            None => {
                let (escape, rest) = after.split_at_checked(1)?;
                let text = match escape.as_bytes() {
                    [digit @ b'1'..=b'9'] if !rest.starts_with(|it: char| it.is_ascii_digit()) => {
                        groups.get(usize::from(digit - b'0')).map_or("", |group| group.as_str())
                    }
                    b"\\" => "\\",
                    b"n" => "\n",
                    [sign] if sign.is_ascii_punctuation() => &replacement[before.len()..][..2],
                    _ => return None,
                };
                (text, rest)
            }
        };
        *out += text;
        replacement = rest;
        if out.len() > MAX_SIZE {
            return None;
        }
    }
    *out += replacement;
    if out.len() > MAX_SIZE { None } else { Some(()) }
}
