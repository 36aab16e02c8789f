//! Finds the real targets of each source.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use alloy_host_diagnostic::Diagnostic;
use alloy_host_runtime::admin::Admin;

use super::{Inventory, Side};
use crate::alloy::{Alloy, exported_targets};
use crate::item::Labels;
use crate::plan::{Plan, Probe, Source, Support};
use crate::render::{self, label_set};
use crate::session::explain;
use crate::{Result, code};

/// A discovery component exports its first targets after 5 s.
const DISCOVERY_TIME: Duration = Duration::from_secs(6);
const LIVE_TIMEOUT: Duration = Duration::from_secs(10);

/// The Alloy that runs on this host now.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    pub inventory: &'a Inventory,
    pub admin: SocketAddr,
}

impl Live<'_> {
    pub fn get(self, path: &str) -> Option<String> {
        match Admin::with_timeout(self.admin, LIVE_TIMEOUT).get(path) {
            Ok((200, body)) => Some(body),
            _ => None,
        }
    }

    /// What the same component has found there. Asking takes no time, and no credentials.
    fn targets_of(self, discovery: &Support) -> Option<Vec<Labels>> {
        if !self.inventory.has(discovery) {
            return None;
        }
        exported_targets(
            &self.get(&format!("/api/v0/web/components/{}", discovery.path))?,
            "targets",
        )
    }
}

/// A source with its settings and its targets.
pub struct Found<'a> {
    pub probe: &'a Probe,
    pub plan: &'a Plan,
    pub source: Source,
    pub targets: Vec<Labels>,
    pub parameters: BTreeMap<String, Vec<String>>,
    /// The config that runs its exporters, and that its credentials refer to.
    pub config: String,
}

pub fn find<'a>(
    alloy: &Alloy,
    side: &'a Side,
    live: Option<Live>,
) -> BTreeMap<String, Result<Found<'a>>> {
    let sources = side.inventory.sources.iter().map(|(id, prepared)| {
        let prepared = prepared.as_ref().map_err(Clone::clone);
        (id.clone(), prepared.and_then(|(probe, plan)| evaluate(alloy, probe, plan, live)))
    });
    sources.collect()
}

fn evaluate<'a>(
    alloy: &Alloy,
    probe: &'a Probe,
    plan: &'a Plan,
    live: Option<Live>,
) -> Result<Found<'a>> {
    let (mut components, mut known, mut awaited) = (String::new(), Vec::new(), Vec::new());
    for support in &probe.support {
        if support.is_discovery() {
            if let Some(targets) = live.and_then(|live| live.targets_of(support)) {
                known.push((support, targets));
                continue;
            }
            if !support.may_run() {
                let message = format!(
                    "{} reads {}, which would call out and is not run",
                    probe.source.id, support.path
                );
                return Err(plan.nodes[0].place.mark(Diagnostic::error(code::CALLS_OUT, message)));
            }
            awaited.push(support);
        }
        components += &support.text();
    }
    let mut config = render::evaluation(&components, &probe.questions);
    for (discovery, targets) in known {
        let list = Vec::from_iter(targets.iter().map(label_set)).join(", ");
        config = config.replace(&format!("{}.targets", discovery.id()), &format!("[{list}]"));
    }
    alloy.load(&config).map_err(|failure| explain(failure, &config, plan))?;
    let started = Instant::now();
    for discovery in awaited {
        while alloy.exported(&discovery.id(), "targets")?.is_empty()
            && started.elapsed() < DISCOVERY_TIME
        {
            std::thread::sleep(Duration::from_millis(50));
        }
        alloy.settle()?;
    }
    let answers = alloy.answers(probe.questions.len())?;
    let mut source = probe.source.clone();
    let mut targets = source.configure(&answers).unwrap_or_default().to_vec();
    for exporter in probe.support.iter().filter(|it| it.is_exporter()) {
        let labels = targets.iter_mut().flatten().filter(|(name, _)| !name.starts_with("__"));
        labels.for_each(|(_, value)| *value = value.replace(&exporter.id(), &exporter.path));
    }
    let json = probe.parameters.and_then(|question| answers[question].first()?.get("json"));
    let parameters = json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    Ok(Found { probe, plan, source, targets, parameters, config })
}
