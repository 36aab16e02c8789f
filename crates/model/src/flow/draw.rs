//! Draws the graph for the terminal, for Mermaid and for Graphviz.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::ends::DeadEnd;
use super::resolve::Meaning;
use super::{Graph, Node, Role, Signals};
use crate::catalogue::Type;
use crate::{Config, Target};

/// The terminal's tree is cut here, and goes on as a tree of its own.
const MAX_INDENT: usize = 24;

#[derive(Debug, Default, Serialize)]
pub struct Drawing {
    nodes: Vec<Shape>,
    edges: Vec<Arrow>,
}

#[derive(Debug, Serialize)]
struct Shape {
    name: String,
    role: &'static str,
    /// Why data stops here.
    dead_end: Option<String>,
    /// No data comes here.
    unfed: bool,
}

#[derive(Debug, Serialize)]
struct Arrow {
    /// Indices of `nodes`.
    from: usize,
    to: usize,
    signals: Vec<&'static str>,
}

impl Shape {
    fn of(node: Node) -> Self {
        let role = match node.role() {
            Role::Targets => "targets",
            Role::Source(_) => "source",
            Role::Pass(_) | Role::Convert { .. } => "processor",
            Role::Sink(_) => "sink",
            Role::Opaque | Role::None => "unknown",
        };
        let dead_end = node.dead_end().map(|end| match end {
            DeadEnd::NoOutput(signals) => format!("no output for {signals}"),
            DeadEnd::Refused(signals) => format!("takes no {signals}"),
            DeadEnd::Unread => "nothing reads its targets".to_owned(),
            DeadEnd::NoEndpoint => "no endpoint".to_owned(),
        });
        // A declare that nothing uses is drawn too, under its own name.
        let top = node.users().last().unwrap_or(node).module().owner();
        let name =
            top.map_or(node.full_path(), |top| format!("{}/{}", top.path(), node.full_path()));
        Self { name, role, dead_end, unfed: node.starved().is_some() }
    }

    fn remark(&self) -> Option<String> {
        let dead_end = self.dead_end.as_ref().map(|cause| format!("dead end: {cause}"));
        dead_end.or(self.unfed.then(|| "nothing feeds it".to_owned()))
    }
}

