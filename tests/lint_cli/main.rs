//! `lint`, `fmt` and `graph` as users run them.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod command;
mod explain;
mod fixes;
mod fmt;
mod graph;
mod install;
mod limits;
mod manual;
mod silencers;
mod support;
mod surroundings;
mod templates;
mod versions;
mod yaml;
