//! The graph's tables, and views of them.

use std::cell::{Cell, OnceCell};
use std::ops::{Deref, Range};

use alloy_host_syntax::Location;
use rustc_hash::FxHashSet;

use super::{Role, Signals, Socket, build};
use crate::components::ComponentFacts;
use crate::{Component, ComponentId, Config, ModuleId};

/// What a config keeps of its graph between rules.
#[derive(Default)]
pub struct Flow {
    pub(super) instances: Vec<Instance>,
    pub(super) nodes: Vec<NodeData>,
    /// Ordered by where they start.
    pub(super) edges: Vec<EdgeData>,
    /// Indices of `edges`, ordered by where they end.
    pub(super) arriving: Vec<u32>,
    /// Each relabel component with a source that is given its rules, in order.
    pub(super) loans: Vec<(u32, u32)>,
    pub(super) sockets: OnceCell<Vec<Socket>>,
    /// The steps that a rule may still take. Bounding them by the input's size keeps lint linear.
    pub(super) fuel: Cell<usize>,
    pub(super) tank: usize,
}

/// One running copy of a module.
pub(super) struct Instance {
    pub module: ModuleId,
    /// Its nodes are those of its module's components, in order.
    pub first_node: u32,
    pub first_component: u32,
    /// The custom component or the `foreach` that runs it.
    pub user: Option<u32>,
    /// The instance at the top of its users: 0 for the root, or else a declare that nothing uses.
    pub top: u32,
    pub depth: u8,
}

pub(super) struct NodeData {
    pub component: ComponentId,
    pub instance: u32,
    /// Its row of the table is looked up once, since many rules ask for it.
    pub facts: &'static ComponentFacts,
    pub role: Role,
    /// The instance that it runs.
    pub child: Option<u32>,
    /// Its receiver is handed to something that can't be followed.
    pub fed_elsewhere: bool,
    /// So is another of its exports.
    pub read_elsewhere: bool,
    /// Its module offers it to the module's user.
    pub exported: bool,
    pub arrives: Signals,
    pub may_arrive: Signals,
    pub outputs: Range<u32>,
    pub inputs: Range<u32>,
}

pub(super) struct EdgeData {
    pub from: u32,
    pub to: Option<u32>,
    pub signal: Signals,
    pub at: Location,
    pub one_of: bool,
}

#[derive(Clone, Copy)]
pub struct Graph<'a> {
    pub config: &'a Config<'a>,
    pub(super) flow: &'a Flow,
}

impl<'a> Graph<'a> {
    pub fn of(config: &'a Config<'a>) -> Self {
        let flow = config.flow.get_or_init(|| build::flow(config));
        flow.fuel.set(flow.tank);
        Self { config, flow }
    }

    #[inline]
    pub(super) fn node(self, id: u32) -> Node<'a> {
        let data = &self.flow.nodes[id as usize];
        Node { graph: self, id, data, component: self.config.component(data.component) }
    }

    pub fn nodes(self) -> impl Iterator<Item = Node<'a>> {
        self.with_role(|role| role != Role::None)
    }

    pub fn with_role(self, wanted: impl Fn(Role) -> bool) -> impl Iterator<Item = Node<'a>> {
        let all = (0..).zip(&self.flow.nodes);
        all.filter(move |(_, data)| wanted(data.role)).map(move |(id, _)| self.node(id))
    }

    pub fn sources(self) -> impl Iterator<Item = Node<'a>> {
        self.with_role(|role| matches!(role, Role::Source(_)))
    }

    /// Each `loki.process`.
    pub fn processes(self) -> impl Iterator<Item = Node<'a>> {
        let passes_logs = self.with_role(|role| role == Role::Pass(Signals::LOGS));
        passes_logs.filter(|node| node.builtin() == "loki.process")
    }

    /// The nodes that have more than one output.
    pub fn forks(self) -> impl Iterator<Item = Node<'a>> {
        let all = (0..).zip(&self.flow.nodes);
        all.filter(|(_, data)| data.outputs.len() > 1).map(move |(id, _)| self.node(id))
    }

    /// Takes steps from the rule's allowance. Once this is false, nothing more can be known.
    pub fn spend(self, steps: usize) -> bool {
        let left = self.flow.fuel.get().saturating_sub(steps);
        self.flow.fuel.set(left);
        left > 0
    }

    /// Takes one step for each item, and ends early when the rule's allowance is used up.
    pub fn within_budget<I: IntoIterator>(self, items: I) -> impl Iterator<Item = I::Item> {
        let mut items = items.into_iter();
        std::iter::from_fn(move || if self.spend(1) { items.next() } else { None })
    }
}

/// A component as it runs. It is a `Component` too.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub graph: Graph<'a>,
    pub id: u32,
    pub(super) data: &'a NodeData,
    component: Component<'a>,
}

