//! The languages inside strings: a pure checker for each, and the rules that use them.

pub(crate) mod blackbox;
pub mod duration;
mod fault;
pub(crate) mod formats;
mod go_literal;
pub(crate) mod layout;
pub mod logql;
mod ottl;
mod quantity;
pub mod re2;
mod rules;
pub mod size;
mod template;
pub(crate) mod time_shape;
mod yaml;

pub use fault::Fault;
pub use rules::RULES;
