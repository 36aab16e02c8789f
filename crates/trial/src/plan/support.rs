//! The components that no sample passes through, but whose exports the pipeline or its source reads.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use alloy_host_model::components::{Quality, facts};
use alloy_host_model::flow::{Node, Role};

use crate::item::Labels;
use crate::render::component;

#[derive(Clone, Debug)]
pub struct Support {
    pub name: &'static str,
    /// Two have the same label if they are the same component with the same settings.
    pub label: String,
    /// Its path in the config that it is from.
    pub path: String,
    body: String,
}

/// A number that is equal for equal text, and for equal values of the variables that the text names.
/// It differs from run to run, so it tells nothing about a secret among them.
pub fn fingerprint(text: &str, more: impl Hash, env: &Labels) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let named: Vec<_> = env.iter().filter(|(name, _)| text.contains(*name)).collect();
    HASHER.hash_one((text, more, named))
}

impl Support {
    pub(super) fn new(node: Node, body: String, env: &Labels) -> Self {
        let (name, path) = (node.builtin(), node.full_path());
        Self { name, label: format!("read_{:016x}", fingerprint(&body, &path, env)), path, body }
    }

    /// Whether it finds targets, and its targets can be had without side effects: by running it, or
    /// from the Alloy that already does.
    pub(super) fn can_give_targets(node: Node) -> bool {
        node.role() == Role::Targets
            && (node.facts().has(Quality::OnlyReads) || node.builtin().starts_with("discovery."))
    }

    pub fn id(&self) -> String {
        format!("{}.{}", self.name, self.label)
    }

    pub fn text(&self) -> String {
        component(self.name, &self.label, &self.body)
    }

    pub fn is_exporter(&self) -> bool {
        self.name.starts_with("prometheus.exporter.")
    }

    /// Such a component exports its first targets only after 5 s.
    pub fn is_discovery(&self) -> bool {
        self.name.starts_with("discovery.") && self.name != "discovery.relabel"
    }

    pub fn may_run(&self) -> bool {
        facts(self.name).has(Quality::OnlyReads)
    }
}
