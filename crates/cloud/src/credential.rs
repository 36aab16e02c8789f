//! The three credentials of a stack, and the documents that hold them in the store.

use std::fmt;

use alloy_host_diagnostic::secret::Secret;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::grafana::Stack;

pub const LIFETIME: SignedDuration = SignedDuration::from_hours(720);
/// A token is replaced this long before it expires, and stays valid while hosts move over.
pub const ROTATE_BEFORE: SignedDuration = SignedDuration::from_hours(168);

/// All of a document's values are text, as the tools that read Vault expect.
pub const FORMAT: &str = "1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    Telemetry,
    FleetRead,
    FleetSync,
}

impl Purpose {
    pub const ALL: [Self; 3] = [Self::Telemetry, Self::FleetRead, Self::FleetSync];
    pub const OF_HOSTS: [Self; 2] = [Self::Telemetry, Self::FleetRead];

    pub fn scopes(self) -> &'static [&'static str] {
        match self {
            Self::Telemetry => &["logs:write", "metrics:write", "traces:write"],
            Self::FleetRead => &["fleet-management:read"],
            Self::FleetSync => &["fleet-management:read", "fleet-management:write"],
        }
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Telemetry => "telemetry",
            Self::FleetRead => "fleet-read",
            Self::FleetSync => "fleet-sync",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Credential {
    pub token: Secret,
    pub token_name: String,
    pub expires_at: Timestamp,
}

impl Credential {
    pub fn from_document(document: &Value) -> Option<Self> {
        Some(Self {
            token: Secret::new(document["token"].as_str().filter(|token| !token.is_empty())?),
            token_name: document["token_name"].as_str()?.to_owned(),
            expires_at: document["expires_at"].as_str()?.parse().ok()?,
        })
    }

    pub fn document(&self, purpose: Purpose, stack: &Stack) -> Value {
        let token = self.token.expose();
        let mut document = match purpose {
            Purpose::Telemetry => json!({
                "prom_url": stack.prom_url,
                "prom_username": stack.prom_username.to_string(),
                "loki_url": stack.loki_url,
                "loki_username": stack.loki_username.to_string(),
                "otlp_endpoint": stack.otlp_endpoint,
                "otlp_username": stack.id.to_string(),
            }),
            Purpose::FleetRead => json!({
                "fleet_url": stack.fleet_url,
                "fleet_username": stack.fleet_username.to_string(),
            }),
            Purpose::FleetSync => json!({
                "fleet_management_url": stack.fleet_url,
                "fleet_management_auth": format!("{}:{token}", stack.fleet_username),
            }),
        };
        document["format"] = json!(FORMAT);
        document["stack_id"] = json!(stack.id.to_string());
        document["token"] = json!(token);
        document["token_name"] = json!(self.token_name);
        document["expires_at"] = json!(self.expires_at);
        document
    }
}

/// Whether a later version of this program wrote the document. Any other oddity counts as damage.
pub fn is_newer(document: &Value) -> bool {
    let number = |text: &str| text.parse::<u32>().ok();
    document["format"].as_str().and_then(number) > number(FORMAT)
}
