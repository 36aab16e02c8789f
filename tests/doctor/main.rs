//! The credential probes and `doctor`, on real hosts, against Prometheus and mock endpoints.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

use test_support as support;

mod apply;
mod delivery;
mod files;
mod foreign;
mod links;
mod mock;
mod probes;
mod prometheus;
mod scene;
