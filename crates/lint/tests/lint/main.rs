//! The linter, through its library: the rules' examples, the outside corpus and our own cases.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod catalogue;
mod corpus;
mod examples;
mod kinds;
mod options;
mod own_cases;
mod robust;
mod robustness;
mod strings;
mod support;
