//! Finds the component that `--at` or `--skip` names.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::text::nearest;
use alloy_host_model::flow::{Graph, Node};

use crate::{Config, Result, code};

/// A component is named by its full path, or by its own name if no other module has the same.
pub fn find<'a>(graph: Graph<'a>, name: &str) -> Result<Node<'a>> {
    let name = name.strip_suffix(".receiver").or(name.strip_suffix(".input")).unwrap_or(name);
    let running: Vec<_> = graph.nodes().filter(|node| node.runs()).collect();
    if let Some(node) = running.iter().find(|node| node.full_path() == name) {
        return Ok(*node);
    }
    let mut namesakes: Vec<_> = running.iter().copied().filter(|it| it.path() == name).collect();
    if namesakes.is_empty() {
        // A component in a declare that nothing uses can still be tried.
        namesakes.extend(graph.nodes().filter(|node| node.path() == name));
    }
    let (message, choices) = match namesakes.as_slice() {
        [node] => return Ok(*node),
        [] => (format!("the config has no `{name}` that data passes through"), running),
        _ => (format!("`{name}` runs more than once"), namesakes),
    };
    let paths: Vec<_> = choices.into_iter().map(Node::full_path).collect();
    let help = match nearest(name, paths.iter().map(String::as_str)) {
        Some(path) => format!("did you mean `{path}`?"),
        None if paths.is_empty() => "name a config that has a pipeline".to_owned(),
        None => format!("name one of: {}", paths[..paths.len().min(20)].join(", ")),
    };
    Err(Diagnostic::error(code::NO_SUCH_COMPONENT, message).help(help))
}

/// The sources that run and send their data somewhere.
pub fn sources<'a>(graph: Graph<'a>) -> impl Iterator<Item = Node<'a>> {
    graph.sources().filter(|node| node.runs() && node.outputs().next().is_some())
}

/// The source to take when `--at` names none.
pub fn only_source(config: &Config) -> Result<String> {
    let mut paths =
        config.with_graph(|graph| Ok(Vec::from_iter(sources(graph).map(Node::full_path))))?;
    if paths.len() == 1 {
        return Ok(paths.remove(0));
    }
    let error = |message| Diagnostic::error(code::NO_SUCH_COMPONENT, message);
    if paths.is_empty() {
        return Err(
            error("the config has no source".to_owned()).help("name a component with `--at`")
        );
    }
    let message = format!("the config has {} sources: {}", paths.len(), paths.join(", "));
    Err(error(message).help("name one with `--at`"))
}
