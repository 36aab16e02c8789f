//! The analysed config, and the running of rules on it.

use std::cell::OnceCell;

use alloy_host_syntax::{self as syntax, Ident, Lines, Location, Span, Str};
use rustc_hash::FxHashMap;

use super::block::{AttributeData, BlockData};
use super::component::{ComponentData, ModuleData};
use super::files::Files;
use super::mismatches::MistypedAttribute;
use super::{Attribute, Block, Component, ComponentId, File, Module, ModuleId};
use crate::Options;
use crate::catalogue::Function;
use crate::catalogue::facts::{Fact, Subject};

/// Flat tables, which `Module`, `Component`, `Block` and `Attribute` are views of.
pub struct Config<'a> {
    pub options: &'a Options,
    pub(super) files: &'a Files<'a>,
    pub(super) modules: Vec<ModuleData<'a>>,
    pub(super) components: Vec<ComponentData<'a>>,
    pub(super) blocks: Vec<BlockData<'a>>,
    pub(super) attributes: Vec<AttributeData<'a>>,
    pub(super) references: Vec<Reference<'a>>,
    pub(super) env_reads: Vec<EnvRead>,
    pub(super) faults: Vec<Fault>,
    pub(super) mistyped: Vec<MistypedAttribute>,
    /// Each block with the facts that what it writes could break.
    pub(super) facts: Vec<(u32, &'static Fact)>,
    /// The first component with each module, name and label.
    pub(super) ids: FxHashMap<(ModuleId, &'a str, &'a str), ComponentId>,
    /// Has bit N if some id is N bytes long, counting modulo 64. It saves most lookups that would fail.
    pub(super) id_lengths: u64,
    /// Whatever the rules of data flow work out once, and share.
    pub flow: OnceCell<crate::flow::Flow>,
    pub(crate) siblings: OnceCell<Vec<String>>,
    pub(crate) surroundings: OnceCell<crate::surroundings::Surroundings>,
}

/// A dotted name in an expression.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    pub at: Location,
    pub path: &'a syntax::Path<'a>,
    /// The component in whose body it stands.
    pub from: ComponentId,
    pub target: Target<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// `export` is the name after the label, whether the component has such an export or not.
    Component {
        id: ComponentId,
        export: Option<Ident<'a>>,
    },
    Function(&'static Function),
    /// `module_path`, the `var` of a `foreach`, or a namespace of the standard library.
    Variable,
    Unresolved,
}

/// A call of `sys.env` with a constant key.
#[derive(Clone, Debug)]
pub struct EnvRead {
    pub key: String,
    /// The whole call.
    pub at: Location,
    /// It stands in a `coalesce`, before something that takes its place if it is empty.
    pub has_fallback: bool,
}

/// An expression that Alloy can't evaluate.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub at: Location,
    pub message: String,
    pub help: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Call,
    Operator,
    SecretAsString,
}

impl<'a> Config<'a> {
    pub(super) fn new(options: &'a Options, files: &'a Files<'a>) -> Self {
        Self {
            options,
            files,
            modules: Vec::new(),
            components: Vec::new(),
            blocks: Vec::new(),
            attributes: Vec::new(),
            references: Vec::new(),
            env_reads: Vec::new(),
            faults: Vec::new(),
            mistyped: Vec::new(),
            facts: Vec::new(),
            ids: FxHashMap::default(),
            id_lengths: 0,
            flow: OnceCell::new(),
            siblings: OnceCell::new(),
            surroundings: OnceCell::new(),
        }
    }