impl Drawing {
    pub fn of<'a>(config: &'a Config<'a>) -> Self {
        let graph = Graph::of(config);
        let mut links = BTreeMap::<(u32, u32), Signals>::new();
        for node in graph.nodes() {
            let own =
                node.outputs().map(|edge| (edge.to().map_or(u32::MAX, |to| to.id), edge.signal()));
            for (to, signal) in own.chain(handed_to(node)) {
                let signals = links.entry((node.id, to)).or_default();
                *signals = *signals | signal;
            }
        }
        let is_linked = |node: &Node| node.inputs().chain(node.outputs()).next().is_some();
        let is_drawn = |node: &Node| {
            is_linked(node)
                || node.role() == Role::Opaque
                || node.is_fed_elsewhere()
                || node.dead_end().is_some()
                || node.starved().is_some()
        };
        let drawn = graph.nodes().filter(is_drawn);
        let (mut ids, mut nodes): (Vec<_>, Vec<_>) =
            drawn.map(|node| (node.id, Shape::of(node))).unzip();
        if links.keys().any(|(_, to)| *to == u32::MAX) {
            ids.push(u32::MAX);
            nodes.push(Shape {
                name: "(elsewhere)".into(),
                role: "unknown",
                dead_end: None,
                unfed: false,
            });
        }
        let arrow = |((from, to), signals): ((u32, u32), Signals)| {
            let (from, to) = (ids.binary_search(&from).ok()?, ids.binary_search(&to).ok()?);
            Some(Arrow { from, to, signals: signals.names().collect() })
        };
        Self { edges: links.into_iter().filter_map(arrow).collect(), nodes }
    }

    /// A tree from each source. A component's outputs are shown once.
    pub fn text(&self) -> String {
        let mut is_reached = vec![false; self.nodes.len()];
        self.edges.iter().for_each(|arrow| is_reached[arrow.to] = true);
        let mut order: Vec<_> = (0..self.nodes.len()).collect();
        order.sort_by_key(|node| is_reached[*node]);
        let (mut text, mut is_shown) = (String::new(), vec![false; self.nodes.len()]);
        for node in order {
            if !is_shown[node] {
                text += if text.is_empty() { "" } else { "\n" };
                self.branch(node, "", 0, &mut is_shown, &mut text);
            }
        }
        text
    }

    fn branch(
        &self,
        node: usize,
        indent: &str,
        depth: usize,
        is_shown: &mut [bool],
        text: &mut String,
    ) {
        let first = self.edges.partition_point(|arrow| arrow.from < node);
        let arrows = &self.edges[first..self.edges.partition_point(|arrow| arrow.from <= node)];
        let shape = &self.nodes[node];
        *text += &shape.name;
        if let Some(remark) = shape.remark() {
            _ = write!(text, "  ✗ {remark}");
        }
        if !arrows.is_empty() && (is_shown[node] || depth == MAX_INDENT) {
            *text += if is_shown[node] { " (see above)\n" } else { " (continued apart)\n" };
            return;
        }
        is_shown[node] = true;
        text.push('\n');
        for (index, arrow) in arrows.iter().enumerate() {
            let (joint, below) =
                if index + 1 == arrows.len() { ('└', ' ') } else { ('├', '│') };
            _ = write!(text, "{indent}{joint}─ {} → ", arrow.signals.join(", "));
            self.branch(arrow.to, &format!("{indent}{below}  "), depth + 1, is_shown, text);
        }
    }

    // Names are identifiers, dots and slashes, so neither format has anything to escape.
    pub fn mermaid(&self) -> String {
        let mut text = "flowchart LR\n".to_owned();
        for (index, shape) in self.nodes.iter().enumerate() {
            let (open, close) = if shape.role == "sink" { ("[(", ")]") } else { ("[", "]") };
            let (remark, class) =
                shape.remark().map(|it| (format!("<br>{it}"), ":::lost")).unwrap_or_default();
            _ = writeln!(text, "    n{index}{open}\"{}{remark}\"{close}{class}", shape.name);
        }
        for Arrow { from, to, signals } in &self.edges {
            _ = writeln!(text, "    n{from} -->|{}| n{to}", signals.join(", "));
        }
        text + "    classDef lost stroke:#d00,stroke-width:3px\n"
    }

    pub fn dot(&self) -> String {
        let mut text = "digraph alloy {\n    rankdir=LR;\n    node [shape=box];\n".to_owned();
        for (index, shape) in self.nodes.iter().enumerate() {
            let form = if shape.role == "sink" { ", shape=cylinder" } else { "" };
            let lost = |remark| (format!("\\n{remark}"), ", color=red, penwidth=2");
            let (remark, colour) = shape.remark().map(lost).unwrap_or_default();
            _ = writeln!(text, "    n{index} [label=\"{}{remark}\"{form}{colour}];", shape.name);
        }
        for Arrow { from, to, signals } in &self.edges {
            _ = writeln!(text, "    n{from} -> n{to} [label=\"{}\"];", signals.join(", "));
        }
        text + "}\n"
    }
}

/// The receivers that a component whose text we can't see is given: it may send to them.
fn handed_to<'a>(node: Node<'a>) -> impl Iterator<Item = (u32, Signals)> {
    let references = if node.role() == Role::Opaque { node.references() } else { &[] };
    references.iter().filter_map(move |reference| {
        let Target::Component { id, export: Some(export) } = reference.target else { return None };
        let Meaning::Node(to) = node.graph.meaning(node.data.instance, id, export.text) else {
            return None;
        };
        let ty = to.entry()?.export(export.text)?.ty()?;
        matches!(ty, Type::Receiver(_)).then(|| (to.id, to.role().takes()))
    })
}
