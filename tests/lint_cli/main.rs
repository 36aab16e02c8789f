//! `lint` and `graph` as users run them, and the rules of loss and security on many spellings.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod command;
mod fixes;
mod graph;
mod install;
mod kinds;
mod manual;
mod robust;
mod silencers;
mod support;
mod yaml;
