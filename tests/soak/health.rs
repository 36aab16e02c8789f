//! How Alloy is, as curl and ss see it: the product's own judgement is what is on trial.

use std::collections::BTreeSet;

use serde_json::Value;
use test_support::TestHost;

use crate::wanted::Wanted;

#[derive(Debug)]
pub struct Health {
    pub is_ready: bool,
    pub unhealthy: BTreeSet<String>,
    ports: BTreeSet<u16>,
}

impl Health {
    pub fn of(host: &TestHost) -> Self {
        let get = |path: &str| host.try_run(&format!("curl -fsm 20 127.0.0.1:12345/{path}"));
        let is_ready = get("-/ready").exit == 0;
        let components: Vec<Value> =
            serde_json::from_str(&get("api/v0/web/components").stdout).unwrap_or_default();
        let unhealthy = components.iter().filter(|it| it["health"]["state"] != "healthy");
        let sockets = host.run("ss -Htulnp");
        let port = |line: &str| line.split_whitespace().nth(4)?.rsplit(':').next()?.parse().ok();
        Self {
            is_ready,
            unhealthy: unhealthy.map(|it| it["localID"].to_string()).collect(),
            // The backend's Alloy is outside the host, where ss sees no process.
            ports: sockets.lines().filter(|it| it.contains("\"alloy\"")).filter_map(port).collect(),
        }
    }

    pub fn is_good(&self, wanted: Wanted) -> bool {
        self.is_ready && self.unhealthy.is_empty() && self.ports == wanted.ports()
    }

    /// A port may have closed only because a change that stands asked for that.
    pub fn is_worse_than(&self, before: &Self, applied: Wanted) -> bool {
        before.is_ready
            && !(self.is_ready
                && self.unhealthy.is_subset(&before.unhealthy)
                && (self.ports.is_superset(&before.ports) || self.ports == applied.ports()))
    }
}
