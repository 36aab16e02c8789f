//! The linter. It knows nothing of the installer.

pub mod driver;
pub mod flow;
pub mod install;
pub mod rules;
pub mod strings;
