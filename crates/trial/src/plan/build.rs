//! Cuts the part below the entrance out of a config's graph.

use std::collections::BTreeMap;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::text::nearest;
use alloy_host_model::flow;
use alloy_host_model::flow::{Graph, Leaf, Role, Signals};

use super::expression::{Writer, place};
use super::{Entrance, Family, Kind, Node, Plan, Reads, Source, Step, Timing, steps};
use crate::item::Signal;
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
    config.with_graph(|graph| {
        let skipped = entrance.skip.iter().map(|name| Ok(find(graph, name)?.id));
        let mut builder = Builder {
            writer: Writer::new(entrance),
            skipped: skipped.collect::<Result<_>>()?,
            nodes: Vec::new(),
            visited: BTreeMap::new(),
            notes: Vec::new(),
        };
        let source = builder.enter(find(graph, &entrance.at)?)?;
        Ok(builder.finish(source, graph, config))
    })
}

/// By its full path, or by its own if no other module has the same.
fn find<'a>(graph: Graph<'a>, name: &str) -> Result<flow::Node<'a>> {
    let name = name.strip_suffix(".receiver").or(name.strip_suffix(".input")).unwrap_or(name);
    let all: Vec<_> = graph.nodes().map(|node| (node.full_path(), node)).collect();
    let running = || all.iter().filter(|(_, node)| node.runs());
    let exact = running().find(|(path, _)| path == name);
    let mut same: Vec<_> = running().filter(|(_, node)| node.path() == name).collect();
    if same.is_empty() {
        same.extend(all.iter().filter(|(_, node)| node.path() == name));
    }
    let (message, choices) = match (exact, same.as_slice()) {
        (Some((_, node)), _) | (None, [(_, node)]) => return Ok(*node),
        (None, []) => {
            (format!("the config has no `{name}` that data passes through"), running().collect())
        }
        (None, _) => (format!("`{name}` runs more than once"), same),
    };
    let paths = || choices.iter().map(|(path, _)| path.as_str());
    let help = match nearest(name, paths()) {
        Some(path) => format!("did you mean `{path}`?"),
        None if choices.is_empty() => "name a config that has a pipeline".to_owned(),
        None => format!("name one of: {}", paths().take(20).collect::<Vec<_>>().join(", ")),
    };
    Err(Diagnostic::error(code::NO_SUCH_COMPONENT, message).help(help))
}

/// The kinds of receiver that a component has, and that it sends to.
fn families(name: &str) -> Option<(Family, Family)> {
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

type Edges = Vec<(usize, Signal)>;

struct Builder<'a> {
    writer: Writer<'a>,
    skipped: Vec<u32>,
    /// Each comes after all that it feeds.
    nodes: Vec<Node>,
    /// The nodes that stand for a component. `None` while what it feeds is being visited.
    visited: BTreeMap<u32, Option<Vec<usize>>>,
    notes: Vec<Diagnostic>,
}

