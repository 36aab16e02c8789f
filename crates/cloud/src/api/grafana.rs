//! The Cloud API: stacks, access policies and tokens.

use std::collections::HashSet;
use std::time::Duration;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::Secret;
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::Method;

use super::client::{Call, Client, RateLimiter, Reply};
use super::{token_from, unique_id};
use crate::code::Code;
use crate::input::names::{ApiUrl, Name};
use crate::input::platform::Platform;

const DEFAULT_URL: &str = "https://grafana.com/api";
const TOKEN_VARIABLE: &str = "GRAFANA_CLOUD_ACCESS_POLICY_TOKEN";
const TOKEN_NEEDED: &str = "a token of the organisation with the scopes `stacks:read` and \
                            `accesspolicies:read`, `:write` and `:delete`";
const POLICIES: &str = "v1/accesspolicies";
const TOKENS: &str = "v1/tokens";

pub struct Grafana {
    client: Client,
    url: ApiUrl,
    token: Secret,
    policy_limiter: RateLimiter,
}

/// A stack as it is listed. One that we have no request for may lack any service.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    pub id: u64,
    pub slug: String,
    #[serde(default)]
    pub status: Status,
    region_slug: Option<String>,
    hm_instance_prom_url: Option<String>,
    hm_instance_prom_id: Option<u64>,
    hl_instance_url: Option<String>,
    hl_instance_id: Option<u64>,
    agent_management_instance_url: Option<String>,
    agent_management_instance_id: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// An archived stack may be restored, so it is neither in service nor gone.
    #[serde(alias = "archiving")]
    Archived,
    #[serde(alias = "deleting")]
    Deleted,
    #[default]
    #[serde(other)]
    Active,
}

/// A stack with all that its hosts need. The user differs by signal.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Stack {
    pub id: u64,
    pub slug: Name,
    pub region: Name,
    pub prom_url: String,
    pub prom_username: u64,
    pub loki_url: String,
    pub loki_username: u64,
    pub otlp_endpoint: ApiUrl,
    pub fleet_url: ApiUrl,
    pub fleet_username: u64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub id: String,
    pub name: String,
    pub display_name: Option<String>,
    pub scopes: Vec<String>,
    pub realms: Vec<Realm>,
    pub status: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Realm {
    #[serde(rename = "type")]
    pub kind: String,
    pub identifier: String,
}

/// The wanted state of one of our access policies.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicySpec {
    #[serde(skip)]
    pub name: String,
    pub display_name: String,
    pub scopes: &'static [&'static str],
    pub realms: [Realm; 1],
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: String,
    pub access_policy_id: String,
    pub name: String,
    pub display_name: Option<String>,
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenSpec<'a> {
    pub access_policy_id: &'a str,
    pub name: &'a str,
    pub display_name: &'a str,
    pub expires_at: Timestamp,
}

#[derive(Deserialize)]
struct Page<T> {
    items: Vec<T>,
    pages: Option<u64>,
}

impl Grafana {
    pub fn new(client: &Client, platform: &Platform) -> Result<Self, Diagnostic> {
        let url = platform.api_url.clone().map_or_else(|| DEFAULT_URL.parse(), Ok);
        let limit = platform.limits.policy_requests_per_hour.get();
        Ok(Self {
            client: client.clone(),
            url: url.map_err(|cause| Code::InvalidValue.error(cause))?,
            token: token_from(TOKEN_VARIABLE, TOKEN_NEEDED)?,
            policy_limiter: RateLimiter::new(limit, Duration::from_secs(3600)),
        })
    }

    pub fn instances(&self, organisation: &Name) -> Result<Vec<Instance>, Diagnostic> {
        let mut instances: Vec<Instance> = Vec::new();
        for number in 1.. {
            let path = format!("instances?orgSlug={organisation}&pageSize=100&page={number}");
            let page: Page<_> = accepted(self.call(Method::GET, &path, None)?)?.parse()?;
            let is_last = page.items.is_empty() || number >= page.pages.unwrap_or(1);
            instances.extend(page.items);
            if is_last {
                break;
            }
        }
        instances.retain(|instance| instance.status != Status::Deleted);
        Ok(instances)
    }

    /// Asks for this one stack, since a listing that changes between its pages can miss one.
    pub fn status(&self, stack: u64) -> Result<Status, Diagnostic> {
        let reply = self.call(Method::GET, &format!("instances/{stack}"), None)?;
        match reply.status {
            404 | 410 => Ok(Status::Deleted),
            _ => Ok(accepted(reply)?.parse::<Instance>()?.status),
        }
    }

    /// `None` if it lacks a service, or names one by a URL that no token may be sent to.
    pub fn stack(&self, instance: &Instance) -> Result<Option<Stack>, Diagnostic> {
        let path = format!("v1/stacks/{}/connections", instance.id);
        let connections = accepted(self.call(Method::GET, &path, None)?)?.body;
        let url = |text: Option<&str>| text?.parse::<ApiUrl>().ok();
        let stack = || {
            Some(Stack {
                id: instance.id,
                slug: instance.slug.parse().ok()?,
                region: instance.region_slug.as_ref()?.parse().ok()?,
                prom_url: url(instance.hm_instance_prom_url.as_deref())?.join("api/prom/push"),
                prom_username: instance.hm_instance_prom_id?,
                loki_url: url(instance.hl_instance_url.as_deref())?.join("loki/api/v1/push"),
                loki_username: instance.hl_instance_id?,
                otlp_endpoint: otlp_endpoint(url(connections["otlp"]["url"].as_str())?)?,
                fleet_url: url(instance.agent_management_instance_url.as_deref())?,
                fleet_username: instance.agent_management_instance_id?,
            })
        };
        Ok(stack())
    }

