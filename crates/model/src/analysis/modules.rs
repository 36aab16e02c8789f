//! Finds every module, and says what each block at the top of one is.

use std::ops::Range;

use alloy_host_syntax::{self as syntax, ExprKind, Statement};
use rustc_hash::FxHashMap;

use super::component::{ComponentData, ModuleData};
use super::{ComponentId, ComponentKind, Config, Import, ModuleId, ModuleKind};
use crate::catalogue::{self, Placement, Type};

/// Where the statements of a module stand.
enum Text<'a> {
    Files(Range<u32>),
    Body(u32, &'a [Statement<'a>]),
}

struct Collector<'c, 'a> {
    config: &'c mut Config<'a>,
    texts: Vec<Text<'a>>,
    /// By the first of their files, so that a text which is imported twice is analysed once.
    imported: FxHashMap<u32, ModuleId>,
    /// Imports by their module and label.
    namespaces: FxHashMap<(ModuleId, &'a str), ComponentId>,
    has_custom_names: bool,
}

pub(super) fn collect(config: &mut Config) {
    let files = config.files();
    let expected = files.iter().map(|file| file.tree.body.len()).sum();
    config.components.reserve(expected);
    config.ids.reserve(expected);
    let root = Text::Files(0..config.files.given as u32);
    let (imported, namespaces) = Default::default();
    let mut collector =
        Collector { config, texts: Vec::new(), imported, namespaces, has_custom_names: false };
    collector.add_module(ModuleKind::Root, root);

    let mut module = ModuleId::ROOT;
    while let Some(text) = collector.texts.get(module.0 as usize) {
        let first = collector.config.components.len() as u32;
        match *text {
            Text::Body(file, body) => collector.add_statements(module, file, body),
            Text::Files(Range { start, end }) => (start..end).for_each(|file| {
                collector.add_statements(module, file, &files[file as usize].tree.body);
            }),
        }
        let end = collector.config.components.len() as u32;
        collector.config.modules[module.0 as usize].components = first..end;
        module.0 += 1;
    }
    if collector.has_custom_names {
        collector.find_custom_components();
    }
}

impl<'a> Collector<'_, 'a> {
    fn add_module(&mut self, kind: ModuleKind, text: Text<'a>) -> ModuleId {
        self.texts.push(text);
        self.config.modules.push(ModuleData {
            kind,
            components: 0..0,
            strays: Vec::new(),
            variable: None,
        });
        ModuleId(self.texts.len() as u32 - 1)
    }

