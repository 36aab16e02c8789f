//! Modules, and the blocks at their top.

use std::ops::{Deref, Range};

use alloy_host_syntax::{self as syntax, Location, Statement};

use super::{Block, Config, Import, Reference};
use crate::catalogue::{Entry, Type};

/// Counts from 0 without gaps, in the order of `Config::modules`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub u32);

impl ModuleId {
    pub const ROOT: Self = Self(0);
}

/// Counts from 0 without gaps, in the order of `Config::all_components`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub u32);

impl ComponentId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleKind {
    Root,
    /// The body of this `declare`.
    Declare(ComponentId),
    /// The `template` of this `foreach`.
    Template(ComponentId),
    /// The top of an imported text, with the first `import` that names it.
    Imported(ComponentId),
}

#[derive(Clone, Copy, Debug)]
pub enum ComponentKind {
    /// A component or a config block of the catalogue.
    Builtin(&'static Entry),
    Declare,
    /// A use of a declare: its body, or `None` if that comes from an import that was not read.
    Custom(Option<ModuleId>),
    /// Its first word is the label of this `declare` or `import`, which has no such component.
    Undeclared(ComponentId),
    Unknown,
}

pub(super) struct ModuleData<'a> {
    pub kind: ModuleKind,
    pub components: Range<u32>,
    pub strays: Vec<(u32, &'a Statement<'a>)>,
    /// The `var` of a template, if it is a constant.
    pub variable: Option<&'a str>,
}

pub(super) struct ComponentData<'a> {
    /// The entry's name, or nothing. It is kept here, as every rule searches by it.
    pub builtin: &'static str,
    pub kind: ComponentKind,
    pub syntax: &'a syntax::Block<'a>,
    pub file: u32,
    pub module: ModuleId,
    pub block: u32,
    pub references: Range<u32>,
    pub body: Option<ModuleId>,
    pub duplicate_of: Option<ComponentId>,
    /// For an `export`, once it is built: the type of its value.
    pub exported: Type,
}

/// A scope of components: the root, a declare's body, a template, or an imported text.
#[derive(Clone, Copy)]
pub struct Module<'a> {
    config: &'a Config<'a>,
    pub id: ModuleId,
}

impl<'a> Module<'a> {
    pub(super) fn new(config: &'a Config<'a>, id: ModuleId) -> Self {
        Self { config, id }
    }

    fn data(self) -> &'a ModuleData<'a> {
        &self.config.modules[self.id.0 as usize]
    }

    pub fn kind(self) -> ModuleKind {
        self.data().kind
    }

    /// The `declare`, `foreach` or `import` that it belongs to.
    pub fn owner(self) -> Option<Component<'a>> {
        match self.kind() {
            ModuleKind::Root => None,
            ModuleKind::Declare(id) | ModuleKind::Template(id) | ModuleKind::Imported(id) => {
                Some(self.config.component(id))
            }
        }
    }

    /// The module whose declares and imports it can use.
    pub fn parent(self) -> Option<Self> {
        self.config.parent_of(self.id).map(|id| self.config.module(id))
    }

    pub fn components(self) -> impl Iterator<Item = Component<'a>> {
        self.data().components.clone().map(move |id| self.config.component(ComponentId(id)))
    }

    /// Finds a component, as in `find("argument", "targets")` or `find("logging", "")`.
    pub fn find(self, name: &str, label: &str) -> Option<Component<'a>> {
        self.config.find(self.id, name, label).map(|id| self.config.component(id))
    }

    /// What stands at its top and is not analysed, with the place of its name: attributes, and in
    /// an imported text all blocks but `declare` and `import`.
    pub fn strays(self) -> impl Iterator<Item = (Location, &'a Statement<'a>)> {
        self.data().strays.iter().map(|&(file, statement)| match statement {
            Statement::Attribute(attribute) => {
                (Location { file, span: attribute.name.span }, statement)
            }
            Statement::Block(block) => (Location { file, span: block.header() }, statement),
        })
    }

    /// The name that a template has for its item.
    pub fn variable(self) -> Option<&'a str> {
        self.data().variable
    }
}

/// A block at the top of a module. It is a `Block` too.
#[derive(Clone, Copy)]
pub struct Component<'a> {
    block: Block<'a>,
    data: &'a ComponentData<'a>,
    pub id: ComponentId,
}

impl<'a> Deref for Component<'a> {
    type Target = Block<'a>;

    fn deref(&self) -> &Block<'a> {
        &self.block
    }
}

impl<'a> Component<'a> {
    #[inline]
    pub(super) fn new(config: &'a Config<'a>, id: ComponentId) -> Self {
        let data = &config.components[id.index()];
        Self { block: Block::new(config, &config.blocks[data.block as usize]), data, id }
    }

    pub fn kind(self) -> ComponentKind {
        self.data.kind
    }

    pub fn entry(self) -> Option<&'static Entry> {
        match self.data.kind {
            ComponentKind::Builtin(entry) => Some(entry),
            _ => None,
        }
    }

    /// The name of its entry, or `""`: a declare may have a built-in's name.
    pub fn builtin(self) -> &'static str {
        self.data.builtin
    }

    /// Its name as references spell it: `prometheus.scrape.app`.
    pub fn path(self) -> String {
        match self.label() {
            "" => self.name().to_owned(),
            label => [self.name(), ".", label].concat(),
        }
    }

    /// The module that it stands in.
    pub fn module(self) -> Module<'a> {
        self.config.module(self.data.module)
    }

    /// The body of a `declare`, the template of a `foreach`, or the text of an `import`.
    pub fn body(self) -> Option<Module<'a>> {
        self.data.body.map(|id| self.config.module(id))
    }

    /// The body that it runs, if it is a use of a declare.
    pub fn declaration(self) -> Option<Module<'a>> {
        match self.data.kind {
            ComponentKind::Custom(body) => body.map(|id| self.config.module(id)),
            _ => None,
        }
    }

    /// What was imported, if it is an `import`.
    pub fn import(self) -> Option<&'a Import> {
        let import = self.config.files.imports.get(&(self.data.file, self.data.syntax.span.start));
        self.builtin().starts_with("import.").then(|| import.unwrap_or(&Import::Unknown))
    }

    /// The earlier block with the same name and label. References go to that one.
    pub fn duplicate_of(self) -> Option<Self> {
        self.data.duplicate_of.map(|id| self.config.component(id))
    }

    /// All that it makes, in nested blocks too, but not in its `body`.
    pub fn references(self) -> &'a [Reference<'a>] {
        let Range { start, end } = self.data.references;
        &self.config.references[start as usize..end as usize]
    }
}
