//! Writes the config that Alloy runs: a feeder, the plan's components, and recorders.
//!
//! The components stand as their author wrote them, and what leaves each is recorded. To see within
//! one, copies of it run beside it that end after each step. Nothing that a copy does can reach a sink.

use alloy_host_syntax::quote;

use crate::item::{ItemKind, Labels};
use crate::plan::{Effect, Family, Kind, Node, Plan, Step, Timing};
use crate::wire::Labelling;

/// Structured metadata that goes with each log entry.
pub const INPUT_KEY: &str = "__trial_input";
pub const CASE_KEY: &str = "__trial_case";
/// Structured metadata that a copy ends with: its extracted values, as JSON.
pub const EXTRACTED_KEY: &str = "__trial_extracted";
/// Followed by a depth, an extracted value that says that the entry was within that many matches.
pub const WITHIN_KEY: &str = "__trial_within_";
/// `loki.source.api` removes labels that start with `__`, so each label is sent with this prefix.
pub const LABEL_PREFIX: &str = "trial_label_";
/// It also drops an entry without labels, so each has this one, behind the prefix.
pub const FILLER_LABEL: &str = "trial_filler";
/// The labels that a real source gave an entry after its rules are sent with this prefix.
pub const RELABELLED_PREFIX: &str = "trial_relabelled_";
/// A real source is the plan's first node.
pub const SOURCE_LABEL: &str = "node_0";
pub const TIMER_MILLISECONDS: u64 = 100;

/// A recorder: after a node, or after one of its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tap {
    pub node: usize,
    pub step: Option<usize>,
}

impl Tap {
    /// What a real source gives. The first node has no steps, so these two taps are free.
    pub const SOURCE: Self = Self { node: 0, step: Some(0) };
    pub const SOURCE_WITHOUT_RULES: Self = Self { node: 0, step: Some(1) };

    pub fn label(self) -> String {
        match self.step {
            Some(step) => format!("tap_{}_{step}", self.node),
            None => format!("tap_{}", self.node),
        }
    }

    pub fn from_label(label: &str) -> Option<Self> {
        let mut numbers = label.strip_prefix("tap_")?.split('_').map(|it| it.parse().ok());
        Some(Self { node: numbers.next()??, step: numbers.next().flatten() })
    }
}

/// The node that a component of the written config stands for, by its label.
pub fn node_of(label: &str) -> Option<usize> {
    label.strip_prefix("node_")?.parse().ok()
}

pub struct Layout<'a> {
    pub plan: &'a Plan,
    pub every_step: bool,
    /// Entries of different cases must not meet in a stage that keeps state.
    pub separate_cases: bool,
    pub labelling: Labelling,
    pub feeder_port: u16,
    pub recorder_port: u16,
    /// How often each node has been restarted, to make it give up what it holds.
    pub restarts: &'a [usize],
    /// The sample, if it is one of targets.
    pub targets: &'a [Labels],
}

/// The first config to be loaded, which only evaluates.
pub fn questions(plan: &Plan) -> String {
    evaluation(&plan.support, &plan.questions)
}

pub fn evaluation(support: &str, questions: &[String]) -> String {
    let asked = questions.iter().enumerate().map(|(index, list)| {
        format!("discovery.relabel \"question_{index}\" {{\ntargets = {list}\n}}\n")
    });
    logging("info") + support + &asked.collect::<String>()
}

fn logging(level: &str) -> String {
    format!("logging {{\nlevel = \"{level}\"\nformat = \"json\"\n}}\n")
}

pub fn component(name: &str, label: &str, body: &str) -> String {
    format!("{name} \"{label}\" {{\n{body}}}\n")
}

/// An object of Alloy's language.
pub fn label_set(labels: &Labels) -> String {
    let fields: Vec<_> =
        labels.iter().map(|(name, value)| format!("{} = {}", quote(name), quote(value))).collect();
    format!("{{{}}}", fields.join(", "))
}

pub fn otlp_recorder(tap: Tap, port: u16) -> String {
    let url = format!("http://127.0.0.1:{port}/{}", tap.label());
    let body = format!(
        "client {{\nendpoint = \"{url}\"\ncompression = \"none\"\n}}\nencoding = \"json\"\n\
         sending_queue {{\nenabled = false\n}}\nretry_on_failure {{\nenabled = false\n}}\n"
    );
    component("otelcol.exporter.otlphttp", &tap.label(), &body)
}

