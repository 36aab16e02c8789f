//! Traces one label upstream: who sets it, to what, and whether it can be there at all.
//!
//! Nothing is worked out until a rule asks, and what can't be seen is said to be so.

mod builtin;
pub mod extracted;
mod flaw;
mod input;
mod relabel;
pub mod stages;

use std::borrow::Cow;

use alloy_host_syntax::Location;
pub use relabel::{Action, Relabel};
use rustc_hash::FxHashSet;

use super::{Leaf, Node, Role, Signals, UNKNOWN};
use crate::{Block, Kind, Value};

/// A longer run of components is not followed, so that the stack stays small.
const MAX_DEPTH: u8 = 100;

/// A place that sets the label.
#[derive(Clone, Debug)]
pub struct Origin<'a> {
    /// [`UNKNOWN`] stands in it for what is known only at run time.
    pub text: Cow<'a, str>,
    pub at: Location,
    /// The value comes from the data, not from the config.
    pub from_data: bool,
    /// Something later may replace it.
    pub may_be_replaced: bool,
}

/// All that a label can be at one point.
#[derive(Clone, Default)]
pub struct Values<'a> {
    pub origins: Vec<Origin<'a>>,
    /// The nodes from which data may come without it.
    pub lacking: Vec<Node<'a>>,
    /// The nodes from which it may come with any value, or none.
    pub unseen: Vec<Node<'a>>,
    /// A rule or a stage that takes it away.
    pub removed_at: Option<Location>,
}

impl<'a> Values<'a> {
    /// Whether there is data, and none of it has the label.
    pub fn is_never_set(&self) -> bool {
        self.origins.is_empty() && self.unseen.is_empty() && !self.lacking.is_empty()
    }

    /// Every value that it can have, with `""` for none, if all are known.
    pub fn all(&self) -> Option<Vec<&str>> {
        let texts = self.origins.iter().map(|origin| &*origin.text);
        let all: Vec<_> = texts.chain(self.lacking.first().map(|_| "")).collect();
        let known = self.unseen.is_empty() && !all.iter().any(|text| text.contains(UNKNOWN));
        (known && !all.is_empty()).then_some(all)
    }
}

/// What a run of rules or stages does to the label.
#[derive(Default)]
struct Effect<'a> {
    origins: Vec<Origin<'a>>,
    /// Whatever it was before does not matter.
    settled: bool,
    may_lack: bool,
    unseen: bool,
    removed_at: Option<Location>,
}

impl<'a> Effect<'a> {
    fn set(&mut self, text: Cow<'a, str>, at: Location, from_data: bool, always: bool) {
        if always {
            *self = Self { settled: true, ..Self::default() };
        }
        // Only the last is new, as each earlier one was marked in its turn.
        if let Some(last) = self.origins.last_mut() {
            last.may_be_replaced = true;
        }
        self.origins.push(Origin { text, at, from_data, may_be_replaced: false });
    }

    fn set_from_data(&mut self, at: Location) {
        self.set(Cow::Borrowed("\0"), at, true, false);
    }

    fn remove(&mut self, at: Location, always: bool) {
        if always {
            *self = Self { settled: true, ..Self::default() };
        }
        (self.may_lack, self.removed_at) = (true, Some(at));
    }
}

/// One question about one label. Each method adds to the answer.
pub struct Tracer<'a, 'n> {
    name: &'n str,
    values: Values<'a>,
    /// Nodes outside this one's module are not looked at.
    within: Option<Node<'a>>,
    seen: FxHashSet<u32>,
    depth: u8,
    /// Something on the way back to the asker may replace what is found now.
    replaceable: bool,
}

impl<'a, 'n> Tracer<'a, 'n> {
    pub fn new(name: &'n str) -> Self {
        let (values, seen) = Default::default();
        Self { name, values, within: None, seen, depth: 0, replaceable: false }
    }

    /// A module is written for any user, so one user's labels say nothing against it.
    pub fn for_module_of(name: &'n str, node: Node<'a>) -> Self {
        Self { within: node.user().map(|_| node), ..Self::new(name) }
    }

