//! The labels that Alloy's own components give their targets and their data.

use std::borrow::Cow;

use super::{Effect, Tracer};
use crate::components::Quality;
use crate::flow::{Leaf, Node};

/// The journal's fields that start with an underscore, and so have two in their labels.
const TRUSTED_FIELDS: [&str; 16] = [
    "boot_id",
    "cmdline",
    "comm",
    "exe",
    "gid",
    "hostname",
    "machine_id",
    "pid",
    "selinux_context",
    "systemd_cgroup",
    "systemd_invocation_id",
    "systemd_slice",
    "systemd_unit",
    "systemd_user_unit",
    "transport",
    "uid",
];

const PLAIN_FIELDS: [&str; 7] = [
    "container_name",
    "message",
    "priority",
    "priority_keyword",
    "syslog_facility",
    "syslog_identifier",
    "unit",
];

impl<'a> Tracer<'a, '_> {
    /// What leaves a component that has neither rules nor stages of its own.
    pub(super) fn builtin(&mut self, node: Node<'a>) {
        let (name, component) = (self.name, node.builtin());
        let is_reserved = name.starts_with("__");
        if let Some(source) = component.strip_prefix("loki.source.") {
            return self.log_source(node, source);
        }
        if component.starts_with("discovery.") {
            return self.know(node, discovered(node, name));
        }
        if let Some(exporter) = component.strip_prefix("prometheus.exporter.") {
            return self.know(node, exported(exporter, name));
        }
        match component {
            "local.file_match" if name == "__path__" => self.know(node, Some(true)),
            "local.file_match" => self.targets(node),
            "loki.secretfilter" if name != "secretfilter" => self.arriving(node),
            "loki.enrich" | "prometheus.enrich" | "pyroscope.enrich" => {
                let copied = node.texts("labels_to_copy").unwrap_or_default();
                if copied.is_empty() || copied.contains(&name) {
                    self.values.unseen.push(node);
                }
                self.arriving(node);
            }
            _ if !(component == "prometheus.scrape"
                || component.starts_with("prometheus.operator.")) =>
            {
                self.know(node, None);
            }
            _ if matches!(name, "__name__" | "__type__" | "__unit__") => {
                self.know(node, Some(true))
            }
            _ if is_reserved => self.know(node, Some(false)),
            // A target's label beats the sample's. Without one, the sample's can be anything.
            _ if node.bool("honor_labels") == Some(false) => {
                let (first, removed_at) = (self.values.lacking.len(), self.values.removed_at);
                self.targets(node);
                let lacking = self.values.lacking.drain(first..).next();
                self.values.unseen.extend(lacking.map(|_| node));
                self.values.removed_at = removed_at;
            }
            _ => self.know(node, None),
        }
    }

    /// Records that a node sets the label, does not, or may.
    fn know(&mut self, node: Node<'a>, sets: Option<bool>) {
        let mut effect =
            Effect { unseen: sets.is_none(), may_lack: sets == Some(false), ..Effect::default() };
        if sets == Some(true) {
            effect.set_from_data(node.span());
        }
        self.apply(effect, node, |_| {});
    }

    fn log_source(&mut self, node: Node<'a>, source: &str) {
        let is_open = matches!(source, "podlogs" | "cloudflare") || self.name == "__tenant_id__";
        if self.name.starts_with("__") && !is_open {
            let is_written = node.value("labels").is_some_and(|it| it.get(self.name).is_some());
            return self.know(node, (!is_written).then_some(false));
        }
        let mut effect = Effect::default();
        if let Some(rules) = node.attribute("relabel_rules") {
            node.leaves(rules, |leaf| match leaf {
                Leaf::Export { node: lender, .. } if lender.builtin().ends_with(".relabel") => {
                    effect = self.steps(lender);
                }
                _ => effect.unseen = true,
            });
        }
        self.apply(effect, node, |tracer| tracer.before_relabelling(node));
    }

    /// What a log source shows to its `relabel_rules`.
    pub(super) fn before_relabelling(&mut self, node: Node<'a>) {
        let (name, facts) = (self.name, node.facts());
        if let Some(overwritten) = facts.overwritten_label.filter(|label| label.name == name) {
            let is_overwritten = overwritten.applies_to(node.config.options.alloy_version);
            let written = if is_overwritten { None } else { node.value("labels") };
            return self.apply(self.member(node, written), node, |tracer| tracer.own_name(node));
        }
        if is_own(node, name) {
            return self.know(node, Some(true));
        }
        match node.builtin().trim_start_matches("loki.source.") {
            "file" | "kubernetes" => self.targets(node),
            "syslog" | "gcplog" => {
                for block in
                    node.children().filter(|it| matches!(it.name(), "listener" | "pull" | "push"))
                {
                    let effect = self.member(node, block.value("labels"));
                    self.apply(effect, node, |tracer| tracer.know(node, Some(false)));
                }
            }
            source => self.apply(self.member(node, node.value("labels")), node, |tracer| {
                if source == "docker" {
                    tracer.targets(node);
                } else if facts.has(Quality::AnyLabels) || name == "__tenant_id__" {
                    tracer.know(node, None);
                } else {
                    tracer.know(node, Some(false));
                }
            }),
        }
    }

    /// Records that a source sets the label to its own name.
    fn own_name(&mut self, node: Node<'a>) {
        let mut effect = Effect::default();
        if node.user().is_none() {
            effect.set(node.path().into(), node.span(), false, true);
        } else {
            // Within a module, the name starts with those of the module's users.
            effect.set(Cow::Borrowed("\0"), node.span(), true, true);
        }
        self.apply(effect, node, |_| {});
    }
}

