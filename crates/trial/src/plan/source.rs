//! What the component at the entrance reads, and the labels that it gives to it.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::flow::Node;

use super::expression::Writer;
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

/// The attributes of a source that bear on what it gives.
const SETTINGS: [&str; 5] =
    ["job_name", "honor_labels", "sample_limit", "format_as_json", "matches"];

#[derive(Clone, Debug)]
pub struct Source {
    pub reads: Reads,
    /// Its name in the catalogue, or nothing if the sample is sent to a receiver.
    name: &'static str,
    id: String,
    /// Its `relabel_rules` see the labels that start with `__`.
    pub(super) has_rules: bool,
    targets_question: Option<Question>,
    labels_question: Option<Question>,
    settings_question: Option<Question>,
    /// The components that its targets would have come from.
    discovered_by: Vec<String>,
    labels: Labels,
    settings: Labels,
}

impl Source {
    pub(super) fn receiver(reads: Reads) -> Self {
        Self {
            reads,
            name: "",
            id: String::new(),
            has_rules: false,
            targets_question: None,
            labels_question: None,
            settings_question: None,
            discovered_by: Vec::new(),
            labels: Labels::new(),
            settings: Labels::new(),
        }
    }

    pub(super) fn of(writer: &mut Writer, node: Node, reads: Reads) -> Result<Self> {
        let mut source =
            Self { name: node.builtin(), id: node.full_path(), ..Self::receiver(reads) };
        if matches!(reads, Reads::Otlp | Reads::Targets) {
            return Ok(source);
        }
        if let Some(targets) = node.attribute("targets") {
            // Targets that can't be worked out are no reason to refuse: `--label` can give theirs.
            let list = writer.expression(node, targets).unwrap_or_else(|_| "[]".to_owned());
            source.targets_question = Some(writer.ask(list));
            source.discovered_by =
                std::mem::take(&mut writer.replaced_by_target).into_iter().collect();
        }
        let labelled = node.block("listener").unwrap_or(**node);
        source.labels_question = writer.ask_map(node, labelled, "labels")?;
        let mut settings = String::new();
        for attribute in SETTINGS.into_iter().filter_map(|name| node.attribute(name)) {
            let value = writer.expression(node, attribute)?;
            let text = format!("string.format(\"%v\", coalesce({value}, \"\"))");
            settings += &format!("{} = {text},\n", attribute.name());
        }
        if !settings.is_empty() {
            source.settings_question = Some(writer.ask(format!("[{{\n{settings}}}]")));
        }
        Ok(source)
    }

