mod same_input;

use alloy_host_model::flow::labels::{Action, Relabel};
use alloy_host_model::flow::{Edge, Graph, Node, Role, Signals};
use alloy_host_model::{Block, Config};
use alloy_host_syntax::Location;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "sent-twice",
    why: "Each receiver in a list gets its own copy. When two ways lead to one sink and one of \
          them drops nothing, data is stored and billed twice, and a filter, a sampler or a \
          redaction on the other way has no effect. Two sources whose paths or globs match the \
          same file send its lines twice too.",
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
            let Some(to) = edge.to() else { continue };
            if !edge.may_carry() || edge.is_one_of() {
                continue;
            }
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
    same_input::check(graph, report);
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
        while let Some((node, signal, whole)) = next.pop()
            && first.graph.spend(1)
        {
            if let Role::Sink(_) = node.role() {
                reached.push((node, signal, whole));
            } else if let Some(passes_all) = passes(node, signal)
                && seen.insert((node.id, whole))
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
            let destination = if is_comparable {
                Destination::Settings(sink.builtin(), settings(***sink))
            } else {
                Destination::Sink(sink.id)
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
        "otelcol.receiver.filelog" => Some(node.value("operators").is_none()),
        "loki.source.docker" => Some(node.value("relabel_rules").is_none()),
        "discovery.relabel" => Some(passes_all),
        "otelcol.processor.filter"
        | "otelcol.processor.probabilistic_sampler"
        | "otelcol.processor.tail_sampling" => Some(false),
        _ => matches!(node.role(), Role::Pass(takes) if takes.has(signal)).then_some(passes_all),
    }
}
