//! Adds the component at which the sample enters to a plan, with the rules that a source applies.

use std::collections::BTreeSet;

use alloy_host_diagnostic::Diagnostic;
use alloy_host_model::Block;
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
            && let Some(mut steps) = self.relabel_rules(at, &mut source)?
        {
            steps.push(Step::drop_internal_labels(&here));
            let kind = if source.real.is_some() {
                Kind::SourceRules
            } else {
                Kind::Rules { external_labels: None }
            };
            self.nodes.push(node(kind, steps, next));
            next = vec![(self.nodes.len() - 1, ItemKind::Logs)];
        }
        self.notes.extend(source.assumption(at).map(|note| here.mark(note)));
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
    fn relabel_rules(&mut self, at: flow::Node, source: &mut Source) -> Result<Option<Vec<Step>>> {
        let Some(attribute) = at.attribute("relabel_rules") else { return Ok(None) };
        let (mut leaves, mut rules, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
        at.leaves(attribute, |leaf| leaves.push(leaf));
        for leaf in leaves {
            match leaf {
                Leaf::Export { node, .. } if node.role() != Role::Opaque => {
                    rules.extend(steps::rules(&mut self.writer, node, **node, "rule")?);
                    blocks.extend(node.blocks("rule"));
                }
                _ => {
                    return Err(cannot_follow(at, attribute.span(), "where these rules come from"));
                }
            }
        }
        source.has_rules = true;
        source.labels_read = labels_read(&blocks);
        Ok(Some(rules))
    }
}

/// `None` if a rule may read any label.
fn labels_read(rules: &[Block]) -> Option<BTreeSet<String>> {
    let mut read = BTreeSet::new();
    for rule in rules {
        if rule.text("action")?.eq_ignore_ascii_case("labelmap") {
            return None;
        }
        if rule.attribute("source_labels").is_some() {
            read.extend(rule.texts("source_labels")?.into_iter().map(str::to_owned));
        }
        // `keepequal` and `dropequal` read this one too.
        read.insert(rule.text("target_label")?.to_owned());
    }
    Some(read)
}
