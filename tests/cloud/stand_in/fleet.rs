//! What lies behind a stack's gateway: Fleet Management, and the three places that take telemetry.

use std::time::{Duration, Instant};

use base64::Engine;
use serde_json::{Value, json};

use super::server::Request;
use super::{Reply, State};

/// Each service's user is the stack's id plus this. OTLP's is the id itself.
pub const METRICS_USER: u64 = 100_000;
pub const LOGS_USER: u64 = 200_000;
pub const FLEET_USER: u64 = 300_000;

impl State {
    pub(super) fn gateway(&mut self, request: &Request) -> Result<Reply, Reply> {
        let method = request.path.rsplit('/').next().unwrap();
        let is_collectors =
            ["GetConfig", "RegisterCollector", "UnregisterCollector"].contains(&method);
        let (offset, scope) = match request.path.as_str() {
            "/api/prom/push" => (METRICS_USER, "metrics:write"),
            "/loki/api/v1/push" => (LOGS_USER, "logs:write"),
            "/otlp/v1/traces" => (0, "traces:write"),
            _ if method.starts_with("List") || is_collectors => {
                (FLEET_USER, "fleet-management:read")
            }
            _ => (FLEET_USER, "fleet-management:write"),
        };
        let stack = self.log_in(request, offset, scope).map_err(|cause| {
            let error = format!("authentication error: {cause}");
            Reply::new(401, json!({ "status": "error", "error": error }))
        })?;
        if offset != FLEET_USER {
            return Ok(Reply::ok(json!({})));
        }
        let is_json =
            request.headers.get("content-type").is_some_and(|t| t.starts_with("application/json"));
        // Collectors have a higher rate limit of their own. Their config is empty.
        if is_collectors {
            return Ok(Reply::ok(if is_json { json!({}) } else { Value::Null }));
        }
        if request.method != "POST" || !is_json || !request.body.is_object() {
            return Err(Reply::error(400, "invalid_argument", "expected a JSON object"));
        }
        self.pace(stack)?;
        let listed = &self.stacks[&stack];
        match request.path.as_str() {
            "/pipeline.v1.PipelineService/ListPipelines" => {
                Ok(protobuf(json!({ "pipelines": Vec::from_iter(listed.pipelines.values()) })))
            }
            "/collector.v1.CollectorService/ListCollectors" => {
                Ok(protobuf(json!({ "collectors": listed.collectors })))
            }
            "/pipeline.v1.PipelineService/SyncPipelines" => self.sync(stack, &request.body),
            "/pipeline.v1.PipelineService/DeletePipeline" => {
                self.delete_pipeline(stack, &request.body["id"])
            }
            _ => Err(Reply::error(404, "unimplemented", "no such method")),
        }
    }

    fn log_in(&self, request: &Request, offset: u64, scope: &str) -> Result<u64, &'static str> {
        let credentials = || {
            let encoded = request.headers.get("authorization")?.strip_prefix("Basic ")?;
            let pair = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
            let (user, token) = std::str::from_utf8(&pair).ok()?.split_once(':')?;
            Some((user.parse::<u64>().ok()?.checked_sub(offset)?, token.to_owned()))
        };
        let (stack, token) = credentials().ok_or("invalid authentication credentials")?;
        self.authorise(&token, stack, scope).map(|()| stack)
    }

    fn pace(&mut self, stack: u64) -> Result<(), Reply> {
        let calls = &mut self.stacks.get_mut(&stack).unwrap().calls;
        calls.retain(|call| call.elapsed() < Duration::from_secs(1));
        if self.fleet_requests_per_second.is_some_and(|limit| calls.len() >= limit) {
            return Err(Reply::error(429, "resource_exhausted", "too many requests"));
        }
        calls.push(Instant::now());
        Ok(())
    }

    /// Overwrites by name, whoever the owner is, and deletes the rest of the source's.
    fn sync(&mut self, stack: u64, body: &Value) -> Result<Reply, Reply> {
        let sent = body["pipelines"].as_array().cloned().unwrap_or_default();
        let lacks = |field| sent.iter().any(|one| one[field].as_str().is_none_or(str::is_empty));
        if lacks("name") || lacks("contents") || body["source"]["type"] != "SOURCE_TYPE_GIT" {
            return Err(Reply::error(400, "invalid_argument", "a required field is missing"));
        }
        let mut pipelines = self.stacks[&stack].pipelines.clone();
        pipelines.retain(|name, known| {
            known["source"] != body["source"] || sent.iter().any(|one| one["name"] == *name)
        });
        for mut pipeline in sent {
            let name = pipeline["name"].as_str().unwrap().to_owned();
            pipeline["id"] =
                pipelines.get(&name).map_or_else(|| json!(self.new_id()), |old| old["id"].clone());
            pipeline["source"] = body["source"].clone();
            pipelines.insert(name, respelled(pipeline));
        }
        self.stacks.get_mut(&stack).unwrap().pipelines = pipelines;
        Ok(Reply::ok(json!({})))
    }

    fn delete_pipeline(&mut self, stack: u64, id: &Value) -> Result<Reply, Reply> {
        let pipelines = &mut self.stacks.get_mut(&stack).unwrap().pipelines;
        let name = pipelines.iter().find(|(_, one)| one["id"] == *id).map(|(name, _)| name.clone());
        pipelines.remove(&name.ok_or_else(|| Reply::error(404, "not_found", "no such pipeline"))?);
        Ok(Reply::ok(json!({})))
    }
}

/// The server may give back the same pipeline in another layout, and without what is a default.
/// `enabled` is `optional`, so `false` is never left out.
fn respelled(mut pipeline: Value) -> Value {
    let contents = pipeline["contents"].as_str().unwrap();
    pipeline["contents"] = json!(contents.replace('\t', "  ").replace("\n\n", "\n"));
    let matchers = pipeline["matchers"].as_array().unwrap().iter().rev();
    pipeline["matchers"] =
        matchers.map(|m| m.as_str().unwrap().replace("=\"linux\"", " = linux")).collect();
    pipeline
        .as_object_mut()
        .unwrap()
        .retain(|_, value| *value != true && value != "CONFIG_TYPE_ALLOY");
    pipeline
}

fn protobuf(mut message: Value) -> Reply {
    message.as_object_mut().unwrap().retain(|_, value| *value != json!([]));
    Reply::ok(message)
}
