//! Cuts the part below the entrance out of a config's graph.

use std::collections::BTreeMap;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::flow;
use alloy_host_model::flow::{Graph, Role, Signals};

use super::expression::{Writer, place};
use super::find::find;
use super::{Entrance, Family, Kind, Node, Plan, Source, Support, Timing, steps};
use crate::item::ItemKind;
use crate::{Config, Result, code};

/// Bounds the depth of the walk, and the config that Alloy is given.
const MAX_COMPONENTS: usize = 500;
const MAX_STEPS: usize = 500;

/// The processors that are known to work on the data alone. No other is ever started.
const LOCAL_PROCESSORS: [(&str, Timing); 28] = [
    ("loki.enrich", Timing::AtOnce),
    ("loki.secretfilter", Timing::AtOnce),
    ("otelcol.connector.count", Timing::AtOnce),
    ("otelcol.connector.host_info", Timing::Periodic("metrics_flush_interval")),
    ("otelcol.connector.servicegraph", Timing::Periodic("metrics_flush_interval")),
    ("otelcol.connector.signaltometrics", Timing::AtOnce),
    ("otelcol.connector.spanlogs", Timing::AtOnce),
    ("otelcol.connector.spanmetrics", Timing::Periodic("metrics_flush_interval")),
    ("otelcol.exporter.loki", Timing::AtOnce),
    ("otelcol.exporter.prometheus", Timing::Remembers),
    ("otelcol.processor.attributes", Timing::AtOnce),
    ("otelcol.processor.batch", Timing::AtOnce),
    ("otelcol.processor.cumulativetodelta", Timing::Remembers),
    ("otelcol.processor.deltatocumulative", Timing::Remembers),
    ("otelcol.processor.discovery", Timing::AtOnce),
    ("otelcol.processor.filter", Timing::AtOnce),
    ("otelcol.processor.groupbyattrs", Timing::AtOnce),
    ("otelcol.processor.interval", Timing::Periodic("interval")),
    ("otelcol.processor.memory_limiter", Timing::AtOnce),
    ("otelcol.processor.metric_start_time", Timing::Remembers),
    ("otelcol.processor.probabilistic_sampler", Timing::AtOnce),
    ("otelcol.processor.redaction", Timing::AtOnce),
    ("otelcol.processor.span", Timing::AtOnce),
    ("otelcol.processor.tail_sampling", Timing::OnStop("decision_wait")),
    ("otelcol.processor.transform", Timing::AtOnce),
    ("otelcol.receiver.loki", Timing::AtOnce),
    ("otelcol.receiver.prometheus", Timing::AtOnce),
    ("prometheus.enrich", Timing::AtOnce),
];

pub fn build(config: &Config, entrance: &Entrance) -> Result<Plan> {
    config.with_graph(|graph| build_in(graph, config, entrance))
}

pub fn build_in(graph: Graph, config: &Config, entrance: &Entrance) -> Result<Plan> {
    let skipped = entrance.skip.iter().map(|name| Ok(find(graph, name)?.id));
    let mut builder = Builder {
        writer: Writer::new(config, entrance),
        skipped: skipped.collect::<Result<_>>()?,
        nodes: Vec::new(),
        visited: BTreeMap::new(),
        notes: Vec::new(),
    };
    let source = builder.enter(find(graph, &entrance.at)?)?;
    Ok(builder.finish(source, graph, config))
}

/// The kinds of receiver that a component has, and that it sends to.
pub fn families(name: &str) -> Option<(Family, Family)> {
    use Family::*;
    Some(match (name, name.split('.').next()?) {
        ("otelcol.receiver.loki", _) => (Loki, Otel),
        ("otelcol.receiver.prometheus", _) => (Prometheus, Otel),
        ("otelcol.exporter.loki", _) => (Otel, Loki),
        ("otelcol.exporter.prometheus", _) => (Otel, Prometheus),
        (_, "loki" | "database_observability" | "logging") => (Loki, Loki),
        (_, "prometheus") => (Prometheus, Prometheus),
        (_, "otelcol" | "beyla" | "tracing") => (Otel, Otel),
        _ => return None,
    })
}

type Edges = Vec<(usize, ItemKind)>;

pub struct Builder<'a> {
    pub writer: Writer<'a>,
    skipped: Vec<u32>,
    /// Each node comes after all that it feeds. `finish` reverses them.
    pub nodes: Vec<Node>,
    /// The nodes that stand for a component. `None` while what it feeds is being visited.
    visited: BTreeMap<u32, Option<Vec<usize>>>,
    pub notes: Vec<Diagnostic>,
}