/// Whether a log source makes a label of this name itself.
fn is_own(source: Node, name: &str) -> bool {
    source.facts().sets_label(name) && name.strip_prefix("__journal_").is_none_or(is_journal_field)
}

/// A program may log any field, so only a known one with the wrong underscores is ruled out.
fn is_journal_field(field: &str) -> bool {
    let misspelt = match field.strip_prefix('_') {
        Some(trusted) => PLAIN_FIELDS.contains(&trusted),
        None => TRUSTED_FIELDS.contains(&field),
    };
    !misspelt && !field.contains(char::is_uppercase)
}

fn exported(exporter: &str, name: &str) -> Option<bool> {
    match name {
        "__address__" | "job" | "instance" => Some(true),
        "__name__" | "__path__" => Some(false),
        // These pass on the labels of the targets that they are given.
        _ if matches!(exporter, "blackbox" | "snmp") => None,
        _ if name.starts_with("__meta_") && !name.starts_with("__meta_component_") => Some(false),
        _ if name.starts_with("__") => None,
        _ => Some(false),
    }
}

/// Whether a discovery gives its targets a label. `None` if it may.
fn discovered(node: Node, name: &str) -> Option<bool> {
    let facts = node.facts();
    if name == "__name__" {
        return Some(false);
    }
    if facts.has(Quality::AnyLabels) {
        return None;
    }
    let Some(meta) = name.strip_prefix("__meta_") else {
        let has_only_reserved = matches!(
            node.builtin(),
            "discovery.kubernetes" | "discovery.kubelet" | "discovery.docker"
        );
        return match name {
            "__address__" => Some(true),
            "__path__" => Some(false),
            "instance" => None,
            _ => (has_only_reserved && !name.starts_with("__")).then_some(false),
        };
    };
    // Discovery turns every other character of a name into `_`.
    if !meta.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Some(false);
    }
    if !facts.sets_label(name) {
        // A release after the catalogue's may give more labels.
        return (!node.config.options.is_newer_than_catalogue()).then_some(false);
    }
    Some(meta.strip_prefix("kubernetes_").is_none_or(|rest| fits_role(node, rest)))
}

/// Whether the `role` of `discovery.kubernetes` finds the kind of object that a label is about.
fn fits_role(node: Node, label: &str) -> bool {
    let object = label.split('_').next().unwrap_or_default();
    match node.text("role") {
        Some("node") => object == "node",
        Some("pod") => matches!(object, "namespace" | "node" | "pod"),
        Some("service") => matches!(object, "namespace" | "service"),
        Some("ingress") => matches!(object, "namespace" | "ingress"),
        Some("endpoints") => !matches!(object, "endpointslice" | "ingress"),
        Some("endpointslice") => !matches!(object, "endpoint" | "endpoints" | "ingress"),
        _ => true,
    }
}
