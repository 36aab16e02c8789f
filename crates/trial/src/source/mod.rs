//! Runs a config's real source on the sample: on a temporary file, on a loopback port, or against a
//! stand-in for Docker's API. What it gives is then fed to the pipeline like any other sample.

mod decode;
mod docker;
mod messages;

pub use decode::decode;
pub use messages::MessageSource;
