//! The part of a config that a sample passes through, as plain data.
//!
//! Modules are flattened into it: each use of a declare has nodes of its own, and arguments are
//! written out where they are read.

mod assumptions;
mod build;
mod entrance;
mod expression;
mod find;
mod journal;
mod probe;
mod real_source;
mod scrape;
mod source;
mod steps;
mod support;

use std::collections::BTreeSet;
use std::path::PathBuf;

use alloy_host_diagnostic::Diagnostic;
pub use build::{build, build_in};
pub use find::{find, only_source, sources};
pub use probe::Probe;
pub use real_source::RealSource;
use serde::Serialize;
pub use source::{FILE, JOURNAL, Reads, SCRAPE, Source};
pub use steps::{Effect, Step, all_steps};
pub use support::{Support, fingerprint};

use crate::code;
use crate::item::{ItemKind, Labels};

/// Which part of a config is tried, and what it is told of the host.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entrance {
    pub at: String,
    /// Picks one of the source's targets, and stands for one that is discovered.
    pub target: Labels,
    pub env: Labels,
    /// Processors that the data goes around.
    pub skip: Vec<String>,
    /// Stands for `constants.hostname`.
    pub hostname: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub source: Source,
    /// Each node comes after all that feed it. The first is where the sample enters.
    pub nodes: Vec<Node>,
    /// The components whose exports the nodes read, as config text.
    pub support: String,
    /// Lists of label sets that Alloy must evaluate before the rest can be written.
    pub questions: Vec<String>,
    /// The variables that it reads, and those of them that have no fallback.
    pub env_reads: BTreeSet<String>,
    pub env_keys: BTreeSet<String>,
    /// The paths of all components in the config, on the sample's path or not.
    pub all_components: BTreeSet<String>,
    pub directory: PathBuf,
    /// A timestamp after this is one that the run itself gave.
    pub created: jiff::Timestamp,
    pub notes: Vec<Diagnostic>,
}

/// An index into [`Plan::questions`].
pub type Question = usize;

/// The kinds of receiver, which can't be wired to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Loki,
    Prometheus,
    Otel,
    Targets,
}

/// A component, or a stage or a rule within one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub component: String,
    pub step: Option<String>,
    pub file: String,
    pub line: usize,
}

impl Place {
    pub fn mark(&self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.file(&self.file).line(self.line)
    }

    /// `stage.drop of loki.process.app`
    pub fn title(&self) -> String {
        match &self.step {
            Some(step) => format!("{step} of {}", self.component),
            None => self.component.clone(),
        }
    }

    /// `stage.drop of loki.process.app (app.alloy:12)`
    pub fn locate(&self) -> String {
        format!("{} ({}:{})", self.title(), self.file, self.line)
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub place: Place,
    pub kind: Kind,
    pub takes: Family,
    pub gives: Family,
    pub steps: Vec<Step>,
    pub next: Vec<(usize, ItemKind)>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Source,
    /// A `loki.process`: its steps are stages.
    Stages,
    /// Its steps are relabel rules, to which `external_labels` will add some.
    Rules {
        external_labels: Option<Question>,
    },
    /// The `relabel_rules` of a source that really runs. It applies them itself, and in its own way.
    SourceRules,
    /// A component that is run as it is written, but for its outputs and its timer.
    Verbatim {
        name: String,
        body: String,
        timing: Timing,
        is_connector: bool,
    },
    Sink {
        is_loki_write: bool,
        external_labels: Option<Question>,
        endpoint: Option<String>,
    },
}

/// When a component passes data on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    AtOnce,
    /// It passes data on at once, but its output depends on earlier input.
    Remembers,
    /// It passes data on when it is stopped. The attribute says how long it would wait otherwise.
    OnStop(&'static str),
    /// It passes data on at each tick of the timer that the attribute sets.
    Periodic(&'static str),
}

impl Node {
    pub fn timing(&self) -> Timing {
        match self.kind {
            Kind::Verbatim { timing, .. } => timing,
            _ => Timing::AtOnce,
        }
    }

    pub fn is_sink(&self) -> bool {
        matches!(self.kind, Kind::Sink { .. })
    }

    /// Whether it keeps data back until it is restarted.
    pub fn holds_data(&self) -> bool {
        matches!(self.timing(), Timing::OnStop(_))
            || self.steps.iter().any(|step| step.effect == Effect::JoinsLines)
    }

    /// Whether a recorder stands after a step. Without `every_step`, only enough of them do to say
    /// where data was lost.
    pub fn is_tapped(&self, step: usize, every_step: bool) -> bool {
        let loses = |step: usize| self.steps.get(step).is_some_and(|step| step.effect.loses_data());
        // Series and targets are told apart by their labels, so those must be known on both sides.
        every_step
            || loses(step) && self.last_dropping_step() != Some(step)
            || self.takes != Family::Loki && loses(step + 1)
    }

    /// The step that has dropped each log entry which passes all other recorders and does not leave the
    /// node. It needs no recorder of its own. `None` if something else can lose such an entry too.
    pub fn last_dropping_step(&self) -> Option<usize> {
        let loses_otherwise = |step: &Step| {
            matches!(step.effect, Effect::Samples | Effect::JoinsLines | Effect::JoinsParts)
                || step.effect == Effect::RemovesLabels && !step.is_implied
        };
        if self.takes != Family::Loki
            || self.is_run_by_source()
            || self.steps.iter().any(loses_otherwise)
        {
            return None;
        }
        self.steps.iter().rposition(|step| step.effect.loses_data())
    }

    pub fn is_run_by_source(&self) -> bool {
        matches!(self.kind, Kind::SourceRules)
    }
}

impl Plan {
    pub fn family(&self) -> Family {
        self.source.reads.family()
    }

    /// All that decides what becomes of a sample, as text. It leaves out where anything is written.
    pub fn behaviour(&self) -> String {
        let mut text =
            format!("{:?}", (&self.source, &self.support, &self.questions, &self.directory));
        for Node { place, kind, steps, next, .. } in &self.nodes {
            let steps: Vec<_> =
                steps.iter().map(|step| (step.name(), step.depth, &step.body)).collect();
            text += &format!("{:?}", (&place.component, kind, steps, next));
        }
        text
    }

    pub fn has_timer(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.timing(), Timing::Periodic(_)))
    }

