//! Tells which pipelines of an Alloy that is being adopted would stop.

use std::collections::BTreeSet;
use std::path::Path;

use alloy_host_diagnostic::text::count;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_model::flow::{Graph, Node, Role, Signals};
use alloy_host_model::load::Document;
use alloy_host_model::{Config, Options, load};
use alloy_host_preset::Rendered;
use alloy_host_preset::spec::Checked;

const MAX_NAMED: usize = 20;

/// Each source that runs with each sink that it reaches.
fn pipelines(config: &Config) -> BTreeSet<String> {
    let of = |source: Node| {
        let reached = source.downstream(Signals::OTEL | Signals::PROFILES, |_| true).into_iter();
        let sinks = reached.filter(|node| matches!(node.role(), Role::Sink(_)));
        Vec::from_iter(sinks.map(|sink| format!("{} to {}", source.full_path(), sink.full_path())))
    };
    let graph = Graph::of(config);
    let running = || graph.nodes().filter(|node| node.runs());
    let sources = running().filter(|node| matches!(node.role(), Role::Source(_)));
    let unseen = running().filter(|node| node.role() == Role::Opaque).map(Node::full_path);
    let remote = config.components("remotecfg").map(|_| "those of remotecfg".to_owned());
    sources.flat_map(of).chain(unseen).chain(remote).collect()
}

/// `None` unless the Alloy of this host runs pipelines that the new config lacks.
pub fn warning(checked: &Checked, rendered: &Rendered) -> Option<Diagnostic> {
    let path = &alloy_host_delivery::subject::Subject::find(&Default::default()).ok()?.config?;
    let next = rendered.config.read(&checked.spec, pipelines);
    let documents = load::read_config(path, Path::to_owned).ok()?;
    let sources: Vec<_> = documents.iter().map(Document::source).collect();
    let options = Options { read_imports: true, ..Options::default() };
    let now = alloy_host_model::analyse(&sources, &options, pipelines);
    let stopping: Vec<_> = now.difference(&next).map(String::as_str).collect();
    let (named, more) = stopping.split_at(stopping.len().min(MAX_NAMED));
    let more = if more.is_empty() { String::new() } else { format!("; and {} more", more.len()) };
    let message = format!(
        "{} of {} would stop: {}{more}",
        count(stopping.len(), "pipeline"),
        path.display(),
        named.join("; ")
    );
    let help = "to keep them, run `alloy-host init DIR`, which writes a spec with that config as its \
                `key:config_source`";
    let warning = Diagnostic::warning(code::PIPELINES_STOP, message).file(path).help(help);
    (!stopping.is_empty()).then_some(warning)
}
