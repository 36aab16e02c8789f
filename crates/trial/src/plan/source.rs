//! What the component at the entrance reads, and the labels that it gives to it.

use std::collections::BTreeSet;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::flow::Node;

use super::expression::Writer;
use super::real_source::RealSource;
use super::scrape::LIMITS;
use super::{Family, Place, Question};
use crate::item::{Braces, Item, Labels};
use crate::{Result, code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    Lines,
    Journal,
    Metrics,
    Otlp,
    Targets,
}

impl Reads {
    pub fn family(self) -> Family {
        match self {
            Self::Lines | Self::Journal => Family::Loki,
            Self::Metrics => Family::Prometheus,
            Self::Otlp => Family::Otel,
            Self::Targets => Family::Targets,
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Lines => "log lines",
            Self::Journal => "journal entries, as `journalctl -o json` prints them",
            Self::Metrics => "Prometheus text, as `curl HOST/metrics` gives it",
            Self::Otlp => "OTLP JSON, with `resourceSpans`, `resourceLogs` or `resourceMetrics`",
            Self::Targets => "targets as JSON, such as [{\"__address__\": \"db:9100\"}]",
        }
    }
}

pub const FILE: &str = "loki.source.file";
pub const JOURNAL: &str = "loki.source.journal";
pub const DOCKER: &str = "loki.source.docker";
pub const SCRAPE: &str = "prometheus.scrape";

/// The attributes of a source that affect what it reads or gives.
const SETTINGS: [&str; 17] = [
    "extra_metrics",
    "format_as_json",
    "honor_labels",
    "job_name",
    "label_limit",
    "label_name_length_limit",
    "label_value_length_limit",
    "matches",
    "metrics_path",
    "path",
    "protocol",
    "sample_limit",
    "scheme",
    "scrape_interval",
    "scrape_timeout",
    "syslog_format",
    "target_limit",
];

#[derive(Clone, Debug)]
pub struct Source {
    pub reads: Reads,
    /// Its name in the catalogue, or nothing if the sample is sent to a receiver.
    pub name: &'static str,
    pub id: String,
    /// How to run the component itself on the sample, if that is possible and needed.
    pub real: Option<RealSource>,
    /// It has `relabel_rules`, which see the labels that start with `__`.
    pub has_rules: bool,
    /// The labels that those rules read. `None` if they may read any.
    pub labels_read: Option<BTreeSet<String>>,
    /// Some versions of Alloy overwrite the `job` in a journal source's `labels`.
    pub overwrites_job: bool,
    /// It is a scrape that one series can make fail.
    pub has_limits: bool,
    /// The labels of its target are partly or wholly unknown.
    pub(super) lacks_target_labels: bool,
    /// A `*` in a file's path is expanded, by `file_match` or by a `local.file_match`.
    expands_patterns: bool,
    targets_question: Option<Question>,
    labels_question: Option<Question>,
    settings_question: Option<Question>,
    /// The components that its targets would have come from.
    discovered_by: Vec<String>,
    /// The labels of the target that the sample is from.
    pub target: Labels,
    /// Its `labels` attribute.
    pub(super) labels: Labels,
    settings: Labels,
}

impl Source {
    pub(super) fn receiver(reads: Reads) -> Self {
        Self {
            reads,
            name: "",
            id: String::new(),
            real: None,
            has_rules: false,
            labels_read: None,
            overwrites_job: false,
            has_limits: false,
            lacks_target_labels: false,
            expands_patterns: false,
            targets_question: None,
            labels_question: None,
            settings_question: None,
            discovered_by: Vec::new(),
            target: Labels::new(),
            labels: Labels::new(),
            settings: Labels::new(),
        }
    }

    pub(super) fn of(writer: &mut Writer, node: Node, reads: Reads) -> Result<Self> {
        let mut source =
            Self { name: node.builtin(), id: node.full_path(), ..Self::receiver(reads) };
        // A syslog source has its settings in each of its listeners.
        let block = writer.listener(node).unwrap_or(**node);
        source.real = RealSource::of(writer, node, block)?;
        if matches!(reads, Reads::Otlp | Reads::Targets) {
            return Ok(source);
        }
        if let Some(targets) = node.attribute("targets") {
            let list = match writer.expression(node, targets) {
                Ok(list) => list,
                Err(error) if writer.runs_discovery => return Err(error),
                // Unknown targets are no reason to refuse, as `--target` can give their labels.
                Err(_) => "[]".to_owned(),
            };
            source.targets_question = Some(writer.ask(list));
            source.discovered_by = Vec::from_iter(std::mem::take(&mut writer.replaced_by_target));
            source.expands_patterns = writer.has_file_match
                || node.block("file_match").is_some_and(|it| it.bool("enabled") != Some(false));
        }
        source.has_limits = LIMITS.iter().any(|name| node.attribute(name).is_some());
        source.labels_question = writer.ask_map(node, block, "labels")?;
        let mut settings = String::new();
        for attribute in SETTINGS.into_iter().filter_map(|name| block.attribute(name)) {
            let value = writer.expression(node, attribute)?;
            let text = format!("string.format(\"%v\", coalesce({value}, \"\"))");
            settings += &format!("{} = {text},\n", attribute.name());
        }
        if !settings.is_empty() {
            source.settings_question = Some(writer.ask(format!("[{{\n{settings}}}]")));
        }
        Ok(source)
    }

