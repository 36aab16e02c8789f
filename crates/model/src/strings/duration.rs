//! Durations, as Go's `time.ParseDuration` reads them.

use super::Fault;
use super::quantity::{Measure, Term, split};

pub const SECOND: i64 = 1_000_000_000;

const DURATION: Measure = Measure {
    noun: "duration",
    help: "write a number and a unit, such as \"30s\" or \"1h30m\"; \
           the units are ns, us, ms, s, m and h",
    scale,
};

/// In nanoseconds.
pub fn parse(text: &str) -> Result<i64, Fault> {
    DURATION.parse(text).map_err(|fault| match respell(text) {
        Some(meant) => fault.meant(meant),
        None => fault,
    })
}

fn scale(unit: &str) -> Option<u64> {
    Some(match unit {
        "ns" => 1,
        // The micro sign, and the Greek letter.
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND as u64,
        "m" => 60 * SECOND as u64,
        "h" => 3600 * SECOND as u64,
        _ => return None,
    })
}

/// `7d` as `168h`, and `5 min` as `5m`.
fn respell(text: &str) -> Option<String> {
    let (negative, terms) = split(text.trim());
    let mut meant = String::from(if negative { "-" } else { "" });
    for Term { number, unit } in terms {
        let (times, unit) = match unit.trim() {
            // Minutes or months.
            "M" => return None,
            unit if scale(unit).is_some() => (1.0, unit),
            unit => match unit.to_lowercase().as_str() {
                "ms" | "msec" | "millis" | "milliseconds" => (1.0, "ms"),
                "s" | "sec" | "secs" | "second" | "seconds" => (1.0, "s"),
                "min" | "mins" | "minute" | "minutes" => (1.0, "m"),
                "h" | "hr" | "hrs" | "hour" | "hours" => (1.0, "h"),
                "d" | "day" | "days" => (24.0, "h"),
                "w" | "week" | "weeks" => (7.0 * 24.0, "h"),
                "y" | "year" | "years" => (365.0 * 24.0, "h"),
                _ => return None,
            },
        };
        let number = (number.parse::<f64>().ok()? * times * 1e9).round() / 1e9;
        meant += &format!("{number}{unit}");
    }
    DURATION.parse(&meant).is_ok().then_some(meant)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_go_reads_has_its_value() {
        for (text, nanoseconds) in [
            ("0", 0),
            ("-0", 0),
            ("1h30m", 5400 * SECOND),
            ("-1.5s", -1_500_000_000),
            (".5ms", 500_000),
            ("1.µs", 1000),
            ("9223372036854775807ns", i64::MAX),
            ("-9223372036854775808ns", i64::MIN),
        ] {
            assert_eq!(parse(text), Ok(nanoseconds), "{text}");
        }
    }

    #[test]
    fn what_go_refuses_is_respelled_only_where_that_is_sure() {
        for (text, meant) in [
            ("7d", Some("168h")),
            ("1.1d", Some("26.4h")),
            ("5 min", Some("5m")),
            ("1h 30m", Some("1h30m")),
            (" 10S", Some("10s")),
            ("1M", None),
            ("30", None),
            ("00", None),
            ("", None),
            (".s", None),
            ("1..2s", None),
            ("2562048h", None),
            ("300y", None),
        ] {
            assert_eq!(parse(text).unwrap_err().meant.as_deref(), meant, "{text}");
        }
    }
}
