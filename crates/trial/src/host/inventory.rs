//! The sources of a config, each with its pipeline and with what it takes to sample it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::flow::{Graph, Node};

use crate::alloy::{Alloy, Failure};
use crate::config::Staged;
use crate::item::Labels;
use crate::plan::{self, Entrance, Plan, Probe, Support};
use crate::{Config, Result, Runner, code, render};

pub struct Inventory {
    /// Its `env` has only the variables that the pipelines and their sources read.
    pub(super) entrance: Entrance,
    pub(super) all_variables: Labels,
    pub(super) sources: BTreeMap<String, Result<(Probe, Plan)>>,
    /// The sources that have nothing to read here.
    others: BTreeSet<String>,
    is_remote: bool,
    directory: PathBuf,
    staged: Option<Staged>,
}

impl Inventory {
    /// Lists all sources, or the one that `entrance` names. `directory` is Alloy's working directory.
    /// This reads the config's modules, so call it with the rights that Alloy has.
    pub fn of(config: &Config, entrance: &Entrance, directory: PathBuf) -> Result<Self> {
        config.with_graph(|graph| {
            let mut inventory = Self {
                entrance: entrance.clone(),
                all_variables: entrance.env.clone(),
                sources: BTreeMap::new(),
                others: BTreeSet::new(),
                is_remote: graph.config.components("remotecfg").next().is_some(),
                directory: if directory.is_dir() { directory } else { "/".into() },
                staged: config.staged.clone(),
            };
            if entrance.at.is_empty() {
                plan::sources(graph).for_each(|node| inventory.add(config, graph, node));
            } else {
                inventory.add(config, graph, plan::find(graph, &entrance.at)?);
                if let Some(other) = inventory.others.first() {
                    let message = format!("{other} has nothing to read on this host");
                    let help = "give a sample with `--input`; only files, the journal and scrapes are sampled";
                    return Err(Diagnostic::error(code::BAD_SAMPLE, message).help(help));
                }
            }
            let prepared = inventory.sources.values().flatten();
            let read: BTreeSet<_> = prepared.flat_map(|(probe, plan)| probe.env_reads.union(&plan.env_reads)).collect();
            // Alloy takes `constants.hostname` from HOSTNAME.
            inventory.entrance.env.retain(|name, _| read.contains(name) || name == "HOSTNAME");
            Ok(inventory)
        })
    }

    fn add(&mut self, config: &Config, graph: Graph, node: Node) {
        let id = node.full_path();
        let entrance = Entrance { at: id.clone(), ..self.entrance.clone() };
        let Some(probe) = Probe::of(config, &entrance, node) else {
            self.others.insert(id);
            return;
        };
        let prepared = probe.and_then(|probe| {
            let plan = plan::build_in(graph, config, &entrance)?;
            Ok((probe, Plan { directory: self.directory.clone(), ..plan }))
        });
        self.sources.insert(id, prepared);
    }

    pub(super) fn plan(&self, id: &str) -> Option<&Plan> {
        self.sources.get(id)?.as_ref().ok().map(|(_, plan)| plan)
    }

    pub(super) fn support(&self) -> impl Iterator<Item = &Support> {
        self.sources.values().flatten().flat_map(|(probe, _)| &probe.support)
    }

    pub(super) fn has(&self, support: &Support) -> bool {
        self.support().any(|own| own.label == support.label)
    }

    /// Starts an Alloy that has no component yet, and gives it the files that are not installed yet.
    pub(super) fn start(&self, runner: &Runner) -> Result<Alloy> {
        let started =
            Alloy::start(runner, &render::evaluation("", &[]), &self.directory, &self.entrance.env);
        let alloy = started.map_err(|failure| match failure {
            Failure::Refused(words) => Diagnostic::error(code::ALLOY_FAILED, words),
            Failure::Other(error) => error,
        })?;
        for (name, bytes) in self.staged.iter().flat_map(|staged| &staged.files) {
            alloy.write_sample(name, bytes)?;
        }
        Ok(alloy)
    }
}

/// Notes on the data that no sample can show.
pub fn limits<'a>(inventories: impl Iterator<Item = &'a Inventory> + Clone) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    let others: BTreeSet<_> =
        inventories.clone().flat_map(|it| &it.others).map(String::as_str).collect();
    if !others.is_empty() {
        let message = format!(
            "not sampled, with nothing to read on this host: {}",
            Vec::from_iter(others).join(", ")
        );
        let help = "`alloy-host try --against` compares two configs on a sample that you give";
        notes.push(Diagnostic::note(code::NOT_SAMPLED, message).help(help));
    }
    if inventories.clone().any(|it| it.is_remote) {
        notes.push(Diagnostic::note(
            code::NOT_SAMPLED,
            "the pipelines that `remotecfg` brings are not sampled",
        ));
    }
    notes
}