    /// What a `Location` counts: the sources, then imported files and strings.
    pub fn files(&self) -> &'a [File<'a>] {
        &self.files.all
    }

    /// The files that were given, and those that they import.
    pub fn given_and_imported(&self) -> (&'a [File<'a>], &'a [File<'a>]) {
        self.files().split_at(self.files.given)
    }

    /// The source text at a place.
    pub fn text(&self, at: Location) -> &'a str {
        self.files().get(at.file as usize).map_or("", |file| at.span.text(file.tree.text))
    }

    /// `line 3`, or `line 3 of other.alloy` if that is not the file of `from`. It counts the lines
    /// anew each time, so do not call it for each of many findings.
    pub fn line_of(&self, at: Location, from: Location) -> String {
        let (at, from) = (self.in_host(at), self.in_host(from));
        let file = &self.files()[at.file as usize];
        let before = file.bytes.get(..at.span.start as usize).unwrap_or_default();
        let (line, _) = Lines::new(before).position(before.len() as u32);
        if at.file == from.file {
            format!("line {line}")
        } else {
            format!("line {line} of {}", file.name)
        }
    }

    pub fn root(&'a self) -> Module<'a> {
        self.module(ModuleId::ROOT)
    }

    pub fn module(&'a self, id: ModuleId) -> Module<'a> {
        Module::new(self, id)
    }

    pub fn modules(&'a self) -> impl ExactSizeIterator<Item = Module<'a>> {
        (0..self.modules.len() as u32).map(|index| self.module(ModuleId(index)))
    }

    #[inline]
    pub fn component(&'a self, id: ComponentId) -> Component<'a> {
        Component::new(self, id)
    }

    /// Every block at the top of every module: config blocks and declares too.
    pub fn all_components(&'a self) -> impl ExactSizeIterator<Item = Component<'a>> {
        (0..self.components.len() as u32).map(|index| self.component(ComponentId(index)))
    }

    /// The built-in components or config blocks of one name, in every module.
    pub fn components(&'a self, name: &str) -> impl Iterator<Item = Component<'a>> {
        let named = (0..).zip(&self.components).filter(move |(_, data)| data.builtin == name);
        named.map(|(index, _)| self.component(ComponentId(index)))
    }

    /// Every block at any depth, those of components too.
    pub fn blocks(&'a self) -> impl Iterator<Item = Block<'a>> {
        self.blocks.iter().map(|data| Block::new(self, data))
    }

    /// Every attribute of every block. Those of a declare come before those of its users.
    pub fn attributes(&'a self) -> impl Iterator<Item = Attribute<'a>> {
        self.attributes.iter().map(|data| Attribute::new(self, data))
    }

    /// The facts of a subject that are worth checking, each with its block.
    pub fn facts(&'a self, subject: Subject) -> impl Iterator<Item = (Block<'a>, &'static Fact)> {
        let facts = self.facts.iter().filter(move |(_, fact)| fact.subject == subject);
        facts.map(|&(block, fact)| (Block::new(self, &self.blocks[block as usize]), fact))
    }

    pub fn references(&self) -> &[Reference<'a>] {
        &self.references
    }

    pub fn env_reads(&self) -> &[EnvRead] {
        &self.env_reads
    }

    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The same place in a real file, if it lies in the text of an `import.string`.
    pub fn in_host(&self, mut at: Location) -> Location {
        /// Following escapes takes a pass over the string for each place.
        const MAX_ESCAPED: usize = 16 << 10;
        while let Some(File { host: Some((file, whole)), bytes, .. }) =
            self.files().get(at.file as usize)
        {
            let literal = Str { raw: self.text(Location { file: *file, span: *whole }) };
            let verbatim = literal.inner().len() == bytes.len();
            let escaped =
                !verbatim && bytes.len() <= MAX_ESCAPED && literal.value().as_bytes() == *bytes;
            let offset = |inner: u32| {
                if verbatim {
                    whole.start + 1 + inner
                } else {
                    whole.start + literal.source_offset(inner as usize) as u32
                }
            };
            let exact = (verbatim || escaped)
                .then(|| Span { start: offset(at.span.start), end: offset(at.span.end) });
            at = Location { file: *file, span: exact.unwrap_or(*whole) };
        }
        at
    }
}
