use std::borrow::Cow;

use alloy_host_model::flow::labels::{Action, Relabel, Tracer};
use alloy_host_model::flow::{Edge, Graph, Node, Role, Signals, UNKNOWN};
use alloy_host_model::{Block, Config};
use alloy_host_syntax::Location;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "sent-twice",
    why: "Each receiver in a list gets its own copy. When two ways lead to one sink and one of \
          them drops nothing, data is stored and billed twice, and a filter, a sampler or a \
          redaction on the other way has no effect.",
    bad: r#"loki.source.journal "host" {
	forward_to = [loki.process.quiet.receiver, loki.echo.out.receiver]
}

loki.process "quiet" {
	forward_to = [loki.echo.out.receiver]

	stage.drop {
		expression = "debug"
	}
}

loki.echo "out" { }
"#,
    good: r#"loki.source.journal "host" {
	forward_to = [loki.process.quiet.receiver]
}

loki.process "quiet" {
	forward_to = [loki.echo.out.receiver]

	stage.drop {
		expression = "debug"
	}
}

loki.echo "out" { }
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let graph = Graph::of(config);
    for fork in graph.forks() {
        let mut ways = Ways::default();
        let is_rival =
            |edge: &Edge| fork.outputs().filter(|it| it.signal() == edge.signal()).nth(1).is_some();
        let has_many = fork.outputs().nth(8).is_some();
        let mut readers = FxHashSet::default();
        for edge in fork.outputs().filter(|edge| has_many || is_rival(edge)) {
            let Some(to) = edge.to().filter(|_| edge.may_carry() && !edge.is_one_of()) else {
                continue;
            };
            // A reader that is given one target twice takes it once.
            if edge.signal() == Signals::TARGETS && !readers.insert(to.id) {
                continue;
            }
            if let Some(sink) = ways.add(to, edge.signal()) {
                let (signal, from) = (edge.signal(), fork.full_path());
                let what = if signal == Signals::TARGETS {
                    "data of the targets".into()
                } else {
                    signal.to_string()
                };
                twice(edge.at(), &format!("the {what} of `{from}`"), sink, report);
            }
        }
    }
    same_input(graph, report);
    for sink in graph.with_role(|role| matches!(role, Role::Sink(_))) {
        let mut seen = FxHashSet::default();
        let is_repeat = |endpoint: &Block| !seen.insert(settings(*endpoint));
        if sink.blocks("endpoint").nth(1).is_some()
            && let Some(endpoint) = sink.blocks("endpoint").find(is_repeat)
        {
            report
                .warning(endpoint.span(), "this endpoint repeats another, so all is sent twice")
                .help("remove it");
        }
    }
}

fn twice(at: Location, what: &str, sink: Node, report: &mut Report) {
    report.warning(at, format!("two ways take {what} to `{}`", sink.full_path())).help(
        "keep one of them: to process data, send it to the processor alone, and from there on",
    );
}

/// Two sources that read the same file, or the whole journal.
fn same_input(graph: Graph, report: &mut Report) {
    let reads = |node: &Node| match node.builtin() {
        "loki.source.journal" => node.value("relabel_rules").is_none(),
        "loki.source.file" | "local.file_match" => true,
        _ => false,
    };
    if graph.nodes().filter(reads).nth(1).is_none() {
        return;
    }
    let mut readers = FxHashMap::<(u32, Cow<str>), Vec<(Node, Location)>>::default();
    for node in graph.nodes().filter(reads) {
        let mut add = |input: Cow<'_, str>, at| {
            if !input.contains(UNKNOWN) {
                readers
                    .entry((node.run_group(), input.into_owned().into()))
                    .or_default()
                    .push((node, at));
            }
        };
        if node.builtin() == "loki.source.journal" {
            let part = |name| node.value(name).map(|value| node.sketch(value)).unwrap_or_default();
            add(format!("{} {}", part("path"), part("matches")).into(), node.span());
        } else if Tracer::new("__path_exclude__").in_targets(node).is_never_set() {
            let paths = Tracer::new("__path__").in_targets(node).origins;
            paths.into_iter().for_each(|path| add(path.text, path.at));
        }
    }
    for mut same in readers.into_values().filter(|same| same.len() > 1) {
        // Readers that share their targets are a fork.
        same.dedup_by(|b, a| a.0.id == b.0.id || a.1 == b.1);
        let mut ways = Ways::default();
        for (node, at) in same {
            if let Some(sink) = ways.add(node, Signals::TARGETS) {
                twice(at, "the same logs, which another component reads too,", sink, report);
            }
        }
    }
}

