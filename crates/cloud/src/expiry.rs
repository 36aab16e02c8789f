//! When a host's tokens run out. A token may not ask for its own expiry, so it is kept beside it.

use alloy_host_desired::variables::EXPIRY_KEY;
use alloy_host_diagnostic::Diagnostic;
use jiff::{SignedDuration, Timestamp};

use crate::clock;
use crate::code::Code;

/// Tokens rotate 168 h early, so by now a host has missed its successor for three days.
const WARNING: SignedDuration = SignedDuration::from_hours(96);

/// What `status` says of the value of [`EXPIRY_KEY`]. The value is shown only once it is a time.
pub fn finding(value: &str) -> Option<Diagnostic> {
    let help = "run `alloy-host credentials pull`; if it finds nothing newer, \
                run `alloy-host cloud apply` on the control side";
    let Ok(expiry) = value.parse::<Timestamp>() else {
        let message = format!("`{EXPIRY_KEY}` in the secret file is not an RFC 3339 time");
        return Some(Code::TokenExpiring.warning(message).help(help));
    };
    let left = expiry.duration_since(clock::now());
    if !left.is_positive() {
        let message = format!("this host's token expired at {expiry}");
        return Some(Code::TokenExpired.error(message).help(help));
    }
    (left < WARNING).then(|| {
        let message = format!("this host's token expires in {} h, at {expiry}", left.as_hours());
        Code::TokenExpiring.warning(message).help(help)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code_with_hours_left(hours: i64) -> Option<&'static str> {
        let expiry = clock::after(clock::now(), SignedDuration::from_hours(hours));
        finding(&expiry.to_string()).map(|finding| finding.code)
    }

    #[test]
    fn a_warning_comes_before_the_error() {
        assert_eq!(code_with_hours_left(168), None);
        assert_eq!(code_with_hours_left(95), Some("token-expiring"));
        assert_eq!(code_with_hours_left(-1), Some("token-expired"));
    }

    #[test]
    fn a_value_that_is_no_time_is_not_shown() {
        assert!(!finding("glc_misplaced").unwrap().message.contains("glc_"));
    }
}
