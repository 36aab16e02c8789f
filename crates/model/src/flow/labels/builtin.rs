//! The labels that Alloy's own components give their targets and their data.

use super::{Effect, Tracer};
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

/// How the names after `__meta_kubernetes_pod_` start.
const POD_LABELS: [&str; 21] = [
    "annotation_",
    "annotationpresent_",
    "container_id",
    "container_image",
    "container_init",
    "container_name",
    "container_port_",
    "controller_kind",
    "controller_name",
    "cronjob_name",
    "deployment_name",
    "host_ip",
    "ip",
    "job_name",
    "label_",
    "labelpresent_",
    "name",
    "node_name",
    "phase",
    "ready",
    "uid",
];

const SYSLOG_LABELS: [&str; 11] = [
    "connection_hostname",
    "connection_ip_address",
    "message_app_name",
    "message_facility",
    "message_hostname",
    "message_msg_counter",
    "message_msg_id",
    "message_proc_id",
    "message_sd_",
    "message_sequence",
    "message_severity",
];

/// A name that ends in `_` is the start of many.
fn is_listed(names: &[&str], name: &str) -> bool {
    names.iter().any(|known| *known == name || known.ends_with('_') && name.starts_with(known))
}

impl<'a> Tracer<'a, '_> {
    /// What leaves a component that has neither rules nor stages of its own.
    pub(super) fn builtin(&mut self, node: Node<'a>) {
        let (name, component) = (self.name, node.builtin());
        let is_reserved = name.starts_with("__");
        if let Some(source) = component.strip_prefix("loki.source.") {
            return self.log_source(node, source);
        }
        if let Some(service) = component.strip_prefix("discovery.") {
            return self.know(node, discovered(node, service, name));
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
        let (name, source) = (self.name, node.builtin().trim_start_matches("loki.source."));
        match (source, name) {
            ("journal", "job") if node.user().is_none() => {
                let mut effect = Effect::default();
                effect.set(node.path().into(), node.span(), false, true);
                self.apply(effect, node, |_| {});
            }
            _ if is_own(source, name) => self.know(node, Some(true)),
            ("file" | "kubernetes", _) => self.targets(node),
            ("syslog" | "gcplog", _) => {
                for block in
                    node.children().filter(|it| matches!(it.name(), "listener" | "pull" | "push"))
                {
                    let effect = self.member(node, block.value("labels"));
                    self.apply(effect, node, |tracer| tracer.know(node, Some(false)));
                }
            }
            _ => self.apply(self.member(node, node.value("labels")), node, |tracer| match source {
                "docker" => tracer.targets(node),
                "azure_event_hubs" | "cloudflare" | "gelf" | "heroku" | "journal" | "kafka"
                | "kubernetes_events" | "windowsevent"
                    if name != "__tenant_id__" =>
                {
                    tracer.know(node, Some(false))
                }
                _ => tracer.know(node, None),
            }),
        }
    }
}

/// Whether a log source makes a label of this name itself.
fn is_own(source: &str, name: &str) -> bool {
    match source {
        "awsfirehose" => name.starts_with("__aws_"),
        "azure_event_hubs" => name.starts_with("__azure_event_hubs_"),
        "docker" => name == "__meta_docker_container_log_stream",
        "file" => name == "filename",
        "gcplog" => name.starts_with("__gcp_") || name == "__tenant_id__",
        "gelf" => name.starts_with("__gelf_message_"),
        "heroku" => name.starts_with("__heroku_drain_"),
        "journal" => name == "job" || name.strip_prefix("__journal_").is_some_and(is_journal_field),
        "kafka" => name.starts_with("__meta_kafka_"),
        "kubernetes" => matches!(name, "job" | "instance"),
        "kubernetes_events" => matches!(name, "job" | "instance" | "namespace"),
        "syslog" => {
            name.strip_prefix("__syslog_").is_some_and(|rest| is_listed(&SYSLOG_LABELS, rest))
        }
        "windowsevent" => matches!(name, "channel" | "computer"),
        _ => false,
    }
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

fn discovered(node: Node, service: &str, name: &str) -> Option<bool> {
    let service = match service {
        "file" | "http" | "process" => return (name == "__name__").then_some(false),
        "aws" => "ec2",
        "kubelet" => "kubernetes",
        other => other,
    };
    let Some(meta) = name.strip_prefix("__meta_") else {
        return match name {
            "__address__" => Some(true),
            "__name__" | "__path__" => Some(false),
            "instance" => None,
            _ => (matches!(service, "kubernetes" | "docker") && !name.starts_with("__"))
                .then_some(false),
        };
    };
    // Discovery turns every other character of a name into `_`.
    let is_clean = meta.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let own = meta.strip_prefix(service).and_then(|rest| rest.strip_prefix('_'));
    Some(
        own.is_some_and(|own| {
            is_clean && (service != "kubernetes" || is_kubernetes_label(node, own))
        }),
    )
}

fn is_kubernetes_label(node: Node, name: &str) -> bool {
    let (object, rest) = name.split_once('_').unwrap_or((name, ""));
    let role = if node.builtin() == "discovery.kubelet" { Some("pod") } else { node.text("role") };
    let objects: &[&str] = match role {
        Some("node") => &["node"],
        Some("pod") => &["namespace", "node", "pod"],
        Some("service") => &["namespace", "service"],
        Some("ingress") => &["namespace", "ingress"],
        _ => &[
            "endpoint",
            "endpoints",
            "endpointslice",
            "ingress",
            "namespace",
            "node",
            "pod",
            "service",
        ],
    };
    objects.contains(&object) && (object != "pod" || is_listed(&POD_LABELS, rest))
}
