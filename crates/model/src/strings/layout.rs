//! Go's layouts of time, which spell the reference time `Mon Jan 2 15:04:05 MST 2006`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Year,
    Month,
    Day,
    DayOfYear,
    Weekday,
    Hour,
    Hour12,
    Minute,
    Second,
    Fraction,
    Meridiem,
    Zone,
}

/// A field as it is spelled, or one character that stands for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part<'a> {
    pub field: Option<Field>,
    pub text: &'a str,
}

/// The names that `stage.timestamp` takes in place of a layout. Those of Unix time have none.
pub const NAMED: [(&str, &str); 14] = [
    ("ANSIC", "Mon Jan _2 15:04:05 2006"),
    ("RFC1123", "Mon, 02 Jan 2006 15:04:05 MST"),
    ("RFC1123Z", "Mon, 02 Jan 2006 15:04:05 -0700"),
    ("RFC3339", "2006-01-02T15:04:05Z07:00"),
    ("RFC3339Nano", "2006-01-02T15:04:05.999999999Z07:00"),
    ("RFC822", "02 Jan 06 15:04 MST"),
    ("RFC822Z", "02 Jan 06 15:04 -0700"),
    ("RFC850", "Monday, 02-Jan-06 15:04:05 MST"),
    ("RubyDate", "Mon Jan 02 15:04:05 -0700 2006"),
    ("Unix", ""),
    ("UnixDate", "Mon Jan _2 15:04:05 MST 2006"),
    ("UnixMs", ""),
    ("UnixNs", ""),
    ("UnixUs", ""),
];

/// Where one spelling starts another, the longer comes first.
const SPELLINGS: [(Field, &[&str]); 11] = [
    (Field::Year, &["2006", "06"]),
    (Field::Hour, &["15"]),
    (Field::Month, &["January", "Jan", "01", "1"]),
    (Field::DayOfYear, &["002", "__2"]),
    (Field::Day, &["02", "_2", "2"]),
    (Field::Weekday, &["Monday", "Mon"]),
    (Field::Hour12, &["03", "3"]),
    (Field::Minute, &["04", "4"]),
    (Field::Second, &["05", "5"]),
    (Field::Meridiem, &["PM", "pm"]),
    (
        Field::Zone,
        &[
            "MST",
            "-07:00:00",
            "-070000",
            "-07:00",
            "-0700",
            "-07",
            "Z07:00:00",
            "Z070000",
            "Z07:00",
            "Z0700",
            "Z07",
        ],
    ),
];

pub fn parts(layout: &str) -> impl Iterator<Item = Part<'_>> {
    let mut rest = layout;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let (field, length) = field_at(rest).unzip();
        let (text, after) = rest.split_at(length.unwrap_or(first.len_utf8()));
        rest = after;
        Some(Part { field, text })
    })
}

fn field_at(text: &str) -> Option<(Field, usize)> {
    if let Some(after) = text.strip_prefix(['.', ',']) {
        let digit = after.chars().next().filter(|it| matches!(it, '0' | '9'))?;
        let rest = after.trim_start_matches(digit);
        let is_whole = !rest.starts_with(|c: char| c.is_ascii_digit());
        return is_whole.then_some((Field::Fraction, text.len() - rest.len()));
    }
    if text.starts_with("_2006") {
        return None;
    }
    SPELLINGS.iter().find_map(|(field, spellings)| {
        Some((*field, spellings.iter().find(|it| text.starts_with(**it))?.len()))
    })
}

#[cfg(test)]
mod tests {
    use super::Field::*;
    use super::*;

    #[test]
    fn fields_are_found_as_go_finds_them() {
        let fields = |layout| parts(layout).filter_map(|it| it.field).collect::<Vec<_>>();
        assert_eq!(fields(NAMED[4].1), [Year, Month, Day, Hour, Minute, Second, Fraction, Zone]);
        assert_eq!(fields("02.01.2006"), [Day, Month, Year]);
        assert_eq!(fields("20060102_150405"), [Year, Month, Day, Hour, Minute, Second]);
        assert_eq!(fields("é_2006 _2 3PM"), [Year, Day, Hour12, Meridiem]);
        assert_eq!(fields("2021"), [Day, Day, Month]);
    }
}
