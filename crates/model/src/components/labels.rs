//! The labels that a discovery gives its targets, and that a log source gives its lines.

use std::fmt;

use super::ComponentFacts;
use crate::generated::labels::LABELS;
use crate::{AlloyVersion, history};

/// The name of one label, or the start that the names of many share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelPattern {
    Exact(&'static str),
    Prefix(&'static str),
}

impl LabelPattern {
    fn parse(text: &'static str) -> Self {
        text.strip_suffix('*').map_or(Self::Exact(text), Self::Prefix)
    }

    pub fn matches(self, name: &str) -> bool {
        match self {
            Self::Exact(exact) => name == exact,
            Self::Prefix(prefix) => name.starts_with(prefix),
        }
    }

    /// The name, if it stands for just one.
    pub fn exact(self) -> Option<&'static str> {
        match self {
            Self::Exact(name) => Some(name),
            Self::Prefix(_) => None,
        }
    }
}

impl fmt::Display for LabelPattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exact(name) => out.write_str(name),
            Self::Prefix(prefix) => write!(out, "{prefix}*"),
        }
    }
}

/// A label of a source's `labels` that some releases replace with the component's own name.
#[derive(Clone, Copy, Debug)]
pub struct OverwrittenLabel {
    pub name: &'static str,
    pub first: AlloyVersion,
    pub last: AlloyVersion,
}

impl OverwrittenLabel {
    /// Whether this version does it. Without a version, the catalogue's is meant.
    pub fn applies_to(self, version: Option<AlloyVersion>) -> bool {
        let version = version.unwrap_or_else(history::newest);
        // A version without a patch number may be any release of its line.
        let earliest = AlloyVersion { patch: version.patch.or(Some(0)), ..version };
        version.includes(self.first) && self.last.includes(earliest)
    }
}

impl ComponentFacts {
    /// The labels that it sets by itself. A source removes those that start with `__` once its
    /// `relabel_rules` have run.
    pub fn labels(&self) -> impl Iterator<Item = LabelPattern> + use<> {
        let row = LABELS.binary_search_by_key(&self.name, |(component, _)| component);
        let generated = row.map_or(&[][..], |index| LABELS[index].1);
        generated.iter().chain(self.plain_labels).copied().map(LabelPattern::parse)
    }

    pub fn sets_label(&self, name: &str) -> bool {
        self.labels().any(|pattern| pattern.matches(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::components::{Quality, all, facts};

    #[test]
    fn the_generated_labels_are_sorted_and_belong_to_rows() {
        assert!(LABELS.is_sorted_by_key(|(component, _)| component));
        assert!(LABELS.iter().all(|(component, _)| facts(component).name == *component));
    }

    #[test]
    fn each_discovery_has_labels_or_may_give_any() {
        for row in all().iter().filter(|row| row.name.starts_with("discovery.")) {
            let is_known = row.labels().next().is_some() || row.has(Quality::AnyLabels);
            assert!(is_known || row.name == "discovery.relabel", "{}", row.name);
        }
    }

    #[test]
    fn a_label_belongs_to_the_component_that_sets_it() {
        let stream = "__meta_docker_container_log_stream";
        for (component, label, is_set) in [
            ("discovery.docker", "__meta_docker_container_name", true),
            ("discovery.docker", "__meta_docker_container_label_app", true),
            ("discovery.docker", "__meta_docker_network_name", true),
            ("discovery.docker", "__meta_docker_container_image", false),
            ("discovery.docker", "__meta_dockerswarm_node_id", false),
            ("discovery.docker", stream, false),
            ("loki.source.docker", stream, true),
            ("discovery.kubernetes", "__meta_kubernetes_ingress_annotation_a", true),
            ("discovery.ec2", "__meta_ec2_tag_Name", true),
            ("loki.source.file", "filename", true),
        ] {
            assert_eq!(facts(component).sets_label(label), is_set, "{component} {label}");
        }
    }

    #[test]
    fn only_three_releases_overwrite_the_job_of_the_journal() {
        let job = facts("loki.source.journal").overwritten_label.unwrap();
        let applies = |version: &str| job.applies_to(version.parse().ok());
        assert!(["1.19", "1.19.0", "1.19.2"].into_iter().all(applies));
        assert!(!["1.18", "1.18.1", "1.19.3", "1.20"].into_iter().any(applies));
    }
}
