//! Plays Grafana Cloud, from its published definitions: the Cloud API's reference, and the
//! protobuf files of grafana/fleet-management-api. Where they are silent it takes the harder case.

mod cloud_api;
mod fleet;
pub mod server;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
pub use server::Reply;
use server::Request;

pub const ORGANISATION: &str = "example-org";
pub const ORGANISATION_TOKEN: &str = "glc_planted0organisation0token";
/// Every token that it mints starts so.
pub const TOKEN_PREFIX: &str = "glc_minted0";

#[derive(Clone)]
pub struct Cloud {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// By id.
    pub stacks: BTreeMap<u64, Stack>,
    /// By region and name, as they are unique so.
    pub policies: BTreeMap<(String, String), Value>,
    pub tokens: BTreeMap<(String, String), Value>,
    /// From an id or a token's secret to its key in those.
    keys: HashMap<String, (String, String)>,
    pub fleet_url: String,
    pub ingest_url: String,
    pub clock_hours: i64,
    pub page_size: usize,
    pub organisation_scopes: Vec<&'static str>,
    /// How many more requests for policies are answered before 429.
    pub policy_budget: Option<usize>,
    /// The reference does not say whether they do.
    pub tokens_share_the_budget: bool,
    pub fleet_requests_per_second: Option<usize>,
    /// Each request as `METHOD /path`, and the status that it got.
    pub log: Vec<(String, u16)>,
    faults: Vec<(String, Fault)>,
    serial: u64,
}

#[derive(Default)]
pub struct Stack {
    pub slug: String,
    pub region: String,
    pub status: &'static str,
    /// By name.
    pub pipelines: BTreeMap<String, Value>,
    pub collectors: Vec<Value>,
    pub calls: Vec<Instant>,
}

impl Stack {
    fn is_in_service(&self) -> bool {
        !["archived", "archiving", "deleted", "deleting"].contains(&self.status)
    }
}

#[derive(Clone)]
pub enum Fault {
    /// In place of doing it.
    Answer(Reply),
    /// After doing it.
    LoseReply,
}

impl Cloud {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let cloud = Self { port: server::start(move |r| shared.lock().unwrap().answer(r)), state };
        *cloud.state() = State {
            fleet_url: cloud.url(),
            ingest_url: format!("https://127.0.0.1:{}", cloud.port),
            page_size: 500,
            organisation_scopes: vec![
                "stacks:read",
                "accesspolicies:read",
                "accesspolicies:write",
                "accesspolicies:delete",
            ],
            ..State::default()
        };
        cloud
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Ids count from 1001.
    pub fn add_stack(&self, slug: &str, region: &str) -> u64 {
        let mut state = self.state();
        let id = 1001 + state.stacks.len() as u64;
        let (slug, region) = (slug.into(), region.into());
        state.stacks.insert(id, Stack { slug, region, status: "active", ..Stack::default() });
        id
    }

    pub fn set_status(&self, stack: u64, status: &'static str) {
        self.state().stacks.get_mut(&stack).unwrap().status = status;
    }

    /// For the next `times` requests whose `METHOD /path` holds `text`.
    pub fn fail(&self, text: &str, times: usize, fault: Fault) {
        self.state().faults.extend(vec![(text.to_owned(), fault); times]);
    }

    /// Gives how many faults were still waiting.
    pub fn clear_faults(&self) -> usize {
        std::mem::take(&mut self.state().faults).len()
    }

    /// The requests since the last call of this.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state().log).into_iter().map(|(request, _)| request).collect()
    }

    pub fn writes(&self) -> Vec<String> {
        let reads =
            |request: &String| request.starts_with("GET") || request.contains("Service/List");
        self.requests().into_iter().filter(|request| !reads(request)).collect()
    }

    pub fn policy_names(&self) -> Vec<String> {
        self.state().policies.keys().map(|(_, name)| name.clone()).collect()
    }

    pub fn token_names(&self) -> Vec<String> {
        self.state().tokens.keys().map(|(_, name)| name.clone()).collect()
    }

    pub fn pipelines(&self, stack: u64) -> BTreeMap<String, Value> {
        self.state().stacks[&stack].pipelines.clone()
    }

    pub fn accepts(&self, token: &str, stack: u64, scope: &str) -> bool {
        self.state().authorise(token, stack, scope).is_ok()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Option<Reply> {
        let line = format!("{} {}", request.method, request.path);
        let fault = self.faults.iter().position(|(text, _)| line.contains(text));
        let fault = fault.map(|index| self.faults.remove(index).1);
        let reply = match &fault {
            Some(Fault::Answer(reply)) => reply.clone(),
            _ => match request.path.strip_prefix("/api/").filter(|path| *path != "prom/push") {
                Some(path) => self.cloud_api(request, path),
                None => self.gateway(request),
            }
            .unwrap_or_else(|refusal| refusal),
        };
        self.log.push((line, reply.status));
        (!matches!(fault, Some(Fault::LoseReply))).then_some(reply)
    }

    fn now(&self) -> Timestamp {
        Timestamp::now() + SignedDuration::from_hours(self.clock_hours)
    }

    fn has_expired(&self, token: &Value) -> bool {
        token["expiresAt"]
            .as_str()
            .is_some_and(|time| time.parse::<Timestamp>().unwrap() <= self.now())
    }

    fn new_id(&mut self) -> String {
        self.serial += 1;
        format!("00000000-0000-4000-8000-{:012}", self.serial)
    }

    /// The error is the gateway's text.
    fn authorise(&self, secret: &str, stack: u64, scope: &str) -> Result<(), &'static str> {
        let token = self.keys.get(secret).and_then(|key| self.tokens.get(key));
        let token = token.filter(|token| token["token"] == secret && !self.has_expired(token));
        let policy = token.and_then(|token| {
            let policy = self.policies.get(self.keys.get(token["accessPolicyId"].as_str()?)?)?;
            (policy["id"] == token["accessPolicyId"] && policy["status"] == "active")
                .then_some(policy)
        });
        let is_served = self.stacks.get(&stack).is_none_or(Stack::is_in_service);
        let (Some(policy), true) = (policy, is_served) else { return Err("invalid token") };
        let holds = |list: &str, item: Value| policy[list].as_array().unwrap().contains(&item);
        if !holds("realms", json!({ "type": "stack", "identifier": stack.to_string() })) {
            return Err("invalid authentication credentials");
        }
        if holds("scopes", json!(scope)) { Ok(()) } else { Err("invalid scope requested") }
    }
}
