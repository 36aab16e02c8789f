//! The languages inside strings: a pure checker for each.

pub mod blackbox;
pub mod duration;
pub mod fault;
pub mod formats;
mod go_literal;
pub mod layout;
pub mod logql;
pub mod ottl;
mod quantity;
pub mod re2;
pub mod size;
pub mod template;
pub mod time_shape;
pub mod yaml;

pub use fault::Fault;
