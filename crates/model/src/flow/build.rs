//! Expands custom components, wires the nodes, and works out what arrives where.

use alloy_host_syntax::Location;
use rustc_hash::FxHashSet;

use super::graph::{EdgeData, Flow, Instance, NodeData};
use super::resolve::{Meaning, Site};
use super::{Graph, Leaf, Node, Role, Signals};
use crate::catalogue::{Receiver, Type};
use crate::{Attribute, ComponentKind, Config, Module, ModuleKind, Reference, Target};

/// A few lines of declares that use each other can ask for any number of nodes. Past these limits,
/// a custom component is opaque.
const SPARE_NODES: usize = 100_000;
const MAX_NESTING: u8 = 24;

pub(super) fn flow<'a>(config: &'a Config<'a>) -> Flow {
    let mut flow = Flow::default();
    flow.nodes.reserve(config.all_components().len());
    expand(config, &mut flow, config.root());
    if config.modules().len() > 1 {
        expand_unused(config, &mut flow);
    }
    let bytes: usize = config.files().iter().map(|file| file.bytes.len()).sum();
    flow.tank = 100_000 + 2 * bytes + 32 * flow.nodes.len();
    flow.fuel.set(flow.tank);

    let mut wiring = Wiring {
        graph: Graph { config, flow: &flow },
        edges: Vec::with_capacity(flow.nodes.len()),
        loans: Vec::new(),
        marks: Vec::new(),
        marked: FxHashSet::default(),
    };
    (0..flow.nodes.len() as u32).for_each(|id| wiring.wire(wiring.graph.node(id)));
    let Wiring { edges, loans, marks, .. } = wiring;
    flow.loans = loans;
    flow.loans.sort_unstable();
    // What is unresolved or was not followed may have meant any component.
    let is_unresolved = |target| matches!(target, Target::Unresolved);
    let unsure =
        flow.fuel.get() == 0 || config.references().iter().any(|r| is_unresolved(r.target));
    for node in &mut flow.nodes {
        let open = unsure || config.options.partial && node.instance == 0;
        (node.fed_elsewhere, node.read_elsewhere) = (open, open);
    }
    for (id, mark) in marks {
        let node = &mut flow.nodes[id as usize];
        match mark {
            Mark::Fed => node.fed_elsewhere = true,
            Mark::Read => node.read_elsewhere = true,
            Mark::Exported => node.exported = true,
        }
    }
    index(&mut flow, edges);
    propagate(&mut flow);
    flow
}

/// Runs a module with no user, and all that it uses.
fn expand(config: &Config, flow: &mut Flow, module: Module) {
    let limit = SPARE_NODES + 4 * config.all_components().len();
    let mut next = flow.nodes.len();
    let top = add_instance(flow, module, None);
    while let Some(node) = flow.nodes.get(next) {
        if node.role == Role::None {
            let component = config.component(node.component);
            let has_room = flow.nodes.len() < limit
                && flow.instances[node.instance as usize].depth < MAX_NESTING;
            let body = match component.kind() {
                ComponentKind::Custom(_) => Some(component.declaration()),
                _ => (component.builtin() == "foreach").then(|| component.body()),
            };
            match body {
                Some(Some(body)) if has_room && !runs_within(flow, next, body) => {
                    flow.nodes[next].child = Some(add_instance(flow, body, Some((next, top))));
                }
                Some(_) => flow.nodes[next].role = Role::Opaque,
                None => {}
            }
        }
        next += 1;
    }
}

/// Whether a declare would use itself.
fn runs_within(flow: &Flow, node: usize, body: Module) -> bool {
    let instance_of = |node: usize| &flow.instances[flow.nodes[node].instance as usize];
    let outwards = |instance: &&Instance| instance.user.map(|user| instance_of(user as usize));
    std::iter::successors(Some(instance_of(node)), outwards).any(|it| it.module == body.id)
}

