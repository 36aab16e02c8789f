//! Numbers, durations and sizes.

use std::time::Duration;

use alloy_host_model::strings::duration;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Invalid, Value, text, text_type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Whole<const LEAST: u32, const MOST: u32>(u32);

pub type Port = Whole<1, 65535>;
pub type Count = Whole<1, { i32::MAX as u32 }>;

impl<const LEAST: u32, const MOST: u32> Whole<LEAST, MOST> {
    pub fn get(self) -> u32 {
        self.0
    }
}

impl Port {
    pub fn number(self) -> u16 {
        self.0 as u16
    }
}

impl<const LEAST: u32, const MOST: u32> Value for Whole<LEAST, MOST> {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let digits = text(json).unwrap_or_default();
        match digits.trim().parse::<u32>() {
            // Refuses "+1", and "010", which YAML 1.1 reads as 8.
            Ok(number)
                if (LEAST..=MOST).contains(&number) && number.to_string() == digits.trim() =>
            {
                Ok(Self(number))
            }
            _ => Err(Invalid::expected(
                &format!("a whole number from {LEAST} to {MOST}"),
                "digits only, with no leading zero",
            )),
        }
    }

    fn schema() -> Json {
        json!({"type": "integer", "minimum": LEAST, "maximum": MOST})
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ratio(f64);

impl Ratio {
    pub const QUARTER: Self = Self(0.25);
    pub const ALL: Self = Self(1.0);

    /// Rounded, so that 0.07 gives 7 and not 7.000000000000001.
    pub fn percentage(self) -> String {
        ((self.0.abs() * 1e10).round() / 1e8).to_string()
    }
}

impl Value for Ratio {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        match json.as_f64().or_else(|| json.as_str()?.trim().parse().ok()) {
            Some(share) if (0.0..=1.0).contains(&share) => Ok(Self(share)),
            _ => Err(Invalid::expected("a ratio", "a number from 0 to 1, such as 0.25")),
        }
    }

    fn schema() -> Json {
        json!({"type": "number", "minimum": 0, "maximum": 1})
    }
}

/// Go's notation, in whole `ms`, `s`, `m` and `h`.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct GoDuration<const MAY_BE_ZERO: bool = false> {
    text: String,
    #[serde(skip)]
    pub length: Duration,
}

impl<const MAY_BE_ZERO: bool> Value for GoDuration<MAY_BE_ZERO> {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let text = text(json).unwrap_or_default().trim().to_owned();
        let plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"msh".contains(&byte));
        let nanoseconds = if plain && text != "0" { duration::parse(&text).ok() } else { None };
        match nanoseconds.and_then(|count| u64::try_from(count).ok()) {
            Some(0) if !MAY_BE_ZERO => Err(Invalid::new("which is no time", "write more than 0")),
            Some(count) => Ok(Self { text, length: Duration::from_nanos(count) }),
            None => Err(Invalid::expected(
                "a duration",
                "a whole number with ms, s, m or h, such as \"30s\"",
            )),
        }
    }
}

text_type!(
    /// What systemd's `MemoryMax=` takes, and enough for Alloy to start.
    MemorySize,
    |size| {
        let digits = size.trim_end_matches(['K', 'M', 'G', 'T', '%']);
        let number = if digits.starts_with(['+', '0']) { None } else { digits.parse::<u64>().ok() };
        let bytes = |shift: u32| number?.checked_mul(1 << shift);
        let enough = match &size[digits.len()..] {
            "%" => number.filter(|share| *share <= 100).map(|_| true),
            unit => ["", "K", "M", "G", "T"]
                .into_iter()
                .zip(0..)
                .find(|(known, _)| *known == unit)
                .and_then(|(_, power)| bytes(10 * power))
                .map(|bytes| bytes >= 32 << 20),
        };
        match enough {
            Some(true) => Ok(size),
            Some(false) => Err(Invalid::new(
                "which is too little for Alloy to start",
                "write 32M or more; a bare number counts bytes",
            )),
            None => Err(Invalid::expected(
                "a size",
                "a whole number with K, M, G, T or %, such as \"512M\"",
            )),
        }
    }
);
