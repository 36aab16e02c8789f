//! Names, identifiers, keys and versions.

use super::{Flaw, Verdict, is_digits, is_made_of, unless};
use crate::catalogue::facts::lists::ALL_CIPHERS;
use crate::strings::duration;

pub fn uuid(text: &str) -> Verdict {
    let digits =
        text.strip_prefix("urn:uuid:").unwrap_or(text).bytes().filter(u8::is_ascii_hexdigit);
    unless(
        digits.count() >= 32,
        "is not a UUID",
        "use the ID that Azure shows, of the form 8-4-4-4-12 hex digits",
    )
}

pub fn octal_mode(text: &str) -> Verdict {
    let is_mode = u32::from_str_radix(text, 8).is_ok_and(|mode| mode <= 0o777);
    unless(is_mode, "is not a file mode", "write it in octal, such as \"0750\"")
}

pub fn not_empty(text: &str) -> Verdict {
    unless(!text.is_empty(), "is empty", "fill it in, or remove it")
}

pub fn not_blank(text: &str) -> Verdict {
    unless(!text.trim().is_empty(), "is blank", "give it a value")
}

/// A label's name as Prometheus had them before UTF-8.
pub fn legacy_label(text: &str) -> Verdict {
    unless(
        text.starts_with(|first: char| !first.is_ascii_digit()) && is_made_of(text, "_"),
        "is not a label's name",
        "use letters, digits and `_`, with no digit first",
    )
}

pub fn long_key<const BYTES: usize>(text: &str) -> Verdict {
    let help = "use 32 bytes or more for SHA-256, and 64 or more for SHA-512";
    unless(text.is_empty() || text.len() >= BYTES, "is too short", help)
}

pub fn ratio(text: &str) -> Verdict {
    let is_ratio = text.parse().is_ok_and(|ratio: f64| (0.0..=1.0).contains(&ratio));
    unless(is_ratio || text.is_empty(), "is not a number from 0 to 1", "write it as \"0.25\"")
}

pub fn pem(text: &str) -> Verdict {
    let help = "give the file's content, from `-----BEGIN` to the end, or its path in `..._file`";
    let is_pem = text.contains("-----BEGIN ") && text.contains("\n-----END ");
    unless(is_pem || text.is_empty(), "is not in the PEM format", help)
}

pub fn ciphers(text: &str) -> Verdict {
    unless(
        text.is_empty() || text.split(',').all(|name| ALL_CIPHERS.contains(&name)),
        "names a cipher suite that Go does not have",
        "use names such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, with commas and no blanks between",
    )
}

pub fn go_duration(text: &str) -> Verdict {
    unless(duration::parse(text).is_ok(), "is not a duration", "write one such as \"1m\"")
}

pub fn vault_path(text: &str) -> Verdict {
    let help = "write it as `MOUNT/NAME`, or put the secret's name in `key`";
    unless(text.contains('/'), "lacks the mount or the secret's name", help)
}

const NO_KAFKA: Flaw = Flaw("is not a version of Kafka", "write one such as \"2.8.0\"");

/// As the Sarama client reads it.
pub fn kafka_version(text: &str) -> Verdict {
    let count = if text.starts_with('0') { 4 } else { 3 };
    let is_version = text.split('.').count() == count && text.split('.').all(is_digits);
    is_version.then_some(()).ok_or(NO_KAFKA)
}

/// As the franz-go client reads it, which knows each release, and passes over the patch.
pub fn kafka_release(text: &str) -> Verdict {
    let parts: Vec<_> = text.strip_prefix('v').unwrap_or(text).split('.').collect();
    let is_release = match parts[..] {
        ["0", "8" | "9" | "10" | "11", _] | ["0", "8" | "9" | "10" | "11", _, _] => true,
        ["1" | "2" | "3" | "4", minor] | ["1" | "2" | "3" | "4", minor, _] => minor.len() == 1,
        _ => false,
    };
    (text.is_empty() || is_release && parts.into_iter().all(is_digits))
        .then_some(())
        .ok_or(NO_KAFKA)
}

pub fn pubsub_topic(text: &str) -> Verdict {
    let is_topic = text.starts_with("projects/") && is_in_project(text, "topics/");
    unless(is_topic, "is not a topic's full name", "write it as `projects/PROJECT/topics/NAME`")
}

pub fn pubsub_subscription(text: &str) -> Verdict {
    let help = "write it as `projects/PROJECT/subscriptions/NAME`";
    unless(is_in_project(text, "subscriptions/"), "is not a subscription's full name", help)
}

fn is_in_project(text: &str, kind: &str) -> bool {
    let parts = text.split_once("projects/").and_then(|(_, rest)| rest.split_once('/'));
    parts.is_some_and(|(project, rest)| {
        project.starts_with(|first: char| first.is_ascii_lowercase())
            && is_made_of(project, "-")
            && rest.starts_with(kind)
    })
}

pub fn prefixed_filter(text: &str) -> Verdict {
    unless(text.contains(':'), "holds a filter without a prefix", "write it as `PREFIX:FILTER`")
}

pub fn iso_duration(text: &str) -> Verdict {
    unless(text.contains('P'), "is not an ISO 8601 duration", "write five minutes as \"PT5M\"")
}

/// Only the date that it starts with is looked at.
pub fn dated(text: &str) -> Verdict {
    let is_date = |date: &str| date.split('-').map(str::len).eq([4, 2, 2]);
    unless(
        text.is_empty() || text.get(..10).is_some_and(is_date),
        "is not a time",
        "write it as \"2025-01-31T12:00:00Z\"",
    )
}
