//! Leads what `extra_config` sends to a component of ours through an entrance, which gives it the
//! host's labels and redacts it. A sink can do neither for itself.

use std::collections::BTreeMap;

use alloy_host_baseline::{Pipeline, Section};
use alloy_host_model::catalogue::{self, Receiver, Type};
use alloy_host_syntax as syntax;
use alloy_host_syntax::{ExprKind, Path, Statement};

use super::sinks;
use crate::spec::Spec;

#[derive(Default)]
pub struct Extra {
    /// The operator's text, line for line, with our entrances in the place of our components.
    pub text: String,
    pub entrances: String,
}

impl Extra {
    pub fn new(spec: &Spec, pipelines: &str) -> Self {
        let written: &str = &spec.extra_config;
        if written.is_empty() {
            return Self::default();
        }
        let receivers = receivers(pipelines);
        let (mut text, mut done, mut entrances) = (String::new(), 0, BTreeMap::new());
        references(&syntax::parse(written).body, &mut |path| {
            // With no export, the path goes on in brackets.
            let (id, has_export) = match path.as_str().rsplit_once('.') {
                Some((id, "receiver" | "input")) => (id, true),
                _ => (path.as_str(), false),
            };
            let Some((signal, next)) = receivers.get(id) else { return };
            let entrance = entrances.entry(id.to_owned()).or_insert_with(|| {
                let label = format!("to_{}", id.replace('.', "_"));
                sinks::identity(spec).before(Section::sink(next), *signal, &label)
            });
            text += written.get(done..path.span.range().start).unwrap_or_default();
            text += if has_export { &entrance.input } else { component(&entrance.input) };
            done = path.span.range().end;
        });
        text += written.get(done..).unwrap_or_default();
        Self { text, entrances: entrances.into_values().map(|section| section.text).collect() }
    }
}

/// By its id: each one's signal, and its export that takes data.
pub fn receivers(pipelines: &str) -> BTreeMap<String, (Pipeline, String)> {
    let file = syntax::parse(pipelines);
    let blocks = file.body.iter().filter_map(Statement::as_block);
    let receiver = |block: &syntax::Block| {
        let id = format!("{}.{}", block.name.as_str(), block.label?.text);
        let exports = catalogue::entry(block.name.as_str())?.exports;
        exports.iter().find_map(|export| {
            let pipeline = match export.ty()? {
                Type::Receiver(Receiver::Metrics) => Pipeline::Metrics,
                Type::Receiver(Receiver::Logs) => Pipeline::Logs,
                Type::Receiver(Receiver::Otel) => Pipeline::Otlp,
                _ => return None,
            };
            Some((id.clone(), (pipeline, format!("{id}.{}", export.name))))
        })
    };
    blocks.filter_map(receiver).collect()
}

pub fn component(export: &str) -> &str {
    export.rsplit_once('.').map_or(export, |(id, _)| id)
}

/// In the order of the text. A `declare` can't see our components, so its names are its own.
pub fn references(body: &[Statement], visit: &mut impl FnMut(&Path)) {
    for statement in body {
        match statement {
            Statement::Attribute(attribute) => attribute.value.walk(&mut |expr| {
                if let ExprKind::Path(path) = &expr.kind {
                    visit(path);
                }
            }),
            Statement::Block(block) if block.name.as_str() == "declare" => {}
            Statement::Block(block) => references(&block.body, visit),
        }
    }
}