    fn add_statements(&mut self, module: ModuleId, file: u32, body: &'a [Statement<'a>]) {
        let imported =
            matches!(self.config.modules[module.0 as usize].kind, ModuleKind::Imported(_));
        for statement in body {
            match statement {
                Statement::Block(block) if !imported || defines_names(block.name.as_str()) => {
                    self.add_component(module, file, block);
                }
                _ => self.config.modules[module.0 as usize].strays.push((file, statement)),
            }
        }
    }

    fn add_component(&mut self, module: ModuleId, file: u32, syntax: &'a syntax::Block<'a>) {
        let id = ComponentId(self.config.components.len() as u32);
        let (name, label) = (syntax.name.as_str(), syntax.label.map_or("", |label| label.text));
        let (builtin, kind) = match catalogue::entry(name) {
            Some(entry) => (entry.name, ComponentKind::Builtin(entry)),
            None if name == "declare" => ("", ComponentKind::Declare),
            None => ("", ComponentKind::Unknown),
        };
        // A block's id is its name and label joined, so `a.b { }` is `a "b" { }`.
        let split = if label.is_empty() { name.rsplit_once('.') } else { None };
        let (front, last) = split.unwrap_or((name, label));
        let first = *self.config.ids.entry((module, front, last)).or_insert(id);
        let length = name.len() + label.len() + usize::from(!label.is_empty());
        self.config.id_lengths |= 1 << (length % 64);
        self.has_custom_names |= defines_names(name);
        let body = match name {
            "declare" => {
                Some(self.add_module(ModuleKind::Declare(id), Text::Body(file, &syntax.body)))
            }
            "foreach" => self.add_template(id, file, syntax),
            _ if defines_names(name) => {
                self.namespaces.entry((module, label)).or_insert(id);
                self.add_imported(id, file, syntax)
            }
            _ => None,
        };
        let duplicate_of = (first != id).then_some(first);
        let data = ComponentData {
            builtin,
            kind,
            syntax,
            file,
            module,
            block: 0,
            exported: Type::Any,
            references: 0..0,
            body,
            duplicate_of,
        };
        self.config.components.push(data);
    }

    fn add_template(
        &mut self,
        id: ComponentId,
        file: u32,
        foreach: &'a syntax::Block<'a>,
    ) -> Option<ModuleId> {
        let template = foreach.blocks().filter(|block| block.name.as_str() == "template").last()?;
        let module = self.add_module(ModuleKind::Template(id), Text::Body(file, &template.body));
        if let Some(ExprKind::String(name)) = foreach.attribute("var").map(|var| &var.value.kind) {
            self.config.modules[module.0 as usize].variable = Some(name.inner());
        }
        Some(module)
    }

    fn add_imported(
        &mut self,
        id: ComponentId,
        file: u32,
        import: &syntax::Block,
    ) -> Option<ModuleId> {
        let Import::Read(files) = self.config.files.imports.get(&(file, import.span.start))? else {
            return None;
        };
        let parsed = &self.config.files()[files.start as usize..files.end as usize];
        if parsed.iter().any(|file| !file.tree.errors.is_empty()) {
            return None;
        }
        if !files.is_empty()
            && let Some(known) = self.imported.get(&files.start)
        {
            return Some(*known);
        }
        let module = self.add_module(ModuleKind::Imported(id), Text::Files(files.clone()));
        if !files.is_empty() {
            self.imported.insert(files.start, module);
        }
        Some(module)
    }

    /// The label of a declare or an import hides every built-in component with that first word.
    fn find_custom_components(&mut self) {
        for index in 0..self.config.components.len() {
            let ComponentData { kind, syntax, module, .. } = self.config.components[index];
            let can_be_hidden = match kind {
                // A service is known by its whole id, so `http "x"` may be a declare's.
                ComponentKind::Builtin(entry) if entry.placement == Placement::Root => {
                    syntax.label.is_some()
                }
                ComponentKind::Builtin(entry) => entry.placement == Placement::Component,
                other => matches!(other, ComponentKind::Unknown),
            };
            if can_be_hidden && let Some(custom) = self.custom(module, syntax.name.as_str()) {
                self.config.components[index].kind = custom;
                self.config.components[index].builtin = "";
            }
        }
    }

    fn custom(&self, module: ModuleId, name: &str) -> Option<ComponentKind> {
        let (word, rest) = name.split_once('.').unwrap_or((name, ""));
        let body_of = |id: ComponentId| self.config.components[id.index()].body;
        let mut hidden_by = None;
        for scope in std::iter::successors(Some(module), |scope| self.config.parent_of(*scope)) {
            let (declare, import) = (
                self.config.find(scope, "declare", word),
                self.namespaces.get(&(scope, word)).copied(),
            );
            match (rest, declare, import.map(body_of)) {
                ("", Some(declare), _) => return Some(ComponentKind::Custom(body_of(declare))),
                ("", ..) | (_, _, None) => {}
                (_, _, Some(None)) if rest.contains('.') => {}
                (_, _, Some(None)) => return Some(ComponentKind::Custom(None)),
                (_, _, Some(Some(imported))) => {
                    if let Some(declare) = self.config.find(imported, "declare", rest) {
                        return Some(ComponentKind::Custom(body_of(declare)));
                    }
                }
            }
            hidden_by = hidden_by.or(import).or(declare);
        }
        hidden_by.map(ComponentKind::Undeclared)
    }
}

fn defines_names(block: &str) -> bool {
    matches!(block, "declare" | "import.file" | "import.string" | "import.http" | "import.git")
}

impl Config<'_> {
    pub(super) fn find(&self, module: ModuleId, name: &str, label: &str) -> Option<ComponentId> {
        self.ids.get(&(module, name, label)).copied()
    }

    pub(super) fn parent_of(&self, module: ModuleId) -> Option<ModuleId> {
        match self.modules[module.0 as usize].kind {
            ModuleKind::Declare(owner) | ModuleKind::Template(owner) => {
                Some(self.components[owner.index()].module)
            }
            ModuleKind::Root | ModuleKind::Imported(_) => None,
        }
    }
}