impl Builder<'_> {
    fn enter(&mut self, at: flow::Node) -> Result<Source> {
        let here = place(at, at.span());
        let family = match (at.role(), families(at.builtin())) {
            (Role::Targets, _) => Family::Targets,
            (Role::Opaque, _) => return Err(opaque(at)),
            (_, Some((takes, _))) => takes,
            (_, None) => {
                let message = format!("no sample can be given to {}", here.component);
                let help = "name a component that it sends logs, metrics or traces to";
                return Err(
                    here.mark(Diagnostic::error(code::NO_SUCH_COMPONENT, message).help(help))
                );
            }
        };
        let (reads, signals) = match family {
            Family::Loki if at.builtin() == "loki.source.journal" => {
                (Reads::Journal, Signals::LOGS)
            }
            Family::Loki => (Reads::Lines, Signals::LOGS),
            Family::Prometheus => (Reads::Metrics, Signals::METRICS),
            Family::Otel => (Reads::Otlp, Signals::OTEL),
            Family::Targets => (Reads::Targets, Signals::TARGETS),
        };
        let is_source = match at.role() {
            Role::Targets => at.builtin() != "discovery.relabel",
            role => matches!(role, Role::Source(_)),
        };
        let (mut source, mut next) = match is_source {
            true => (Source::of(&mut self.writer, at, reads)?, self.outputs(at, signals)?),
            false => {
                let taken = if family == Family::Otel { at.role().takes() } else { signals };
                let edges = each(taken).map(|signal| self.inlets(at, signal));
                (Source::receiver(reads), edges.collect::<Result<Vec<_>>>()?.concat())
            }
        };
        let node = |kind, steps, next| Node {
            place: here.clone(),
            kind,
            takes: family,
            gives: family,
            steps,
            next,
        };
        if let Some(mut steps) = self.borrowed_rules(at)?.filter(|_| family == Family::Loki) {
            source.has_rules = true;
            steps.push(Step::drop_internal_labels(&here));
            self.nodes.push(node(Kind::Rules { external_labels: None }, steps, next));
            next = vec![(self.nodes.len() - 1, Signal::Logs)];
        }
        self.nodes.push(node(Kind::Source, Vec::new(), next));
        if at.bool("honor_metadata") == Some(true)
            && self.nodes.iter().any(|it| it.gives == Family::Otel)
        {
            let message = "the sample's TYPE and HELP lines are not passed on: in OTLP, each series shows as a gauge";
            self.notes.push(here.mark(Diagnostic::note(code::ASSUMED, message)));
        }
        Ok(source)
    }

    fn borrowed_rules(&mut self, source: flow::Node) -> Result<Option<Vec<Step>>> {
        let Some(attribute) = source.attribute("relabel_rules") else { return Ok(None) };
        let (mut leaves, mut rules) = (Vec::new(), Vec::new());
        source.leaves(attribute, |leaf| leaves.push(leaf));
        for leaf in leaves {
            match leaf {
                Leaf::Export { node, .. } if node.role() != Role::Opaque => {
                    rules.extend(steps::rules(&mut self.writer, node, **node, "rule")?);
                }
                _ => return Err(lost(source, attribute.span(), "where these rules come from")),
            }
        }
        Ok(Some(rules))
    }

    fn outputs(&mut self, from: flow::Node, signals: Signals) -> Result<Edges> {
        let mut next = Vec::new();
        let choices =
            |signal| from.outputs().filter(move |it| it.is_one_of() && it.signal() == signal);
        let edges: Vec<_> = from.outputs().filter(|edge| signals.has(edge.signal())).collect();
        // The nodes are reversed in the end, which leaves them in the order that is written.
        for edge in edges.into_iter().rev() {
            let is_certain =
                edge.signal() == Signals::TARGETS || choices(edge.signal()).count() < 2;
            let Some(to) = edge.to().filter(|_| is_certain) else {
                return Err(lost(from, edge.at(), "where this sends data"));
            };
            for signal in each(edge.signal()) {
                next.extend(self.inlets(to, signal)?);
            }
        }
        Ok(next)
    }

    /// The nodes to send a signal to, for it to reach a component.
    fn inlets(&mut self, to: flow::Node, signal: Signal) -> Result<Edges> {
        if self.visited.len() > MAX_COMPONENTS {
            return Err(lost(to, to.span(), "a path of more than 500 components"));
        }
        let made = match self.visited.get(&to.id) {
            Some(Some(made)) => made.clone(),
            Some(None) => {
                let message = format!("data that leaves {} comes back to it", to.full_path());
                let error = Diagnostic::error(code::CANNOT_FOLLOW, message).help("remove the loop");
                return Err(place(to, to.span()).mark(error));
            }
            None if self.skipped.contains(&to.id) => return self.bypass(to, signal),
            None => {
                self.visited.insert(to.id, None);
                let made = self.add(to, signal)?;
                self.visited.insert(to.id, Some(made.clone()));
                made
            }
        };
        Ok(made.into_iter().map(|index| (index, signal)).collect())
    }

    fn bypass(&mut self, skipped: flow::Node, signal: Signal) -> Result<Edges> {
        let here = place(skipped, skipped.span());
        let is_processor = matches!(skipped.role(), Role::Pass(_))
            && families(skipped.builtin()).is_some_and(|(takes, gives)| takes == gives);
        if !is_processor {
            let message = format!("{} can't be skipped: it is no processor", here.component);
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

    fn add(&mut self, component: flow::Node, signal: Signal) -> Result<Vec<usize>> {
        let name = component.builtin();
        let (takes, gives) = match families(name) {
            _ if signal == Signal::Targets => (Family::Targets, Family::Targets),
            Some(families) => families,
            None => return Err(opaque(component)),
        };
        let here = place(component, component.span());
        let node =
            |kind, steps, next| Node { place: here.clone(), kind, takes, gives, steps, next };
        let sink = |is_loki_write, external_labels, endpoint| {
            node(Kind::Sink { is_loki_write, external_labels, endpoint }, Vec::new(), Vec::new())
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
                return Ok(vec![self.push(sink(true, labels, None))]);
            }
            "prometheus.remote_write" if component.block("endpoint").is_some() => {
                let external_labels = writer.ask_map(component, **component, "external_labels")?;
                let endpoints: Vec<_> = component.blocks("endpoint").collect();
                let mut made = Vec::new();
                for (index, endpoint) in endpoints.iter().enumerate().rev() {
                    let rules = steps::rules(
                        &mut self.writer,
                        component,
                        *endpoint,
                        "write_relabel_config",
                    )?;
                    let name = endpoint.text("name").filter(|name| !name.is_empty());
                    let name = name.map_or_else(|| format!("{}", index + 1), str::to_owned);
                    let end = self.push(sink(false, None, (endpoints.len() > 1).then_some(name)));
                    made.push(self.push(node(
                        Kind::Rules { external_labels },
                        rules,
                        vec![(end, signal)],
                    )));
                }
                return Ok(made);
            }
            _ if signal == Signal::Targets || matches!(component.role(), Role::Sink(_)) => {
                return Ok(vec![self.push(sink(false, None, None))]);
            }
            _ => (self.whole(component)?, Vec::new()),
        };
        if steps.len() > MAX_STEPS {
            return Err(lost(component, component.span(), "more than 500 stages or rules"));
        }
        let mut next = self.outputs(component, Signals::OTEL | Signals::TARGETS)?;
        if next.is_empty() && signal == Signal::Targets {
            next.push((self.push(sink(false, None, None)), signal));
        }
        Ok(vec![self.push(node(kind, steps, next))])
    }

    fn whole(&mut self, component: flow::Node) -> Result<Kind> {
        let name = component.builtin();
        let Some((_, timing)) = LOCAL_PROCESSORS.into_iter().find(|(known, _)| *known == name)
        else {
            let path = component.full_path();
            let message = format!("{path} would call out to other machines, so it is not run");
            let help = format!("`--skip {path}` leads the sample around it");
            let error = Diagnostic::error(code::CALLS_OUT, message).help(help);
            return Err(place(component, component.span()).mark(error));
        };
        // What makes it wait is left out, and set so that it does not.
        let (without, settings): (&[&str], _) = match (name, timing) {
            ("otelcol.processor.batch", _) => (&["timeout"], "timeout = \"0s\"\n"),
            (_, Timing::OnStop(timer)) => (&[timer, "drop_pending_traces_on_shutdown"], ""),
            (_, Timing::Periodic(timer)) => (&[timer], ""),
            _ => (&[], ""),
        };
        let without = [without, &["output", "forward_to"]].concat();
        Ok(Kind::Whole {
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
        for path in &self.writer.stood_in {
            let message =
                format!("{path} is not run: the labels of `--target` stand for its targets");
            self.notes.push(Diagnostic::note(code::ASSUMED, message));
        }
        Plan {
            source,
            nodes: self.nodes,
            support: self.writer.support,
            questions: self.writer.questions,
            env_keys: self.writer.env_keys,
            all_components: graph.nodes().map(flow::Node::full_path).collect(),
            directory: config.directory(),
            notes: self.notes,
        }
    }
}

const SIGNALS: [(Signals, Signal); 4] = [
    (Signals::LOGS, Signal::Logs),
    (Signals::METRICS, Signal::Metrics),
    (Signals::TRACES, Signal::Traces),
    (Signals::TARGETS, Signal::Targets),
];

fn each(signals: Signals) -> impl Iterator<Item = Signal> {
    SIGNALS.into_iter().filter(move |(bit, _)| signals.has(*bit)).map(|(_, signal)| signal)
}

fn lost(node: flow::Node, at: alloy_host_syntax::Location, what: &str) -> Diagnostic {
    let error = Diagnostic::error(code::CANNOT_FOLLOW, format!("can't follow {what}"));
    place(node, at)
        .mark(error.help("see `alloy-host lint`, or try a component further down the pipeline"))
}

fn opaque(node: flow::Node) -> Diagnostic {
    let message = format!(
        "{} is unknown, or comes from a module that is not on this machine",
        node.full_path()
    );
    let help = "see `alloy-host lint`; `import.git` and `import.http` would call out, so use `import.file` on a copy";
    place(node, node.span()).mark(Diagnostic::error(code::CANNOT_FOLLOW, message).help(help))
}
