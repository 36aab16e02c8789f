//! Grafana Cloud's two APIs. Nothing here knows what is ours, or why a call is made.

pub mod client;
pub mod fleet;
pub mod grafana;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::Secret;

use crate::code::Code;

/// Tokens come only from the environment, as any user can read a command line.
pub fn token_from(variable: &str, what: &str) -> Result<Secret, Diagnostic> {
    let value = std::env::var(variable).unwrap_or_default();
    let problem = match value.trim() {
        "" => "is not set",
        token if token.chars().all(|c| c.is_ascii_graphic()) => return Ok(Secret::new(token)),
        _ => "holds a blank, or a character that no token has",
    };
    Err(Code::Usage.error(format!("{variable} {problem}")).help(format!("set it to {what}")))
}

/// A random UUID.
pub fn unique_id() -> Result<String, Diagnostic> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Code::Unreadable.error(format!("no random numbers: {cause}")))?;
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-"))
}