/// A declare that nothing uses here is still checked, with arguments that may be anything.
fn expand_unused<'a>(config: &'a Config<'a>, flow: &mut Flow) {
    let mut is_used = vec![false; config.modules().len()];
    for body in config.all_components().filter_map(|component| component.declaration()) {
        is_used[body.id.0 as usize] = true;
    }
    for module in config.modules() {
        if matches!(module.kind(), ModuleKind::Declare(_)) && !is_used[module.id.0 as usize] {
            expand(config, flow, module);
        }
    }
}

/// `user` is a node, and the instance at the top.
fn add_instance(flow: &mut Flow, module: Module, user: Option<(usize, u32)>) -> u32 {
    let instance = flow.instances.len() as u32;
    let around = user.map(|(node, _)| &flow.instances[flow.nodes[node].instance as usize]);
    flow.instances.push(Instance {
        module: module.id,
        first_node: flow.nodes.len() as u32,
        first_component: module.components().next().map_or(0, |first| first.id.0),
        user: user.map(|(node, _)| node as u32),
        top: user.map_or(instance, |(_, top)| top),
        depth: around.map_or(0, |around| around.depth + 1),
    });
    flow.nodes.extend(module.components().map(|component| {
        let facts = component.facts();
        NodeData {
            component: component.id,
            instance,
            facts,
            role: Role::of(component, facts),
            child: None,
            fed_elsewhere: false,
            read_elsewhere: false,
            exported: false,
            arrives: Signals::NONE,
            may_arrive: Signals::NONE,
            outputs: 0..0,
            inputs: 0..0,
        }
    }));
    instance
}

#[derive(Clone, Copy)]
enum Mark {
    Fed,
    Read,
    Exported,
}

struct Wiring<'a> {
    graph: Graph<'a>,
    edges: Vec<EdgeData>,
    loans: Vec<(u32, u32)>,
    marks: Vec<(u32, Mark)>,
    marked: FxHashSet<(u32, Location, bool)>,
}

impl<'a> Wiring<'a> {
    fn wire(&mut self, node: Node<'a>) {
        let is_expanded = node.data.child.is_some() && node.builtin().is_empty();
        if node.references().is_empty() || is_expanded {
            return;
        }
        let offered = node.builtin() == "export" && node.user().is_some();
        for block in std::iter::once(**node).chain(node.descendants()) {
            for attribute in block.attributes().filter(|it| !it.references().is_empty()) {
                let site = Site { instance: node.data.instance, attribute };
                match attribute.ty().innermost() {
                    Type::Receiver(kind) => self.receivers(node, site, kind),
                    Type::Target => self.targets(node, site),
                    _ if attribute.name() == "relabel_rules" => self.rules(node, site),
                    _ => self.mark(site, offered),
                }
            }
        }
    }

    fn receivers(&mut self, from: Node<'a>, site: Site<'a>, kind: Receiver) {
        let signal = signal(site.attribute, kind);
        self.graph.leaves(site, &mut |leaf, site, one_of| {
            let (to, at) = match leaf {
                Leaf::Export { node, ty, at }
                    if ty == Type::Receiver(kind) || node.role() == Role::Opaque =>
                {
                    (Some(node.id), at)
                }
                // A receiver of the wrong kind is an error of its own.
                Leaf::Export { at, .. } | Leaf::Unknown(at) => (None, at),
                Leaf::Object(value) => (None, value.at),
            };
            if to.is_none() {
                self.mark(site, false);
            }
            self.edges.push(EdgeData { from: from.id, to, signal, at, one_of });
        });
    }

    fn targets(&mut self, to: Node<'a>, site: Site<'a>) {
        self.graph.leaves(site, &mut |leaf, site, one_of| match leaf {
            Leaf::Export { node, ty, at }
                if ty.innermost() == Type::Target || node.role() == Role::Opaque =>
            {
                let signal = Signals::TARGETS;
                self.edges.push(EdgeData { from: node.id, to: Some(to.id), signal, at, one_of });
            }
            _ => self.mark(site, false),
        });
    }

