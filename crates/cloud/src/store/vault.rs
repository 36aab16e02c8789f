//! Vault: documents in a KV version 2 engine, and one AppRole for each enrolled host.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::secret::Secret;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::Entry;
use crate::api::client::{Call, Client, Reply};
use crate::code::Code;
use crate::input::names::{ApiUrl, is_https};
use crate::input::platform::VaultSettings;

pub struct Vault {
    client: Client,
    pub settings: VaultSettings,
    token: Option<Secret>,
}

/// A host's first secret.
pub struct Login {
    pub role_id: String,
    pub secret_id: Secret,
}

impl Vault {
    pub fn new(client: &Client, settings: &VaultSettings, token: Secret) -> Self {
        Self { client: client.clone(), settings: settings.clone(), token: Some(token) }
    }

    pub fn log_in(
        client: &Client,
        settings: &VaultSettings,
        login: &Login,
    ) -> Result<Self, Diagnostic> {
        let vault = Self { client: client.clone(), settings: settings.clone(), token: None };
        let body = json!({ "role_id": login.role_id, "secret_id": login.secret_id.expose() });
        let reply = vault.call(
            Method::POST,
            &format!("auth/{}/login", vault.approle_mount()),
            Some(&body),
        )?;
        if matches!(reply.status, 400 | 403) {
            return Err(Code::EnrolmentRejected
                .error("Vault rejects this host's enrolment")
                .help("it was revoked, or its stack deleted: get another with `cloud enroll`"));
        }
        let token: String = field(&accepted(reply)?, "/auth/client_token")?;
        Ok(Self { token: Some(Secret::new(token)), ..vault })
    }

    pub fn get(&self, path: &str) -> Result<Entry, Diagnostic> {
        let reply = self.call(Method::GET, &self.route("data", path), None)?;
        if is_absent(&reply) {
            let revision = field(&reply, "/data/metadata/version").unwrap_or(0);
            return Ok(Entry { data: None, revision });
        }
        let reply = accepted(reply)?;
        let revision = field(&reply, "/data/metadata/version")?;
        Ok(Entry { data: Some(field(&reply, "/data/data")?), revision })
    }

    pub fn put(&self, path: &str, data: &Value, revision: u64) -> Result<Option<u64>, Diagnostic> {
        let body = json!({ "options": { "cas": revision }, "data": data });
        let reply = self.call(Method::POST, &self.route("data", path), Some(&body))?;
        // A wrong revision has no status of its own, so look at what is there now.
        if reply.status == 400
            && let Ok(entry) = self.get(path)
            && entry.revision != revision
        {
            // If the data is ours, an earlier attempt wrote it and its reply was lost.
            return Ok((entry.data.as_ref() == Some(data)).then_some(entry.revision));
        }
        field(&accepted(reply)?, "/data/version").map(Some)
    }

    /// Deleting `data` would only hide the latest version, and keep ten with their tokens.
    pub fn delete(&self, path: &str) -> Result<(), Diagnostic> {
        accepted(self.call(Method::DELETE, &self.route("metadata", path), None)?).map(drop)
    }

    pub fn list(&self, folder: &str) -> Result<Vec<String>, Diagnostic> {
        let path = format!("{}?list=true", self.route("metadata", folder));
        let reply = self.call(Method::GET, &path, None)?;
        if is_absent(&reply) {
            return Ok(Vec::new());
        }
        let keys: Vec<String> = field(&accepted(reply)?, "/data/keys")?;
        Ok(keys.into_iter().filter(|key| !key.ends_with('/')).collect())
    }

    pub fn show(&self, path: &str) -> String {
        format!("{}/{}/{path}", self.settings.mount, self.settings.prefix)
    }

    pub fn approle_mount(&self) -> &str {
        self.settings.approle_mount.as_deref().unwrap_or("approle")
    }

    /// Makes a policy and a role of one name, which can read these documents and do nothing else.
    pub fn grant(&self, name: &str, documents: &[String]) -> Result<Login, Diagnostic> {
        let [role, policy] = access_paths(self.approle_mount(), name);
        let rule = |path: &String| {
            format!("path \"{}\" {{ capabilities = [\"read\"] }}\n", self.route("data", path))
        };
        let post =
            |path: &str, body: Value| accepted(self.call(Method::POST, path, Some(&body))?);
        let settings = json!({
            "token_policies": [name],
            "token_no_default_policy": true,
            "token_type": "batch",
            "token_ttl": "5m",
        });
        post(&role, settings).map_err(|error| {
            let mount = self.approle_mount();
            error.help(format!("VAULT_TOKEN must be able to write this, after `vault auth enable -path={mount} approle`"))
        })?;
        post(&policy, json!({ "policy": documents.iter().map(rule).collect::<String>() }))?;
        let role_id = accepted(self.call(Method::GET, &format!("{role}/role-id"), None)?)?;
        let secret_id = post(&format!("{role}/secret-id"), json!({}))?;
        Ok(Login {
            role_id: field(&role_id, "/data/role_id")?,
            secret_id: Secret::new(field::<String>(&secret_id, "/data/secret_id")?),
        })
    }