/// A block's body without its blanks, which two blocks share if they say the same.
fn settings(block: Block) -> String {
    let body = block.config.text(block.span().with(block.syntax().span));
    body.split_once('{').map_or("", |(_, body)| body).split_whitespace().collect()
}

#[derive(PartialEq, Eq, Hash)]
enum Destination {
    Sink(u32),
    /// Two sinks with the same settings write to the same place.
    Settings(&'static str, String),
}

/// The sinks that earlier ways reach, each with whether all the data gets there.
#[derive(Default)]
struct Ways(FxHashMap<(Destination, Signals), bool>);

impl Ways {
    /// Returns a sink at which this way doubles an earlier one.
    fn add<'a>(&mut self, first: Node<'a>, signal: Signals) -> Option<Node<'a>> {
        let mut reached = Vec::new();
        let (mut next, mut seen) = (vec![(first, signal, true)], FxHashSet::default());
        while let Some((node, signal, whole)) = next.pop().filter(|_| first.graph.spend(1)) {
            if let Role::Sink(_) = node.role() {
                reached.push((node, signal, whole));
            } else if let Some(passes_all) =
                passes(node, signal).filter(|_| seen.insert((node.id, whole)))
            {
                let is_read = signal == Signals::TARGETS && node.role() != Role::Targets;
                let onward = node
                    .outputs()
                    .filter(|edge| (is_read || edge.signal() == signal) && !edge.is_one_of());
                next.extend(
                    onward
                        .filter_map(|edge| Some((edge.to()?, edge.signal(), whole && passes_all))),
                );
            }
        }
        let key = |(sink, signal, _): &(Node, Signals, bool)| {
            let size = sink.syntax().span.range().len();
            let is_comparable = sink.user().is_none() && sink.graph.spend(size / 8);
            let destination = match is_comparable {
                true => Destination::Settings(sink.builtin(), settings(***sink)),
                false => Destination::Sink(sink.id),
            };
            (destination, *signal)
        };
        let keyed: Vec<_> = reached.iter().map(|way| (key(way), way.0, way.2)).collect();
        let doubled =
            keyed.iter().find(|(key, _, whole)| self.0.get(key).is_some_and(|was| *was || *whole));
        let doubled = doubled.map(|(_, sink, _)| *sink);
        for (key, _, whole) in keyed {
            *self.0.entry(key).or_default() |= whole;
        }
        doubled
    }
}

/// Whether a node lets all through. `None` if what leaves is other data, or another tenant's.
fn passes(node: Node, signal: Signals) -> Option<bool> {
    node.graph.spend(node.syntax().body.len());
    let redirects = |label: &str| {
        matches!(
            label,
            "__name__" | "__tenant_id__" | "__address__" | "__metrics_path__" | "__path__"
        ) || label.starts_with("__param_")
    };
    let mut passes_all = true;
    for rule in Relabel::all(node) {
        rule.target.filter(|target| !redirects(target))?;
        passes_all &= !matches!(rule.action?, Action::Keep | Action::Drop | Action::Compare);
    }
    match node.builtin() {
        "loki.process" => node.descendants().try_fold(true, |all, stage| match stage.name() {
            "stage.tenant" => None,
            "stage.drop" | "stage.sampling" | "stage.limit" => Some(false),
            "stage.match" => Some(all && stage.text("action") != Some("drop")),
            _ => Some(all),
        }),
        "prometheus.scrape" => {
            ["params", "metrics_path"].iter().all(|it| node.value(it).is_none()).then_some(true)
        }
        "loki.source.file"
        | "loki.source.kubernetes"
        | "loki.source.journal"
        | "local.file_match" => Some(true),
        "loki.source.docker" => Some(node.value("relabel_rules").is_none()),
        "discovery.relabel" => Some(passes_all),
        "otelcol.processor.filter"
        | "otelcol.processor.probabilistic_sampler"
        | "otelcol.processor.tail_sampling" => Some(false),
        _ => matches!(node.role(), Role::Pass(takes) if takes.has(signal)).then_some(passes_all),
    }
}