    /// Returns what had to be assumed.
    pub(super) fn answer(
        &mut self,
        answers: &[Vec<Labels>],
        wanted: &Labels,
        place: &Place,
    ) -> Option<Diagnostic> {
        let first = |asked: Option<Question>| answers[asked?].first().cloned();
        self.settings = first(self.settings_question).unwrap_or_default();
        self.labels = first(self.labels_question).unwrap_or_default();
        let targets = &answers[self.targets_question?];
        let is_discovered = !self.discovered_by.is_empty();
        let fits = |target: &&Labels| {
            is_discovered || wanted.iter().all(|(name, value)| target.get(name) == Some(value))
        };
        let mut fitting = targets.iter().filter(fits);
        let (chosen, others) = (fitting.next(), fitting.count());
        self.labels.extend(chosen.unwrap_or(wanted).clone());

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
            Some(_) if is_discovered && wanted.is_empty() => {
                let message = format!("{finders} is not run, so its target's labels are assumed");
                Diagnostic::note(code::ASSUMED, message).help("`--target K=V` gives them")
            }
            Some(_) => return None,
        };
        Some(place.mark(note))
    }

    fn setting(&self, name: &str) -> &str {
        self.settings.get(name).map_or("", String::as_str)
    }

    /// Its target's path, if that stands for many files.
    pub(super) fn pattern(&self) -> Option<&String> {
        self.labels.get("__path__").filter(|path| path.contains(['*', '?', '{', '[']))
    }

    /// A scrape with more samples fails as a whole.
    pub fn sample_limit(&self) -> Option<usize> {
        self.setting("sample_limit").parse().ok().filter(|limit| *limit > 0)
    }

    /// The item as the source would pass it on, or why it would not. `given` wins over its labels.
    pub fn label(&self, read: &Item, given: &Labels) -> std::result::Result<Item, &'static str> {
        let mut item = read.clone();
        let mut own = self.labels.clone();
        match self.name {
            "loki.source.file" => {
                own.extend(own.get("__path__").map(|path| ("filename".to_owned(), path.clone())));
            }
            "loki.source.journal" => {
                own.insert("job".to_owned(), self.id.clone());
                self.read_journal(&mut item)?;
            }
            "prometheus.scrape" => {
                let job = Some(self.setting("job_name")).filter(|job| !job.is_empty());
                own.entry("job".to_owned()).or_insert_with(|| job.unwrap_or(&self.id).to_owned());
                if let Some(address) = own.get("__address__").cloned() {
                    own.entry("instance".to_owned()).or_insert(address);
                }
            }
            _ => {}
        }
        own.extend(given.clone());
        if !self.name.is_empty() && !self.has_rules && self.reads != Reads::Targets {
            own.retain(|name, _| !name.starts_with("__"));
        }
        own.retain(|_, value| !value.is_empty());
        match self.name {
            "prometheus.scrape" => self.add_target_labels(&mut item.labels, own),
            _ => item.labels.extend(own),
        }
        Ok(item)
    }

    fn add_target_labels(&self, labels: &mut Labels, target: Labels) {
        let mut displaced = Vec::new();
        for (name, value) in target {
            if self.setting("honor_labels") == "true" {
                labels.entry(name).or_insert(value);
            } else if let Some(exposed) = labels.insert(name.clone(), value) {
                displaced.push((name, exposed));
            }
        }
        displaced.sort_by_key(|(name, _)| name.len());
        for (mut name, value) in displaced {
            while labels.contains_key(&name) {
                name.insert_str(0, "exported_");
            }
            labels.insert(name, value);
        }
    }

    /// The entry's fields come as `details`, and leave as `__journal_` labels.
    fn read_journal(&self, item: &mut Item) -> std::result::Result<(), &'static str> {
        const PRIORITIES: [&str; 8] =
            ["emerg", "alert", "crit", "error", "warning", "notice", "info", "debug"];
        let fields = std::mem::take(&mut item.details);
        // Matches of one field are alternatives, and every field must have one that holds.
        let matches =
            || self.setting("matches").split_whitespace().filter_map(|it| it.split_once('='));
        let holds = |field| {
            matches().any(|(name, value)| {
                name == field && fields.get(name).is_some_and(|it| it == value)
            })
        };
        if !matches().all(|(field, _)| holds(field)) {
            return Err("`matches` does not select it");
        }
        if self.setting("format_as_json") == "true" {
            // Go's encoder escapes these.
            let json = serde_json::to_string(&fields).unwrap_or_default();
            item.line =
                Some(json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"));
        }
        if item.line.as_deref().is_none_or(str::is_empty) {
            return Err("it has no MESSAGE");
        }
        if !self.has_rules {
            return Ok(());
        }
        if let Some(priority) = fields.get("PRIORITY") {
            let keyword =
                priority.parse().ok().and_then(|level: usize| PRIORITIES.get(level).copied());
            item.labels
                .insert("__journal_priority_keyword".into(), keyword.unwrap_or(priority).into());
        }
        let named = fields.into_iter().filter(|(_, value)| !value.is_empty());
        item.labels.extend(
            named.map(|(name, value)| (format!("__journal_{}", name.to_lowercase()), value)),
        );
        Ok(())
    }
}
