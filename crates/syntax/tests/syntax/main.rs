//! The parser, the formatter, and the rules for the languages inside strings.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod command;
mod corpus;
mod format;
mod parse;
mod properties;
mod shape;
mod strings;
