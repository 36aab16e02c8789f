//! The rest of an install: Alloy's systemd unit and its env file.

pub mod env_file;
mod env_problem;
