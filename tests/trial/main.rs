//! `try` and `test`, as users run them, on the real Alloy in an empty network namespace.
#![cfg(target_os = "linux")]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod cases;
mod faults;
mod gates;
mod manual;
mod on_host;
mod reports;
mod secrets;
mod sources;
mod support;
mod trying;
