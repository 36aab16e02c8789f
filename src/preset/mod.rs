//! A spec in, a `Desired` out, and the checks that the engine leaves to its caller.

mod checks;
pub mod decdn;
mod desired;
mod endpoints;

pub use checks::SpecChecks;
pub use desired::desired;
