//! Adds the component at which the sample enters to a plan, with the rules that a source applies.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::flow::{self, Leaf, Role, Signals};

use super::build::{Builder, cannot_follow, each, families, opaque};
use super::expression::place;
use super::{Family, Kind, Node, Reads, Source, Step, steps};
use crate::item::ItemKind;
use crate::{Result, code};

impl Builder<'_> {
    pub fn enter(&mut self, at: flow::Node) -> Result<Source> {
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
        let (mut source, mut next) = if is_source {
            (Source::of(&mut self.writer, at, reads)?, self.outputs(at, signals)?)
        } else {
            let taken = if family == Family::Otel { at.role().takes() } else { signals };
            let edges = each(taken).map(|signal| self.receivers_of(at, signal));
            (Source::receiver(reads), edges.collect::<Result<Vec<_>>>()?.concat())
        };
        let node = |kind, steps, next| Node {
            place: here.clone(),
            kind,
            takes: family,
            gives: family,
            steps,
            next,
        };
        if family == Family::Loki
            && let Some(mut steps) = self.relabel_rules(at)?
        {
            source.has_rules = true;
            steps.push(Step::drop_internal_labels(&here));
            self.nodes.push(node(Kind::Rules { external_labels: None }, steps, next));
            next = vec![(self.nodes.len() - 1, ItemKind::Logs)];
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

    /// The rules that a source takes from another component's `rules` export.
    fn relabel_rules(&mut self, source: flow::Node) -> Result<Option<Vec<Step>>> {
        let Some(attribute) = source.attribute("relabel_rules") else { return Ok(None) };
        let (mut leaves, mut rules) = (Vec::new(), Vec::new());
        source.leaves(attribute, |leaf| leaves.push(leaf));
        for leaf in leaves {
            match leaf {
                Leaf::Export { node, .. } if node.role() != Role::Opaque => {
                    rules.extend(steps::rules(&mut self.writer, node, **node, "rule")?);
                }
                _ => {
                    return Err(cannot_follow(
                        source,
                        attribute.span(),
                        "where these rules come from",
                    ));
                }
            }
        }
        Ok(Some(rules))
    }
}
