//! Follows values through the arguments and exports of custom components.

use std::borrow::Cow;

use alloy_host_syntax::Location;

use super::{Graph, Node, Role};
use crate::catalogue::Type;
use crate::{Attribute, ComponentId, Kind, Value};

/// Stands in a sketch for text that is known only at run time.
pub const UNKNOWN: char = '\0';

/// Deeper than any real nesting, and ends a cycle of exports.
const MAX_DEPTH: u8 = 100;

/// An item of a list of receivers or targets, or a whole list that one export gives.
#[derive(Clone, Copy)]
pub enum Leaf<'a> {
    Export { node: Node<'a>, ty: Type, at: Location },
    Object(&'a Value<'a>),
    Unknown(Location),
}

/// An attribute in one instance of its module.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub instance: u32,
    pub attribute: Attribute<'a>,
}

/// What a reference stands for.
pub(super) enum Meaning<'a> {
    Node(Node<'a>),
    /// The value that is written there.
    Written(Site<'a>),
    /// An optional argument that is not given.
    Null,
    Unknown,
}

/// What a reference stands for in one running copy of its module.
pub enum Resolved<'a> {
    Node(Node<'a>),
    /// The value of an argument or an export, with a node of the module that it is written in.
    Written(Node<'a>, Attribute<'a>),
    /// An optional argument that is not given.
    Null,
    Unknown,
}

/// Is given each leaf, where it is written, and whether it is a choice of a `coalesce`.
type Visit<'v, 'a> = dyn FnMut(Leaf<'a>, Site<'a>, bool) + 'v;

impl<'a> Graph<'a> {
    /// A template sees the components around it, so the search goes outwards.
    fn find(self, mut instance: u32, id: ComponentId) -> Option<Node<'a>> {
        let module = self.config.component(id).module().id;
        loop {
            let running = &self.flow.instances[instance as usize];
            if running.module == module {
                return Some(self.node(running.first_node + (id.0 - running.first_component)));
            }
            instance = self.flow.nodes[running.user? as usize].instance;
        }
    }

    pub(super) fn meaning(self, instance: u32, id: ComponentId, export: &str) -> Meaning<'a> {
        let Some(node) = self.find(instance, id) else { return Meaning::Unknown };
        let site = |instance, attribute| Meaning::Written(Site { instance, attribute });
        if let Some(child) = node.data.child {
            let export = node.declaration().and_then(|body| body.find("export", export));
            let value = export.and_then(|export| export.attribute("value"));
            return value.map_or(Meaning::Unknown, |value| site(child, value));
        }
        if node.role() != Role::None || node.builtin() != "argument" {
            return Meaning::Node(node);
        }
        let Some(user) = node.user().filter(|user| self.spend(user.attributes().len() / 8)) else {
            return Meaning::Unknown;
        };
        match (user.attribute(node.label()), node.attribute("default")) {
            (Some(given), _) => site(user.data.instance, given),
            (None, Some(default)) => site(node.data.instance, default),
            (None, None) if node.bool("optional") == Some(true) => Meaning::Null,
            (None, None) => Meaning::Unknown,
        }
    }

    pub(super) fn leaves(self, site: Site<'a>, visit: &mut Visit<'_, 'a>) {
        self.flatten(site, site.attribute.value(), false, 0, visit);
    }

    fn flatten(
        self,
        site: Site<'a>,
        value: &'a Value<'a>,
        one_of: bool,
        depth: u8,
        visit: &mut Visit<'_, 'a>,
    ) {
        let mut each = |parts: &'a [Value<'a>], one_of| {
            parts.iter().for_each(|part| self.flatten(site, part, one_of, depth + 1, visit));
        };
        let leaf = match &value.kind {
            _ if depth > MAX_DEPTH || !self.spend(1) => Leaf::Unknown(value.at),
            Kind::Null => return,
            Kind::List(items) => return each(items, one_of),
            Kind::Call { function, arguments } => match function.name {
                "array.concat" => return each(arguments, one_of),
                "coalesce" => return each(arguments, true),
                _ => Leaf::Unknown(value.at),
            },
            Kind::Object(_) => Leaf::Object(value),
            Kind::Export { component, name, ty } => {
                match self.meaning(site.instance, *component, name) {
                    Meaning::Node(node) => Leaf::Export { node, ty: *ty, at: value.at },
                    Meaning::Written(next) => {
                        return self.flatten(
                            next,
                            next.attribute.value(),
                            one_of,
                            depth + 1,
                            visit,
                        );
                    }
                    Meaning::Null => return,
                    Meaning::Unknown => Leaf::Unknown(value.at),
                }
            }
            _ => Leaf::Unknown(value.at),
        };
        visit(leaf, site, one_of);
    }
}

