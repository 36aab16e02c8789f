//! A real Vault, in its development mode, on a free loopback port.

use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::stand_in::server::{Reply, Request};
use crate::support::{Background, assert_higher_tier, eventually};

pub struct Vault {
    pub client: Client,
    _server: Background,
}

#[derive(Clone)]
pub struct Client {
    pub address: String,
    pub token: String,
}

impl Vault {
    pub fn start() -> Self {
        assert_higher_tier();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let token = format!("root-{}", getrandom::u64().unwrap());
        let mut command = Command::new("setpriv");
        command
            .args(["--pdeathsig=KILL", "vault", "server", "-dev", "-dev-no-store-token"])
            .arg(format!("-dev-listen-address={address}"))
            .env("VAULT_DEV_ROOT_TOKEN_ID", &token)
            // A database driver in it would otherwise start a session bus, and leave it running.
            .env("DBUS_SESSION_BUS_ADDRESS", "disabled:")
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = Background::start(&mut command);
        let client = Client { address: format!("http://{address}"), token };
        eventually("Vault to start (is `vault` on PATH?)", || {
            (client.call("GET", "secret/config", None).0 == 200).then_some(())
        });
        client.ok("POST", "sys/auth/approle", Some(json!({ "type": "approle" })));
        Self { client, _server: server }
    }
}

impl Client {
    /// The status is 0 if there was no answer.
    pub fn call(&self, method: &str, path: &str, body: Option<Value>) -> (u16, Value) {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}/v1/{path}", self.address))
            .header("X-Vault-Token", &self.token)
            .body(body.map_or(String::new(), |body| body.to_string()));
        match ureq::Agent::from(config.build()).run(request.unwrap()) {
            Ok(mut reply) => {
                (reply.status().as_u16(), reply.body_mut().read_json().unwrap_or_default())
            }
            Err(_) => (0, Value::Null),
        }
    }

    /// Passes on a request that was made of another server, with that request's token.
    pub fn relay(&self, request: &Request) -> Reply {
        let client = Self { token: request.headers["x-vault-token"].clone(), ..self.clone() };
        let body = Some(request.body.clone()).filter(|body| !body.is_null());
        let (status, body) = client.call(&request.method, &request.target["/v1/".len()..], body);
        Reply::new(status, body)
    }

    #[track_caller]
    pub fn ok(&self, method: &str, path: &str, body: Option<Value>) -> Value {
        let (status, reply) = self.call(method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {reply}");
        reply
    }

    pub fn keys(&self, path: &str) -> Vec<String> {
        let keys = self.call("GET", &format!("{path}?list=true"), None).1["data"]["keys"].take();
        serde_json::from_value(keys).unwrap_or_default()
    }

    /// With just the policy that the manual gives, for a platform whose prefix is its name.
    pub fn token_for(&self, platform: &str) -> String {
        let policy = include_str!("../../fixtures/cloud/vault-policy.hcl");
        let policy = policy.replace("example-platform", platform).replace("alloy-host", platform);
        let name = format!("control-{platform}");
        self.ok("POST", &format!("sys/policies/acl/{name}"), Some(json!({ "policy": policy })));
        let reply = self.ok("POST", "auth/token/create", Some(json!({ "policies": [name] })));
        reply["auth"]["client_token"].as_str().unwrap().to_owned()
    }

    /// As the holder of an enrolment file, if Vault lets it in.
    pub fn log_in(&self, enrolment: &Value) -> Option<Self> {
        let way = &enrolment["store"]["vault"];
        let body = json!({ "role_id": way["role_id"], "secret_id": way["secret_id"] });
        let anonymous = Self { token: String::new(), ..self.clone() };
        let reply = anonymous.call("POST", "auth/approle/login", Some(body)).1;
        Some(Self { token: reply["auth"]["client_token"].as_str()?.to_owned(), ..anonymous })
    }
}
