//! How to reach a backend as Alloy would, and what its answer means.
//!
//! No value of a variable, and no text from a server, reaches a `Fault`.

#![cfg(target_os = "linux")]

pub mod endpoint;
pub mod fault;
mod forwarding;
pub mod probe;
pub mod proxy;
pub mod reply;
pub mod route;
mod tls;
pub mod transport;
