//! The parser and the formatter.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod format;
mod parse;
mod properties;
mod shape;
