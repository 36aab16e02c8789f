//! The older agents that `replaces` names.

use std::collections::BTreeMap;

use alloy_host_desired::Desired;
use alloy_host_desired::names::{is_own_unit, parent};
use alloy_host_host::files;
use alloy_host_host::systemd::{self, Service};
use anyhow::Result;

use crate::change::{Step, Verb};

const UNITS: &str = "/etc/systemd/system";

#[derive(Clone, Default)]
pub struct Agent {
    pub service: Service,
    /// The links that start it at boot.
    pub links: Vec<String>,
}

pub fn observe(desired: &Desired) -> Result<BTreeMap<String, Agent>> {
    let mut agents = BTreeMap::new();
    for unit in &desired.replaces {
        let paths = files::names(UNITS).into_iter().map(|name| format!("{UNITS}/{name}/{unit}"));
        let exists = |path: &str| files::metadata(path).is_ok_and(|found| found.is_some());
        let links = paths.filter(|path| is_link(path, desired) && exists(path)).collect();
        agents.insert(unit.clone(), Agent { service: systemd::show(unit)?, links });
    }
    Ok(agents)
}

/// Whether a link at this path enables one of the agents.
pub fn is_link(path: &str, desired: &Desired) -> bool {
    let directory = parent(path);
    let is_named =
        |unit: &String| path.strip_suffix(unit.as_str()) == Some(&format!("{directory}/"));
    parent(directory) == UNITS
        && directory.ends_with(".wants")
        && desired.replaces.iter().any(is_named)
}

/// The agents that these steps stop.
pub fn stopped_by(steps: &[Step]) -> impl Iterator<Item = &String> {
    steps.iter().filter_map(|step| match step {
        Step::Service(Verb::Stop, unit) if !is_own_unit(unit) => Some(unit),
        _ => None,
    })
}

/// An agent whose package has been removed since we stopped it has nothing to start.
pub fn start(unit: &str) -> Result<()> {
    if systemd::exists(unit) { systemd::restart(unit) } else { Ok(()) }
}