    fn rules(&mut self, source: Node<'a>, site: Site<'a>) {
        self.mark(site, false);
        self.graph.leaves(site, &mut |leaf, _, _| {
            if let Leaf::Export { node, .. } = leaf {
                self.loans.push((node.id, source.id));
            }
        });
    }

    /// Marks all that an attribute refers to as exported, or else as used in a way we can't follow.
    fn mark(&mut self, site: Site<'a>, exported: bool) {
        let mut sites = Vec::new();
        let mut next = Some(site);
        while let Some(Site { instance, attribute }) = next.take().or_else(|| sites.pop()) {
            let references = attribute.references();
            let is_plain =
                matches!(references, [] | [Reference { target: Target::Function(_), .. }]);
            if is_plain || !self.marked.insert((instance, attribute.span(), exported)) {
                continue;
            }
            for reference in references {
                let Target::Component { id, export } = reference.target else { continue };
                let export = export.map_or("", |export| export.text);
                match self.graph.meaning(instance, id, export) {
                    Meaning::Written(site) => sites.push(site),
                    Meaning::Node(node) if exported => self.marks.push((node.id, Mark::Exported)),
                    Meaning::Node(node) => self.escape(node, export),
                    Meaning::Null | Meaning::Unknown => {}
                }
            }
        }
    }

    /// An export that the component lacks may have meant any that it has.
    fn escape(&mut self, node: Node, export: &str) {
        let ty = node.entry().and_then(|entry| entry.export(export)?.ty());
        let is_receiver = ty.map(|ty| matches!(ty, Type::Receiver(_)));
        if is_receiver != Some(false) {
            self.marks.push((node.id, Mark::Fed));
        }
        if is_receiver != Some(true) {
            self.marks.push((node.id, Mark::Read));
        }
    }
}

fn signal(attribute: Attribute, kind: Receiver) -> Signals {
    match (kind, attribute.name()) {
        (Receiver::Metrics, _) | (Receiver::Otel, "metrics") => Signals::METRICS,
        (Receiver::Logs, _) | (Receiver::Otel, "logs") => Signals::LOGS,
        (Receiver::Otel, _) => Signals::TRACES,
        (Receiver::Profiles, _) => Signals::PROFILES,
    }
}

fn index(flow: &mut Flow, mut edges: Vec<EdgeData>) {
    let grow = |range: &mut std::ops::Range<u32>, index: u32| {
        *range = if range.start == range.end { index } else { range.start }..index + 1;
    };
    edges.sort_by_key(|edge| edge.from);
    flow.arriving.reserve(edges.len());
    for (index, edge) in (0..).zip(&edges) {
        grow(&mut flow.nodes[edge.from as usize].outputs, index);
        flow.arriving.extend(edge.to.map(|_| index));
    }
    flow.arriving.sort_by_key(|index| edges[*index as usize].to);
    for (position, index) in (0..).zip(&flow.arriving) {
        if let Some(to) = edges[*index as usize].to {
            grow(&mut flow.nodes[to as usize].inputs, position);
        }
    }
    flow.edges = edges;
}

/// A node's sets only grow, so it is visited a few times at most, in a cycle too.
fn propagate(flow: &mut Flow) {
    for node in flow.nodes.iter_mut().filter(|node| node.fed_elsewhere) {
        node.may_arrive = node.role.takes();
    }
    let mut again = Vec::new();
    for first in 0..flow.nodes.len() {
        let mut next = Some(first);
        while let Some(id) = next.take().or_else(|| again.pop()) {
            let node = &flow.nodes[id];
            let (gives, may_give) =
                (node.role.gives(node.arrives), node.role.gives(node.may_arrive));
            for edge in &flow.edges[node.outputs.start as usize..node.outputs.end as usize] {
                let Some(to) = edge.to.map(|to| to as usize) else { continue };
                let node = &mut flow.nodes[to];
                let before = (node.arrives, node.may_arrive);
                node.arrives = node.arrives | gives & edge.signal;
                node.may_arrive = node.may_arrive | may_give & edge.signal;
                if to <= first && before != (node.arrives, node.may_arrive) {
                    again.push(to);
                }
            }
        }
    }
}
