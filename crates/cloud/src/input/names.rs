//! The value types of the platform file and the requests.

use std::fmt;
use std::net::IpAddr;
use std::ops::Deref;
use std::str::FromStr;

use alloy_host_diagnostic::text::{has_curly_quotes, nearest};
use http::Uri;
use serde::{Deserialize, Serialize};

pub const CURLY_QUOTES: [char; 8] = ['“', '”', '„', '‘', '’', '‚', '«', '»'];

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, &'static str> {
                if $is_valid(&text) { Ok(Self(text)) } else { Err(concat!("expected ", $expected)) }
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, &'static str> {
                text.to_owned().try_into()
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(&self.0)
            }
        }
    };
}

checked_text!(
    /// A name that is safe in a path, a URL and the name of an access policy.
    Name,
    |text| is_word(text, 63, "-_") && is_lower_case(text),
    "a name of up to 63 lower-case letters and digits, with `-` or `_` between them"
);

checked_text!(
    HostName,
    |text| is_word(text, 128, "-_.") && is_lower_case(text),
    "a host name of up to 128 lower-case letters and digits, with `-`, `_` or `.` between them"
);

checked_text!(
    /// Fleet makes a pipeline's name the label of a module.
    Identifier,
    |text: &str| is_word(text, 63, "_")
        && is_lower_case(text)
        && text.starts_with(|first: char| first.is_ascii_lowercase()),
    "a name of up to 63 lower-case letters, digits and `_`, which starts with a letter"
);

checked_text!(
    LabelValue,
    |text| is_word(text, 63, "-_./"),
    "up to 63 letters and digits, with `-`, `_`, `.` or `/` between them"
);

checked_text!(
    VaultPath,
    |text: &str| text.split('/').all(|segment| is_word(segment, 128, "-_.")),
    "a path such as `secret` or `teams/observability`, with no slash at either end"
);

checked_text!(
    /// A URL to which credentials may be sent.
    ApiUrl,
    |text: &str| is_https(text) || loopback_scheme(text).is_some_and(|scheme| scheme == "http"),
    "an https URL (or http on loopback) with no user, password or query"
);

impl ApiUrl {
    pub fn join(&self, path: &str) -> String {
        format!("{}/{path}", self.trim_end_matches('/'))
    }

    pub fn is_loopback(&self) -> bool {
        loopback_scheme(self).is_some()
    }
}

/// The help for a name that is none of those known.
pub fn choices<'a>(given: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let all: Vec<_> = known.clone().take(20).collect();
    match nearest(given, known) {
        Some(near) => format!("did you mean `{near}`?"),
        None if all.is_empty() => "there are none to choose from".to_owned(),
        None => format!("use one of: {}", all.join(", ")),
    }
}

/// TOML does not read curly quotes as quotes, so they would become part of the value.
pub fn check_quotes(text: &str) -> Result<&str, &'static str> {
    if has_curly_quotes(text) {
        Err("the curly quotes would be part of the value: remove them")
    } else {
        Ok(text)
    }
}

fn is_word(text: &str, longest: usize, between: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= longest
        && text.starts_with(alphanumeric)
        && text.ends_with(alphanumeric)
        && text.chars().all(|c| alphanumeric(c) || between.contains(c))
}

fn is_lower_case(text: &str) -> bool {
    !text.contains(|c: char| c.is_ascii_uppercase())
}

fn plain_uri(text: &str) -> Option<Uri> {
    let uri: Uri = text.parse().ok()?;
    (!text.contains(['@', '?', '#']) && !uri.host()?.is_empty()).then_some(uri)
}

pub fn is_https(text: &str) -> bool {
    plain_uri(text).is_some_and(|uri| uri.scheme_str() == Some("https"))
}

fn loopback_scheme(text: &str) -> Option<String> {
    let uri = plain_uri(text)?;
    let host = uri.host()?.trim_matches(['[', ']']);
    let loopback = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if loopback { uri.scheme_str().map(str::to_owned) } else { None }
}

/// Text, or a whole number or a boolean without quotes, as it was typed.
#[derive(Clone, Debug)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_str(ScalarVisitor)
    }
}

struct ScalarVisitor;

impl serde::de::Visitor<'_> for ScalarVisitor {
    type Value = Scalar;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("text in quotes, or a whole number")
    }

    fn visit_str<E>(self, text: &str) -> Result<Scalar, E> {
        Ok(Scalar(text.to_owned()))
    }
}

/// Reads a checked text from a [`Scalar`]: cost centres are often numbers.
pub fn from_scalar<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: TryFrom<String, Error = &'static str>,
{
    Scalar::deserialize(deserializer)?.0.try_into().map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_travel_over_https_or_stay_on_this_machine() {
        for url in ["https://vault.example:8200", "http://127.0.0.1:8200/", "http://[::1]:1/api"] {
            assert!(url.parse::<ApiUrl>().is_ok(), "{url}");
        }
        for url in [
            "http://vault.example",
            "http://127.0.0.1.example.com",
            "https://user:password@vault.example",
            "https://vault.example?x=1",
            "ftp://127.0.0.1",
            "vault.example",
        ] {
            assert!(url.parse::<ApiUrl>().is_err(), "{url}");
        }
    }

    #[test]
    fn what_has_no_quotes_is_the_text_that_was_typed() {
        for typed in ["0x1F", "+49", "1_000", "true"] {
            let text = format!("a = {typed} # note");
            let root = toml::de::DeTable::parse(&text).unwrap().into_inner();
            let read: std::collections::BTreeMap<String, Scalar> =
                super::super::typed::from_toml(&toml::de::DeValue::Table(root), &text).unwrap();
            assert_eq!(read["a"].0, typed);
        }
    }

    #[test]
    fn a_name_is_never_a_path() {
        for name in ["", "..", "a/b", "-a", "a b", "A", "a\n"] {
            assert!(name.parse::<Name>().is_err() && name.parse::<HostName>().is_err(), "{name}");
        }
    }
}
