//! Finds where a config relies on a name that has a history.

use alloy_host_syntax::Location;

use super::{Kind, Name, State, Syntax, top};
use crate::catalogue::Type;
use crate::{AlloyVersion, Attribute, Block, ComponentKind, Config, Target};

#[derive(Clone, Copy)]
pub enum Place<'a> {
    Block(Block<'a>),
    Attribute(Attribute<'a>),
    /// Of an export or a function.
    Reference,
    /// It is not written in this block, so its default holds.
    Omitted(Block<'a>),
}

pub struct Use<'a, 'p> {
    /// `None` for a name that no release had, in a block that only older releases have.
    pub name: Option<&'static Name>,
    pub place: Place<'a>,
    pub at: Location,
    /// The blocks that lead to an omitted name, and are omitted too.
    within: &'p [&'static str],
}

impl Use<'_, '_> {
    pub fn state(&self, version: AlloyVersion) -> Option<&'static State> {
        self.name?.at(version)
    }

    pub fn is_written(&self) -> bool {
        !matches!(self.place, Place::Omitted(_))
    }

    /// Whether a version that requires it would miss it.
    pub fn is_left_out(&self) -> bool {
        !self.is_written() && self.within.is_empty()
    }

    /// Its name in a message: "`enable_http2` of `endpoint`".
    pub fn subject(&self) -> String {
        let known = self.name.map_or("", |name| name.name);
        let (name, parent) = match self.place {
            Place::Block(block) => (block.name(), block.parent()),
            Place::Attribute(attribute) => (attribute.name(), Some(attribute.block())),
            Place::Omitted(block) => (known, Some(block)),
            Place::Reference => match known.strip_prefix('.') {
                Some(export) => return format!("the export `{export}`"),
                None => (known.trim_end_matches("()"), None),
            },
        };
        match self.within.last().copied().or(parent.map(Block::name)) {
            Some(parent) => format!("`{name}` of `{parent}`"),
            None => format!("`{name}`"),
        }
    }

    /// How it is to be written in some state, if it is written otherwise.
    pub fn misfit(&self, state: &State) -> Option<&'static str> {
        match (self.place, state.kind) {
            (Place::Block(_), Kind::Argument) => Some("is an argument"),
            (Place::Attribute(_), Kind::Block) => Some("is a block"),
            (Place::Block(block), Kind::Block) if !state.repeats => {
                let first = block.parent()?.block(block.name())?;
                (first.span() != block.span()).then_some("may stand only once")
            }
            _ => None,
        }
    }

    /// The type that it takes in some state, if its value has another.
    pub fn wanted_type(&self, state: &State) -> Option<Syntax> {
        let Place::Attribute(attribute) = self.place else { return None };
        let fits = match (attribute.value().ty(), state.syntax?) {
            (Type::Bool, syntax) => syntax == Syntax::Bool,
            (Type::List(_), syntax) => syntax == Syntax::List,
            (Type::Map(_) | Type::Target, syntax) => syntax == Syntax::Object,
            (Type::Secret, syntax) => syntax == Syntax::Secret,
            (Type::Number, syntax) => syntax == Syntax::Scalar,
            (ty, syntax) => !ty.is_text() || matches!(syntax, Syntax::Scalar | Syntax::Secret),
        };
        if fits { None } else { state.syntax }
    }
}

/// Visits each use. What stands within a block counts only if all of `versions` have the block.
pub fn visit_uses<'a>(
    config: &'a Config<'a>,
    versions: &[AlloyVersion],
    visit: &mut dyn FnMut(&Use<'a, '_>),
) {
    let mut walk = Walk { versions, visit };
    let of_component = |component: crate::Component| match component.kind() {
        ComponentKind::Builtin(_) | ComponentKind::Unknown => top(component.name()),
        _ => None,
    };
    for component in config.all_components() {
        if let Some(name) = of_component(component) {
            walk.block(*component, name);
        }
    }
    for reference in config.references() {
        let name = match reference.target {
            Target::Function(function) => top(&format!("{}()", function.name)),
            Target::Component { id, export: Some(export) } => of_component(config.component(id))
                .filter(|component| walk.opens(component))
                .and_then(|component| component.inner(&format!(".{}", export.text))),
            _ => None,
        };
        if name.is_some() {
            (walk.visit)(&Use { name, place: Place::Reference, at: reference.at, within: &[] });
        }
    }
}

struct Walk<'a, 'w> {
    versions: &'w [AlloyVersion],
    visit: &'w mut dyn FnMut(&Use<'a, '_>),
}

impl<'a> Walk<'a, '_> {
    fn opens(&self, name: &Name) -> bool {
        let has_body = |state: &State| matches!(state.kind, Kind::Component | Kind::Block);
        self.versions.iter().all(|version| name.at(*version).is_some_and(has_body))
    }

    fn written(&mut self, name: Option<&'static Name>, place: Place<'a>, at: Location) {
        (self.visit)(&Use { name, place, at, within: &[] });
    }

    fn block(&mut self, block: Block<'a>, name: &'static Name) {
        self.written(Some(name), Place::Block(block), block.name_span());
        if !self.opens(name) {
            return;
        }
        // Of a block that has gone, the table has every name.
        let is_complete = block.schema().is_none();
        for attribute in block.attributes() {
            let inner = name.inner(attribute.name());
            if inner.is_some() || is_complete {
                self.written(inner, Place::Attribute(attribute), attribute.name_span());
            }
        }
        for child in block.children() {
            match name.inner(child.name()) {
                _ if child.name() == block.name() && child.schema().is_some() => {
                    self.block(child, name);
                }
                Some(inner) => self.block(child, inner),
                None if is_complete => self.written(None, Place::Block(child), child.name_span()),
                None => {}
            }
        }
        let is_omitted =
            |it: &&Name| block.attribute(it.name).is_none() && block.block(it.name).is_none();
        for inner in name.all_inner().iter().filter(is_omitted) {
            self.omitted(block, inner, &mut Vec::new());
        }
    }

    fn omitted(&mut self, block: Block<'a>, name: &'static Name, within: &mut Vec<&'static str>) {
        let place = Place::Omitted(block);
        (self.visit)(&Use { name: Some(name), place, at: block.span(), within });
        if self.versions.iter().all(|version| name.at(*version).is_some_and(|it| it.implied)) {
            within.push(name.name);
            name.all_inner().iter().for_each(|inner| self.omitted(block, inner, within));
            within.pop();
        }
    }
}
