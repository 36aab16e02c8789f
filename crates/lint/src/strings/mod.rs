//! The languages inside strings: a pure checker for each, and the rules that use them.

pub mod duration;
mod fault;
mod go_literal;
pub mod logql;
mod ottl;
mod quantity;
pub mod re2;
mod rules;
pub mod size;
mod template;

pub use fault::Fault;
pub use rules::RULES;
