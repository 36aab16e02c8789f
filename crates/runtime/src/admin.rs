//! Alloy's admin server.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

pub use crate::delivery::kind_of;
use crate::metrics::Counters;

pub const DEFAULT_ADMIN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 12345);

const MAX_MODULES: usize = 1000;
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-').remove(b'/');

pub struct Admin {
    address: SocketAddr,
    agent: ureq::Agent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Component {
    #[serde(rename(deserialize = "localID"))]
    pub id: String,
    #[serde(rename(deserialize = "moduleID"), default)]
    pub module: String,
    pub health: Health,
    #[serde(rename(deserialize = "createdModuleIDs"), default, skip_serializing)]
    created_modules: Option<Vec<String>>,
    #[serde(rename(deserialize = "referencesTo"), default, skip_serializing)]
    references: Option<Vec<String>>,
    /// It came from Fleet Management.
    #[serde(default)]
    pub remote: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Health {
    /// `unknown`, `healthy`, `unhealthy` or `exited`.
    pub state: String,
    /// May hold a secret.
    #[serde(default, skip_serializing)]
    pub message: String,
}

impl Component {
    /// The components whose exports it uses.
    pub fn references(&self) -> impl Iterator<Item = &String> {
        self.references.iter().flatten()
    }

    /// Its id in Alloy's logs and metrics.
    pub fn full_id(&self) -> String {
        [&*self.module, &self.id].join("/").trim_start_matches('/').to_owned()
    }
}

impl Admin {
    pub fn new(address: SocketAddr) -> Self {
        Self::with_timeout(address, Duration::from_secs(10))
    }

    pub fn with_timeout(address: SocketAddr, timeout: Duration) -> Self {
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        let config = config.http_status_as_error(false).timeout_global(Some(timeout));
        Self { address, agent: config.build().into() }
    }

    /// The status and the body.
    pub fn get(&self, path: &str) -> Result<(u16, String)> {
        let url = format!("http://{}{path}", self.address);
        let mut reply =
            self.agent.get(&url).call().with_context(|| format!("{url} does not answer"))?;
        let body =
            reply.body_mut().with_config().limit(64 << 20).lossy_utf8(true).read_to_string()?;
        Ok((reply.status().as_u16(), body))
    }

    pub fn counters(&self) -> Option<Counters> {
        let (status, text) = self.get("/metrics").ok()?;
        (status == 200).then(|| Counters::parse(&text))
    }

    pub fn check_ready(&self) -> Result<()> {
        match self.get("/-/ready")? {
            (200, _) => Ok(()),
            (status, _) => bail!("/-/ready answers {status}"),
        }
    }

    /// Gives Alloy's error, if the config did not load. A signal would not tell.
    pub fn reload(&self, timeout: Duration) -> Result<Option<String>> {
        let slow = Self::with_timeout(self.address, timeout);
        slow.get("/-/reload").map(|(status, error)| (status != 200).then_some(error))
    }

    /// The components of all modules. `/-/healthy` sees only the root's, and passes one that has exited.
    pub fn components(&self, with_remote: bool) -> Result<Vec<Component>> {
        let mut all = self.tree("/api/v0/web")?;
        if with_remote {
            // Until Fleet has sent a config there is no such list.
            let remote = self.tree("/api/v0/web/remotecfg").unwrap_or_default();
            all.extend(remote.into_iter().map(|component| Component { remote: true, ..component }));
        }
        Ok(all)
    }

    fn tree(&self, root: &str) -> Result<Vec<Component>> {
        let mut all = Vec::new();
        let mut paths = vec![format!("{root}/components")];
        for _ in 0..MAX_MODULES {
            let Some(path) = paths.pop() else { break };
            let listed: Option<Vec<Component>> = match self.get(&path)? {
                (200, body) => serde_json::from_str(&body)
                    .with_context(|| format!("{path} is not a list of components"))?,
                (status, _) => bail!("{path} answers {status}"),
            };
            for component in listed.unwrap_or_default() {
                let modules = component.created_modules.iter().flatten();
                paths.extend(modules.map(|id| {
                    format!("{root}/modules/{}/components", utf8_percent_encode(id, IN_PATH))
                }));
                all.push(component);
            }
        }
        Ok(all)
    }
}
