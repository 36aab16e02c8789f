mod otel;

use alloy_host_model::Config;
use alloy_host_model::components::Quality;
use alloy_host_model::flow::labels::Tracer;
use alloy_host_model::flow::{Edge, Graph, Node, Role, Signals};
use rustc_hash::FxHashMap;

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "required-label",
    why: "With `--require-label`, every way that metrics, logs or traces take to a sink must set \
          the label to a value from the config, over whatever the source sent, and nothing after \
          that may change it. `external_labels` do not count, as the data's own labels beat them. \
          What can't be proved is an error too.",
    bad: r#"// With --require-label team
loki.source.api "push" {
	forward_to = [loki.write.central.receiver]
}

loki.write "central" {
	external_labels = {"team" = "payments"}

	endpoint {
		url = "https://logs.example.com/loki/api/v1/push"
	}
}
"#,
    good: r#"// With --require-label team
loki.source.api "push" {
	forward_to = [loki.relabel.owner.receiver]
}

loki.relabel "owner" {
	forward_to = [loki.write.central.receiver]

	rule {
		target_label = "team"
		replacement  = "payments"
	}
}

loki.write "central" {
	endpoint {
		url = "https://logs.example.com/loki/api/v1/push"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    let labels = &config.options.required_labels;
    if labels.is_empty() {
        return;
    }
    let mut proofs: Vec<_> =
        labels.iter().map(|label| Proof { label, known: FxHashMap::default() }).collect();
    for node in Graph::of(config).nodes().filter(|node| node.runs()) {
        if node.role() == Role::Opaque {
            report
                .error(
                    node.span(),
                    format!(
                        "the text of `{}` can't be seen, so its data may lack the required labels",
                        node.full_path()
                    ),
                )
                .help("import it from a file or a string, or declare it here");
        }
        for edge in node.outputs().filter(|edge| leaves_alloy(*edge)) {
            let gaps: Vec<_> = proofs
                .iter_mut()
                .filter_map(|proof| Some((proof.label, proof.gap(edge)?)))
                .collect();
            let Some((_, culprit)) = gaps.first() else { continue };
            let names: Vec<_> = gaps.iter().map(|(label, _)| format!("`{label}`")).collect();
            let to = edge.to().map_or("a receiver that stands elsewhere".into(), |to| {
                format!("`{}`", to.full_path())
            });
            let (signal, from, names) = (edge.signal(), culprit.full_path(), names.join(", "));
            let help = match (is_otel(edge), signal) {
                (true, Signals::METRICS) => {
                    "last on this way, add an `otelcol.processor.transform` that sets each in \
                     the `datapoint` context"
                }
                (true, _) => {
                    "last on this way, add an `otelcol.processor.transform` that sets each in \
                     the `resource` context"
                }
                (false, _) => {
                    "last on this way, add a relabel component with a rule of only \
                     `target_label` and `replacement` for each"
                }
            };
            report
                .error(
                    edge.at(),
                    format!(
                        "{signal} from `{from}` can reach {to} without the config's own {names}"
                    ),
                )
                .help(help);
        }
    }
}

fn leaves_alloy(edge: Edge) -> bool {
    let stores = |to: Node| match to.role() {
        Role::Sink(_) => !to.facts().has(Quality::OnlyPrints),
        _ => false,
    };
    Signals::OTEL.has(edge.signal()) && edge.may_carry() && edge.to().is_none_or(stores)
}

/// Whether an edge carries OpenTelemetry's data, which has attributes where the others have labels.
fn is_otel(edge: Edge) -> bool {
    let from = edge.from().builtin();
    edge.signal() == Signals::TRACES
        || from.starts_with("otelcol.") && !from.starts_with("otelcol.exporter.")
        || from == "beyla.ebpf"
}

/// What something does to the label, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Sets,
    Keeps,
    Breaks,
}

impl Effect {
    fn then(self, next: Self) -> Self {
        if next == Self::Keeps { self } else { next }
    }

    fn keeps_if(harmless: bool) -> Self {
        if harmless { Self::Keeps } else { Self::Breaks }
    }
}

/// Where attributes stand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Level {
    Resource,
    /// A span, a log record or a data point.
    Record,
}

/// Each method returns a node from which data can come without the label, or `None` if none can.
struct Proof<'a> {
    label: &'a str,
    known: FxHashMap<(u32, Signals, Level), Option<Node<'a>>>,
}

impl<'a> Proof<'a> {
    fn gap(&mut self, edge: Edge<'a>) -> Option<Node<'a>> {
        let (from, signal) = (edge.from(), edge.signal());
        if !is_otel(edge) {
            return match edge.to().map_or(Effect::Keeps, |sink| self.at_endpoints(sink)) {
                Effect::Sets => None,
                Effect::Keeps => self.in_labels(from, 0),
                Effect::Breaks => Some(from),
            };
        }
        // Only a data point's attributes become a metric's labels.
        let in_record = self.in_attributes(from, signal, Level::Record, 0)?;
        if signal == Signals::METRICS {
            Some(in_record)
        } else {
            self.in_attributes(from, signal, Level::Resource, 0)
        }
    }

    /// What the `write_relabel_config` rules do at the endpoint where they do worst.
    fn at_endpoints(&self, sink: Node<'a>) -> Effect {
        let effect = |endpoint| {
            let (values, input_matters) = Tracer::new(self.label).at_endpoint(sink, endpoint);
            let is_sound = values.lacking.is_empty()
                && values.unseen.is_empty()
                && values.origins.iter().all(|it| !it.from_data);
            if is_sound && !input_matters { Effect::Sets } else { Effect::keeps_if(is_sound) }
        };
        sink.blocks("endpoint").map(effect).max().unwrap_or(Effect::Keeps)
    }

    fn in_labels(&mut self, node: Node<'a>, depth: u8) -> Option<Node<'a>> {
        let values = Tracer::new(self.label).leaving(node);
        if values.origins.iter().any(|origin| origin.from_data) {
            return Some(node);
        }
        values.lacking.first().copied().or_else(|| {
            values.unseen.iter().find_map(|from| match from.builtin() {
                "otelcol.exporter.prometheus" => {
                    self.sent_to(*from, Signals::METRICS, Level::Record, depth)
                }
                _ => Some(*from),
            })
        })
    }

    fn in_attributes(
        &mut self,
        node: Node<'a>,
        signal: Signals,
        level: Level,
        depth: u8,
    ) -> Option<Node<'a>> {
        if let Some(known) = self.known.get(&(node.id, signal, level)) {
            return *known;
        }
        // A cycle ends here.
        self.known.insert((node.id, signal, level), Some(node));
        let gap = match otel::effect(node, signal, level, self.label) {
            Effect::Sets => None,
            Effect::Keeps => self.sent_to(node, signal, level, depth),
            Effect::Breaks => Some(node),
        };
        self.known.insert((node.id, signal, level), gap);
        gap
    }

    fn sent_to(
        &mut self,
        node: Node<'a>,
        signal: Signals,
        level: Level,
        depth: u8,
    ) -> Option<Node<'a>> {
        if depth > 100 || node.is_fed_elsewhere() {
            return Some(node);
        }
        let mut senders = node.inputs().filter(|edge| edge.signal() == signal && edge.may_carry());
        senders.find_map(|edge| match (is_otel(edge), level) {
            (true, _) => self.in_attributes(edge.from(), signal, level, depth + 1),
            (false, Level::Record) => self.in_labels(edge.from(), depth + 1),
            (false, Level::Resource) => Some(edge.from()),
        })
    }
}
