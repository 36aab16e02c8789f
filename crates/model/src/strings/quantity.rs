//! The shape that durations and sizes share: a sign, then numbers with units, as in `-1h30.5m`.

use super::Fault;
use super::fault::shown;

/// One number and its unit. Either may be missing in bad input.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub number: &'a str,
    pub unit: &'a str,
}

/// Whether `text` is negative, and its terms.
pub fn split(text: &str) -> (bool, impl Iterator<Item = Term<'_>>) {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let terms = std::iter::from_fn(move || {
        let is_digit = |character: char| character.is_ascii_digit();
        let after_whole = rest.trim_start_matches(is_digit);
        let after_number = after_whole
            .strip_prefix('.')
            .map_or(after_whole, |rest| rest.trim_start_matches(is_digit));
        let after_unit = after_number.trim_start_matches(|found| found != '.' && !is_digit(found));
        let number = &rest[..rest.len() - after_number.len()];
        let unit = &after_number[..after_number.len() - after_unit.len()];
        (!std::mem::replace(&mut rest, after_unit).is_empty()).then_some(Term { number, unit })
    });
    (text.starts_with('-'), terms)
}

/// A kind of quantity.
pub struct Measure {
    pub noun: &'static str,
    pub help: &'static str,
    pub scale: fn(&str) -> Option<u64>,
}

impl Measure {
    /// In the smallest unit.
    pub fn parse(&self, text: &str) -> Result<i64, Fault> {
        let fault = |cause: &str| {
            Fault::new(0..text.len(), format!("not a {}: {cause}", self.noun), self.help)
        };
        match text {
            "0" | "+0" | "-0" => return Ok(0),
            "" | "+" | "-" => return Err(fault("it is empty")),
            _ => {}
        }
        let (negative, terms) = split(text);
        let mut total = 0i128;
        for Term { number, unit } in terms {
            if matches!(number, "" | ".") {
                return Err(fault("it must start with a number"));
            }
            let scale = (self.scale)(unit).ok_or_else(|| match unit {
                "" => fault("each number needs a unit"),
                _ if unit.contains(char::is_whitespace) => fault("it may hold no blanks"),
                _ => fault(&format!("{} is not a unit", shown(unit))),
            })?;
            total = total.saturating_add(scaled(number, scale));
        }
        i64::try_from(if negative { -total } else { total }).map_err(|_| fault("it is too large"))
    }
}

fn scaled(number: &str, scale: u64) -> i128 {
    let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
    let whole = whole
        .bytes()
        .fold(0i128, |sum, digit| sum.saturating_mul(10).saturating_add(i128::from(digit - b'0')));
    // Digits beyond these are lost to Go too.
    let digits = fraction.bytes().skip(1).take(18);
    let (parts, of) = digits
        .fold((0u64, 1.0), |(sum, of), digit| (sum * 10 + u64::from(digit - b'0'), of * 10.0));
    let fraction = (parts as f64 * (scale as f64 / of)) as i128;
    whole.saturating_mul(i128::from(scale)).saturating_add(fraction)
}