impl<'a> Deref for Node<'a> {
    type Target = Component<'a>;

    fn deref(&self) -> &Component<'a> {
        &self.component
    }
}

impl<'a> Node<'a> {
    pub fn facts(self) -> &'static ComponentFacts {
        self.data.facts
    }

    pub fn role(self) -> Role {
        self.data.role
    }

    /// The telemetry that is known to be sent to it.
    pub fn arrives(self) -> Signals {
        self.data.arrives
    }

    /// What it is known to have to give, whether it has an output for it or not.
    pub fn gives(self) -> Signals {
        self.role().gives(self.arrives())
    }

    pub fn is_fed_elsewhere(self) -> bool {
        self.data.fed_elsewhere
    }

    pub fn outputs(self) -> impl Iterator<Item = Edge<'a>> + Clone {
        self.data.outputs.clone().map(move |index| self.edge(index))
    }

    pub fn inputs(self) -> impl Iterator<Item = Edge<'a>> {
        let arriving = &self.graph.flow.arriving;
        self.data.inputs.clone().map(move |index| self.edge(arriving[index as usize]))
    }

    /// The nodes that its `signals` can reach, going on only through those that `passes`.
    pub fn downstream(self, signals: Signals, passes: impl Fn(Self) -> bool) -> Vec<Self> {
        let (mut reached, mut seen, mut next) = (Vec::new(), FxHashSet::default(), vec![self]);
        while let Some(node) =
            next.pop().filter(|node| self.graph.spend(1 + node.data.outputs.len()))
        {
            let onward = node.outputs().filter(|edge| signals.has(edge.signal()));
            for to in onward.filter_map(Edge::to).filter(|to| seen.insert(to.id)) {
                reached.push(to);
                if passes(to) {
                    next.push(to);
                }
            }
        }
        reached
    }

    /// Whether any data of this signal can be sent to it.
    pub fn may_be_sent(self, signal: Signals) -> bool {
        self.data.may_arrive.has(signal)
    }

    /// The signals that it has an output for.
    pub fn wired(self) -> Signals {
        self.outputs().fold(Signals::NONE, |all, edge| all | edge.signal())
    }

    /// The sources that are given its rules.
    pub fn borrowers(self) -> impl Iterator<Item = Self> {
        let loans = &self.graph.flow.loans;
        let own = loans[loans.partition_point(|(lender, _)| *lender < self.id)..].iter();
        let own = own.take_while(move |(lender, _)| *lender == self.id && self.graph.spend(1));
        own.map(move |(_, source)| self.graph.node(*source))
    }

    fn edge(self, index: u32) -> Edge<'a> {
        Edge { graph: self.graph, data: &self.graph.flow.edges[index as usize] }
    }

    pub(super) fn instance(self) -> &'a Instance {
        &self.graph.flow.instances[self.data.instance as usize]
    }

    /// The custom component or the `foreach` that runs it.
    pub fn user(self) -> Option<Self> {
        self.instance().user.map(|id| self.graph.node(id))
    }

    /// Its user, that one's user, and so on.
    pub fn users(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.user(), |user| user.user())
    }

    /// Whether Alloy starts it. It does not start the components of a declare that nothing uses.
    pub fn runs(self) -> bool {
        self.run_group() == 0
    }

    /// Nodes with the same number would run together: 0 is the root's, and each declare that
    /// nothing uses has another.
    pub fn run_group(self) -> u32 {
        self.instance().top
    }

    /// Its id in Alloy's logs: `outer.a/inner.b/loki.write.c`.
    pub fn full_path(self) -> String {
        self.users().fold(self.path(), |path, user| format!("{}/{path}", user.path()))
    }
}

/// One signal's way from one node to the next.
#[derive(Clone, Copy)]
pub struct Edge<'a> {
    graph: Graph<'a>,
    data: &'a EdgeData,
}

impl<'a> Edge<'a> {
    pub fn from(self) -> Node<'a> {
        self.graph.node(self.data.from)
    }

    /// `None` if it ends where we can't see.
    pub fn to(self) -> Option<Node<'a>> {
        self.data.to.map(|id| self.graph.node(id))
    }

    pub fn signal(self) -> Signals {
        self.data.signal
    }

    /// The reference that makes it.
    pub fn at(self) -> Location {
        self.data.at
    }

    /// It is one of the choices of a `coalesce`, and so may not exist.
    pub fn is_one_of(self) -> bool {
        self.data.one_of
    }

    /// Whether any data can take it.
    pub fn may_carry(self) -> bool {
        let from = &self.graph.flow.nodes[self.data.from as usize];
        self.signal() == Signals::TARGETS || from.role.gives(from.may_arrive).has(self.signal())
    }
}
