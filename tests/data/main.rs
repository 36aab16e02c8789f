//! What arrives at the backend, from the real Alloy on a real host.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

use test_support as support;

mod alerts;
mod any_host;
mod benchmark;
mod labels;
mod levels;
mod outage;
mod redaction;
mod scene;
mod secrets;
mod seeded;
mod spool;
mod spool_benchmark;
mod urls;
mod variants;
