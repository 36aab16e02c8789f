//! The current time. With the feature `test-hooks`, tests can move it.

use jiff::{SignedDuration, Timestamp};

/// In whole seconds, as the APIs keep it.
pub fn now() -> Timestamp {
    let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
    #[cfg(feature = "test-hooks")]
    if let Some(hours) = std::env::var("ALLOY_HOST_CLOCK_HOURS").ok().and_then(|h| h.parse().ok()) {
        return after(now, SignedDuration::from_hours(hours));
    }
    now
}

pub fn after(time: Timestamp, span: SignedDuration) -> Timestamp {
    time.saturating_add(span).unwrap_or(time)
}
