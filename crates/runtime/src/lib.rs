//! How Alloy runs: its unit, env file and flags, and what its admin server and counters tell.

#[cfg(target_os = "linux")]
pub mod admin;
pub mod command_line;
pub mod delivery;
pub mod env_file;
mod env_problem;
pub mod fleet_hold;
pub mod log;
pub mod metrics;
mod unit;
pub mod unit_file;
pub mod variables;

pub use command_line::CommandLine;
pub use unit::Unit;
