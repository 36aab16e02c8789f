//! Counts of what became of one destination's data. The ledger stores these types, so their field
//! names are part of its format.

use std::collections::BTreeMap;
use std::ops::{AddAssign, SubAssign};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Any user may read these, so they hold no secret and no text from the backend.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stats {
    pub delivered: Amount,
    pub waiting: Amount,
    pub given_up: BTreeMap<Reason, Amount>,
    /// How often a damaged file was found and set aside.
    pub damaged_files: u64,
    pub last_attempt: Option<Attempt>,
    pub last_delivery: Option<Timestamp>,
    pub last_loss: Option<Loss>,
    /// When the oldest request that waits was stored.
    pub waiting_since: Option<Timestamp>,
    /// When Alloy was last told to keep a request, for lack of room.
    pub last_push_back: Option<Timestamp>,
    /// Every line of the journal that is older has been stored.
    pub journal_stored_until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    pub requests: u64,
    /// Samples, lines, spans, log records or metric points.
    pub items: u64,
    /// The size as Alloy sent it, which is compressed.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The backend refused its content: with 400, 413 or 422, or in OTLP's `partial_success`.
    Refused,
    /// It failed each time, while the backend took the requests behind it.
    AlwaysFailed,
    /// Its file was damaged.
    Damaged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub at: Timestamp,
    /// `None` if there was no reply.
    pub status: Option<u16>,
    /// Why the request still waits, if it does.
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub message: String,
    pub help: String,
    /// The settings are wrong, so retrying alone won't help.
    pub is_rejection: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub at: Timestamp,
    pub reason: Reason,
    pub status: Option<u16>,
}

impl Stats {
    pub fn all_given_up(&self) -> Amount {
        let mut sum = Amount::default();
        self.given_up.values().for_each(|amount| sum += *amount);
        sum
    }

    /// Why the waiting requests are not being delivered.
    pub fn problem(&self) -> Option<&Problem> {
        self.last_attempt.as_ref()?.problem.as_ref()
    }

    /// The backend has refused something, and has taken nothing since.
    pub fn is_refusing(&self) -> bool {
        self.last_loss
            .is_some_and(|it| it.reason == Reason::Refused && Some(it.at) >= self.last_delivery)
    }

    /// Alloy tries again within seconds, so a push-back that is older has ended.
    pub fn is_full(&self) -> bool {
        self.last_push_back.is_some_and(|at| Timestamp::now().duration_since(at).as_secs() < 30)
    }

    pub(crate) fn give_up(&mut self, amount: Amount, reason: Reason, status: Option<u16>) {
        *self.given_up.entry(reason).or_default() += amount;
        self.last_loss = Some(Loss { at: Timestamp::now(), reason, status });
    }
}

impl Reason {
    pub const ALL: [Self; 3] = [Self::Refused, Self::AlwaysFailed, Self::Damaged];

    pub fn name(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::AlwaysFailed => "always_failed",
            Self::Damaged => "damaged",
        }
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, more: Self) {
        self.requests = self.requests.saturating_add(more.requests);
        self.items = self.items.saturating_add(more.items);
        self.bytes = self.bytes.saturating_add(more.bytes);
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, less: Self) {
        self.requests = self.requests.saturating_sub(less.requests);
        self.items = self.items.saturating_sub(less.items);
        self.bytes = self.bytes.saturating_sub(less.bytes);
    }
}