    /// Without the policy, a login that was made just before can read nothing either.
    pub fn revoke(&self, mount: &str, name: &str) -> Result<(), Diagnostic> {
        for path in access_paths(mount, name) {
            self.exists(Method::DELETE, &path)?;
        }
        Ok(())
    }

    pub fn is_granted(&self, mount: &str, name: &str) -> Result<bool, Diagnostic> {
        let [role, policy] = access_paths(mount, name);
        Ok(self.exists(Method::GET, &role)? || self.exists(Method::GET, &policy)?)
    }

    fn exists(&self, method: Method, path: &str) -> Result<bool, Diagnostic> {
        let reply = self.call(method, path, None)?;
        if reply.status == 404 { Ok(false) } else { accepted(reply).map(|_| true) }
    }

    fn route(&self, kind: &str, path: &str) -> String {
        format!("{}/{kind}/{}/{path}", self.settings.mount, self.settings.prefix)
    }

    fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply, Diagnostic> {
        let namespace = self.settings.namespace.as_deref().map(Secret::new);
        let headers = [("X-Vault-Token", self.token.clone()), ("X-Vault-Namespace", namespace)];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let call = Call {
            service: "Vault",
            method,
            base: &self.settings.address,
            path: &format!("v1/{path}"),
            headers: headers.collect(),
            body,
            limiter: None,
            // The node has not yet caught up with the write that made the token.
            retry_on: Some(412),
        };
        let reply = self.client.send(&call)?;
        if reply.status != 307 {
            return Ok(reply);
        }
        let location = reply.location.as_ref();
        match location.and_then(|location| active_node(call.base, call.path, location)) {
            Some(node) => self.client.send(&Call { base: &node, ..call }),
            None => Ok(reply),
        }
    }
}

/// The node that a standby redirects to. The token follows only to the same path, and never out of
/// https.
fn active_node(standby: &ApiUrl, path: &str, location: &str) -> Option<ApiUrl> {
    let node: ApiUrl = location.strip_suffix(path)?.parse().ok()?;
    (is_https(&node) || !is_https(standby)).then_some(node)
}

fn access_paths(mount: &str, name: &str) -> [String; 2] {
    [format!("auth/{mount}/role/{name}"), format!("sys/policies/acl/{name}")]
}

/// A wrong mount is 404 too, but with a message; and so is a server that is not Vault.
fn is_absent(reply: &Reply) -> bool {
    let is_hidden = reply.body.pointer("/data/metadata").is_some();
    reply.status == 404 && (reply.body["errors"] == json!([]) || is_hidden)
}

fn accepted(reply: Reply) -> Result<Reply, Diagnostic> {
    let help = match reply.status {
        _ if reply.is_success() => return Ok(reply),
        307 => "one redirect is followed, to https: check the active node's `api_addr`",
        403 => "the Vault token has expired, or its policy lacks this path",
        412 => "this Vault node lags behind its cluster: run again",
        _ => return Err(failed(&reply)),
    };
    Err(failed(&reply).help(help))
}

fn field<'a, T: Deserialize<'a>>(reply: &'a Reply, pointer: &str) -> Result<T, Diagnostic> {
    let value = reply.body.pointer(pointer).and_then(|value| T::deserialize(value).ok());
    value.ok_or_else(|| failed(reply))
}

fn failed(reply: &Reply) -> Diagnostic {
    Diagnostic { code: Code::StoreFailed.name(), ..reply.refusal() }
        .help("check that `address` is Vault's, and that `mount` is a KV version 2 engine")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_never_leaves_https() {
        let standby = "https://one.example".parse().unwrap();
        let follow = |node| active_node(&standby, "v1/a", &format!("{node}/v1/a"));
        assert_eq!(
            follow("https://two.example:8200").as_deref(),
            Some("https://two.example:8200/")
        );
        assert_eq!([follow("http://two.example"), follow("http://127.0.0.1")], [None, None]);
    }
}
