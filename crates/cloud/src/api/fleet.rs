//! Fleet Management: pipelines, and collectors, which are only ever read.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::{Secret, basic_auth};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::Method;

use super::client::{Call, Client, RateLimiter, Reply};
use super::grafana::Stack;
use crate::code::Code;
use crate::input::names::ApiUrl;
use crate::input::platform::Platform;
use crate::matcher::Attributes;

const OUTAGES_TO_GIVE_UP: usize = 3;

pub struct Fleet {
    client: Client,
    requests_per_second: u32,
    /// The rate limiter of each stack, by its id.
    limiters: RefCell<HashMap<u64, RateLimiter>>,
    /// Each server's failures since its last reply. A server holds many stacks, and they need not each
    /// wait for it to fail.
    outages: RefCell<HashMap<ApiUrl, Vec<Diagnostic>>>,
}

/// One stack's Fleet Management, and a token for it.
#[derive(Clone, Copy)]
pub struct Tenant<'a> {
    pub stack: &'a Stack,
    pub token: &'a Secret,
    pub token_is_new: bool,
}

/// Protobuf's JSON leaves out what is empty.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RemotePipeline {
    #[serde(skip_serializing)]
    pub id: String,
    pub name: String,
    pub contents: String,
    pub matchers: Vec<String>,
    /// Optional in the API, so `false` is always written out, and one that lacks it is enabled.
    #[serde(default = "enabled")]
    pub enabled: bool,
    pub config_type: String,
    pub source: PipelineSource,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct PipelineSource {
    #[serde(rename = "type")]
    pub kind: String,
    pub namespace: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Collector {
    pub id: String,
    pub name: String,
    local_attributes: Attributes,
    remote_attributes: Attributes,
    #[serde(default = "enabled")]
    pub enabled: bool,
    collector_type: String,
    marked_inactive_at: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    pipelines: Vec<RemotePipeline>,
    collectors: Vec<Collector>,
}

fn enabled() -> bool {
    true
}

impl RemotePipeline {
    pub fn is_for_alloy(&self) -> bool {
        self.config_type != "CONFIG_TYPE_OTEL"
    }
}

impl Collector {
    /// Remote attributes beat local ones, but for those that Fleet reserves.
    pub fn attributes(&self) -> Attributes {
        let mut attributes = self.local_attributes.clone();
        let remote = self.remote_attributes.clone().into_iter();
        attributes.extend(remote.filter(|(name, _)| !name.starts_with("collector.")));
        attributes.insert("collector.ID".to_owned(), self.id.clone());
        attributes
    }

    pub fn is_active(&self) -> bool {
        self.marked_inactive_at.is_none()
    }

    pub fn is_alloy(&self) -> bool {
        self.collector_type != "COLLECTOR_TYPE_OTEL"
    }
}

impl Fleet {
    pub fn new(client: &Client, platform: &Platform) -> Self {
        Self {
            client: client.clone(),
            requests_per_second: platform.limits.fleet_requests_per_second.get(),
            limiters: RefCell::default(),
            outages: RefCell::default(),
        }
    }

    pub fn pipelines(&self, tenant: Tenant) -> Result<Vec<RemotePipeline>, Diagnostic> {
        let reply = self.call(tenant, "pipeline.v1.PipelineService/ListPipelines", &json!({}))?;
        Ok(accepted(reply)?.parse::<Listing>()?.pipelines)
    }

    pub fn collectors(&self, tenant: Tenant) -> Result<Vec<Collector>, Diagnostic> {
        let reply =
            self.call(tenant, "collector.v1.CollectorService/ListCollectors", &json!({}))?;
        Ok(accepted(reply)?.parse::<Listing>()?.collectors)
    }

    /// Replaces the source's pipelines atomically. Fleet overwrites by name, whoever the owner is, and
    /// deletes the source's other pipelines.
    pub fn sync(
        &self,
        tenant: Tenant,
        source: &PipelineSource,
        pipelines: &[RemotePipeline],
    ) -> Result<(), Diagnostic> {
        let body = json!({ "source": source, "pipelines": pipelines });
        accepted(self.call(tenant, "pipeline.v1.PipelineService/SyncPipelines", &body)?).map(drop)
    }

    pub fn delete(&self, tenant: Tenant, id: &str) -> Result<(), Diagnostic> {
        let body = json!({ "id": id });
        let reply = self.call(tenant, "pipeline.v1.PipelineService/DeletePipeline", &body)?;
        if reply.body["code"] == "not_found" { Ok(()) } else { accepted(reply).map(drop) }
    }

    fn call(&self, tenant: Tenant, method: &str, body: &Value) -> Result<Reply, Diagnostic> {
        let Stack { id, fleet_url, fleet_username, .. } = tenant.stack;
        let mut outages = self.outages.borrow_mut();
        let outages = outages.entry(fleet_url.clone()).or_default();
        if let Some(failure) = outages.get(OUTAGES_TO_GIVE_UP - 1) {
            return Err(failure.clone());
        }
        let mut limiters = self.limiters.borrow_mut();
        let new_limiter = || RateLimiter::new(self.requests_per_second, Duration::from_secs(1));
        let sent = self.client.send(&Call {
            service: "Fleet Management",
            method: Method::POST,
            base: fleet_url,
            path: method,
            headers: vec![(
                "Authorization",
                basic_auth(&fleet_username.to_string(), tenant.token.expose()),
            )],
            body: Some(body),
            limiter: Some(limiters.entry(*id).or_insert_with(new_limiter)),
            // A new token takes a while to be known everywhere.
            retry_on: tenant.token_is_new.then_some(401),
        });
        match &sent {
            Err(failure) if Code::of(failure) == Some(Code::ApiUnavailable) => {
                outages.push(of_one_stack(failure.clone()));
            }
            _ => outages.clear(),
        }
        sent.map_err(of_one_stack)
    }
}

fn accepted(reply: Reply) -> Result<Reply, Diagnostic> {
    if reply.is_success() { Ok(reply) } else { Err(of_one_stack(reply.refusal())) }
}

/// Trouble with Fleet must not keep tokens from rotating, so it has a code that stops no run.
fn of_one_stack(failure: Diagnostic) -> Diagnostic {
    Diagnostic { code: Code::FleetFailed.name(), ..failure }
}
