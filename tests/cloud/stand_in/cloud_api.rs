//! `/api`: stacks, access policies and tokens.

use serde_json::{Value, json};

use super::fleet::{FLEET_USER, LOGS_USER, METRICS_USER};
use super::server::Request;
use super::{ORGANISATION, ORGANISATION_TOKEN, Reply, Stack, State, TOKEN_PREFIX};

const SCOPES: [&str; 6] = [
    "metrics:read",
    "metrics:write",
    "logs:write",
    "traces:write",
    "fleet-management:read",
    "fleet-management:write",
];

type Answer = Result<Reply, Reply>;

fn conflict(message: &str) -> Reply {
    Reply::error(409, "Conflict", message)
}

fn not_found() -> Reply {
    Reply::error(404, "NotFound", "not found")
}

impl State {
    pub(super) fn cloud_api(&mut self, request: &Request, path: &str) -> Answer {
        if request.headers.get("authorization") != Some(&format!("Bearer {ORGANISATION_TOKEN}")) {
            return Err(Reply::error(401, "InvalidCredentials", "Token could not be verified"));
        }
        let (method, segments) = (request.method.as_str(), path.split('/').collect::<Vec<_>>());
        let scope = match (&segments[..], method) {
            (["instances", ..] | ["v1", "stacks", ..], _) => "stacks:read",
            (_, "GET") => "accesspolicies:read",
            (_, "DELETE") => "accesspolicies:delete",
            _ => "accesspolicies:write",
        };
        if !self.organisation_scopes.contains(&scope) {
            return Err(Reply::error(403, "Forbidden", "You do not have permission"));
        }
        if method != "GET" && !request.headers.contains_key("x-request-id") {
            return Err(conflict("x-request-id is required"));
        }
        let is_limited = path.starts_with("v1/accesspolicies")
            || (self.tokens_share_the_budget && path.starts_with("v1/tokens"));
        if is_limited && let Some(budget) = self.policy_budget.as_mut() {
            let spent = Reply::error(429, "TooManyRequests", "slow down").with("Retry-After: 3000");
            *budget = budget.checked_sub(1).ok_or(spent)?;
        }
        let region = || request.query.get("region").ok_or_else(|| conflict("region is required"));
        match (method, &segments[..]) {
            ("GET", ["instances"]) => Ok(self.instances(request)),
            ("GET", ["instances", id]) => {
                let stack =
                    self.stacks.get_key_value(&id.parse().unwrap()).ok_or_else(not_found)?;
                Ok(Reply::ok(self.instance(stack)))
            }
            ("GET", ["v1", "stacks", id, "connections"]) => {
                let stack = self.stacks.get(&id.parse().unwrap());
                stack.filter(|stack| stack.is_in_service()).ok_or_else(not_found)?;
                let otlp = json!({ "url": format!("{}/otlp", self.ingest_url), "multiAZ": false });
                Ok(Reply::ok(json!({ "otlp": otlp, "tenants": [] })))
            }
            ("GET", ["v1", kind]) => Ok(self.list(kind, region()?, request)),
            ("POST", ["v1", "accesspolicies"]) => self.create_policy(region()?, &request.body),
            ("POST", ["v1", "tokens"]) => self.create_token(region()?, &request.body),
            ("POST", ["v1", "accesspolicies", id]) => {
                self.update_policy(region()?, id, &request.body)
            }
            ("DELETE", ["v1", kind, id]) => self.delete(kind, region()?, id),
            _ => Err(not_found()),
        }
    }

    fn instance(&self, (id, stack): (&u64, &Stack)) -> Value {
        json!({
            "id": id, "slug": stack.slug, "status": stack.status, "orgId": 1, "regionSlug": stack.region,
            "hmInstancePromUrl": self.ingest_url, "hmInstancePromId": id + METRICS_USER,
            "hlInstanceUrl": self.ingest_url, "hlInstanceId": id + LOGS_USER,
            "htInstanceId": id + 900_000,
            "agentManagementInstanceUrl": self.fleet_url,
            "agentManagementInstanceId": id + FLEET_USER,
        })
    }

    fn instances(&self, request: &Request) -> Reply {
        let number =
            |name: &str| request.query.get(name).map(|text| text.parse::<usize>().unwrap());
        let size = number("pageSize").unwrap_or(usize::MAX).min(self.page_size);
        let page = number("page").unwrap_or(1);
        let total = if request.query["orgSlug"] == ORGANISATION { self.stacks.len() } else { 0 };
        let items = self.stacks.iter().take(total).skip((page - 1) * size).take(size);
        let items = items.map(|stack| self.instance(stack));
        let (items, pages) = (items.collect::<Vec<_>>(), total.div_ceil(size));
        Reply::ok(
            json!({ "items": items, "total": total, "pages": pages, "page": page, "pageSize": size }),
        )
    }