impl Builder<'_> {
    /// Adds all that a component sends these signals to, and returns the edges that lead there.
    pub fn outputs(&mut self, from: flow::Node, signals: Signals) -> Result<Edges> {
        let mut next = Vec::new();
        let choices =
            |signal| from.outputs().filter(move |it| it.is_one_of() && it.signal() == signal);
        let edges: Vec<_> = from.outputs().filter(|edge| signals.has(edge.signal())).collect();
        // The nodes are reversed in the end, which leaves them in the order that is written.
        for edge in edges.into_iter().rev() {
            let is_certain =
                edge.signal() == Signals::TARGETS || choices(edge.signal()).count() < 2;
            let (Some(to), true) = (edge.to(), is_certain) else {
                return Err(cannot_follow(from, edge.at(), "where this sends data"));
            };
            for signal in each(edge.signal()) {
                next.extend(self.receivers_of(to, signal)?);
            }
        }
        Ok(next)
    }

    /// The nodes to send a signal to, for it to reach a component.
    pub fn receivers_of(&mut self, to: flow::Node, signal: ItemKind) -> Result<Edges> {
        if self.visited.len() > MAX_COMPONENTS {
            return Err(cannot_follow(to, to.span(), "a path of more than 500 components"));
        }
        let added = match self.visited.get(&to.id) {
            Some(Some(added)) => added.clone(),
            Some(None) => {
                let message = format!("data that leaves {} comes back to it", to.full_path());
                let error = Diagnostic::error(code::CANNOT_FOLLOW, message).help("remove the loop");
                return Err(place(to, to.span()).mark(error));
            }
            None if self.skipped.contains(&to.id) => return self.bypass(to, signal),
            None => {
                self.visited.insert(to.id, None);
                let added = self.add(to, signal)?;
                self.visited.insert(to.id, Some(added.clone()));
                added
            }
        };
        Ok(added.into_iter().map(|index| (index, signal)).collect())
    }

    fn bypass(&mut self, skipped: flow::Node, signal: ItemKind) -> Result<Edges> {
        let here = place(skipped, skipped.span());
        let is_processor = matches!(skipped.role(), Role::Pass(_))
            && families(skipped.builtin()).is_some_and(|(takes, gives)| takes == gives);
        if !is_processor {
            let message = format!("{} can't be skipped: it is not a processor", here.component);
            return Err(here.mark(Diagnostic::error(code::NO_SUCH_COMPONENT, message)));
        }
        let note =
            here.mark(Diagnostic::note(code::ASSUMED, format!("{} is skipped", here.component)));
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
        self.visited.insert(skipped.id, None);
        let same = SIGNALS.into_iter().find(|(_, own)| *own == signal);
        let next = self.outputs(skipped, same.map_or(Signals::NONE, |(signals, _)| signals));
        self.visited.remove(&skipped.id);
        next
    }

    fn add(&mut self, component: flow::Node, signal: ItemKind) -> Result<Vec<usize>> {
        let name = component.builtin();
        let (takes, gives) = match families(name) {
            _ if signal == ItemKind::Targets => (Family::Targets, Family::Targets),
            Some(families) => families,
            None => return Err(opaque(component)),
        };
        let here = place(component, component.span());
        let node =
            |kind, steps, next| Node { place: here.clone(), kind, takes, gives, steps, next };
        let sink = |is_loki_write, external_labels| {
            node(
                Kind::Sink { is_loki_write, external_labels, endpoint: None },
                Vec::new(),
                Vec::new(),
            )
        };
        let writer = &mut self.writer;
        let (kind, steps) = match name {
            "loki.process" => (Kind::Stages, steps::stages(writer, component, **component, 0)?),
            "loki.relabel" | "prometheus.relabel" | "discovery.relabel" => {
                let rules = steps::rules(writer, component, **component, "rule")?;
                (Kind::Rules { external_labels: None }, rules)
            }
            "loki.write" => {
                let labels = writer.ask_map(component, **component, "external_labels")?;
                return Ok(vec![self.push(sink(true, labels))]);
            }
            "prometheus.remote_write" if component.block("endpoint").is_some() => {
                return self.add_remote_write(component, signal);
            }
            _ if signal == ItemKind::Targets || matches!(component.role(), Role::Sink(_)) => {
                return Ok(vec![self.push(sink(false, None))]);
            }
            _ => (self.verbatim(component)?, Vec::new()),
        };
        if steps.len() > MAX_STEPS {
            return Err(cannot_follow(
                component,
                component.span(),
                "more than 500 stages or rules",
            ));
        }
        let mut next = self.outputs(component, Signals::OTEL | Signals::TARGETS)?;
        if next.is_empty() && signal == ItemKind::Targets {
            next.push((self.push(sink(false, None)), signal));
        }
        Ok(vec![self.push(node(kind, steps, next))])
    }

    /// Each endpoint becomes two nodes: its `write_relabel_config` rules, and then a sink.
    fn add_remote_write(&mut self, component: flow::Node, signal: ItemKind) -> Result<Vec<usize>> {
        let (here, family) = (place(component, component.span()), Family::Prometheus);
        let node = |kind, steps, next| Node {
            place: here.clone(),
            kind,
            takes: family,
            gives: family,
            steps,
            next,
        };
        let external_labels = self.writer.ask_map(component, **component, "external_labels")?;
        let endpoints: Vec<_> = component.blocks("endpoint").collect();
        let mut added = Vec::new();
        for (index, block) in endpoints.iter().enumerate().rev() {
            let rules = steps::rules(&mut self.writer, component, *block, "write_relabel_config")?;
            let endpoint = match block.text("name") {
                _ if endpoints.len() == 1 => None,
                None | Some("") => Some((index + 1).to_string()),
                Some(name) => Some(name.to_owned()),
            };
            let sink = Kind::Sink { is_loki_write: false, external_labels: None, endpoint };
            let next = vec![(self.push(node(sink, Vec::new(), Vec::new())), signal)];
            added.push(self.push(node(Kind::Rules { external_labels }, rules, next)));
        }
        Ok(added)
    }

    fn verbatim(&mut self, component: flow::Node) -> Result<Kind> {
        let name = component.builtin();
        let Some((_, timing)) = LOCAL_PROCESSORS.into_iter().find(|(known, _)| *known == name)
        else {
            let path = component.full_path();
            let message = format!("{path} would call out to other machines, so it is not run");
            let help = format!("`--skip {path}` leads the sample around it");
            let error = Diagnostic::error(code::CALLS_OUT, message).help(help);
            return Err(place(component, component.span()).mark(error));
        };
        // The settings that make it wait are left out, or set so that it does not wait.
        let (without, settings): (&[&str], _) = match (name, timing) {
            ("otelcol.processor.batch", _) => (&["timeout"], "timeout = \"0s\"\n"),
            (_, Timing::OnStop(timer)) => (&[timer, "drop_pending_traces_on_shutdown"], ""),
            (_, Timing::Periodic(timer)) => (&[timer], ""),
            _ => (&[], ""),
        };
        let without = [without, &["output", "forward_to"]].concat();
        Ok(Kind::Verbatim {
            name: name.to_owned(),
            body: self.writer.body(component, **component, &without)? + settings,
            timing,
            is_connector: matches!(component.role(), Role::Convert { .. }),
        })
    }

    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn finish(mut self, source: Source, graph: Graph, config: &Config) -> Plan {
        let last = self.nodes.len() - 1;
        self.nodes.reverse();
        for (to, _) in self.nodes.iter_mut().flat_map(|node| &mut node.next) {
            *to = last - *to;
        }
        for path in &self.writer.replaced_by_target {
            let message =
                format!("{path} is not run: the labels of `--target` stand for its targets");
            self.notes.push(Diagnostic::note(code::ASSUMED, message));
        }
        Plan {
            source,
            nodes: self.nodes,
            support: self.writer.support.iter().map(Support::text).collect(),
            env_reads: self.writer.env_reads,
            questions: self.writer.questions,
            env_keys: self.writer.env_keys,
            all_components: graph.nodes().map(flow::Node::full_path).collect(),
            directory: config.directory(),
            created: jiff::Timestamp::now(),
            notes: self.notes,
        }
    }
}

const SIGNALS: [(Signals, ItemKind); 4] = [
    (Signals::LOGS, ItemKind::Logs),
    (Signals::METRICS, ItemKind::Metrics),
    (Signals::TRACES, ItemKind::Traces),
    (Signals::TARGETS, ItemKind::Targets),
];

pub fn each(signals: Signals) -> impl Iterator<Item = ItemKind> {
    SIGNALS.into_iter().filter(move |(bit, _)| signals.has(*bit)).map(|(_, signal)| signal)
}

pub fn cannot_follow(node: flow::Node, at: alloy_host_syntax::Location, what: &str) -> Diagnostic {
    let error = Diagnostic::error(code::CANNOT_FOLLOW, format!("can't follow {what}"));
    place(node, at)
        .mark(error.help("see `alloy-host lint`, or try a component further down the pipeline"))
}

pub fn opaque(node: flow::Node) -> Diagnostic {
    let message = format!(
        "{} is unknown, or comes from a module that is not on this machine",
        node.full_path()
    );
    let help = "see `alloy-host lint`; `import.git` and `import.http` would call out, so use `import.file` on a copy";
    place(node, node.span()).mark(Diagnostic::error(code::CANNOT_FOLLOW, message).help(help))
}
