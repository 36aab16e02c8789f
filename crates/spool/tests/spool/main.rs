//! The spool between a client and a backend on loopback, through HTTP and its files. It needs no root.

#![cfg(target_os = "linux")]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod backend;
mod delivery;
mod routes;
mod scene;
mod storage;