    /// As documented, `nextPage` has the cursor and none of the rest of the query.
    fn list(&self, kind: &str, region: &str, request: &Request) -> Reply {
        let all = if kind == "tokens" { &self.tokens } else { &self.policies };
        let cursor = request.query.get("pageCursor").map_or("", |text| text.trim_end_matches("=="));
        let with_expired = request.query.get("includeExpired").is_some_and(|flag| flag == "true");
        let mut found = all
            .range((region.to_owned(), cursor.to_owned())..)
            .take_while(|((of, _), _)| of == region)
            .filter(|((_, name), _)| request.query.get("name").is_none_or(|wanted| wanted == name))
            .filter(|(_, item)| with_expired || !self.has_expired(item));
        let mut items: Vec<_> =
            found.by_ref().take(self.page_size).map(|(_, item)| item.clone()).collect();
        items.iter_mut().for_each(|item| drop(item.as_object_mut().unwrap().remove("token")));
        let next = found.next().map(|((_, name), _)| format!("/v1/{kind}?pageCursor={name}%3D%3D"));
        let pagination =
            json!({ "pageSize": self.page_size, "pageCursor": cursor, "nextPage": next });
        Reply::ok(json!({ "items": items, "metadata": { "pagination": pagination } }))
    }

    fn check_terms(&self, region: &str, body: &Value) -> Result<(), Reply> {
        let all = |list: &str, is_valid: &dyn Fn(&Value) -> Option<bool>| {
            let items = body[list].as_array().filter(|items| !items.is_empty());
            items.is_some_and(|items| items.iter().all(|item| is_valid(item) == Some(true)))
        };
        let is_scope = |scope: &Value| Some(SCOPES.contains(&scope.as_str()?));
        let is_realm = |realm: &Value| {
            let stack = self.stacks.get(&realm["identifier"].as_str()?.parse().ok()?)?;
            Some(realm["type"] == "stack" && stack.region == region)
        };
        if all("scopes", &is_scope) && all("realms", &is_realm) {
            Ok(())
        } else {
            Err(conflict("bad terms"))
        }
    }

    /// Gives the item, with the server's own fields, and its key.
    fn admit(
        &mut self,
        region: &str,
        body: &Value,
        is_token: bool,
    ) -> Result<((String, String), Value), Reply> {
        let name = body["name"].as_str().unwrap_or_default();
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
        if !(1..=255).contains(&name.len()) || !name.chars().all(is_allowed) {
            return Err(conflict("bad name"));
        }
        let key = (region.to_owned(), name.to_owned());
        if if is_token { &self.tokens } else { &self.policies }.contains_key(&key) {
            return Err(conflict("the name is taken"));
        }
        let (id, mut item) = (self.new_id(), body.clone());
        item["id"] = json!(id);
        item["createdAt"] = json!(self.now());
        item["displayName"] = json!(body["displayName"].as_str().unwrap_or(name));
        self.keys.insert(id, key.clone());
        Ok((key, item))
    }

    pub fn create_policy(&mut self, region: &str, body: &Value) -> Answer {
        self.check_terms(region, body)?;
        let (key, mut policy) = self.admit(region, body, false)?;
        policy["status"] = json!("active");
        self.policies.insert(key, policy.clone());
        Ok(Reply::ok(policy))
    }

    pub fn create_token(&mut self, region: &str, body: &Value) -> Answer {
        let policy = body["accessPolicyId"].as_str().and_then(|id| self.keys.get(id));
        policy.filter(|key| key.0 == region).ok_or_else(|| conflict("no such policy"))?;
        if self.has_expired(body) {
            return Err(conflict("expiresAt is in the past"));
        }
        let (key, mut token) = self.admit(region, body, true)?;
        let secret = format!("{TOKEN_PREFIX}{:016x}==", getrandom::u64().unwrap());
        token["token"] = json!(secret);
        self.keys.insert(secret, key.clone());
        self.tokens.insert(key, token.clone());
        Ok(Reply::ok(token))
    }

    fn update_policy(&mut self, region: &str, id: &str, body: &Value) -> Answer {
        self.check_terms(region, body)?;
        let key = self.keys.get(id).filter(|key| key.0 == region).ok_or_else(not_found)?;
        let policy = self.policies.get_mut(key).ok_or_else(not_found)?;
        for field in ["displayName", "scopes", "realms", "status"] {
            if let Some(value) = body.get(field) {
                policy[field] = value.clone();
            }
        }
        Ok(Reply::ok(policy.clone()))
    }

    /// Deleting a policy leaves its tokens. The reference says 204 and the OpenAPI file 200.
    fn delete(&mut self, kind: &str, region: &str, id: &str) -> Answer {
        let key = self.keys.remove(id).filter(|key| key.0 == region).ok_or_else(not_found)?;
        let (all, status) =
            if kind == "tokens" { (&mut self.tokens, 204) } else { (&mut self.policies, 200) };
        all.remove(&key).ok_or_else(not_found)?;
        Ok(Reply::new(status, json!({})))
    }
}