    /// The label's values in what leaves a node.
    pub fn leaving(mut self, node: Node<'a>) -> Values<'a> {
        self.after(node);
        self.values
    }

    /// The label's values in the targets that a node is given.
    pub fn in_targets(mut self, node: Node<'a>) -> Values<'a> {
        self.targets(node);
        self.values
    }

    /// The values that a rule or a stage of `owner` sees. `runner` is `owner`, or uses its rules.
    pub fn before(mut self, owner: Node<'a>, step: Block<'a>, runner: Node<'a>) -> Values<'a> {
        let list = match step.parent() {
            Some(parent) if relabel::is_rule(step) => parent,
            _ => **owner,
        };
        let effect = self.steps_in(owner, list, Some(step));
        self.apply(effect, runner, |tracer| match runner.role() {
            Role::Source(_) => tracer.before_relabelling(runner),
            Role::Targets => tracer.targets(runner),
            Role::Sink(_) => {
                let external = tracer.member(runner, runner.value("external_labels"));
                tracer
                    .apply(Effect { settled: false, ..external }, runner, |it| it.arriving(runner));
            }
            _ => tracer.arriving(runner),
        });
        self.values
    }

    /// The label's values in what is sent to a node.
    pub fn sent_to(mut self, node: Node<'a>) -> Values<'a> {
        self.arriving(node);
        self.values
    }

    /// What an endpoint's rules alone do, and whether what was sent to its sink still matters.
    pub fn at_endpoint(mut self, sink: Node<'a>, endpoint: Block<'a>) -> (Values<'a>, bool) {
        let mut matters = false;
        self.apply(self.steps_in(sink, endpoint, None), sink, |_| matters = true);
        (self.values, matters)
    }

    fn steps(&self, owner: Node<'a>) -> Effect<'a> {
        self.steps_in(owner, **owner, None)
    }

    fn steps_in(&self, owner: Node<'a>, list: Block<'a>, until: Option<Block<'a>>) -> Effect<'a> {
        let mut effect = Effect::default();
        let is_before = |step: &Block| until.is_none_or(|until| until.span() != step.span());
        for step in list.descendants().take_while(is_before) {
            if !owner.graph.spend(1) {
                return Effect { settled: true, unseen: true, ..Effect::default() };
            } else if relabel::is_rule(step) {
                relabel::apply(owner, step, self.name, &mut effect);
            } else {
                stages::apply(owner, step, until, self.name, &mut effect);
            }
        }
        effect
    }

    fn apply(&mut self, effect: Effect<'a>, node: Node<'a>, upstream: impl FnOnce(&mut Self)) {
        let was_replaceable = self.replaceable;
        let replaces = !effect.origins.is_empty() || effect.unseen;
        for mut origin in effect.origins {
            origin.may_be_replaced |= was_replaceable;
            self.values.origins.push(origin);
        }
        if effect.may_lack {
            self.values.lacking.push(node);
        }
        if effect.unseen {
            self.values.unseen.push(node);
        }
        self.values.removed_at = self.values.removed_at.or(effect.removed_at);
        if !effect.settled {
            self.replaceable |= replaces;
            upstream(self);
            self.replaceable = was_replaceable;
        }
    }

    fn after(&mut self, node: Node<'a>) {
        // Most questions end within a few nodes, and need no set.
        if self.depth > 2 && !self.seen.insert(node.id) {
            return;
        }
        let is_outside =
            self.within.is_some_and(|within| within.data.instance != node.data.instance);
        if is_outside || self.depth > MAX_DEPTH || !node.graph.spend(1) {
            return self.values.unseen.push(node);
        }
        self.depth += 1;
        match node.builtin() {
            "discovery.relabel" => self.apply(self.steps(node), node, |t| t.targets(node)),
            "loki.process" | "loki.relabel" | "prometheus.relabel" | "pyroscope.relabel" => {
                self.apply(self.steps(node), node, |tracer| tracer.arriving(node));
            }
            _ => self.builtin(node),
        }
        self.depth -= 1;
    }

    fn arriving(&mut self, node: Node<'a>) {
        let affordable = node.graph.spend(node.data.inputs.len());
        if node.is_fed_elsewhere() || !affordable {
            self.values.unseen.push(node);
        }
        if !affordable {
            return;
        }
        for edge in node.inputs() {
            if edge.signal() != Signals::TARGETS && edge.may_carry() {
                self.after(edge.from());
            }
        }
    }

    fn targets(&mut self, node: Node<'a>) {
        let targets = match node.targets() {
            Some(targets) if node.graph.spend(1) => targets,
            _ => return self.values.unseen.push(node),
        };
        let is_lent = self.within.is_some() && !targets.references().is_empty();
        node.leaves(targets, |leaf| match leaf {
            Leaf::Export { node, .. } => self.after(node),
            Leaf::Object(target) if !is_lent => {
                let effect = self.member(node, Some(target));
                self.apply(effect, node, |tracer| tracer.values.lacking.push(node));
            }
            _ => self.values.unseen.push(node),
        });
    }

    /// What an object of labels does.
    fn member(&self, node: Node<'a>, labels: Option<&'a Value<'a>>) -> Effect<'a> {
        let mut effect = Effect::default();
        node.graph.spend(labels.map_or(0, |labels| labels.members().len() / 4));
        match labels.map(|labels| (&labels.kind, labels.get(self.name))) {
            Some((_, Some(value))) if !super::sketch(value).is_empty() => {
                effect.set(super::sketch(value), value.at, false, true);
            }
            None | Some((Kind::Object(_) | Kind::Null, _)) => {}
            Some(_) => effect.unseen = true,
        }
        effect
    }
}