impl Layout<'_> {
    pub fn render(&self) -> String {
        // A stage says why it failed only at the level of debugging.
        let has_stages = self.plan.nodes.iter().any(|node| matches!(node.kind, Kind::Stages));
        let mut text = logging(if self.every_step && has_stages { "debug" } else { "info" });
        text += &self.plan.support;
        for (index, node) in self.plan.nodes.iter().enumerate() {
            text += &match &node.kind {
                Kind::Sink { .. } => continue,
                _ if node.takes == Family::Targets => self.target_rules(index, node),
                Kind::Source => self.feeder(node),
                Kind::Stages => self.stages(index, node),
                Kind::Rules { .. } | Kind::SourceRules => self.rules(index, node),
                Kind::Verbatim { name, body, timing, .. } => {
                    self.verbatim(index, name, body, *timing)
                }
            };
        }
        text + &self.taps().iter().map(|tap| self.recorder(*tap)).collect::<String>()
    }

    pub fn taps(&self) -> Vec<Tap> {
        let mut taps = Vec::new();
        for (index, node) in self.plan.nodes.iter().enumerate() {
            taps.extend(self.tapped(node).map(|step| Tap { node: index, step: Some(step) }));
            if self.plan.is_recorded(index, self.every_step) {
                taps.push(Tap { node: index, step: None });
            }
        }
        taps
    }

    fn tapped(&self, node: &Node) -> impl Iterator<Item = usize> {
        (0..node.steps.len()).filter(|step| node.is_tapped(*step, self.every_step))
    }

    fn recorder(&self, tap: Tap) -> String {
        match self.plan.nodes[tap.node].gives {
            Family::Loki => component("loki.echo", &tap.label(), ""),
            Family::Prometheus => component("prometheus.echo", &tap.label(), ""),
            Family::Targets => String::new(),
            Family::Otel => otlp_recorder(tap, self.recorder_port),
        }
    }

    fn tap_receiver(&self, tap: Tap) -> String {
        match self.plan.nodes[tap.node].gives {
            Family::Otel => format!("otelcol.exporter.otlphttp.{}.input", tap.label()),
            Family::Prometheus => format!("prometheus.echo.{}.receiver", tap.label()),
            Family::Loki | Family::Targets => format!("loki.echo.{}.receiver", tap.label()),
        }
    }

    /// All that must be sent what a node is sent: itself, and its copies.
    fn receivers(&self, index: usize) -> Vec<String> {
        let node = &self.plan.nodes[index];
        let with_copies = |name: &str, copies: usize| -> Vec<String> {
            let copies = self.tapped(node).take(copies).map(|step| format!("copy_{index}_{step}"));
            let labels = std::iter::once(format!("node_{index}")).chain(copies);
            labels.map(|label| format!("{name}.{label}.receiver")).collect()
        };
        match &node.kind {
            Kind::Source | Kind::Sink { .. } => Vec::new(),
            Kind::Stages => with_copies("loki.process", usize::MAX),
            Kind::Rules { .. } => with_copies(relabel(node), 1),
            // The feeder sends the node itself what the source's own rules gave.
            Kind::SourceRules => with_copies(relabel(node), 1).split_off(1),
            Kind::Verbatim { name, .. } => vec![match (node.takes, node.gives) {
                (Family::Otel, _) => format!("{name}.node_{index}.input"),
                (Family::Loki, Family::Otel) => format!("loki.process.unmark_{index}.receiver"),
                _ => format!("{name}.node_{index}.receiver"),
            }],
        }
    }

    /// A node's `forward_to` or `output`.
    fn wiring(&self, index: usize) -> String {
        let node = &self.plan.nodes[index];
        let list = |signal: Option<ItemKind>| {
            let is_recorded = self.plan.is_recorded(index, self.every_step);
            let tap = is_recorded.then(|| self.tap_receiver(Tap { node: index, step: None }));
            let next =
                node.next.iter().filter(|(_, own)| signal.is_none_or(|signal| signal == *own));
            let all = tap.into_iter().chain(next.flat_map(|(to, _)| self.receivers(*to)));
            format!("[{}]", all.collect::<Vec<_>>().join(", "))
        };
        if node.gives != Family::Otel {
            return format!("forward_to = {}\n", list(None));
        }
        // A processor is built only for the signals that it has an output for.
        let is_wired =
            |signal: &ItemKind| index == 0 || node.next.iter().any(|(_, own)| own == signal);
        let wired =
            [ItemKind::Logs, ItemKind::Metrics, ItemKind::Traces].into_iter().filter(is_wired);
        let lists = wired.map(|signal| format!("{} = {}\n", signal.as_str(), list(Some(signal))));
        format!("output {{\n{}}}\n", lists.collect::<String>())
    }

    fn feeder(&self, node: &Node) -> String {
        let (port, wiring) = (self.feeder_port, self.wiring(0));
        let server = format!(
            "http {{\nlisten_address = \"127.0.0.1\"\nlisten_port = {port}\n}}\n\
             grpc {{\nlisten_address = \"127.0.0.1\"\nlisten_port = 0\n}}\n"
        );
        match node.gives {
            Family::Loki => {
                let api = |wiring: &str| {
                    let body = format!("{server}use_incoming_timestamp = true\n{wiring}");
                    component("loki.source.api", "feeder", &body)
                };
                if self.labelling == Labelling::Plain {
                    return api(&wiring);
                }
                let has_source_rules = self.plan.nodes.iter().any(Node::is_run_by_source);
                let second = if has_source_rules { ", loki.relabel.node_1.receiver" } else { "" };
                api(&format!("forward_to = [loki.relabel.feeder.receiver{second}]\n"))
                    + &unprefix("feeder", LABEL_PREFIX, &wiring)
            }
            Family::Prometheus => {
                component("prometheus.receive_http", "feeder", &(server + &wiring))
            }
            Family::Otel | Family::Targets => {
                let body = format!("http {{\nendpoint = \"127.0.0.1:{port}\"\n}}\n{wiring}");
                component("otelcol.receiver.otlp", "feeder", &body)
            }
        }
    }

    fn verbatim(&self, index: usize, name: &str, body: &str, timing: Timing) -> String {
        let timer = match timing {
            Timing::OnStop(timer) => format!("{timer} = \"{}s\"\n", 600 + self.restarts[index] % 2),
            Timing::Periodic(timer) => format!("{timer} = \"{TIMER_MILLISECONDS}ms\"\n"),
            Timing::AtOnce | Timing::Remembers => String::new(),
        };
        let mut text = component(
            name,
            &format!("node_{index}"),
            &[body, &timer, &self.wiring(index)].concat(),
        );
        let node = &self.plan.nodes[index];
        if (node.takes, node.gives) == (Family::Loki, Family::Otel) {
            // The marks would become attributes, which processors can see.
            let body = format!(
                "forward_to = [{name}.node_{index}.receiver]\n\
                 stage.structured_metadata_drop {{\nvalues = [\"{INPUT_KEY}\", \"{CASE_KEY}\"]\n}}\n"
            );
            text += &component("loki.process", &format!("unmark_{index}"), &body);
        }
        text
    }

    fn stages(&self, index: usize, node: &Node) -> String {
        let body = self.wiring(index) + &self.pipeline(index, &node.steps, false);
        let mut text = component("loki.process", &format!("node_{index}"), &body);
        for step in self.tapped(node) {
            let tap = self.tap_receiver(Tap { node: index, step: Some(step) });
            let body = format!(
                "forward_to = [{tap}]\n{}",
                self.pipeline(index, &node.steps[..=step], true)
            );
            text += &component("loki.process", &format!("copy_{index}_{step}"), &body);
        }
        text
    }

    fn pipeline(&self, index: usize, steps: &[Step], is_copy: bool) -> String {
        let (mut text, mut open) = (String::new(), 0);
        for step in steps {
            text += &"}\n".repeat(open - step.depth);
            open = step.depth;
            let (name, body) = (step.name(), &step.body);
            let stage = match step.effect {
                Effect::Selects => {
                    open += 1;
                    text += &format!("{name} {{\n{body}");
                    continue;
                }
                // A match needs a stage, so one that does nothing takes its place.
                Effect::Samples if is_copy => drop_label(FILLER_LABEL),
                // A block ends with the sample, and never because the machine was slow.
                Effect::JoinsLines => {
                    format!(
                        "{name} {{\n{body}max_wait_time = \"{}h\"\n}}\n",
                        24 + self.restarts[index]
                    )
                }
                _ => format!("{name} {{\n{body}}}\n"),
            };
            // These keep state for each stream, so for their length each case is a stream of its own.
            if self.separate_cases
                && matches!(name, "stage.multiline" | "stage.cri" | "stage.timestamp")
            {
                text += &format!(
                    "stage.labels {{\nsource_type = \"structured_metadata\"\nvalues = {{{CASE_KEY} = \"\"}}\n}}\n{stage}{}",
                    drop_label(CASE_KEY)
                );
            } else {
                text += &stage;
            }
        }
        if !is_copy {
            return text + &"}\n".repeat(open);
        }
        for depth in (1..=open).rev() {
            text += &format!(
                "stage.template {{\nsource = \"{WITHIN_KEY}{depth}\"\ntemplate = \"1\"\n}}\n}}\n"
            );
        }
        text + &format!(
            "stage.template {{\nsource = \"{EXTRACTED_KEY}\"\ntemplate = `{{{{ toJson (omit . \"Entry\") }}}}`\n}}\n\
             stage.structured_metadata {{\nvalues = {{{EXTRACTED_KEY} = \"\"}}\n}}\n"
        )
    }

    /// Rules share nothing but the labels, so their copies form a chain.
    fn rules(&self, index: usize, node: &Node) -> String {
        let name = relabel(node);
        let (label, wiring) = (format!("node_{index}"), self.wiring(index));
        let mut text = if node.is_run_by_source() {
            unprefix(&label, RELABELLED_PREFIX, &wiring)
        } else {
            component(name, &label, &(wiring + &rules(&node.steps)))
        };
        let (mut first, mut tapped) = (0, self.tapped(node).peekable());
        while let Some(step) = tapped.next() {
            let tap = self.tap_receiver(Tap { node: index, step: Some(step) });
            let next = tapped.peek().map(|next| format!(", {name}.copy_{index}_{next}.receiver"));
            let body = format!("forward_to = [{tap}{}]\n", next.unwrap_or_default());
            text += &component(
                name,
                &format!("copy_{index}_{step}"),
                &(body + &rules(&node.steps[first..=step])),
            );
            first = step + 1;
        }
        text
    }

    /// Targets flow through exports, so each of these components is its own recorder.
    fn target_rules(&self, index: usize, node: &Node) -> String {
        let output =
            |node, step| format!("discovery.relabel.{}.output", Tap { node, step }.label());
        let relabel = |step, targets: &str, steps: &[Step]| {
            let body = format!("targets = {targets}\n{}", rules(steps));
            component("discovery.relabel", &Tap { node: index, step }.label(), &body)
        };
        if index == 0 {
            let json = serde_json::to_string(self.targets).unwrap_or_default();
            return relabel(None, &format!("encoding.from_json({})", quote(&json)), &[]);
        }
        let feeding = self.plan.nodes.iter().enumerate().flat_map(|(from, node)| {
            node.next.iter().filter(|(to, _)| *to == index).map(move |_| output(from, None))
        });
        let mut targets = format!("array.concat({})", feeding.collect::<Vec<_>>().join(", "));
        let (mut text, mut first) = (relabel(None, &targets, &node.steps), 0);
        for step in self.tapped(node) {
            text += &relabel(Some(step), &targets, &node.steps[first..=step]);
            (targets, first) = (output(index, Some(step)), step + 1);
        }
        text
    }
}

/// Two components that leave an entry with only the labels that have this prefix, and without it.
fn unprefix(label: &str, prefix: &str, wiring: &str) -> String {
    let rules = format!(
        "forward_to = [loki.process.{label}.receiver]\nmax_cache_size = 1000\n\
         rule {{\naction = \"labelmap\"\nregex = \"{prefix}(.+)\"\n}}\n\
         rule {{\naction = \"labeldrop\"\nregex = \"({LABEL_PREFIX}|{RELABELLED_PREFIX}).+\"\n}}\n"
    );
    component("loki.relabel", label, &rules)
        + &component("loki.process", label, &format!("{wiring}{}", drop_label(FILLER_LABEL)))
}

fn relabel(node: &Node) -> &'static str {
    if node.takes == Family::Loki { "loki.relabel" } else { "prometheus.relabel" }
}

fn rules(steps: &[Step]) -> String {
    steps.iter().map(Step::as_rule).collect()
}

fn drop_label(name: &str) -> String {
    format!("stage.label_drop {{\nvalues = [\"{name}\"]\n}}\n")
}
