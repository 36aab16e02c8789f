//! What a backend has answered, and what that means.

use std::time::Duration;

use crate::endpoint::Protocol;
use crate::fault::Fault;

pub struct Reply {
    pub status: u16,
    /// The start of the body. It could echo the credentials.
    pub body: Vec<u8>,
    pub is_protobuf: bool,
    /// How many seconds our clock is ahead of the server's.
    pub skew: Option<i64>,
    pub retry_after: Option<Duration>,
}

impl Reply {
    pub fn says(&self, words: &str) -> bool {
        String::from_utf8_lossy(&self.body).to_lowercase().contains(words)
    }

    /// What went wrong, or `None` if the backend accepted the request.
    ///
    /// Grafana Cloud may change its messages, so an unknown message still counts as a refusal.
    pub fn fault(&self, protocol: Protocol) -> Option<Fault> {
        let is_page = !self.is_protobuf && self.body.trim_ascii_start().starts_with(b"<");
        let code = || serde_json::from_slice::<serde_json::Value>(&self.body).unwrap_or_default();
        Some(match self.status {
            200 if is_page => Fault::Path(200),
            200..300 => return None,
            // Fleet itself, behind the gateway that checks credentials, knows no such collector.
            404 if protocol == Protocol::Fleet && code()["code"] == "not_found" => return None,
            status @ 300..400 => Fault::Redirect(status),
            400 if self.says("https server") || self.says("https port") => Fault::Path(400),
            401 | 403 if self.says("invalid token") => Fault::Token,
            401 | 403 if self.says("invalid scope") => Fault::Scope,
            401 | 403 if self.says("invalid authentication credentials") => Fault::Instance,
            401 | 403 if self.says("host is not found") => Fault::OtherHost,
            status @ (401 | 403) => Fault::Credentials(status),
            status @ (404 | 405 | 410 | 415) => Fault::Path(status),
            407 => Fault::ProxyRefuses(407),
            status @ (408 | 429 | 500..) => Fault::Unavailable(status),
            status => Fault::Unclear(status),
        })
    }
}
