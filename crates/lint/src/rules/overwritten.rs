//! A label in a source's `labels` that some releases of Alloy replace with the source's name.
//! Both `overridden-label` and the report of an upgrade tell of it.

use alloy_host_model::components::OverwrittenLabel;
use alloy_host_model::flow::labels::{Tracer, Values};
use alloy_host_model::flow::{Leaf, Node, Role, Signals};
use alloy_host_model::{AlloyVersion, Block, Value};
use alloy_host_syntax::Span;

use crate::{Finding, Report};

pub struct WrittenLabel<'a> {
    source: Node<'a>,
    label: OverwrittenLabel,
    value: &'a Value<'a>,
}

impl<'a> WrittenLabel<'a> {
    /// `None` unless the source has such a label, and no later step always sets it anew.
    pub fn of(source: Node<'a>) -> Option<Self> {
        let label = source.facts().overwritten_label?;
        let value = source.value("labels")?.get(label.name)?;
        let is_from_source = |values: Values| {
            values.origins.iter().any(|origin| origin.at == source.span() || origin.at == value.at)
        };
        let mut sinks = source.downstream(Signals::LOGS, |_| true);
        sinks.retain(|node| matches!(node.role(), Role::Sink(_)));
        let matters = if sinks.is_empty() {
            is_from_source(Tracer::new(label.name).leaving(source))
        } else {
            sinks.iter().any(|sink| is_from_source(Tracer::new(label.name).sent_to(*sink)))
        };
        matters.then_some(Self { source, label, value })
    }

    pub fn is_overwritten_in(&self, version: Option<AlloyVersion>) -> bool {
        self.label.applies_to(version)
    }

    pub fn warn(&self, report: &mut Report) {
        let (OverwrittenLabel { name, first, last }, path) = (self.label, self.source.path());
        let message = format!(
            "Alloy {first} to {last} replace this `{name}` with `{path}`, so queries for it find \
             nothing"
        );
        let finding = report.warning(self.value.at, message);
        finding.help(format!(
            "set `{name}` in a rule of the source's `relabel_rules`, which works in every release"
        ));
        self.add_fix(finding);
    }

    /// For an upgrade that leaves the releases which overwrite it.
    pub fn note_return(&self, to: AlloyVersion, report: &mut Report) {
        let (name, path) = (self.label.name, self.source.path());
        report
            .note(self.value.at, format!("Alloy {to} sends this `{name}`, and no longer `{path}`"))
            .help(format!("change the queries and alerts that ask for `{name}=\"{path}\"`"));
    }

    fn add_fix(&self, finding: &mut Finding) {
        let (source, name) = (self.source, self.label.name);
        // A `$` would be a group in a rule.
        if source.sketch(self.value).contains('$') {
            return;
        }
        let value = source.config.text(self.value.at);
        let rule =
            format!("rule {{\n\t\ttarget_label = \"{name}\"\n\t\treplacement  = {value}\n\t}}");
        if source.attribute("relabel_rules").is_some() {
            if let Some(first) = self.first_own_rule() {
                finding.fix(Span::empty(first.syntax().span.start), format!("{rule}\n\n\t"));
            }
            return;
        }
        let label = format!("{}_{name}", source.label());
        let Some(labels) = source.attribute("labels") else { return };
        if source.module().find("loki.relabel", &label).is_some() {
            return;
        }
        let argument = format!("relabel_rules = loki.relabel.{label}.rules\n\t");
        let component =
            format!("\n\nloki.relabel \"{label}\" {{\n\tforward_to = []\n\n\t{rule}\n}}");
        finding
            .fix(Span::empty(labels.span().span.start), argument)
            .fix(Span::empty(source.syntax().span.end), component);
    }

    /// The first of the source's `relabel_rules`, if they are in its file and run nowhere else.
    fn first_own_rule(&self) -> Option<Block<'a>> {
        let (source, mut lenders) = (self.source, Vec::new());
        source.leaves(source.attribute("relabel_rules")?, |leaf| lenders.push(leaf));
        let [Leaf::Export { node: lender, .. }] = lenders[..] else { return None };
        let is_beside =
            lender.span().file == source.span().file && lender.module().id == source.module().id;
        let is_shared = lender.borrowers().any(|other| other.id != source.id)
            || lender.inputs().next().is_some();
        if is_beside && !is_shared { lender.block("rule") } else { None }
    }
}