    pub fn policies(&self, region: &Name) -> Result<Vec<Policy>, Diagnostic> {
        self.list(&format!("{POLICIES}?region={region}"))
    }

    pub fn tokens(&self, region: &Name) -> Result<Vec<Token>, Diagnostic> {
        self.list(&format!("{TOKENS}?region={region}&includeExpired=true"))
    }

    /// Creates a policy. If the name is taken, an earlier attempt whose reply was lost has created it.
    pub fn create_policy(&self, region: &Name, spec: &PolicySpec) -> Result<Policy, Diagnostic> {
        let path = format!("{POLICIES}?region={region}");
        let mut body = json!(spec);
        body["name"] = json!(spec.name);
        let reply = self.call(Method::POST, &path, Some(&body))?;
        if reply.status != 409 {
            return accepted(reply)?.parse();
        }
        let named: Vec<Policy> = self.list(&format!("{path}&name={}", spec.name))?;
        let ours = |policy: &Policy| {
            policy.name == spec.name && policy.display_name.as_ref() == Some(&spec.display_name)
        };
        named.into_iter().find(ours).ok_or_else(|| reply.refusal())
    }

    pub fn update_policy(
        &self,
        region: &Name,
        id: &str,
        spec: &PolicySpec,
    ) -> Result<(), Diagnostic> {
        let path = format!("{POLICIES}/{}?region={region}", encode(id));
        accepted(self.call(Method::POST, &path, Some(&json!(spec)))?).map(drop)
    }

    /// The secret is in one reply only. If that was lost, the token is deleted and made again.
    pub fn mint(&self, region: &Name, spec: &TokenSpec) -> Result<(Token, Secret), Diagnostic> {
        let (path, body) = (format!("{TOKENS}?region={region}"), json!(spec));
        let mut reply = self.call(Method::POST, &path, Some(&body))?;
        for _ in 0..3 {
            if reply.status != 409 {
                break;
            }
            let named: Vec<Token> = self.list(&format!("{path}&name={}", spec.name))?;
            let ours = |token: &&Token| {
                token.name == spec.name && token.access_policy_id == spec.access_policy_id
            };
            let Some(lost) = named.iter().find(ours) else { break };
            self.delete_token(region, &lost.id)?;
            reply = self.call(Method::POST, &path, Some(&body))?;
        }
        #[derive(Deserialize)]
        struct Minted {
            token: String,
        }
        let reply = accepted(reply)?;
        Ok((reply.parse()?, Secret::new(reply.parse::<Minted>()?.token)))
    }

    pub fn delete_policy(&self, region: &Name, id: &str) -> Result<(), Diagnostic> {
        self.delete(POLICIES, region, id)
    }

    pub fn delete_token(&self, region: &Name, id: &str) -> Result<(), Diagnostic> {
        self.delete(TOKENS, region, id)
    }

    fn delete(&self, kind: &str, region: &Name, id: &str) -> Result<(), Diagnostic> {
        let path = format!("{kind}/{}?region={region}", encode(id));
        let reply = self.call(Method::DELETE, &path, None)?;
        if reply.status == 404 { Ok(()) } else { accepted(reply).map(drop) }
    }

    /// The documented `nextPage` lacks the region, so only its cursor is taken.
    fn list<T: DeserializeOwned>(&self, query: &str) -> Result<Vec<T>, Diagnostic> {
        let (mut items, mut cursors, mut path) = (Vec::new(), HashSet::new(), query.to_owned());
        loop {
            let reply = accepted(self.call(Method::GET, &path, None)?)?;
            items.extend(reply.parse::<Page<T>>()?.items);
            let next = reply.body["metadata"]["pagination"]["nextPage"].as_str();
            let Some(next) = next.filter(|next| !next.is_empty()) else { return Ok(items) };
            match next.split(['?', '&']).find(|pair| pair.starts_with("pageCursor=")) {
                Some(cursor) if cursors.insert(cursor.to_owned()) => {
                    path = format!("{query}&{cursor}");
                }
                _ => return Err(reply.refusal().help("its next page has no new cursor")),
            }
        }
    }

    fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply, Diagnostic> {
        self.client.send(&Call {
            service: "Grafana Cloud",
            method,
            base: &self.url,
            path,
            headers: vec![
                ("Authorization", Secret::new(format!("Bearer {}", self.token.expose()))),
                ("X-Request-Id", Secret::new(unique_id()?)),
            ],
            body,
            limiter: path.starts_with(POLICIES).then_some(&self.policy_limiter),
            retry_on: None,
        })
    }
}

fn accepted(reply: Reply) -> Result<Reply, Diagnostic> {
    match reply.status {
        _ if reply.is_success() => Ok(reply),
        401 | 403 => Err(Diagnostic { code: Code::ApiDenied.name(), ..reply.refusal() }
            .help(format!("set {TOKEN_VARIABLE} to {TOKEN_NEEDED}"))),
        _ => Err(reply.refusal()),
    }
}

/// The exporter adds `/v1/traces` to this, and the gateway serves that below `/otlp`.
fn otlp_endpoint(url: ApiUrl) -> Option<ApiUrl> {
    if url.trim_end_matches('/').ends_with("/otlp") {
        Some(url)
    } else {
        url.join("otlp").parse().ok()
    }
}

fn encode(id: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
    utf8_percent_encode(id, RESERVED).to_string()
}
