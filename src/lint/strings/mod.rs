//! The languages inside strings: a pure checker for each, and the rules that use them.

pub mod duration;
mod fault;
mod go_literal;
pub mod logql;
mod quantity;
pub mod re2;
pub mod size;

pub use fault::Fault;

use crate::lint::rules::Rule;

pub const RULES: &[Rule] = &[];