    /// Whether the number of its input stays on all data, from the source to every sink.
    pub fn carries_numbers(&self) -> bool {
        matches!(self.family(), Family::Loki | Family::Prometheus)
            && self.nodes.iter().all(|node| node.gives == self.family())
    }

    /// Whether it is certain which input each output stems from, however alike they are.
    pub fn tells_cases_apart(&self) -> bool {
        self.carries_numbers() || self.family() == Family::Targets
    }

    /// Whether one sample can change what becomes of the next, even in another stream.
    pub fn remembers(&self) -> bool {
        self.nodes.iter().any(|node| {
            node.timing() != Timing::AtOnce
                || node.steps.iter().any(|step| step.name() == "stage.limit")
        })
    }

    /// Whether what leaves a node is recorded. Where it is not, it is taken to be what entered.
    pub fn is_recorded(&self, index: usize, every_step: bool) -> bool {
        let node = &self.nodes[index];
        let feeds_sink = node.next.iter().any(|(to, _)| self.nodes[*to].is_sink());
        match (&node.kind, self.family()) {
            (Kind::Sink { .. }, _) | (Kind::Source, Family::Targets) => false,
            (Kind::Source, Family::Loki | Family::Prometheus) => feeds_sink,
            // An entry is known by its number, so stages that lose none need not be watched.
            (Kind::Stages, Family::Loki)
                if !every_step && !feeds_sink && self.carries_numbers() =>
            {
                let may_lose =
                    |step: &Step| step.effect.loses_data() || step.effect == Effect::Samples;
                let joins =
                    |step: &Step| matches!(step.effect, Effect::JoinsLines | Effect::JoinsParts);
                node.steps.iter().any(may_lose)
                    || self.nodes.iter().flat_map(|it| &it.steps).any(joins)
            }
            _ => true,
        }
    }

    /// The rules that a real source is given, as config text.
    pub fn source_rules(&self) -> String {
        let steps =
            self.nodes.iter().filter(|node| node.is_run_by_source()).flat_map(|node| &node.steps);
        steps.filter(|step| !step.is_implied).map(Step::as_rule).collect()
    }

    /// Completes the plan with the values that Alloy computed for the questions.
    pub fn answer(&mut self, answers: &[Vec<Labels>], target: &Labels) {
        if let Some(targets) = self.source.configure(answers) {
            self.notes.extend(self.source.pick_target(targets, target, &self.nodes[0].place));
        }
        let reads_filename = self
            .nodes
            .iter()
            .flat_map(|node| &node.steps)
            .any(|step| step.body.contains("filename"));
        if reads_filename && let Some(pattern) = self.source.pattern() {
            let note = Diagnostic::note(
                code::ASSUMED,
                format!("`filename` is the pattern {pattern}, unless it is given"),
            );
            self.notes.push(
                self.nodes[0].place.mark(note.help("`--label filename=PATH` gives a file's")),
            );
        }
        for node in &mut self.nodes {
            if let Kind::Rules { external_labels: Some(question) } = node.kind {
                let labels = answers[question].iter().flatten();
                let rules =
                    labels.map(|(name, value)| Step::external_label(&node.place, name, value));
                node.steps.splice(..0, rules.collect::<Vec<_>>());
            }
        }
    }
}