    /// Takes its settings and labels from Alloy's answers, and returns all of its targets.
    pub fn configure<'a>(&mut self, answers: &'a [Vec<Labels>]) -> Option<&'a [Labels]> {
        let first = |question: Option<Question>| answers[question?].first().cloned();
        self.settings = first(self.settings_question).unwrap_or_default();
        self.labels = first(self.labels_question).unwrap_or_default();
        Some(&answers[self.targets_question?])
    }

    /// Picks the target that the sample is from. Returns what had to be assumed.
    pub(super) fn pick_target(
        &mut self,
        targets: &[Labels],
        wanted: &Labels,
        place: &Place,
    ) -> Option<Diagnostic> {
        let is_discovered = !self.discovered_by.is_empty();
        let fits = |target: &&Labels| {
            is_discovered || wanted.iter().all(|(name, value)| target.get(name) == Some(value))
        };
        let mut fitting = targets.iter().filter(fits);
        let (chosen, others) = (fitting.next(), fitting.count());
        self.target = chosen.unwrap_or(wanted).clone();
        self.lacks_target_labels = is_discovered && wanted.is_empty();

        let (id, finders) = (&self.id, self.discovered_by.join(" and "));
        let note = match chosen {
            None => {
                Diagnostic::warning(code::ASSUMED, format!("{id} is left with no target that fits"))
                    .help("`--target K=V` gives the labels of one, before they are relabelled")
            }
            Some(target) if others > 0 => {
                let message =
                    format!("of the targets of {id}, the sample is from {}", Braces(target));
                Diagnostic::note(code::ASSUMED, message).help("`--target K=V` picks another")
            }
            Some(_) if self.lacks_target_labels => {
                let message = format!("{finders} is not run, so its target's labels are assumed");
                Diagnostic::note(code::ASSUMED, message).help("`--target K=V` gives them")
            }
            Some(_) => return None,
        };
        Some(place.mark(note))
    }

    /// The value of one of [`SETTINGS`] as text. It is empty if the config does not set it.
    pub fn setting(&self, name: &str) -> &str {
        self.settings.get(name).map_or("", String::as_str)
    }

    /// Its target's path, if that stands for many files.
    pub(super) fn pattern(&self) -> Option<&String> {
        self.target.get("__path__").filter(|path| path.contains(['*', '?', '{', '[']))
    }

    /// The labels that it gives to all that it reads, with those that start with `__`.
    pub fn own_labels(&self) -> Labels {
        let mut own = self.target.clone();
        own.extend(self.labels.clone());
        own
    }

    /// What a source that is not run would pass on for each item, or why it would not. The labels in
    /// `given` win over its own. The items of a scrape must come all at once, for its limits.
    pub fn imitate(&self, items: &[&Item], given: &Labels) -> Vec<Result<Item, String>> {
        let mut own = self.own_labels();
        match self.name {
            FILE => {
                if !self.expands_patterns && self.pattern().is_some_and(|it| it.contains('*')) {
                    let reason =
                        "its path is a pattern, which matches no file without `file_match`";
                    return vec![Err(reason.to_owned()); items.len()];
                }
                own.extend(own.get("__path__").map(|path| ("filename".to_owned(), path.clone())));
            }
            JOURNAL if self.overwrites_job || !own.contains_key("job") => {
                own.insert("job".to_owned(), self.id.clone());
            }
            SCRAPE => self.add_job_and_instance(&mut own),
            _ => {}
        }
        own.extend(given.clone());
        if !self.name.is_empty() && !self.has_rules && self.reads != Reads::Targets {
            own.retain(|name, _| !name.starts_with("__"));
        }
        own.retain(|_, value| !value.is_empty());
        if self.name == SCRAPE {
            return self.imitate_scrape(items, &own);
        }
        let imitate = |read: &&Item| {
            let mut item =
                if self.name == JOURNAL { self.imitate_journal(read)? } else { (*read).clone() };
            item.labels.extend(own.clone());
            Ok(item)
        };
        items.iter().map(imitate).collect()
    }
}
