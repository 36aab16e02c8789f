//! Fleet Management, access policies, the secret store and their lifecycle.

pub mod baseline;
mod clock;
pub mod expiry;
pub mod probe;
