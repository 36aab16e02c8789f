//! Finds the component that `--at` or `--skip` names.

use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::text::nearest;
use alloy_host_model::flow::{Graph, Node};

use crate::{Result, code};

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
