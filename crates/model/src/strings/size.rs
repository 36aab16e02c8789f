//! Sizes, as Alloy reads them: `KiB` and `KB` are both 1024 bytes.

use super::Fault;
use super::quantity::{Measure, Term, split};

const HELP: &str = "write a number and a unit, such as \"512KiB\"; \
                    the units are B, KiB, MiB, GiB, TiB, PiB and EiB";
const BINARY: Measure = Measure { noun: "size", help: HELP, scale: |unit| scale(unit, "iB") };
const SHORT: Measure = Measure { noun: "size", help: HELP, scale: |unit| scale(unit, "B") };

/// In bytes. One size can't mix the two spellings.
pub fn parse(text: &str) -> Result<i64, Fault> {
    SHORT.parse(text).or_else(|_| BINARY.parse(text)).map_err(|fault| match respell(text) {
        Some(meant) => fault.meant(meant),
        None => fault,
    })
}

fn scale(unit: &str, suffix: &str) -> Option<u64> {
    if unit == "B" {
        return Some(1);
    }
    let prefix = unit.strip_suffix(suffix)?;
    let power = ["K", "M", "G", "T", "P", "E"].iter().position(|known| *known == prefix)?;
    Some(1024 << (10 * power))
}

/// `10 mb` and Kubernetes' `10Mi` as `10MiB`.
fn respell(text: &str) -> Option<String> {
    let (negative, terms) = split(text.trim());
    let mut meant = String::from(if negative { "-" } else { "" });
    for Term { number, unit } in terms {
        let unit = unit.trim().to_uppercase();
        meant += &match unit.trim_end_matches('B').trim_end_matches('I') {
            "" => format!("{number}{unit}"),
            prefix => format!("{number}{prefix}iB"),
        };
    }
    BINARY.parse(&meant).is_ok().then_some(meant)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_count_in_1024s() {
        for (text, bytes) in
            [("0", 0), ("1KB", 1024), ("1.5MiB", 3 << 19), ("1GiB1B", (1 << 30) + 1)]
        {
            assert_eq!(parse(text), Ok(bytes), "{text}");
        }
    }

    #[test]
    fn other_spellings_are_refused() {
        for (text, meant) in [
            ("1kB", Some("1KiB")),
            ("10 MB", Some("10MiB")),
            ("512Mi", Some("512MiB")),
            ("1MB1KiB", Some("1MiB1KiB")),
            ("1024", None),
            ("8EiB", None),
            ("big", None),
        ] {
            assert_eq!(parse(text).unwrap_err().meant.as_deref(), meant, "{text}");
        }
    }
}
