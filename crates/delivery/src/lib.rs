//! Whether data arrives: the one judgement that `apply`, `status` and `doctor` share.
//!
//! `subject` finds the running Alloy, and `survey` reads its config into sources and sinks. `judge`
//! says what is wrong now, `probes` whether new endpoints take our credentials, and `snapshot`
//! whether a change has stopped something that flowed. No value of a variable, and no word of a
//! server or of Alloy, reaches a result.

#![cfg(target_os = "linux")]

pub mod client;
pub mod crash;
mod endpoints;
mod faults;
pub mod file_patterns;
pub mod judge;
pub mod live;
pub mod probes;
pub mod readers;
pub mod resend;
pub mod running;
pub mod settings;
pub mod snapshot;
pub mod spooled;
pub mod subject;
pub mod survey;
pub mod targets;
mod wal;
