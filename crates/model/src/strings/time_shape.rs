//! Whether the text that a regex captures can be a time in some layout.
//!
//! Both are reduced to runs of digits, runs of letters and separators, and compared from the left
//! for as long as both are certain.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::layout::{self, Field};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Run {
    Digits,
    Letters,
    Blank,
    Sign(u8),
    /// Go takes a fraction after the seconds, whether the layout has one or not.
    MaybeFraction,
    /// Some text, of which nothing more is known.
    Something,
    Unknown,
}

/// True only if no text of the named group parses.
pub fn never_fits(pattern: &str, group: &str, layout: &str) -> bool {
    let parsed = ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern);
    let Some(captured) = parsed.as_ref().ok().and_then(|hir| find(hir, group)) else {
        return false;
    };
    let mut given = Vec::new();
    add_runs(captured, &mut given);
    given.dedup_by(merges);
    let mut wanted: Vec<_> = layout::parts(layout).flat_map(runs_of_part).flatten().collect();
    wanted.dedup_by(merges);
    differ(&given, &wanted)
}

fn merges(a: &mut Run, b: &mut Run) -> bool {
    a == b && !matches!(a, Run::Sign(_))
}

fn differ(mut given: &[Run], mut wanted: &[Run]) -> bool {
    loop {
        (given, wanted) = match (given, wanted) {
            ([Run::Unknown, ..], _) | (_, [Run::Unknown, ..]) | ([], []) => return false,
            ([Run::Sign(b'.' | b','), Run::Digits, rest @ ..], [Run::MaybeFraction, on @ ..])
            | (rest, [Run::MaybeFraction, on @ ..])
                if !matches!(rest, [Run::Sign(b'.' | b','), Run::Unknown, ..]) =>
            {
                (rest, on)
            }
            (_, [Run::MaybeFraction, ..]) | ([_, ..], [Run::Something, ..]) => return false,
            ([a, rest @ ..], [b, on @ ..]) if a == b => (rest, on),
            _ => return true,
        };
    }
}

fn run_of(byte: u8) -> Run {
    match byte {
        _ if byte.is_ascii_digit() => Run::Digits,
        _ if byte.is_ascii_alphabetic() => Run::Letters,
        _ if byte.is_ascii_whitespace() || byte == 0x0b => Run::Blank,
        _ if byte.is_ascii() => Run::Sign(byte),
        _ => Run::Unknown,
    }
}

fn runs_of_part(part: layout::Part) -> [Option<Run>; 2] {
    let first = part.text.bytes().next().map(run_of);
    match part.field {
        Some(Field::Second) => [first, Some(Run::MaybeFraction)],
        Some(Field::Fraction) => [Some(Run::MaybeFraction), None],
        Some(Field::Zone) => [Some(Run::Something), None],
        Some(_) if part.text.starts_with('_') => [Some(Run::Unknown), None],
        _ => [first, None],
    }
}

fn find<'h>(hir: &'h Hir, group: &str) -> Option<&'h Hir> {
    match hir.kind() {
        HirKind::Capture(capture) if capture.name.as_deref() == Some(group) => Some(&capture.sub),
        kind => kind.subs().iter().find_map(|inner| find(inner, group)),
    }
}

fn add_runs(hir: &Hir, runs: &mut Vec<Run>) {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(text) => runs.extend(text.0.iter().copied().map(run_of)),
        HirKind::Capture(capture) => add_runs(&capture.sub, runs),
        HirKind::Concat(parts) => parts.iter().for_each(|part| add_runs(part, runs)),
        HirKind::Repetition(it) if it.min > 0 && matches!(it.sub.kind(), HirKind::Class(_)) => {
            add_runs(&it.sub, runs);
        }
        HirKind::Class(Class::Bytes(class)) => {
            let mut all = class.iter().flat_map(|range| range.start()..=range.end()).map(run_of);
            let first = all.next().filter(|first| all.all(|run| run == *first));
            runs.push(first.unwrap_or(Run::Unknown));
        }
        _ => runs.push(Run::Unknown),
    }
}

#[cfg(test)]
mod tests {
    use super::never_fits;

    #[test]
    fn only_a_certain_difference_counts() {
        let differs = |regex: &str, layout| never_fits(&format!("^(?P<t>{regex}) x"), "t", layout);
        let (date, plain) = (r"\d{4}-\d\d-\d\d \d+:\d+:\d+", "2006-01-02 15:04:05");
        for end in ["", r"\.\d+", r",\d{3}", r".\d+", r"(\.\d+)?", r"\.\d*", r"\S*"] {
            assert!(!differs(&format!("{date}{end}"), plain), "{end}");
        }
        assert!(!differs(r"[A-Z][a-z]{2}\s+\d+ [\d:]+", "Jan _2 15:04:05"));
        assert!(!differs(r"\d{14}", "20060102150405"));
        assert!(!differs(&format!(r"{date} \+\d+"), "2006-01-02 15:04:05 -0700"));
        assert!(differs(date, "2006-01-02T15:04:05"));
        assert!(differs(date, "2006-01-02 15:04:05Z07:00"));
        assert!(differs(&format!(r"{date} \+\d+"), plain));
        assert!(differs(r"\d+/[A-Za-z]+/\d+", "02/01/2006"));
    }
}
