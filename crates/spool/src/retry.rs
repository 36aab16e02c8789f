//! The retry policy for the oldest request: how long to wait, and when to give it up.
//!
//! An outage and a request that the backend chokes on give the same replies. Only another request
//! tells them apart, and one that overtakes may cost the first its place in a time series. So that
//! is tried late and seldom, and a request is given up only once it has been overtaken again and again.

use std::time::{Duration, Instant};

use crate::uploader::Failure;

/// So many requests in a row must pass, each between two failures of the oldest.
const OVERTAKINGS: u32 = 5;
/// A backend that asks for a pause is overloaded, so we wait this many times longer before overtaking.
const BUSY_FACTOR: u32 = 20;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub first_wait: Duration,
    pub longest_wait: Duration,
    /// How long a request fails before another may overtake it.
    pub patience: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        let [first_wait, longest_wait, patience] = [1, 15, 30].map(Duration::from_secs);
        Self { first_wait, longest_wait, patience }
    }
}

/// The state of a run of failures. It ends when the backend accepts or refuses the oldest request.
pub struct Retries {
    backoff: Backoff,
    /// The time of the first failure, or when other requests last failed too.
    since: Instant,
    failures: u32,
    /// How often others have failed too.
    outages_seen: u32,
    overtaken: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Wait,
    /// Try requests up to so many places behind it.
    Overtake(usize),
    GiveUp,
}

impl Retries {
    pub fn new(backoff: Backoff) -> Self {
        Self { backoff, since: Instant::now(), failures: 0, outages_seen: 0, overtaken: 0 }
    }

    /// Decides what to do after the oldest request, sent alone, has failed.
    pub fn next(&mut self, failure: &Failure) -> Next {
        let is_busy = failure.retry_after.is_some() || failure.status == Some(429);
        let factor = if is_busy { BUSY_FACTOR } else { 2u32.saturating_pow(self.outages_seen) };
        let patience = self.backoff.patience.saturating_mul(factor.min(BUSY_FACTOR));
        if !failure.has_arrived {
            self.overtaken = 0;
            Next::Wait
        } else if self.since.elapsed() < patience {
            Next::Wait
        } else if self.overtaken >= OVERTAKINGS {
            self.overtaken = 0;
            Next::GiveUp
        } else {
            // Several in a row may be bad, so each round looks further.
            Next::Overtake(4usize.saturating_pow(self.outages_seen + 1))
        }
    }

    pub fn another_passed(&mut self) {
        (self.overtaken, self.failures) = (self.overtaken + 1, 0);
    }

    pub fn others_failed(&mut self) {
        (self.since, self.overtaken) = (Instant::now(), 0);
        self.outages_seen = self.outages_seen.saturating_add(1).min(16);
    }

    /// The time until the next attempt. It has jitter, so that a fleet does not come back all at once.
    pub fn wait(&mut self, retry_after: Option<Duration>) -> Duration {
        let growing = self.backoff.first_wait.saturating_mul(2u32.saturating_pow(self.failures));
        let own = growing.min(self.backoff.longest_wait);
        self.failures = self.failures.saturating_add(1);
        match retry_after.map(|asked| asked.min(LONGEST_RETRY_AFTER)) {
            Some(asked) if asked > own / 2 => asked + own.mul_f64(fastrand::f64() / 2.0),
            _ => own.mul_f64(0.5 + fastrand::f64() / 2.0),
        }
    }
}
