//! What reads logs: patterns, times, encodings and files.

use super::{Flaw, Verdict, unless};
use crate::catalogue::facts::lists::{ENCODINGS, TIME_ZONES};
use crate::strings::re2;

/// The pattern language of LogQL: text, with `<name>` and `<_>` between.
pub fn loki_pattern(text: &str) -> Verdict {
    let (mut names, mut follows_capture) = (rustc_hash::FxHashSet::default(), false);
    for part in text.split('<').skip(1) {
        let capture = part.split_once('>').filter(|(name, _)| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        });
        if let Some((name, _)) = capture {
            unless(
                !follows_capture,
                "has two captures with nothing between them",
                "put the text that parts them in between",
            )?;
            unless(
                name == "_" || names.insert(name),
                "has two captures of one name",
                "rename one, or write `<_>` to skip it",
            )?;
        }
        follows_capture = capture.is_some_and(|(_, after)| after.is_empty());
    }
    unless(!names.is_empty(), "captures nothing", "name a part of the line, as in `<method> <_>`")
}

pub fn journal_matches(text: &str) -> Verdict {
    let is_field = |name: &str| {
        !name.is_empty()
            && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
    };
    let all_hold = text
        .split_whitespace()
        .all(|word| word.split_once('=').is_some_and(|(name, _)| is_field(name)));
    unless(
        all_hold,
        "holds a word that is not `FIELD=value`",
        "write matches such as \"_SYSTEMD_UNIT=ssh.service PRIORITY=3\", with the fields in capitals",
    )
}

pub fn time_zone(text: &str) -> Verdict {
    // A system's database also has these two copies of each zone.
    let name = text.trim_start_matches("posix/").trim_start_matches("right/");
    let is_listed = TIME_ZONES.binary_search(&name.trim_end_matches('/')).is_ok();
    unless(
        is_listed || matches!(text, "" | "Local" | "localtime" | "posixrules"),
        "is not a time zone",
        "use a name of the IANA database, such as \"Europe/Berlin\" or \"UTC\"",
    )
}

pub fn iana_encoding(text: &str) -> Verdict {
    unless(
        text.is_empty() || ENCODINGS.binary_search(&text.trim().to_lowercase().as_str()).is_ok(),
        "is not a character set that Alloy can read",
        "use IANA's name of it, such as \"UTF-8\", \"UTF-16LE\" or \"ISO-8859-1\"",
    )
}

/// The Collector has a few names of its own.
pub fn collector_encoding(text: &str) -> Verdict {
    const OWN: [&str; 6] = ["utf8", "utf16", "utf-8-raw", "utf8-raw", "ascii", "nop"];
    if OWN.iter().any(|own| own.eq_ignore_ascii_case(text)) { Ok(()) } else { iana_encoding(text) }
}

/// As the `doublestar` module reads it.
pub fn glob(text: &str) -> Verdict {
    const BROKEN: Flaw = Flaw(
        "is not a glob pattern",
        "close each `[` and `{`, and write a backslash before one that is meant as text",
    );
    let (mut signs, mut depth) = (text.chars().peekable(), 0_usize);
    while let Some(sign) = signs.next() {
        match sign {
            // On Windows it parts the folders.
            '\\' if text.contains(":\\") => {}
            '\\' => drop(signs.next().ok_or(BROKEN)?),
            '[' => {
                signs.next_if(|sign| matches!(sign, '^' | '!'));
                signs.next().filter(|first| *first != ']').ok_or(BROKEN)?;
                signs.find(|sign| *sign == ']').ok_or(BROKEN)?;
            }
            '{' => depth += 1,
            '}' => depth = depth.checked_sub(1).ok_or(BROKEN)?,
            _ => {}
        }
    }
    if depth == 0 { Ok(()) } else { Err(BROKEN) }
}

/// Another rule reports a pattern that does not compile.
pub fn only_named_groups(text: &str) -> Verdict {
    let is_fine = |groups: re2::Groups| groups.count() == groups.named().count().max(1);
    unless(
        text.is_empty() || re2::check(text).map_or(true, is_fine),
        "needs a group, and a name for each",
        "write groups as `(?P<name>...)`, or as `(?:...)` to capture nothing",
    )
}

pub fn path_with_one_star(text: &str) -> Verdict {
    unless(
        text.matches('*').count() == 1 && !text.starts_with('*'),
        "needs exactly one `*`, after its start,",
        "write `*` where the attribute's value goes, as in \"/var/log/otel/*.json\"",
    )
}
