//! What the running Alloy says of itself.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use alloy_host_runtime::admin::{Admin, Component};
use alloy_host_runtime::metrics::Counters;
use jiff::Timestamp;
use serde_json::Value;

pub struct Running {
    pub admin: Admin,
    /// They are keyed by their full ids. There are none if the components API is not where we look.
    pub components: BTreeMap<String, Component>,
    pub counters: Counters,
}

impl Running {
    pub fn new(admin: Admin, components: Vec<Component>, counters: Counters) -> Self {
        let components = components.into_iter().map(|it| (it.full_id(), it)).collect();
        Self { admin, components, counters }
    }

    pub(crate) fn without_counters(address: SocketAddr) -> Option<Self> {
        let admin = Admin::new(address);
        let components = admin.components(false).ok()?;
        Some(Self::new(admin, components, Counters::default()))
    }

    /// The error says what the address does instead.
    pub fn ask(address: SocketAddr) -> Result<Self, &'static str> {
        let admin = Admin::new(address);
        match admin.get("/-/ready") {
            Ok((200, _)) => {}
            Ok((503, _)) => return Err("is not ready"),
            Ok((400 | 401 | 403, _)) => return Err("wants TLS or a password"),
            Ok(_) => return Err("is not Alloy's"),
            Err(_) => return Err("does not answer"),
        }
        let listed = admin.components(true).unwrap_or_default();
        let counters = admin.counters().ok_or("gives no /metrics")?;
        Ok(Self::new(admin, listed, counters))
    }

    /// When this process started, which is when its counters did.
    pub fn started(counters: &Counters) -> Option<Timestamp> {
        let seconds = counters.sum("", "alloy_resources_process_start_time_seconds");
        if seconds == 0 {
            return None;
        }
        Timestamp::from_second(seconds.try_into().ok()?).ok()
    }

    /// A component's evaluated arguments, and its state.
    pub(crate) fn details(&self, id: &str) -> Option<Value> {
        let root = if self.components.get(id)?.remote { "/remotecfg" } else { "" };
        let (_, body) = self.admin.get(&format!("/api/v0/web{root}/components/{id}")).ok()?;
        serde_json::from_str(&body).ok()
    }

    /// The text attributes of each block that a component shows of its state.
    pub fn debug_info(&self, id: &str) -> Option<Vec<BTreeMap<String, String>>> {
        let details = self.details(id)?;
        let pair = |it: &Value| {
            Some((it["name"].as_str()?.to_owned(), it["value"]["value"].as_str()?.to_owned()))
        };
        let block = |it: &Value| Some(it["body"].as_array()?.iter().filter_map(pair).collect());
        Some(details["debugInfo"].as_array().into_iter().flatten().filter_map(block).collect())
    }
}