impl<'a> Node<'a> {
    /// Follows a reference in its module to an export of a component.
    pub fn resolve(self, component: ComponentId, export: &str) -> Resolved<'a> {
        match self.graph.meaning(self.data.instance, component, export) {
            Meaning::Node(node) => Resolved::Node(node),
            Meaning::Written(Site { instance, attribute }) => {
                let first = self.graph.flow.instances[instance as usize].first_node;
                Resolved::Written(self.graph.node(first), attribute)
            }
            Meaning::Null => Resolved::Null,
            Meaning::Unknown => Resolved::Unknown,
        }
    }

    /// Visits what a list in one of its attributes comes to.
    pub fn leaves(self, attribute: Attribute<'a>, mut visit: impl FnMut(Leaf<'a>)) {
        let site = Site { instance: self.data.instance, attribute };
        self.graph.leaves(site, &mut |leaf, _, _| visit(leaf));
    }

    /// Like [`sketch`], with the arguments that this copy of its module was given.
    pub fn sketch(self, value: &'a Value<'a>) -> Cow<'a, str> {
        sketch_in(Some((self.graph, self.data.instance)), value, 0)
    }
}

/// The text of a value, with [`UNKNOWN`] for each part that is known only at run time.
pub fn sketch<'a>(value: &'a Value<'a>) -> Cow<'a, str> {
    sketch_in(None, value, 0)
}

fn sketch_in<'a>(scope: Option<(Graph<'a>, u32)>, value: &'a Value<'a>, depth: u8) -> Cow<'a, str> {
    let part = |part: &'a Value<'a>| sketch_in(scope, part, depth + 1);
    let known = match &value.kind {
        Kind::String(text) if depth == 0 => Some(Cow::Borrowed(&**text)),
        _ if depth > MAX_DEPTH => None,
        _ if scope
            .is_some_and(|(graph, _)| !graph.spend(1 + value.text().map_or(0, str::len) / 8)) =>
        {
            None
        }
        Kind::String(text) => Some(Cow::Borrowed(&**text)),
        Kind::Null => Some(Cow::Borrowed("")),
        Kind::Number(number) => Some(number.to_string().into()),
        Kind::Sum(parts) if value.ty() != Type::Number => {
            Some(parts.iter().map(part).collect::<String>().into())
        }
        Kind::Call { function, arguments } if function.name == "string.format" => {
            arguments.split_first().and_then(|(format, values)| {
                Some(formatted(format.text()?, values.iter().map(part)).into())
            })
        }
        Kind::Export { component, name, .. } => {
            scope.and_then(|(graph, instance)| match graph.meaning(instance, *component, name) {
                Meaning::Written(site) => {
                    Some(sketch_in(Some((graph, site.instance)), site.attribute.value(), depth + 1))
                }
                Meaning::Null => Some(Cow::Borrowed("")),
                Meaning::Node(_) | Meaning::Unknown => None,
            })
        }
        _ => None,
    };
    known.unwrap_or(Cow::Borrowed("\0"))
}

fn formatted<'a>(format: &str, mut values: impl Iterator<Item = Cow<'a, str>>) -> String {
    let (mut text, mut characters) = (String::new(), format.chars());
    while let Some(character) = characters.next() {
        match (character == '%').then(|| characters.next()) {
            None | Some(Some('%')) => text.push(character),
            Some(Some('s' | 'v' | 'd')) => text += &values.next().unwrap_or(Cow::Borrowed("\0")),
            Some(_) => return text + "\0",
        }
    }
    text
}
