//! `preflight`, `plan`, `apply` and `status`: one line of work, cut off at different points.
//!
//! spec -> desired, and host -> observed; then plan, gates, execute, verify, receipt.

mod apply;
mod assess;
mod change;
mod desired;
mod execute;
mod failure;
mod gates;
mod health;
mod kept;
pub mod layout;
mod make;
mod markers;
pub mod node;
mod observe;
mod online;
mod plan;
mod preview;
mod receipt;
mod request;
mod running;
mod secrets;
mod source;
mod status;
mod undo;
mod validate;

pub use apply::{apply, pull_credentials};
pub use preview::{plan, preflight};
pub use request::Request;
pub use status::status;
