//! Renders Ansible's templates as far as their variables are known. It knows nothing of Alloy.
//!
//! MiniJinja parses the template. The evaluation is our own, because a checker needs three things
//! that no engine gives: values that stay unknown, a choice of branch where a condition is unknown,
//! and the place in the template of each piece of output. It reads no file and runs no lookup, and
//! its work is bounded.

mod assume;
mod explore;
mod filters;
mod header;
mod operators;
mod output;
mod python;
mod render;
mod template;
mod value;
mod variables;

pub use assume::{Branch, BranchKind, Otherwise, Plan};
pub use explore::Explorer;
pub use output::{Origin, Piece};
pub use render::{Rendering, Skipped};
pub use template::{Dialect, Error, Template, without_tags};
pub use variables::{Data, Variables};
