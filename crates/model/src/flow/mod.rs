//! How data flows through a config, and what else the rules of loss and security share.
//!
//! The [`Graph`] has a node for each component that runs, so one for each use of a declare.

pub mod address;
mod build;
pub mod draw;
pub mod ends;
mod graph;
pub mod labels;
mod listeners;
pub mod pattern;
mod resolve;
mod role;

pub use graph::{Edge, Flow, Graph, Node};
pub use listeners::{Listener, Protocol, Socket, listeners};
pub use resolve::{Leaf, Resolved, UNKNOWN, sketch};
pub use role::{Role, Signals};
